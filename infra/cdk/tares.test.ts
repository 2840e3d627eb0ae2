import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { App, Duration, Stack } from "aws-cdk-lib";
import { Match, Template } from "aws-cdk-lib/assertions";
import { SecurityGroup, Vpc } from "aws-cdk-lib/aws-ec2";
import { Tares } from "./tares.js";

test("every parameter has a typed setting, and every function has its code", (context: TestContext): void => {
  const functionsDir = mkdtempSync(join(tmpdir(), "tares-cdk-"));
  context.after(() => rmSync(functionsDir, { recursive: true }));
  for (const name of readdirSync(join(import.meta.dirname, "../../functions"))) {
    mkdirSync(join(functionsDir, name));
    writeFileSync(join(functionsDir, name, "bootstrap"), name);
  }
  const stack = new Stack(new App({ outdir: join(functionsDir, "out") }), "tares");
  const vpc = new Vpc(stack, "Vpc");
  new Tares(stack, "Tares", {
    functionsDir,
    consoleDir: join(functionsDir, "ingest"),
    awsEvents: "all",
    bedrockModel: "a-model",
    alarmEmail: "ops@example.com",
    logRetention: Duration.days(7),
    recovery: Duration.days(35),
    network: { subnets: vpc.privateSubnets, securityGroups: [new SecurityGroup(stack, "Agents", { vpc })] },
    requestsPerSecond: 50,
    workerConcurrency: 20,
    workerTimeout: Duration.minutes(5),
  });

  const template = Template.fromStack(stack);
  assert.deepEqual(Object.keys(template.toJSON().Parameters), ["BootstrapVersion"]);
  assert.doesNotMatch(JSON.stringify(template.toJSON().Conditions), /"Ref"/);
  template.allResourcesProperties("AWS::Serverless::Function", { CodeUri: { Key: Match.stringLikeRegexp("zip$") } });
  template.hasResourceProperties("AWS::Serverless::Function", { Timeout: 300, RecursiveLoop: "Allow" });
  assert.equal(template.toJSON().Globals.Function.Environment.Variables.TARES_BEDROCK_MODEL, "a-model");
});
