// What real servers send, and what their schemas hold, through compiled agents.
import { describe, expect, test } from "vitest";
import { callStep, finishStep, scriptedModel } from "../../runtime/testing/index.js";
import { createProject } from "../support/project.js";
import { cleanUp, httpStub, stub, tool } from "./stubs.js";

const string = { type: "string" };
const number = { type: "number" };
const text = (value) => ({ type: "text", text: value });

function projectFor({ transport, tools }, entry = {}) {
  return createProject({
    "agentc.yaml": { mcpServers: { crm: transport } },
    "mcp.lock.json": { format: 1, servers: { crm: { tools } } },
    "agents/clerk.yaml": { name: "clerk", signature: "request -> reply", functions: [{ mcp: "crm", ...entry }] },
  });
}

/** Makes the calls in turn. Gives their results, the tools that the model was offered, and the error of a pause. */
async function run(server, calls, { entry, ...options } = {}) {
  const { createClerk } = await import(projectFor(server, entry).build());
  const steps = calls.map(([name, args]) => callStep(`crm.${name}`, args));
  const model = scriptedModel({ clerk: [...steps, finishStep({ reply: "done" })] });
  const agent = createClerk({ models: { main: model }, ...options });
  cleanUp(() => agent.close());
  const results = [];
  const onEvent = (event) => void (event.type === "tool-result" && results.push(event.error ?? event.result));
  const pause = await agent.forward({ request: "Go." }, { onEvent }).then(
    () => undefined,
    (error) => error.requests ?? Promise.reject(error),
  );
  const offered = model.requests[0].tools.filter(({ name }) => name.startsWith("crm"));
  return { results, offered, pause, received: server.log().flatMap((entry) => entry.args ?? []) };
}

describe.each([
  ["stdio", async (settings) => stub(settings)],
  ["HTTP", httpStub],
])("over %s", (_kind, start) => {
  test("text and structured content both arrive, unless the text only repeats the data", async () => {
    const cases = [
      [["Found Kim."], { count: 1 }, { text: "Found Kim.", structuredContent: { count: 1 } }],
      [['{ "b": 2, "a": 1 }'], { a: 1, b: 2 }, { a: 1, b: 2 }],
      [['{"a":1}', "Cut short."], { a: 1 }, { text: "Cut short.", structuredContent: { a: 1 } }],
      [["Kim", '{"id":2}'], { result: ["Kim", { id: 2 }] }, { result: ["Kim", { id: 2 }] }],
    ];
    const calls = cases.map(([texts, structuredContent]) => [
      "reply",
      { result: { content: texts.map(text), structuredContent } },
    ]);
    const failure = { isError: true, content: [text("Declined.")], structuredContent: { code: 51, retry: false } };
    const { results } = await run(await start(), [...calls, ["reply", { result: failure }]]);
    expect(results).toEqual([...cases.map((row) => row[2]), expect.stringMatching(/Declined\..*"code":51/)]);
  });

  test.each([
    [
      "a cursor",
      [
        { tools: ["a"], next: "" },
        { cursor: "", tools: ["b"], next: "2" },
        { cursor: "2", tools: ["c"] },
      ],
    ],
    [
      "the end, to a server that starts again",
      [
        { tools: ["a", "c"], next: "" },
        { cursor: "", tools: ["a", "c"], next: "" },
      ],
    ],
    ["the end, to a server that refuses it", [{ tools: ["c"], next: "" }]],
  ])("an empty nextCursor may be %s", async (_what, pages) => {
    const server = await start({ tools: ["a", "b", "c"].map((name) => tool(name)), pages });
    expect((await run(server, [["c"]])).results).toEqual(["stub ran c"]);
  });

  test.each([
    [-32001, "Request timed out"],
    [-32000, "Connection closed"],
  ])("error %i after a write leaves the outcome unknown", async (code, message) => {
    const server = await start();
    const { results, pause } = await run(server, [
      ["refuse", { code: -32000, message: "No stock." }],
      ["refuse", { code, message }],
    ]);
    expect([results, pause]).toMatchObject([["No stock."], [{ kind: "outcome-unknown" }]]);
    expect(server.calls()).toHaveLength(2);
  });
});

