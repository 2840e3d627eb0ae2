import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

interface Served {
  url: string;
  stop(): void;
}

/** Text passes as it is, since it can hold a number that JavaScript cannot. */
export function asJson(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

type Reply = [status: number, body?: unknown];

async function serve<Body>(answer: (body: Body, headers: IncomingHttpHeaders, sent: string) => Reply): Promise<Served> {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const [status, reply] = request.method === "POST" ? answer(JSON.parse(body), request.headers, body) : [405];
    response.writeHead(status, reply ? { "Content-Type": "application/json" } : {}).end(JSON.stringify(reply));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop: () => server.close() };
}

export const OPS_TOKEN = "Bearer ops-token-0123456789";

export interface Ops extends Served {
  /** `status` is read-only, and the rest are not. */
  tools: string[];
  result: string;
  calls: { name: string; arguments: unknown; team?: string | string[] }[];
  /** The last call, byte for byte. */
  sent?: string;
}

interface Message {
  id?: number;
  method: string;
  params: { protocolVersion: string; name: string; arguments: unknown };
}

/** An MCP server that needs `OPS_TOKEN`. */
export async function startOps(): Promise<Ops> {
  const ops: Omit<Ops, keyof Served> = {
    tools: ["status", "restart", "drop_database"],
    result: "restarted",
    calls: [],
  };
  const served = await serve<Message>(({ id, method, params }, headers, sent) => {
    const reply = (result: unknown): Reply => [200, { jsonrpc: "2.0", id, result }];
    if (headers.authorization !== OPS_TOKEN) return [401];
    if (id === undefined) return [202];
    switch (method) {
      case "initialize":
        return reply({
          protocolVersion: "2025-06-18",
          capabilities: { tools: {} },
          serverInfo: { name: "ops", version: "1" },
        });
      case "tools/list":
        return reply({
          tools: ops.tools.map((name) => ({
            name,
            description: `Runs ${name} on a service`,
            inputSchema: { type: "object" },
            annotations: { readOnlyHint: name === "status" },
          })),
        });
      case "tools/call":
        ops.calls.push({ name: params.name, arguments: params.arguments, team: headers["x-team"] });
        ops.sent = sent;
        return reply({ content: [{ type: "text", text: ops.result }] });
      default:
        return [200, { jsonrpc: "2.0", id, error: { code: -32601, message: "Method not found" } }];
    }
  });
  return Object.assign(ops, served);
}

export interface Model extends Served {
  /** The tools that it calls in a run, in order. */
  turns: [tool: string, input: unknown][];
  /** How many of them go in one turn. */
  together: number;
}

/** A model that follows a script, in OpenAI's chat format. */
export async function startModel(): Promise<Model> {
  const model: Omit<Model, keyof Served> = { turns: [], together: 1 };
  const served = await serve<{ messages: { role: string }[] }>(({ messages }) => {
    const first = messages.filter(({ role }) => role === "assistant").length * model.together;
    const due = model.turns.slice(first, first + model.together);
    if (due.length === 0) due.push(["conclude", { outcome: "no_op", summary: "Nothing to add." }]);
    const tool_calls = due.map(([name, input], index) => ({
      id: `call_${first + index}`,
      type: "function",
      function: { name, arguments: asJson(input) },
    }));
    const message = { role: "assistant", content: `I will call ${due[0]?.[0]}.`, tool_calls };
    return [
      200,
      { choices: [{ message, finish_reason: "tool_calls" }], usage: { prompt_tokens: 1200, completion_tokens: 80 } },
    ];
  });
  return Object.assign(model, served);
}
