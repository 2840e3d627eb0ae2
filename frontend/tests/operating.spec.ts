import { readFile } from "node:fs/promises";
import { expect, type Page } from "@playwright/test";
import { expectAccessible, menu, open, press, save, test } from "./fixtures";

async function downloaded(page: Page, button: string): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
  return readFile(await download.path(), "utf8");
}

test("a skipped server and a failed notification show on the run, and the overview is not green", async ({
  page,
  tares,
  ops,
  model,
  shop,
}) => {
  await shop({ webhook_url: ops.url });
  await tares.call("DELETE", "/api/mcp-servers/ops/secrets/auth_value");
  model.turns = [["conclude", { outcome: "finding", summary: "Checkout is down." }]];
  await tares.call("POST", "/api/runs", { agent: "fixer", entity: { service: "checkout" } });

  await open(page, "/runs");
  await page.getByRole("link", { name: "Checkout is down." }).click();
  await expect(page.getByRole("region", { name: "Servers skipped" })).toContainText("401");
  await expect(page.getByRole("region", { name: "Notifications" })).toContainText("401");

  await press(page, "Follow up");
  await page.getByLabel("Question").fill("Since when?");
  await press(page, "Ask");
  await expect(page.getByRole("region", { name: "Details" })).toContainText("Since when?");

  await menu(page, "Overview");
  await expect(page.getByRole("region", { name: "Needs a look" })).toContainText("skipped an MCP server");
  await expect(page.getByText("No concerns")).toBeHidden();
  await expectAccessible(page);
});

test("a concern about an agent leads to that agent", async ({ page, shop }) => {
  await shop({ slack_channel: "#incidents" });
  await open(page, "/");
  await page.getByRole("region", { name: "Needs a look" }).getByRole("link", { name: "fixer" }).click();
  await expect(page.getByLabel("Slack channel")).toHaveValue("#incidents");
});

test("every page says when Tares stops answering, and when it is back", async ({ page }) => {
  await page.route("**/api/approvals", (route) => route.fulfill({ status: 502, body: "Bad Gateway" }));
  await open(page, "/explore");
  await expect(page.getByRole("alert")).toContainText("This page may be out of date. Tares answered with status 502");
  await page.unrouteAll();
  await expect(page.getByRole("alert")).toBeHidden();
});

test("pausing denies an action, and the audit log exports it", async ({ page, tares, ops, model, shop }) => {
  await shop();
  model.turns = [["ops__restart", { service: "checkout" }]];
  await open(page, "/");
  await press(page, "Pause all actions");
  await press(page, "Pause all actions");
  await expect(page.getByText("All actions are paused.")).toBeVisible();
  const { id } = await tares.call("POST", "/api/runs", { agent: "fixer", entity: { service: "checkout" } });
  await page.goto(`/runs/${id}`);
  await expect(page.getByRole("region", { name: "Outside Tares" })).toContainText("paused all actions");
  await press(page, "Resume actions");
  await expect(page.getByText("All actions are paused.")).toBeHidden();
  expect(ops.calls).toEqual([]);

  await menu(page, "Audit log");
  await expect(page.getByRole("row", { name: /ops__restart/ })).toContainText("Denied");
  expect(await downloaded(page, "Export CSV")).toMatch(/^at,run,.*\n.*ops__restart.*denied/);
  await page.getByLabel("Entity").fill("payments");
  await page.keyboard.press("Enter");
  await expect(page.getByText("No calls to show")).toBeVisible();
});

test("an import shows its changes before it makes them", async ({ page, tares }) => {
  await open(page, "/settings/catalog");
  await page.getByLabel("Catalog").fill("projects: [{name: Shop, gaol: Sell}]");
  await expect(page.getByRole("alert")).toContainText("gaol");
  await page.getByLabel("Catalog").fill('projects: [{name: "Shop 100% #1?", goal: Sell}]');
  await expect(page.getByRole("region", { name: "What would change" })).toContainText("To be added");
  expect(await tares.call("GET", "/api/projects")).toHaveLength(1);
  await press(page, "Apply 1 change");
  await expect(page.getByText("Made 1 change")).toBeVisible();
  expect(await downloaded(page, "Export")).toContain("goal: Sell");

  await menu(page, "Projects");
  await page.getByRole("link", { name: "Shop 100% #1?" }).click();
  await expect(page.getByLabel("Goal")).toHaveValue("Sell");
});

test("a provider is tested before it is saved, and Slack is set up", async ({ page, tares, model }) => {
  await open(page, "/settings/providers/-/new");
  await page.getByLabel("Name").fill("local");
  await page.getByLabel("Kind").selectOption("openai");
  await page.getByLabel("Model", { exact: true }).fill("scripted-1");
  await page.getByLabel("Base URL").fill(model.url);
  await press(page, "Test");
  await expect(page.getByText("scripted-1 answered in")).toBeVisible();
  await save(page);

  await page.getByRole("link", { name: "General" }).click();
  await page.getByLabel("Use a Slack app").check();
  await page.getByLabel("API URL").fill(model.url);
  await page.getByLabel("Bot token").fill("xoxb-0123456789");
  await page.getByLabel("Approvers").fill("U01, U02");
  await save(page);
  expect(await tares.call("GET", "/api/settings")).toMatchObject({
    slack: { approvers: ["U01", "U02"] },
    meta: { secrets: ["bot_token"] },
  });
});

test("a source's form comes from its connector, and previews its label mapping", async ({ page, tares }) => {
  await open(page, "/sources/-/new?connector=webhook");
  await page.getByLabel("Name", { exact: true }).fill("logs");
  await page.getByLabel("Sample body").fill('{"meta": {"owner": "payments"}, "message": "slow"}');
  await page.getByText("Label mapping").click();
  await press(page, "Add label");
  const label = page.getByRole("group", { name: "Labels" });
  await label.getByLabel("Name", { exact: true }).fill("team");
  await label.getByLabel("Field", { exact: true }).fill("meta.owner");
  await label.getByLabel("Primary").check();
  await expect(page.getByRole("region", { name: "Preview" })).toContainText("team=payments");
  await save(page);
  expect(await tares.call("GET", "/api/sources/logs")).toMatchObject({
    config: { labels: [{ name: "team", field: "meta.owner", primary: true }] },
  });

  await press(page, "Send a sample event");
  await expect(page.getByText("Heard just now")).toBeVisible();
});

test("a new key signs in until it is revoked", async ({ page, tares }) => {
  await open(page, "/settings/keys");
  await press(page, "Create a key");
  await page.getByLabel("Name").fill("on-call");
  await press(page, "Create");
  await page.goto(await page.locator("pre").last().innerText());
  await expect(page.getByText("operator key")).toBeVisible();

  await tares.call("DELETE", "/api/keys/on-call");
  await expect(page.getByRole("heading", { name: "Sign in to Tares" })).toBeVisible();
});

test("the keyboard alone gets past the menu, through a dialog and back", async ({ page }) => {
  await open(page, "/settings/keys");
  await expect(page.getByText("No named keys yet")).toBeVisible();
  const type = async (...keys: string[]): Promise<void> => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await type("Tab", "Enter");
  await expect(page.getByRole("main")).toBeFocused();
  const tabs = await page.getByRole("navigation", { name: "Settings" }).getByRole("link").count();
  await type(...Array(tabs + 1).fill("Tab"), "Enter", "c", "i", "Enter");
  await expect(page.getByText("Copy it now.")).toBeVisible();
  await type("Escape");
  await expect(page.getByRole("row", { name: /^ci/ })).toBeVisible();
  await expect(page.getByRole("button", { name: "Create a key" })).toBeFocused();
});
