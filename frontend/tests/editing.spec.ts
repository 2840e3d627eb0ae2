import { expect } from "@playwright/test";
import { expectAccessible, open, press, save, test } from "./fixtures";

test("two people editing one thing get a conflict", async ({ page, tares, shop }) => {
  await shop();
  await open(page, "/agents/fixer");
  await page.getByLabel("Prompt").fill("Mine");
  await tares.call("PUT", "/api/agents/fixer", { prompt: "Theirs" });
  await press(page, "Save");
  await expect(page.getByRole("alert")).toContainText("Somebody else has changed this");
  await press(page, "Save");
  await expect(page.getByLabel("Prompt")).toHaveValue("Mine");
  expect(await tares.call("GET", "/api/agents/fixer")).toMatchObject({ prompt: "Theirs" });

  await press(page, "Load their version");
  await expect(page.getByLabel("Prompt")).toHaveValue("Theirs");
  await page.getByLabel("Prompt").fill("Both");
  await save(page);
  expect(await tares.call("GET", "/api/agents/fixer")).toMatchObject({ prompt: "Both" });
});

test("an edit changes only what was edited, and an error shows at its field", async ({ page, tares, ops, shop }) => {
  const wide = {
    tool: "ops__*",
    mode: "ask",
    require: { service: "{entity}", replicas: [1, 2], tag: "3" },
    limit: { calls: 2, per: "1h" },
  };
  await shop({ tool_rules: [wide], webhook_url: ops.url, webhook_token: "signing-secret-0123456789", budget_usd: 1.5 });
  await tares.call("POST", "/api/mcp-servers/ops/test");
  const { meta: _, ...before } = await tares.call("GET", "/api/agents/fixer");

  await open(page, "/agents/fixer");
  await page.getByRole("radiogroup", { name: "ops__restart" }).getByLabel("Allow").check();
  await page.getByLabel("Rounds per run").fill("0");
  await press(page, "Save");
  await expect(page.getByLabel("Rounds per run")).toBeFocused();
  await expect(page.getByLabel("Rounds per run")).toHaveAccessibleDescription(/between 1 and/);
  await page.getByLabel("Rounds per run").clear();
  await save(page);
  expect(await tares.call("GET", "/api/agents/fixer")).toEqual({
    ...before,
    tool_rules: [{ ...wide, tool: "ops__restart", mode: "allow" }, wide],
    meta: expect.objectContaining({ secrets: ["webhook_token"] }),
  });

  await press(page, "Remove the stored Webhook signing secret");
  await save(page);
  expect(await tares.call("GET", "/api/agents/fixer")).toMatchObject({ meta: { secrets: [] } });
});

test("the GitHub preset is read-only, and can use a stored credential", async ({ page, tares, ops }) => {
  await tares.call("POST", "/api/integrations/github", { name: "bot", token: "token-0123456789", api_url: ops.url });
  await open(page, "/settings/mcp-servers/-/new");
  await press(page, "Use the GitHub preset");
  await expect(page.getByLabel("Read-only")).toBeChecked();
  await expect(page.getByLabel("URL")).toHaveValue("https://api.githubcopilot.com/mcp/");
  await page.getByLabel("URL").fill(ops.url);
  await page.getByLabel("GitHub credential").check();
  await save(page);
  expect(await tares.call("GET", "/api/mcp-servers/github")).toMatchObject({
    auth_value: "credential:github/bot",
    headers: { "X-MCP-Readonly": "true" },
  });
});

test("a trigger reads as a sentence, and says why it would not have fired", async ({ page, tares, shop }) => {
  await shop();
  await tares.call("POST", "/ingest/logs", { service: "checkout", level: "info", message: "ready" });
  await open(page, "/triggers/errors");
  await press(page, "Add filter");
  await page.getByLabel("Field", { exact: true }).fill("level");
  await page.getByLabel("Test", { exact: true }).selectOption("in");
  await page.getByLabel("Values, with commas").pressSequentially("error, fatal");
  await expect(page.getByText("on any event from logs where level is one of error, fatal")).toBeVisible();
  await expect(page.getByText("No event gets past the filter on level")).toBeVisible();
  await expectAccessible(page);

  await page.getByLabel("On silence").check();
  await save(page);
  expect(await tares.call("GET", "/api/triggers/errors")).toMatchObject({
    filters: [{ field: "level", op: "in", value: ["error", "fatal"] }],
    condition: { absent: "10m" },
  });
});

test("a skill is uploaded and deleted, and the audit log says who did it", async ({ page }) => {
  await open(page, "/skills");
  await press(page, "Upload SKILL.md");
  const buffer = Buffer.from("---\nname: disk-full\ndescription: When a disk fills\n---\nRotate the logs.\n");
  await page.locator("input[type=file]").setInputFiles({ name: "SKILL.md", mimeType: "text/markdown", buffer });
  await expect(page.getByLabel("Instructions")).toHaveValue(/Rotate the logs/);
  await press(page, "Delete");
  await press(page, "Delete");
  await expect(page.getByText("No skills yet")).toBeVisible();

  await page.goto("/audit?view=changes");
  await expect(page.getByRole("main")).toContainText(/admin.*Removed.*disk-full.*Added/);
  await expectAccessible(page);
});

test("the settings pages have no serious accessibility fault", async ({ page, shop }) => {
  await shop();
  for (const path of ["providers/scripted", "credentials/-/new", "keys", "general", "catalog", "connect"]) {
    await open(page, `/settings/${path}`);
    await expectAccessible(page);
  }
});
