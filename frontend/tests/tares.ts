import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { asJson } from "./peers";

export const KEY = "admin-key-for-tests-0123456789";

const NO_AWS = {
  AWS_ACCESS_KEY_ID: "test",
  AWS_SECRET_ACCESS_KEY: "test",
  AWS_ENDPOINT_URL: "http://127.0.0.1:1",
  AWS_EC2_METADATA_DISABLED: "true",
};

export interface Tares {
  url: string;
  /** Calls the API as an admin. */
  call<T = Record<string, unknown>>(method: string, path: string, body?: unknown): Promise<T>;
  import(catalog: object): Promise<unknown>;
  stop(): Promise<void>;
}

/** Runs `tares up` on an empty folder. */
export async function startTares(): Promise<Tares> {
  const folder = await mkdtemp(join(tmpdir(), "tares-console-"));
  const child = spawn(process.env.TARES_BIN ?? "../target/debug/tares", ["up", "--port", "0", "--data-dir", folder], {
    env: { TARES_AUTH_TOKEN: KEY, TARES_LOG: "error,rmcp=off", ...NO_AWS },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const url = /http:\S+/.exec(String(await once(child.stdout, "data")))?.[0] ?? "";
  const call: Tares["call"] = async (method, path, body) => {
    const response = await fetch(url + path, {
      method,
      headers: { Authorization: `Bearer ${KEY}` },
      body: asJson(body),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.json();
  };
  return {
    url,
    call,
    import: (catalog) => call("POST", "/api/catalog/import", { yaml: JSON.stringify(catalog) }),
    async stop() {
      child.kill("SIGKILL");
      await once(child, "exit");
      await rm(folder, { recursive: true });
    },
  };
}
