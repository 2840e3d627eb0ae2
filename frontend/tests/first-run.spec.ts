import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { expectAccessible, menu, open, press, save, test } from "./fixtures";
import { KEY } from "./tares";

test("a new install leads from the overview to a first finding", async ({ page, tares }) => {
  await open(page, "/");
  await expect(page).toHaveURL(`${tares.url}/`);
  await expectAccessible(page);

  await page.getByRole("link", { name: "Add a source" }).click();
  await page.getByRole("link", { name: /^Webhook/ }).click();
  await page.getByLabel("Name", { exact: true }).fill("logs");
  await expect(page.getByRole("region", { name: "Preview" })).toContainText("service=checkout");
  await expectAccessible(page);
  await save(page);

  await press(page, "Fill in a new key");
  const snippet = page.getByRole("region", { name: "Set up Webhook" }).locator("pre");
  await expect(snippet).not.toContainText("YOUR_KEY");
  const [, url = "", authorization = ""] = /'(http.*?)'.*'Authorization: (.*?)'/.exec(await snippet.innerText()) ?? [];
  const errors = Array(30).fill({ service: "checkout", level: "error", message: "panic: out of memory, exiting" });
  expect((await fetch(url, { method: "POST", headers: { authorization }, body: JSON.stringify(errors) })).status).toBe(
    202,
  );

  await menu(page, "Overview");
  await page.getByRole("link", { name: "Add an agent" }).click();
  await press(page, "Add a starter");
  await page.getByRole("button", { name: /crash/i }).click();
  await page.getByRole("button", { name: /^Apply/ }).click();
  await expect(page.getByRole("dialog")).toBeHidden();

  await menu(page, "Overview");
  await press(page, "Start a run");
  await page.getByLabel("Entity", { exact: true }).fill("checkout");
  await press(page, "Start");
  await expect(page.getByText("Rule-based, no model")).toBeVisible();
  await expect(page.getByRole("region", { name: "Cited evidence" })).toContainText("out of memory");

  await menu(page, "Overview");
  await expect(page.getByRole("region", { name: "Recent findings" })).toContainText("checkout");
});

test("an early question does not end the first steps, and a run needs an agent", async ({ page, tares }) => {
  await tares.call("POST", "/api/ask", { question: "Is anybody there?" });
  await open(page, "/");
  await expect(page.getByRole("link", { name: "Add a source" })).toBeVisible();
  await menu(page, "Runs");
  await press(page, "Start a run");
  await page.getByRole("link", { name: "Add one first" }).click();
  await expect(page.getByRole("link", { name: "Add agent" })).toBeVisible();
});

test("the first load is under 200 KB gzipped, needs no key and has a strict policy", async ({ page }) => {
  const sizes: Promise<number>[] = [];
  page.on(
    "response",
    (response) => response.url().includes("/api/") || sizes.push(response.body().then((body) => gzipSync(body).length)),
  );
  const document = await page.goto("/runs");
  expect(document?.headers()["content-security-policy"]).toContain("default-src 'self';");

  await page.getByLabel("API key").fill("wrong");
  await press(page, "Sign in");
  await expect(page.getByRole("alert")).toContainText("does not know that key");
  await expectAccessible(page);
  await page.getByLabel("API key").fill(KEY);
  await page.keyboard.press("Enter");
  await expect(page.getByText("No runs yet")).toBeVisible();
  expect((await Promise.all(sizes)).reduce((sum, size) => sum + size)).toBeLessThan(200_000);

  const script = (await page.locator("script").getAttribute("src")) ?? "";
  expect((await page.request.get(script)).headers()["cache-control"]).toContain("immutable");
  expect((await page.request.get("/assets/missing.js")).status()).toBe(404);
  expect((await page.request.get("/api/runs")).status()).toBe(401);
});

test("dragging across the chart zooms in, and the link keeps the view", async ({ page, tares, shop }) => {
  await shop();
  const minutesAgo = (minutes: number): string => new Date(Date.now() - minutes * 60_000).toISOString();
  await tares.call("POST", "/ingest/logs", [
    { service: "checkout", message: "cache warmed", timestamp: minutesAgo(50) },
    { service: "checkout", message: "payment timed out", level: "error", timestamp: minutesAgo(20) },
  ]);
  await open(page, "/explore?value=checkout");
  await expect(page.getByText("cache warmed")).toBeVisible();
  await expectAccessible(page);

  const chart = page.getByRole("img", { name: "Events and errors over time" });
  const width = (await chart.boundingBox())?.width ?? 0;
  await chart.dragTo(chart, { sourcePosition: { x: width * 0.5, y: 50 }, targetPosition: { x: width * 0.9, y: 50 } });
  await expect(page.getByText("cache warmed")).toBeHidden();
  await page.getByRole("link", { name: "What an agent gets" }).click();
  await page.reload();
  await expect(page.locator("pre")).toContainText("payment timed out");
  await expect(page.locator("pre")).not.toContainText("cache warmed");
});
