import { ExactNumber, parseExactly } from "../lib/json";

/** The API's fields that hold somebody else's JSON. Any other number is one that the console may do sums with. */
const VERBATIM = ["arguments", "payload", "require", "filters", "config"];

function withPlainNumbers(value: unknown): unknown {
  if (value instanceof ExactNumber) return Number(value);
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(withPlainNumbers);
  return Object.fromEntries(
    Object.entries(value).map(([name, part]) => [name, VERBATIM.includes(name) ? part : withPlainNumbers(part)]),
  );
}

/** Reading exactly is many times slower, and most answers have no need of it. */
function parse(text: string): unknown {
  const isNeeded = VERBATIM.some((name) => text.includes(`"${name}":`));
  return isNeeded ? withPlainNumbers(parseExactly(text)) : JSON.parse(text);
}

/** The client has no option for its parser, but it calls `json()` on an answer of known length. */
export async function readExactly(response: Response): Promise<Response> {
  if (!response.headers.get("Content-Type")?.includes("json")) return response;
  const body = await response.arrayBuffer();
  const copy = new Response(body, response);
  copy.headers.set("Content-Length", String(body.byteLength));
  return Object.assign(copy, { json: async () => parse(await copy.text()) });
}