describe("a number that JavaScript cannot hold arrives with its digits", () => {
  const data =
    '{"id":1234567890123456789,"pi":3.141592653589793238,"huge":1e400,"n":0.1,"s":"\\"é 1234567890123456789"}';
  const content = `[{"type":"text","text":${JSON.stringify(data)},"annotations":{"priority":0.33333333333333331}}]`;
  const line = `{"jsonrpc":"2.0","id":ID,\n"result":{"content":${content},"structuredContent":${data}}}`;
  const exact = {
    id: "1234567890123456789",
    pi: "3.141592653589793238",
    huge: "1e400",
    n: 0.1,
    s: '"é 1234567890123456789',
  };

  test("over stdio", async () => {
    expect((await run(stub(), [["garble", { line: line.replace("\n", "") }]])).results).toEqual([exact]);
  });

  test.each([
    ["application/json", line],
    ["text/event-stream", `: hello\r\n\r\nevent: message\r\ndata: ${line.replace("\n", "\r\ndata: ")}\r\n\r\n`],
  ])("as %s, a byte at a time", async (type, body) => {
    const server = await httpStub();
    server.intercept(({ rpc, id }) => {
      const bytes = Array.from(Buffer.from(body.replace("ID", id)), (byte) => Uint8Array.of(byte));
      return rpc === "tools/call"
        ? new Response(ReadableStream.from(bytes), { headers: { "content-type": type } })
        : undefined;
    });
    expect((await run(server, [["send"]])).results).toEqual([exact]);
  });
});

describe("a server for only the 2026 protocol connects however it refuses `initialize`", () => {
  test("over stdio", async () => {
    expect((await run(stub({ legacy: "reject", rewordRefusal: true }), [["send"]])).results).toEqual(["stub ran send"]);
  });

  test.each([200, 400, 404, 405, 500])("over HTTP, with status %i", async (status) => {
    const server = await httpStub({ handler: { legacy: "reject" } });
    const error = { code: -32601, message: "Method not found" };
    server.intercept(({ rpc, id }) =>
      rpc === "initialize" ? Response.json({ jsonrpc: "2.0", id, error }, { status }) : undefined,
    );
    expect((await run(server, [["send"]])).results).toEqual(["stub ran send"]);
  });
});

test("a call that gets 400 in a session is not sent again, and the next one has a new session", async () => {
  const server = await httpStub();
  const sent = () => server.requests.filter(({ rpc }) => rpc === "tools/call");
  server.intercept(({ rpc }) =>
    rpc === "tools/call" && sent().length === 1 ? new Response("no", { status: 400 }) : undefined,
  );
  expect((await run(server, [["send"], ["send"]])).results).toEqual([
    expect.stringContaining("HTTP 400"),
    "stub ran send",
  ]);
  expect(new Set(sent().map(({ headers }) => headers["mcp-session-id"])).size).toBe(2);
  expect(sent()).toHaveLength(2);
});

test("error -32001 behind a 4xx status leaves the outcome unknown", async () => {
  const server = await httpStub();
  const error = { code: -32001, message: "Request timed out" };
  server.intercept(({ rpc, id }) =>
    rpc === "tools/call" ? Response.json({ jsonrpc: "2.0", id, error }, { status: 408 }) : undefined,
  );
  expect((await run(server, [["send"]])).pause).toMatchObject([{ kind: "outcome-unknown" }]);
});

