import { expect } from "@playwright/test";
import { expectAccessible, open, press, save, test } from "./fixtures";

test("a long list shows its start, asks only about those rows, and is searched by name", async ({
  page,
  tares,
  ops,
}) => {
  await tares.import({
    mcp_servers: Array.from({ length: 120 }, (_, index) => ({ name: `ops-${index}`, url: ops.url })),
  });
  let asked = 0;
  page.on("request", (request) => request.url().endsWith("/tools") && asked++);
  await open(page, "/settings/mcp-servers");
  await expect(page.getByText("Not tested")).toHaveCount(50);
  expect(asked).toBe(50);
  await expectAccessible(page);
  await press(page, "Show more");
  await expect(page.getByText("Not tested")).toHaveCount(120);

  await page.getByLabel("Name contains").fill(" OPS-119 ");
  await page.keyboard.press("Enter");
  await page.reload();
  await expect(page.getByRole("table").getByRole("link")).toHaveText(["ops-119"]);
});

test("a choice among many is typed", async ({ page, tares }) => {
  const many = Array.from({ length: 120 }, (_, index) => ({ name: `team-${index}` }));
  await tares.import({ projects: many, sources: [{ name: "logs", connector: "webhook" }] });
  await open(page, "/sources/logs?view=settings");
  await expect(page.getByPlaceholder("Add…")).toBeVisible();
  await page.getByLabel("Projects", { exact: true }).pressSequentially("team-11");
  await expect(page.locator("datalist option")).toHaveCount(11);
  await page.keyboard.type("9\n");
  await expect(page.getByRole("button", { name: "Remove team-119" })).toBeVisible();
  await expectAccessible(page);
  await save(page);
  expect(await tares.call("GET", "/api/sources/logs")).toMatchObject({ projects: ["Default", "team-119"] });

  await page.goto("/skills/-/new");
  await page.getByLabel("Name").fill("disk-full");
  await page.getByLabel("Instructions").fill("Rotate the logs.");
  await page.locator("input[type=search]").fill("team-7");
  await save(page);
  await expect(page).toHaveURL(/disk-full\?project=team-7$/);
});

test("a run's many reads do not bury its action", async ({ page, tares, model, shop }) => {
  await shop();
  model.turns = Array.from({ length: 30 }, (_, index) => [index === 20 ? "ops__restart" : "ops__status", { index }]);
  model.together = 30;
  const { id } = await tares.call("POST", "/api/runs", { agent: "fixer", entity: { service: "checkout" } });
  await open(page, `/runs/${id}`);
  const calls = page.getByRole("region", { name: "Outside Tares" });
  await expect(calls.getByText("29 read-only calls succeeded")).toBeVisible();
  await expect(calls.getByRole("listitem").first()).toContainText("ops__restart");
  await calls.getByText("29 read-only calls succeeded").click();
  await expect(calls.getByText('{"index":29}')).toBeVisible();
});

test("an approval can be decided while the rest of the overview hangs", async ({ page, tares, ops, model, shop }) => {
  await shop({ tool_rules: [{ tool: "ops__restart", mode: "ask" }] });
  model.turns = [["ops__restart", {}]];
  await tares.call("POST", "/api/runs", { agent: "fixer", entity: { service: "checkout" } });
  await page.route("**/api/overview", () => {});
  await open(page, "/");
  await press(page, "Approve");
  await expect.poll(() => ops.calls).toHaveLength(1);
});

test("a hidden tab does not poll", async ({ page }) => {
  const show = (visibility: DocumentVisibilityState): Promise<void> =>
    page.evaluate((value) => {
      Object.defineProperty(document, "visibilityState", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    }, visibility);
  await page.clock.install();
  await open(page, "/");
  await expect(page.getByText("Get to a first finding")).toBeVisible();
  await show("hidden");
  const asked: string[] = [];
  page.on("request", (request) => asked.push(new URL(request.url()).pathname));
  await page.clock.runFor("05:00");
  expect(asked).toEqual([]);
  await show("visible");
  await expect.poll(() => asked).toContain("/api/overview");
});
