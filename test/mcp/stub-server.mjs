// An MCP server whose tools and misbehaviour come from a JSON file. Run as a program, it serves over stdio.
import { appendFileSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { ProtocolError, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const IS_PROGRAM = process.argv[1] === fileURLToPath(import.meta.url);

const text = (value) => ({ content: [{ type: "text", text: value }] });

export function createStubServer(file) {
  const settings = () => JSON.parse(readFileSync(file, "utf8"));
  const server = new Server({ name: "stub", version: "1" }, { capabilities: { tools: { listChanged: true } } });

  server.setRequestHandler("tools/list", ({ params }) => {
    const { tools, pageSize = tools.length, repeatCursor, pages } = settings();
    if (pages) {
      const page = pages.find(({ cursor }) => cursor === params?.cursor);
      if (!page) throw new ProtocolError(-32602, "Invalid cursor");
      return { tools: tools.filter(({ name }) => page.tools.includes(name)), nextCursor: page.next };
    }
    const start = Number(params?.cursor ?? 0);
    const end = start + pageSize;
    const nextCursor = repeatCursor ? String(pageSize) : end < tools.length ? String(end) : undefined;
    return { tools: tools.slice(start, end), nextCursor };
  });

  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args } }, { mcpReq }) => {
    const { id, signal } = mcpReq;
    record(file, { call: name, args });
    switch (name) {
      case "reply":
        return args.result;
      case "refuse":
        throw new ProtocolError(args.code ?? -32602, args.message);
      case "pid":
        return text(String(process.pid));
      case "env":
        return text(process.env[args.name] ?? "unset");
      case "large":
        return text("x".repeat(args.size));
      case "announce":
        await server.sendToolListChanged();
        return text("announced");
      case "crash":
        console.error("out of memory");
        return process.exit(3);
      case "garble":
        console.log(args.line.replace("ID", id));
        return args.result ?? new Promise(() => {});
      case "hang":
        if (IS_PROGRAM) signal.addEventListener("abort", () => record(file, { cancelled: signal.reason }));
        return new Promise(() => {});
      case "slow":
        await new Promise((resolve) => setTimeout(resolve, args.ms));
        return text("done");
      default:
        return text(`${settings().label ?? "stub"} ran ${name}`);
    }
  });
  return server;
}

function record(file, entry) {
  appendFileSync(`${file}.log`, `${JSON.stringify(entry)}\n`);
}

if (IS_PROGRAM) {
  const file = process.argv[2];
  const { stubborn, silent, noisy, failToStart, legacy, rewordRefusal } = JSON.parse(readFileSync(file, "utf8"));
  if (stubborn) {
    process.on("SIGTERM", () => {}).on("SIGINT", () => {});
    process.stdout.on("error", () => {});
    setInterval(() => {}, 1000);
  }
  record(file, { pid: process.pid });
  if (failToStart) {
    console.error(`cannot log in with ${process.env.TOKEN}`);
    process.exit(1);
  }
  if (noisy) {
    console.log('Listening\n{"level":"info"}');
    console.error(`${"chatter\n".repeat(50_000)}token ${process.env.TOKEN}`);
  }
  if (rewordRefusal) {
    const write = process.stdout.write.bind(process.stdout);
    const reworded = (line) => {
      const { error, ...message } = JSON.parse(line);
      return error ? `${JSON.stringify({ ...message, error: { code: -32601, message: "Method not found" } })}\n` : line;
    };
    process.stdout.write = (line, ...rest) => write(reworded(line), ...rest);
  }
  if (!silent) serveStdio(() => createStubServer(file), { legacy });
}