test("keys that providers refuse are renamed for the model, and back for the server", async () => {
  const long = "k".repeat(70);
  const rows = { type: "array", items: { anyOf: [tool("", { "@type": string }).inputSchema, { type: "null" }] } };
  const properties = {
    $filter: string,
    $top: number,
    top: number,
    名前: string,
    [long]: string,
    rows,
    free: { type: "object" },
    "user id": string,
  };
  const server = stub({ tools: [tool("find", properties, ["$filter"])] });
  const entry = { inputs: { "user id": "request" } };
  const [{ inputSchema }] = (await run(server, [], { entry })).offered;
  const names = Object.keys(inputSchema.properties);
  expect(names).toEqual([
    "filter",
    expect.stringMatching(/^top_\w{8}$/),
    "top",
    expect.stringMatching(/^key_\w{8}$/),
    expect.stringMatching(/^k{55}_\w{8}$/),
    "rows",
    "free",
  ]);
  expect(inputSchema.required).toEqual(["filter"]);

  const values = ["a", 1, 2, "b", "c", [{ type: "t" }], { filter: 1, type: 2 }];
  const { received } = await run(
    server,
    [["find", Object.fromEntries(names.map((name, index) => [name, values[index]]))]],
    { entry },
  );
  expect(received).toEqual([
    {
      $filter: "a",
      $top: 1,
      top: 2,
      名前: "b",
      [long]: "c",
      rows: [{ "@type": "t" }],
      free: { filter: 1, type: 2 },
      "user id": "Go.",
    },
  ]);
});

test("a refusal that names a server's own key says what the model calls it", async () => {
  const server = stub({ tools: [tool("find", { $page: { type: "array", prefixItems: [number, string] } })] });
  const { results } = await run(server, [["find", { page: ["a", 1] }]]);
  expect(JSON.stringify(results)).toMatch(/\$page.*must be a number.*\(\$page is your page\)/);
});

test("tuples, draft 4 bounds and bare arrays are converted for the model, and still enforced", async () => {
  const properties = {
    pair: { type: "array", items: [number, string], additionalItems: false },
    point: { type: "array", prefixItems: [{ ...number, title: "x" }, number] },
    price: { ...number, minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false },
    any: { type: "array" },
  };
  const good = { pair: [1, "a"], point: [1, 2], price: 9, any: [1, "a"] };
  const calls = [good, { pair: ["a", 1] }, { price: 0 }].map((args) => ["put", args]);
  const { offered, results, received } = await run(stub({ tools: [tool("put", properties, [])] }), calls);
  expect(offered[0].inputSchema.properties).toEqual({
    pair: {
      type: "array",
      description: "In this order: number, string.",
      items: { anyOf: [number, string] },
      maxItems: 2,
    },
    point: { type: "array", description: "In this order: number (x), number.", items: expect.any(Object) },
    price: { ...number, exclusiveMinimum: 0, maximum: 9 },
    any: { type: "array", items: {} },
  });
  expect(results.slice(1)).toEqual([
    expect.stringContaining("pair[0] must be a number"),
    expect.stringContaining("price must be above 0"),
  ]);
  expect(received).toEqual([good]);
});

test("a recursive input is offered a few levels deep, and checked and renamed at any depth", async () => {
  const node = {
    oneOf: [tool("", { $not: { $ref: "#/$defs/Node" } }).inputSchema, tool("", { is: number }).inputSchema],
  };
  const inputSchema = { ...tool("", { where: { $ref: "#/$defs/Node" } }).inputSchema, $defs: { Node: node } };
  const deep = (key, is) => ({ where: Array.from({ length: 8 }).reduce((inner) => ({ [key]: inner }), { is }) });
  const server = stub({ tools: [{ name: "find", inputSchema }] });
  const { offered, results, received } = await run(server, [
    ["find", deep("not", 1)],
    ["find", deep("not", "one")],
  ]);
  expect(JSON.stringify(offered)).not.toContain("$");
  expect(results).toEqual(["stub ran find", expect.stringContaining("Invalid arguments")]);
  expect(received).toEqual([deep("$not", 1)]);
});

test("a tool's defaults, and its reading of a time, are left to its server", async () => {
  const server = stub({
    tools: [tool("find", { n: { ...number, default: 5 }, at: { ...string, format: "time" } }, [])],
  });
  expect((await run(server, [["find", { at: "09:30" }]])).received).toEqual([{ at: "09:30" }]);
});

test("a date, a time, an address and a link are checked before a call", async () => {
  const args = { date: "20300131", "date-time": "2030-01-31T09:30:00", email: "nobody", uri: "docs/a b" };
  const tools = Object.keys(args).map((format) => tool(format, { value: { ...string, format, default: "" } }));
  const calls = Object.entries(args).map(([format, value]) => [format, { value }]);
  const { received, results } = await run(stub({ tools }), calls);
  expect([received, results]).toEqual([[], calls.map(() => expect.stringContaining("value must be"))]);
});

