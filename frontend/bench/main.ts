// Times every page of the console on a small and on a large deployment. docs/console.md has the method.
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium, type Page, type Request } from "@playwright/test";
import config from "../playwright.config";
import { startModel, startOps } from "../tests/peers";
import { KEY, startTares } from "../tests/tares";
import { fill, type Size } from "./deployment";

const SMALL: Size = { items: 1, events: 1000, runs: 10, calls: 3, approvals: 1 };
const LARGE: Size = { items: 1950, events: 200_000, runs: 10_000, calls: 400, approvals: 20 };
const ROUNDS = 3;
/** A page that takes longer than this, in milliseconds, is loaded only once. */
const HOPELESS = 3000;

/** Each path, and a selector for the content that shows last. */
const PAGES: Record<string, string> = {
  "/": ".page:has(.approval) .totals",
  "/runs": ".run-row",
  "/runs/{id}": ".steps",
  "/explore": ".page:has(.chart) .line",
  "/explore?project=Default&value=svc-1": ".page:has(.chart) .line",
  "/sources": "td .state",
  "/sources/logs": ".rows details",
  "/sources/logs?view=settings": ".rows details",
  "/sources/-/new": ".card",
  "/triggers": "td .state",
  "/triggers/firing": ".page:has(.editor) .rows",
  "/agents": "td .state",
  "/agents/fixer": ".tool",
  "/skills": "td",
  "/skills/item-0?project=item-0": ".prose p",
  "/projects": "tr:not(:has(td:empty)) td",
  "/projects/Default": ".tag",
  "/audit": "td",
  "/audit?view=changes": ".rows details",
  "/settings/mcp-servers": "td .state",
  "/settings/mcp-servers/ops": ".tool",
  "/settings/providers": "td",
  "/settings/providers/scripted": ".editor",
  "/settings/credentials": "td",
  "/settings/credentials/item-0": ".editor",
  "/settings/keys": ".empty",
  "/settings/general": ".editor",
  "/settings/catalog": "textarea",
  "/settings/connect": ".snippet",
};

interface Load {
  millis: number;
  requests: number;
}

/** Runs in the page. Gives the time from navigation until `content` is painted and nothing is marked as loading. */
async function painted(content: string): Promise<number> {
  while (!document.querySelector(content) || document.querySelector(".loading")) {
    if (performance.now() > 60_000) throw new Error(`${location.pathname} never showed ${content}`);
    await new Promise(requestAnimationFrame);
  }
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now();
}

async function load(page: Page, url: string, content: string): Promise<Load> {
  const requests: Promise<unknown>[] = [];
  const note = (request: Request): void => {
    if (request.resourceType() === "fetch") requests.push(request.response());
  };
  page.on("request", note);
  await page.goto(url, { waitUntil: "commit" });
  const millis = await page.evaluate(painted, content);
  // What is still being answered would slow the next page.
  await sleep(50);
  page.off("request", note);
  await Promise.all(requests);
  return { millis, requests: requests.length };
}

async function medianLoad(page: Page, url: string, content: string): Promise<Load> {
  const loads: Load[] = [];
  while (loads.length < ROUNDS && loads.every(({ millis }) => millis < HOPELESS)) {
    loads.push(await load(page, url, content));
  }
  return loads.toSorted((a, b) => a.millis - b.millis)[Math.floor(loads.length / 2)] as Load;
}

async function measure(browser: Browser, size: Size): Promise<Map<string, Load>> {
  const [tares, ops, model] = await Promise.all([startTares(), startOps(), startModel()]);
  const page = await browser.newPage();
  try {
    const run = await fill(tares, ops, model, size);
    await page.goto(`${tares.url}/runs#key=${KEY}`);
    const loads = new Map<string, Load>();
    for (const [path, content] of Object.entries(PAGES)) {
      loads.set(path, await medianLoad(page, tares.url + path.replace("{id}", run), content));
    }
    return loads;
  } finally {
    await page.close();
    await Promise.all([tares, ops, model].map((server) => server.stop()));
  }
}

const browser = await chromium.launch(config.use?.launchOptions);
const [small, large] = [await measure(browser, SMALL), await measure(browser, LARGE)];
await browser.close();

console.log("| Page | Small, ms | Large, ms | Requests, large |\n|---|---|---|---|");
for (const [path, { millis, requests }] of [...large].toSorted(([, a], [, b]) => b.millis - a.millis)) {
  console.log(`| \`${path}\` | ${small.get(path)?.millis.toFixed()} | ${millis.toFixed()} | ${requests} |`);
}
