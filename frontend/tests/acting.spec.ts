import { expect } from "@playwright/test";
import { expectAccessible, menu, open, press, save, test } from "./fixtures";
import { OPS_TOKEN } from "./peers";

const RESTART: [string, unknown] = ["ops__restart", { service: "checkout" }];
const ASK_FIRST = { tool_rules: [{ tool: "ops__restart", mode: "ask" }] };

test("a server is added, tested, given to an agent and used, with an approval", async ({ page, tares, ops, model }) => {
  await tares.call("POST", "/api/providers", {
    name: "scripted",
    kind: "openai",
    base_url: model.url,
    model: "scripted-1",
    default: true,
  });
  await tares.call("POST", "/api/skills", { name: "crash-loop", body: "Restart it." });
  model.turns = [
    ["skill", { name: "crash-loop" }],
    RESTART,
    [
      "conclude",
      {
        outcome: "finding",
        headline: "Checkout was crash-looping",
        summary: "It ran **out of memory**.",
        next_step: "Raise its limit.",
      },
    ],
  ];

  await test.step("Settings → MCP servers, from a project's Advanced setup", async () => {
    await open(page, "/projects/Default");
    await page.getByRole("region", { name: "Advanced setup" }).getByRole("link", { name: "MCP servers" }).click();
    await page.getByRole("link", { name: "Add MCP server" }).click();
    await page.getByLabel("Name", { exact: true }).fill("ops");
    await page.getByLabel("URL").fill(ops.url);
    await page.getByText("Advanced: extra headers").click();
    await press(page, "Add header");
    await page.getByLabel("Name of header 1").fill("X-Team");
    await page.getByLabel("Value of header 1").fill("payments");
  });

  await test.step("Test says what to fix, then lists the tools, before saving and from the list", async () => {
    await press(page, "Test");
    await expect(page.getByRole("alert")).toContainText("401");
    await page.getByLabel("Header value").fill(OPS_TOKEN);
    await press(page, "Test");
    await expect(page.getByRole("listitem").filter({ hasText: "restart" })).toContainText("Changes things");
    await expect(page.getByRole("listitem").filter({ hasText: "status" })).toContainText("Read-only");
    await expectAccessible(page);
    await save(page);
    await expect(page.getByPlaceholder("Stored.")).toHaveValue("");

    await menu(page, "Settings");
    await press(page, "Test");
    await expect(page.getByRole("dialog")).toContainText("3 tools");
    await page.keyboard.press("Escape");
    ops.tools.push("scale");
    await press(page, "Test");
    await expect(page.getByRole("listitem").filter({ hasText: "scale" })).toContainText("New, withheld");
    await expectAccessible(page);
    await press(page, "Accept");
    await expect(page.getByText("New, withheld")).toBeHidden();
    await page.keyboard.press("Escape");
  });

  await test.step("Agents → External tools", async () => {
    await menu(page, "Agents");
    await page.getByRole("link", { name: "Add agent" }).click();
    await page.getByLabel("Name", { exact: true }).fill("fixer");
    const tools = page.getByRole("region", { name: "External tools" });
    await tools.getByLabel("MCP servers").selectOption("ops");
    await press(page, "Remove ops");
    await expect(tools).toContainText("it changes nothing outside Tares");
    await tools.getByLabel("MCP servers").selectOption("ops");
    await tools.getByRole("radiogroup", { name: "ops__restart" }).getByLabel("Ask").check();
    await tools.getByRole("radiogroup", { name: "ops__drop_database" }).getByLabel("Deny").check();
    await expect(tools).toContainText(
      "This agent can use 1 read-only tool; call ops__scale without asking; call ops__restart once a person approves.",
    );
    await expectAccessible(page);
    await save(page);
  });

  await test.step("Runs → a run, which waits for approval and then updates by itself", async () => {
    await press(page, "Start a run");
    await page.getByLabel("Entity", { exact: true }).fill("checkout");
    await press(page, "Start");
    await expect(page.getByRole("region", { name: "Approval of ops__restart" })).toContainText('"service": "checkout"');
    await expectAccessible(page);
    expect(ops.calls).toEqual([]);
    await press(page, "Approve");

    await expect(page.getByRole("heading", { name: "Checkout was crash-looping" })).toBeVisible();
    await expect(page.getByText("Raise its limit.").first()).toBeVisible();
    await expect(page.getByRole("region", { name: "Outside Tares" })).toContainText(
      /Succeeded.*restarted.*Approved by admin/,
    );
    await expect(page.getByRole("region", { name: "Details" })).toContainText(/crash-loop.*3,600/);
    expect(ops.calls).toEqual([{ name: "restart", arguments: { service: "checkout" }, team: "payments" }]);
    await page.emulateMedia({ colorScheme: "dark" });
    await expectAccessible(page);
  });

  await test.step("a rerun is cancelled before it acts", async () => {
    await press(page, "Rerun");
    await expect(page.getByRole("dialog")).toContainText("may act again");
    await press(page, "Rerun");
    await expect(page.getByRole("button", { name: "Approve" })).toBeVisible();
    await press(page, "Cancel run");
    await press(page, "Cancel run");
    await expect(page.getByText("Cancelled", { exact: true })).toBeVisible();
    expect(ops.calls).toHaveLength(1);
  });
});