test("a reference may name an $id or an anchor, and draft 7 ignores the rules beside one", async () => {
  const tree = { $id: "T0", type: "object", properties: { $n: number, more: { $ref: "T0" } } };
  const properties = {
    tree,
    code: { $ref: "#code" },
    kind: { $ref: "#/definitions/kind", type: "object", description: "Its kind." },
    wider: { $ref: "T0", properties: { extra: string } },
  };
  const definitions = { code: { $id: "#code", ...number }, kind: { ...string, enum: ["a"] } };
  const inputSchema = { $schema: "http://json-schema.org/draft-07/schema#", type: "object", properties, definitions };
  const anchored = { properties: { n: { $ref: "#size" } }, $defs: { size: { $anchor: "size", ...number } } };
  const deep = (key, value) => ({ more: { more: { more: { more: { more: { [key]: value } } } } } });
  const tools = [
    { name: "put", inputSchema },
    { name: "size", inputSchema: { type: "object", ...anchored } },
  ];
  const { offered, results, received } = await run(stub({ tools }), [
    ["put", { tree: deep("n", 1), code: 1, kind: "a" }],
    ["put", { tree: deep("n", "one") }],
    ["put", { code: "one" }],
    ["size", { n: "one" }],
  ]);
  expect(received).toEqual([{ tree: deep("$n", 1), code: 1, kind: "a" }]);
  expect(results.slice(1)).toEqual(Array(3).fill(expect.stringContaining("must be a number")));
  expect(offered[0].inputSchema.properties.kind).toEqual({ ...definitions.kind, description: "Its kind." });
  expect(JSON.stringify(offered)).toContain("extra");
  expect(JSON.stringify(offered)).not.toContain("$");
});

test("conditions, dependencies, contains, key names and unevaluated parts are checked before a call", async () => {
  const closed = { allOf: [{ properties: { a: number } }], unevaluatedProperties: false };
  const cases = [
    [{ if: { required: ["a"] }, else: { required: ["b"] } }, { a: 1 }, { c: 1 }, "its case (value.b is required)"],
    [{ dependentRequired: { a: ["b"] } }, { b: 1 }, { a: 1 }, 'comes with "a" (value.b is required)'],
    [{ dependencies: { a: { maxProperties: 1 } } }, { a: 1 }, { a: 1, b: 1 }, "at most 1 field"],
    [{ contains: number }, ["a", 1], ["a"], "at least 1 of its items fit"],
    [{ contains: number, maxContains: 1 }, ["a", 1], [1, 2], "at most 1 of its items fit"],
    [{ propertyNames: { maxLength: 1 } }, { a: 1 }, { ab: 1 }, 'and not "ab"'],
    [closed, { a: 1 }, { a: 1, b: 1 }, 'not have the field "b"'],
    [{ allOf: [{ contains: number }], unevaluatedItems: false }, [1], [1, "a"], "at index 1"],
    // Whether the text is a UUID is not known here, so either branch will do.
    [{ if: { format: "uuid" }, ...JSON.parse('{ "then": false }'), else: string }, "soon", 1, "its case"],
  ];
  const tools = cases.map(([value], index) => tool(`t${index}`, { value }));
  const calls = cases.flatMap(([, good, bad], index) => [good, bad].map((value) => [`t${index}`, { value }]));
  const { results, received } = await run(stub({ tools }), calls);
  expect(received).toEqual(cases.map(([, value]) => ({ value })));
  expect(results.filter((_, at) => at % 2)).toEqual(cases.map(([, , , words]) => expect.stringContaining(words)));
});

