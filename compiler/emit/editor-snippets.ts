/** An item of yaml-language-server's `defaultSnippets`. A value of `body` is inserted as it is written here. */
export interface Snippet {
  readonly label: string;
  readonly description: string;
  readonly body: object;
}

const snippet = (label: string, description: string, body: object): Snippet => ({ label, description, body });

const hostFunction = (firstStop: number): object => ({
  name: `\${${firstStop}:lookUp}`,
  description: `\${${firstStop + 1}:What it does.}`,
  signature: `'\${${firstStop + 2}:query:string} -> \${${firstStop + 3}:result:string}'`,
});

export const AGENT_SNIPPETS = [
  snippet("New agent", "An agent with a signature and a prompt.", {
    name: "${1:helper}",
    description: "${2:What it does.}",
    signature: "'${3:question:string} -> ${4:answer:string}'",
    systemPrompt: "${5:You are a helpful assistant.}",
  }),
  snippet("New flow", "Steps that run in order, in place of a model.", {
    name: "${1:pipeline}",
    signature: "'${2:question:string} -> ${3:answer:string}'",
    steps: [{ return: "{ ${4:answer}: ${5:question} }" }],
  }),
];

export const MODULE_SNIPPETS = [
  snippet("New module", "A group that several agents share.", {
    namespace: "${1:shared}",
    title: "${2:Shared functions}",
    functions: [hostFunction(3)],
  }),
];

export const TYPES_SNIPPETS = [
  snippet("New type", "A named list of fields.", { "${1:Item}": "'${2:id:string, title:string}'" }),
  snippet("New union", "A choice of types, told apart by a tag.", {
    "${1:Action}": "'${2:Mail} | ${3:Call}'",
    "${2:Mail}": `'kind:class "\${4:mail}", \${5:to:string}'`,
    "${3:Call}": `'kind:class "\${6:call}", \${7:phone:string}'`,
  }),
];

export const ENTRY_SNIPPETS = [
  snippet("New function", "A function that the host passes in.", hostFunction(1)),
  snippet("New function with a handler", "A function that a TypeScript export implements.", {
    ...hostFunction(1),
    handler: "./${5:handlers}.ts#${1:lookUp}",
  }),
  snippet("New child agent", "Another agent, called as a tool.", { agent: "$1" }),
  snippet("New shared function", "One function of a module.", { function: "$1" }),
  snippet("New MCP entry", "The tools of an MCP server.", { mcp: "$1" }),
  snippet("New API entry", "The operations of an API.", { api: "$1" }),
  snippet("New code runtime", "A sandbox for the model's code.", { runtime: "javascript" }),
];

export const GROUP_SNIPPETS = [
  snippet("New group", "Functions that share a namespace.", {
    namespace: "${1:tools}",
    title: "${2:Tools}",
    functions: [hostFunction(3)],
  }),
  snippet("New module reference", "The group of a *.module.yaml file.", { module: "$1" }),
];

export const PERSISTENT_SNIPPETS = [
  snippet("New persistent agent", "A child that keeps its history.", {
    agent: "$1",
    mode: "${2|blocking,non-blocking|}",
  }),
];

export const STEP_SNIPPETS = [
  snippet("New agent step", "Runs an agent.", { id: "${1:result}", agent: "$2" }),
  snippet("New function step", "Calls a function, with no model.", { id: "${1:result}", function: "$2" }),
  snippet("New question", "Asks a person.", { id: "${1:sure}", ask: "'${2:Go on?}'", type: "${3:boolean}" }),
  snippet("New branch", "Steps that run if a condition holds.", { if: "'$1'", then: [{ say: "'$2'" }] }),
  snippet("New loop", "Steps that repeat until a condition holds.", { max: "${1:3}", loop: [{ break: "'$2'" }] }),
  snippet("New fan-out", "Steps that run for each item of a list.", {
    id: "${1:results}",
    each: "$2",
    as: "${3:item}",
    do: [{ agent: "$4" }],
  }),
];

export const PRESET_SNIPPETS = [
  snippet("New preset", "A model of a cloud provider.", { "${1:main}": { provider: "${2:anthropic}", model: "$3" } }),
  snippet("New local preset", "A model behind an OpenAI-compatible server.", {
    "${1:local}": { provider: "openai-compatible", model: "$2", baseURL: "${3:http://127.0.0.1:8080/v1}" },
  }),
];

export const SERVER_SNIPPETS = [
  snippet("New stdio server", "An MCP server that runs as a child process.", {
    "${1:files}": { command: "${2:node}", args: "[${3:server.js}]" },
  }),
  snippet("New HTTP server", "An MCP server that is reached over HTTP.", {
    "${1:remote}": { url: "${2:http://127.0.0.1:3000/mcp}" },
  }),
];

export const CASE_SNIPPETS = [
  snippet("New case", "An input, the model's replies and the expected output.", {
    name: "${1:answers a question}",
    input: "{ ${2:question}: ${3:Why?} }",
    replies: [{ finish: "{ ${4:answer}: ${5:Because.} }" }],
    expect: { output: "{ ${4:answer}: ${5:Because.} }" },
  }),
  snippet("New case for a flow", "An input, what a function or agent returns, and the expected steps.", {
    name: "${1:takes the usual path}",
    input: "{ ${2:question}: ${3:Why?} }",
    stubs: "{ ${4:writer}: { ${5:answer}: ${6:Because.} } }",
    expect: { steps: "[${7:draft}]", output: "{ ${5:answer}: ${6:Because.} }" },
  }),
];

export const EVAL_SNIPPETS = [
  snippet("New eval", "A data set, and the share of its trials that must pass.", {
    agent: "${1:helper}",
    cases: "${2:./cases.csv}",
    threshold: "${3:0.9}",
  }),
];

export const ASSERTION_SNIPPETS = [
  snippet("New judge", "A statement about the output that a model decides.", { judge: "${1:The answer is polite.}" }),
];
