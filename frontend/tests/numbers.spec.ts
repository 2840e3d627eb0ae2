import { expect } from "@playwright/test";
import { open, press, save, test } from "./fixtures";
import { KEY } from "./tares";

/** 2^53 + 1, which JavaScript rounds. */
const ID = "9007199254740993";

test("a call and an event show their numbers as they were written", async ({ page, tares, ops, model, shop }) => {
  await shop({ tool_rules: [{ tool: "ops__restart", mode: "ask" }] });
  const [first, second] = [`{"id":${ID},"share":2.0}`, `{"id":${ID}1,"share":2.0}`];
  model.turns = [
    ["ops__restart", first],
    ["ops__restart", second],
  ];
  await tares.call("POST", "/ingest/logs", `{"message": "paid", "order": 123456789012345678901234567890, "sum": 1.10}`);
  await tares.call("POST", "/api/runs", { agent: "fixer", entity: { service: "checkout" } });
  // A proxy that compresses an answer sends no length.
  await page.route("**/api/approvals", async (route) => {
    const body = await (await route.fetch()).text();
    await route.fulfill({ body, headers: { "Content-Type": "application/json", "Content-Length": "" } });
  });

  await open(page, "/");
  const approval = page.getByRole("region", { name: "Approval of ops__restart" });
  await expect(approval).toContainText(`"id": ${ID}, "share": 2.0`);
  await press(page, "Approve");
  await expect(approval).toContainText(`"id": ${ID}1, "share": 2.0`);
  expect(ops.sent).toContain(first);
  await expect(page.getByRole("region", { name: "Outside Tares" })).toContainText(first);
  await expect(page.getByRole("region", { name: "Steps" })).toContainText(second);
  await page.unrouteAll({ behavior: "ignoreErrors" });

  await page.goto("/audit");
  await expect(page.getByRole("table")).toContainText(first);
  await page.goto("/sources/logs");
  await page.locator("summary", { hasText: "paid" }).click();
  await expect(page.locator("details pre")).toContainText('"order": 123456789012345678901234567890, "sum": 1.10');
});

test("editing an item rewrites none of its numbers", async ({ page, tares, shop }) => {
  const stored = async (path: string): Promise<string> =>
    (await fetch(tares.url + path, { headers: { Authorization: `Bearer ${KEY}` } })).text();
  const pinned = `"id":${ID},"ids":[${ID}],"share":2.0,"tag":"${ID}"`;
  await shop();
  await tares.call("PUT", "/api/agents/fixer", `{"tool_rules":[{"tool":"ops__*","mode":"ask","require":{${pinned}}}]}`);
  await tares.call("PUT", "/api/triggers/errors", `{"filters":[{"field":"order","op":"in","value":[${ID}]}]}`);

  await open(page, "/agents/fixer");
  await page.getByText("Advanced: patterns").click();
  await expect(page.getByLabel("Value of argument 1")).toHaveValue(ID);
  await press(page, "Add argument");
  await page.getByLabel("Name of argument 5").fill("zone");
  await page.getByLabel("Value of argument 5").pressSequentially(`-${ID}`);
  await save(page);
  expect(await stored("/api/agents/fixer")).toContain(`{${pinned},"zone":-${ID}}`);

  await page.goto("/triggers/errors");
  await page.getByLabel("Values, with commas").fill(`${ID}, 7`);
  await expect(page.getByText(`where order is one of ${ID}, 7`)).toBeVisible();
  await save(page);
  expect(await stored("/api/triggers/errors")).toContain(`"value":[${ID},7]`);
});