test("conditions may use references, and a root may gather them and its fields under allOf", async () => {
  const kind = (name) => ({ properties: { kind: { $ref: `#/$defs/${name}` } } });
  const needing = (name) =>
    Object.fromEntries([
      ["if", kind(name)],
      ["then", { required: [name] }],
    ]);
  const inputSchema = {
    type: "object",
    properties: { kind: string, mail: string },
    allOf: [{ $ref: "#/$defs/more" }, needing("mail"), needing("post")],
    $defs: {
      mail: { const: "mail" },
      post: { const: "post" },
      more: { properties: { post: string, list: { contains: { $ref: "#/$defs/post" } } }, required: ["kind"] },
    },
  };
  const good = [{ kind: "mail", mail: "a" }, { kind: "post", post: "b" }, { kind: "other" }];
  const bad = [{ kind: "mail" }, { kind: "post" }, {}, { kind: "other", list: [1] }];
  const calls = [...good, ...bad].map((args) => ["send", args]);
  const { offered, results, received } = await run(stub({ tools: [{ name: "send", inputSchema }] }), calls);
  expect(received).toEqual(good);
  expect(results.slice(good.length)).toEqual(
    ["mail is required", "post is required", "kind is required", '{"const":"post"}'].map((words) =>
      expect.stringContaining(words),
    ),
  );
  expect(offered[0].inputSchema).toEqual({
    type: "object",
    properties: { kind: string, mail: string, post: string, list: { contains: { const: "post" } } },
    required: ["kind"],
  });
});

test("many types that all refer to each other give a schema of modest size, whose types compile", async () => {
  const refs = Object.fromEntries(
    Array.from({ length: 12 }, (_, index) => [`t${index}`, { $ref: `#/$defs/t${index}` }]),
  );
  const type = { type: "object", properties: { ...refs, code: { ...string, pattern: "^a" } } };
  const inputSchema = { ...type, $defs: Object.fromEntries(Object.keys(refs).map((name) => [name, type])) };
  const server = stub({ tools: [{ name: "find", inputSchema }] });
  expect(JSON.stringify((await run(server, [])).offered).length).toBeLessThan(25_000);
  const project = projectFor(server);
  project.build();
  expect(project.tsc()).toBe("");
});

test("tools named in other scripts get distinct names, which do not depend on their neighbours", async () => {
  const namesOf = async (...names) =>
    (await run(stub({ tools: names.map((name) => tool(name)) }), [])).offered.map(({ name }) => name);
  const names = await namesOf("查询", "删除", "查_user", "删_user", "café");
  expect(new Set(names).size).toBe(5);
  expect(names).toContain("crm__caf_");
  const [alone] = await namesOf("删除");
  expect(names).toContain(alone);
  const server = stub({ tools: [tool("查询"), tool("删除")] });
  expect((await run(server, [[alone.replace("crm__", "")]])).results).toEqual(["stub ran 删除"]);
});

test("a rule under not or oneOf that may be skipped refuses nothing, null is passed on, and no pattern stalls", async () => {
  const properties = {
    list: { not: { contains: { const: "x" } } },
    card: { oneOf: [{ dependentRequired: { a: ["b"] } }, { propertyNames: { maxLength: 1 } }] },
    kind: { not: { if: string, else: false } },
    host: { oneOf: [{ format: "ipv4" }, { format: "ipv6" }] },
    role: { not: { const: "root" } },
    any: { description: "Any value." },
    title: { ...string, pattern: "^(\\w+\\s?)+$" },
  };
  const good = { list: ["y"], card: { a: 1 }, kind: 1, host: "10.0.0.1", role: "guest", any: null, title: "a b" };
  const calls = [good, { role: "root" }, { title: `${"a".repeat(200)}!` }].map((args) => ["put", args]);
  const { results, received } = await run(stub({ tools: [tool("put", properties, [])] }), calls);
  expect(results.slice(1)).toEqual([
    expect.stringContaining("role must not fit"),
    expect.stringContaining("title must match"),
  ]);
  expect(received).toEqual([good]);
});