test("on a phone, a reader only sees an approval, and an operator rejects it", async ({
  page,
  tares,
  ops,
  model,
  shop,
}) => {
  await shop(ASK_FIRST);
  model.turns = [["ops__restart", { service: "check\u202eout" }]];
  await tares.call("POST", "/api/runs", { agent: "fixer", entity: { service: "checkout" } });
  const keyOf = async (role: string): Promise<string> =>
    (await tares.call<{ key: string }>("POST", "/api/keys", { name: `${role}-1`, role })).key;
  await page.setViewportSize({ width: 375, height: 667 });

  await open(page, "/", await keyOf("read"));
  await expect(page.getByText("Deciding needs an operator or admin key.")).toBeVisible();
  await expect(page.getByRole("button", { name: /Approve|Pause/ })).toHaveCount(0);

  await open(page, "/", await keyOf("operator"));
  await expect(page.locator("pre")).toContainText("check\\u{202e}out");
  await expect(page.getByRole("link", { name: "1 waiting" })).toBeVisible();
  await page.getByLabel("Comment").fill("Not during the sale");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  await expectAccessible(page);
  await press(page, "Reject");
  await expect(page.getByRole("region", { name: "Outside Tares" })).toContainText(
    /Denied.*Rejected by operator-1.*Not during the sale/,
  );
  expect(ops.calls).toEqual([]);
});

test("a click meant for one approval does not fall on the next", async ({ page, tares, ops, model, shop }) => {
  await shop(ASK_FIRST);
  model.turns = [RESTART];
  for (const service of ["checkout", "payments"])
    await tares.call("POST", "/api/runs", { agent: "fixer", entity: { service } });
  await page.clock.install();
  await open(page, "/");
  const buttons = page.getByRole("button", { name: "Approve" });
  await expect(buttons).toHaveCount(2);
  await page.clock.pauseAt(Date.now() + 60_000);

  const [first] = await tares.call<{ run: string; call: string }[]>("GET", "/api/approvals");
  await tares.call("POST", `/api/runs/${first?.run}/calls/${first?.call}/reject`, {});
  await expect(async () => {
    await page.clock.runFor(500);
    expect(await buttons.count()).toBe(1);
  }).toPass({ intervals: [50] });
  await buttons.click({ force: true });
  await page.clock.resume();
  await expect(buttons).toBeEnabled();
  expect(await tares.call("GET", "/api/approvals")).toHaveLength(1);
  expect(ops.calls).toEqual([]);
});

test("hostile logs, results and findings stay text", async ({ page, tares, ops, model, shop }) => {
  const markup = `<img src="${ops.url}/a.png" onerror="document.title='owned'"><script>document.title='owned'</script>`;
  const summary = `![chart](${ops.url}/b.png) [click](javascript:alert(1)) **bold**\n\n${markup}`;
  await shop();
  ops.result = markup;
  model.turns = [RESTART, ["conclude", { outcome: "finding", headline: markup, summary }]];
  await tares.call("POST", "/ingest/logs", { service: "checkout", message: markup });
  const { id } = await tares.call("POST", "/api/runs", { agent: "fixer", entity: { service: "checkout" } });

  await open(page, `/runs/${id}`);
  await expect(page.getByRole("region", { name: "What it found" }).locator("strong")).toHaveText("bold");
  await expect(page.getByRole("region", { name: "What it found" })).toContainText("[image: chart]");
  for (const path of [`/runs/${id}`, "/explore", "/sources/logs"]) {
    await page.goto(path);
    await expect(page.getByText(markup).first()).toBeVisible();
    await expect(page.locator("main img, main script, a[href^=javascript]")).toHaveCount(0);
  }
});
