import { existsSync } from "node:fs";
import { join } from "node:path";
import { App, Stack } from "aws-cdk-lib";
import { Tares } from "./tares.js";

const root = join(import.meta.dirname, "../..");
const consoleDir = join(root, "frontend/dist");

const app = new App();
new Tares(new Stack(app, app.node.tryGetContext("stack") ?? "tares"), "Tares", {
  functionsDir: app.node.tryGetContext("functions") ?? join(root, "target/lambda"),
  consoleDir: existsSync(consoleDir) ? consoleDir : undefined,
});