describe("a credential is hidden in results and errors", () => {
  const echoes = (said) => [
    ["reply", { result: { content: [text(said)] } }],
    ["reply", { result: { content: [text(said)], isError: true } }],
    ["refuse", { message: said }],
  ];

  test("when it is short, a default, or a number", async () => {
    const server = stub();
    const env = {
      DB_PASSWORD: "${P}",
      ADMIN_PASS: "${UNSET:-opensesame}",
      PIN: "${N}",
      DB: "postgres://app:${UNSET:-letme}@db/x",
      MAX_TOKENS: "${M}",
    };
    const calls = [
      ...echoes("abc1 abc12 opensesame letme 4096"),
      ["reply", { result: { content: [], structuredContent: { pin: 80417, max: 4096 } } }],
    ];
    const { results } = await run({ ...server, transport: { ...server.transport, env } }, calls, {
      env: { P: "abc1", N: "80417", M: "4096" },
    });
    expect(results).toEqual([
      ...Array(3).fill("[redacted] abc12 [redacted] [redacted] 4096"),
      { pin: "[redacted]", max: 4096 },
    ]);
  });

  test("when it is encoded, decoded, or a part of the address", async () => {
    const server = await httpStub();
    const key = 'k/"9 &Zq77';
    const forms = [
      btoa(key).replace(/=+$/, ""),
      encodeURIComponent(key),
      'k\\/\\"9 &Zq77',
      "k/&quot;9 &amp;Zq77",
      "hunter-22",
      "sk-81f0c2277d1a",
    ];
    const transport = { url: "${URL}", headers: { "X-Key": "${KEY}", Authorization: "Basic ${LOGIN}" } };
    const env = { URL: `${server.url}/sk-81f0c2277d1a`, KEY: key, LOGIN: btoa("kim:hunter-22") };
    const { results } = await run({ ...server, transport }, echoes(forms.join(" ")), { env });
    expect(results).toEqual(Array(3).fill(forms.map(() => "[redacted]").join(" ")));
  });
});

test("a key under the server's own spelling does not pass by an approval", async () => {
  const server = stub({ tools: [tool("pay", { $amount: number }, [])] });
  const entry = { approval: { when: "(amount ?? 0) > 20" } };
  const { results, received } = await run(server, [["pay", { amount: 1, $amount: 999 }]], { entry });
  expect([results, received]).toEqual([["Invalid arguments: write amount in place of $amount"], []]);
});

test("a session that a server has forgotten is opened again, also where it says so with 400", async () => {
  const server = await httpStub();
  const error = { code: -32000, message: "Bad Request: No valid session ID provided" };
  const sent = () => server.requests.filter(({ rpc }) => rpc === "tools/call");
  server.intercept(({ rpc }) =>
    rpc === "tools/call" && sent().length === 1
      ? Response.json({ jsonrpc: "2.0", id: null, error }, { status: 400 })
      : undefined,
  );
  expect((await run(server, [["send"]])).results).toEqual(["stub ran send"]);
});

describe("a run's headers", () => {
  const withHeaders = (headers, more = {}) => ({ mcp: { crm: { headers } }, ...more });
  const calls = (server) => server.requests.filter(({ rpc }) => rpc === "tools/call");

  test.each([() => undefined, () => ({ Authorization: undefined }), { Authorization: "Bearer a" }])(
    "that are missing never leave a call to the declared ones (%#)",
    async (headers) => {
      const server = await httpStub();
      expect((await run(server, [["send"]], withHeaders(headers))).results).toEqual([
        expect.stringContaining("Nothing was sent"),
      ]);
      expect(server.requests).toEqual([]);
    },
  );

  test("may be `Headers`, and garble no result if they only name a tenant", async () => {
    const server = await httpStub();
    const given = { "X-Org-Id": "100200", "X-Tenant": "northwind", "X-Trace": "a81f0c2277d1" };
    const reply = { result: { content: [text("3100200.50 for northwind, a81f0c2277d1")] } };
    const { results } = await run(
      server,
      [["reply", reply]],
      withHeaders(() => new Headers(given)),
    );
    expect(results).toEqual(["3100200.50 for northwind, [redacted]"]);
    expect(calls(server)[0].headers["x-org-id"]).toBe("100200");
  });

  test("that take too long are an error result, since nothing was sent", async () => {
    const { results } = await run(
      await httpStub(),
      [["send"]],
      withHeaders(() => new Promise(() => {}), { entry: { timeoutMs: 20 } }),
    );
    expect(results).toEqual([expect.stringContaining("It had not been sent")]);
  });

  test("are refused under a name with two letters swapped", async () => {
    await expect(run(stub(), [], { mcp: { cmr: { headers: () => ({}) } } })).rejects.toThrow("Did you mean crm?");
  });
});
