import { setTimeout as sleep } from "node:timers/promises";
import { type Model, OPS_TOKEN, type Ops } from "../tests/peers";
import type { Tares } from "../tests/tares";

export interface Size {
  /** Of each kind in the catalog. */
  items: number;
  events: number;
  runs: number;
  /** In the run that is opened. */
  calls: number;
  approvals: number;
}

const BATCH = 1000;

function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

async function until(isDone: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 300_000;
  while (!(await isDone())) {
    if (Date.now() > deadline) throw new Error("The deployment did not fill in five minutes");
    await sleep(200);
  }
}

/** Items of each kind, which refer to each other. Every URL is `url`. */
function catalog(count: number, url: string): object {
  const each = (item: (name: string) => object): object[] =>
    times(count, (index) => ({ name: `item-${index}`, ...item(`item-${index}`) }));
  return {
    projects: each(() => ({})),
    sources: each((name) => ({ connector: "webhook", projects: [name] })),
    triggers: each((name) => ({ project: name, sources: [name] })),
    mcp_servers: each(() => ({ url })),
    providers: each(() => ({ kind: "openai", base_url: url, model: "m" })),
    credentials: each(() => ({ api_url: url })),
    skills: each((name) => ({ project: name, description: "When", body: "Check the pool." })),
    agents: each((name) => ({
      project: name,
      trigger: name,
      provider: name,
      enabled: true,
      mcp_servers: [name],
      tool_rules: [{ tool: `${name}__restart`, mode: "ask" }],
    })),
  };
}

function logs(count: number): object[] {
  return times(count, (index) => ({
    service: `svc-${index % 20}`,
    level: Math.random() < 0.05 ? "error" : "info",
    message: `order ${Math.floor(Math.random() * 1e9)} took ${index % 900} ms`,
  }));
}

function alerts(count: number): object {
  const alert = (index: number): object => ({
    status: "firing",
    labels: { alertname: "Down", service: `svc-${index}` },
    annotations: { summary: "No healthy replica" },
    startsAt: new Date(),
  });
  return { version: "4", status: "firing", alerts: times(count, alert) };
}

async function runs(tares: Tares, query: string): Promise<unknown[]> {
  return (await tares.call<{ runs: unknown[] }>("GET", `/api/runs?${query}`)).runs;
}

/** Fills an empty Tares, and gives the id of its run with `size.calls` calls. */
export async function fill(tares: Tares, ops: Ops, model: Model, size: Size): Promise<string> {
  await tares.import({
    sources: [
      { name: "logs", connector: "webhook" },
      { name: "alerts", connector: "alertmanager" },
    ],
    triggers: [{ name: "firing", sources: ["alerts"], cooldown: "1h" }],
    mcp_servers: [{ name: "ops", url: ops.url, auth_value: OPS_TOKEN }],
    providers: [{ name: "scripted", kind: "openai", base_url: model.url, model: "m", default: true }],
    agents: [
      { name: "watcher", enabled: true, trigger: "firing", provider: "triage" },
      { name: "fixer", enabled: true, mcp_servers: ["ops"], tool_rules: [{ tool: "ops__restart", mode: "ask" }] },
    ],
  });
  await tares.call("POST", "/ingest/alerts", alerts(size.runs));
  await until(async () => (await runs(tares, `entity=svc-${size.runs - 1}`)).length > 0);
  await until(async () => (await runs(tares, "status=queued")).length === 0);
  for (let sent = 0; sent < size.events; sent += BATCH) await tares.call("POST", "/ingest/logs", logs(BATCH));

  const runUntil = async (status: string, service: string): Promise<string> => {
    const { id } = await tares.call<{ id: string }>("POST", "/api/runs", { agent: "fixer", entity: { service } });
    await until(async () => (await tares.call("GET", `/api/runs/${id}`)).status === status);
    return id;
  };
  model.turns = [["ops__restart", { replicas: 2 }]];
  await Promise.all(times(size.approvals, (index) => runUntil("waiting", `svc-${index}`)));
  model.turns = times(size.calls, (index) => ["ops__status", { service: `svc-${index}` }]);
  model.together = 100;
  ops.result = "One replica of two is ready.\n".repeat(20);
  const run = await runUntil("ok", "svc-1");

  await tares.import(catalog(size.items, ops.url));
  return run;
}
