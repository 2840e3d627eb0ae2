import { expect } from "@playwright/test";
import { open, press, save, test } from "./fixtures";
import { OPS_TOKEN } from "./peers";
import { KEY } from "./tares";

/** As Notepad and PowerShell save text. */
function onWindows(text: string, encoding: BufferEncoding): Buffer {
  return Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, encoding);
}

for (const encoding of ["utf8", "utf16le"] as const) {
  test(`a skill and a catalog saved on Windows as ${encoding} are read`, async ({ page, tares }) => {
    const upload = (name: string, text: string): Promise<void> =>
      page.locator("input[type=file]").setInputFiles({ name, mimeType: "", buffer: onWindows(text, encoding) });

    await open(page, "/skills");
    await press(page, "Upload SKILL.md");
    await upload("SKILL.md", "---\nname: disk-full\ndescription: Café is full\n---\nRotate the logs.\nThen wait.\n");
    await expect(page.getByLabel("When to load it")).toHaveValue("Café is full");
    await expect(page.getByLabel("Instructions")).toHaveValue(/^Rotate the logs.\nThen wait./);

    await page.goto("/settings/catalog");
    await upload("tares.yaml", "projects:\n  - name: Shop\n    goal: |-\n      Sell\n      café\n");
    await press(page, "Apply 1 change");
    await expect(page.getByText("Made 1 change")).toBeVisible();
    expect(await tares.call("GET", "/api/projects/Shop")).toMatchObject({ goal: "Sell\ncafé" });
  });
}

test("what is pasted loses the spaces around it", async ({ page, tares, ops }) => {
  const paste = (label: string, text: string): Promise<void> =>
    page.getByLabel(label, { exact: true }).fill(`\ufeff ${text}\u00a0\r\n`);
  await page.goto("/settings/mcp-servers/-/new");
  await paste("API key", `${tares.url}/#key=${KEY}`);
  await press(page, "Sign in");

  await paste("Name", "ops");
  await paste("URL", ops.url);
  await paste("Header value", OPS_TOKEN);
  await page.getByText("Advanced: extra headers").click();
  await press(page, "Add header");
  await paste("Name of header 1", "X-Team");
  await paste("Value of header 1", "payments");
  await save(page);
  expect(await tares.call("GET", "/api/mcp-servers/ops")).toMatchObject({ headers: { "X-Team": "payments" } });
  expect(await tares.call("POST", "/api/mcp-servers/ops/test")).toMatchObject({ ok: true });

  await page.goto("/sources/-/new?connector=http_poll");
  await paste("Name", "status");
  await paste("URL", ops.url);
  await page.getByLabel("Paused").check();
  await save(page);
  expect(await tares.call("GET", "/api/sources/status")).toMatchObject({ config: { url: ops.url } });
});
