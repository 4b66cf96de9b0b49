-- Edits a project as a user would, after the manual's lines have run, and prints what Neovim then shows.
local agents = arg[1] .. "/agents/"
local seen = {}

local function await(what, condition)
  assert(vim.wait(60000, condition, 10), "Never saw " .. what)
end
local function open(file)
  vim.cmd.edit(vim.fn.fnameescape(file))
end
local function first_line()
  return vim.api.nvim_buf_get_lines(0, 0, 1, true)[1]
end
local function type_line(text, word)
  vim.api.nvim_buf_set_lines(0, 0, -1, true, { text })
  vim.api.nvim_win_set_cursor(0, { 1, text:find(word, 1, true) - 1 })
end
local function ask(method)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  return client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 60000, 0).result
end

open(agents .. "writer.md")
await("the server", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)

type_line("🛒 {{order.totl}}", "totl")
await("a diagnostic", function() return #vim.diagnostic.get(0) == 1 end)
local found = vim.diagnostic.get(0)[1]
seen.marked = first_line():sub(found.col + 1, found.end_col)
seen.completed = vim.tbl_map(function(item) return item.label end, ask("textDocument/completion"))

vim.lsp.buf.code_action({ apply = true })
await("the fix", function() return #vim.diagnostic.get(0) == 0 end)
seen.fixed = first_line()
seen.hover = ask("textDocument/hover").contents.value
seen.definition = vim.fs.basename(vim.uri_to_fname(ask("textDocument/definition")[1].uri))

vim.lsp.semantic_tokens.force_refresh(0)
await("a token", function() return #(vim.lsp.semantic_tokens.get_at_pos(0, 0, found.col + 1) or {}) > 0 end)
seen.token = vim.lsp.semantic_tokens.get_at_pos(0, 0, found.col + 1)[1].type

vim.lsp.buf.rename("amount")
await("the rename", function() return first_line():find("amount") ~= nil end)
vim.cmd("silent wall")

local handlers = vim.fn.readfile(agents .. "handlers.ts", "b")
vim.fn.writefile({ "export {};" }, agents .. "handlers.ts")
await("a change on disk", function()
  seen.fromDisk = (vim.diagnostic.get()[1] or {}).code
  return seen.fromDisk == "missing-export"
end)
vim.fn.writefile(handlers, agents .. "handlers.ts", "b")
await("it put right", function() return #vim.diagnostic.get() == 0 end)

open("other.yaml")
vim.wait(200)
seen.clientsOfOtherYaml = #vim.lsp.get_clients({ bufnr = 0, _uninitialized = true })
io.stdout:write(vim.json.encode(seen))
