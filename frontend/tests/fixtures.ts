// biome-ignore-all lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from that pattern
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { type Model, OPS_TOKEN, type Ops, startModel, startOps } from "./peers";
import { KEY, startTares, type Tares } from "./tares";

interface Fixtures {
  tares: Tares;
  ops: Ops;
  model: Model;
  /** Imports a source, the server `ops`, the scripted model and the agent `fixer`, with `agent` laid over it. */
  shop(agent?: object): Promise<void>;
}

/** Each test has its own `tares up`, and fails on a script error, a broken policy or a request to another host. */
export const test = base.extend<Fixtures>({
  async tares({}, use) {
    const tares = await startTares();
    await use(tares);
    await tares.stop();
  },
  baseURL: ({ tares }, use) => use(tares.url),
  async page({ page, tares }, use) {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().includes(`${tares.url}/`) || faults.push(request.url()));
    await use(page);
    expect(faults).toEqual([]);
  },
  async ops({}, use) {
    const ops = await startOps();
    await use(ops);
    ops.stop();
  },
  async model({}, use) {
    const model = await startModel();
    await use(model);
    model.stop();
  },
  shop: ({ tares, ops, model }, use) =>
    use(async (agent) => {
      await tares.import({
        sources: [{ name: "logs", connector: "webhook" }],
        triggers: [{ name: "errors", sources: ["logs"], paused: true }],
        mcp_servers: [{ name: "ops", url: ops.url, auth_value: OPS_TOKEN }],
        providers: [{ name: "scripted", kind: "openai", base_url: model.url, model: "scripted-1", default: true }],
        agents: [{ name: "fixer", enabled: true, mcp_servers: ["ops"], ...agent }],
      });
    }),
});

export async function open(page: Page, path: string, key: string = KEY): Promise<void> {
  await page.goto(`${path}#key=${key}`);
  await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
}

export async function menu(page: Page, name: string): Promise<void> {
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name }).click();
}

export async function press(page: Page, name: string): Promise<void> {
  const dialog = page.getByRole("dialog");
  await ((await dialog.isVisible()) ? dialog : page).getByRole("button", { name, exact: true }).click();
}

export async function save(page: Page): Promise<void> {
  await press(page, "Save");
  await expect(page.getByText("Unsaved changes")).toBeHidden();
}

export async function expectAccessible(page: Page): Promise<void> {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
}
