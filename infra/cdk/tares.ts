import { join } from "node:path";
import { type Duration, Fn, Token } from "aws-cdk-lib";
import type { ISecurityGroup, ISubnet } from "aws-cdk-lib/aws-ec2";
import { Architecture } from "aws-cdk-lib/aws-lambda";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import { BucketDeployment, CacheControl, Source } from "aws-cdk-lib/aws-s3-deployment";
import type { CfnFunction } from "aws-cdk-lib/aws-sam";
import { CfnInclude } from "aws-cdk-lib/cloudformation-include";
import { Construct } from "constructs";

const FUNCTIONS: Record<string, string> = {
  IngestFunction: "ingest",
  SettingsApiFunction: "settings-api",
  McpTestFunction: "mcp-test",
  AgentRunFunction: "agent-run",
  SchedulerFunction: "scheduler",
};

/** A setting that is left out stays a stack parameter, with the default that template.yaml gives it. */
export interface TaresProps {
  /** Holds `<function>/bootstrap` for each function, as `cargo lambda build --release` leaves it. */
  readonly functionsDir: string;
  /** The built console. Without it, only the API is served. */
  readonly consoleDir?: string;
  /** What the functions were built for. */
  readonly architecture?: Architecture;
  /** `subscribed` lets the account's own services deliver events; `all` also routes its alarms and deployments. */
  readonly awsEvents?: "none" | "subscribed" | "all";
  /** Makes Bedrock the default provider, with this model. */
  readonly bedrockModel?: string;
  /** Who is told when Tares itself is failing. */
  readonly alarmEmail?: string;
  readonly logRetention?: Duration;
  /** How far back the data can be restored. */
  readonly recovery?: Duration;
  /** Where agents reach private MCP servers from. The subnets need a NAT gateway. */
  readonly network?: { readonly subnets: ISubnet[]; readonly securityGroups: ISecurityGroup[] };
  readonly requestsPerSecond?: number;
  readonly workerConcurrency?: number;
  readonly workerTimeout?: Duration;
}

/** The stack of template.yaml. Its resources are named after the CDK stack, so a stack can hold only one. */
export class Tares extends Construct {
  /** Reaches any resource by its logical id. */
  readonly template: CfnInclude;
  readonly apiUrl: string;
  readonly consoleUrl: string;
  readonly adminKeySecretArn: string;
  readonly ingestFunctionArn: string;
  readonly alarmTopicArn: string;

  constructor(scope: Construct, id: string, props: TaresProps) {
    super(scope, id);
    this.template = new CfnInclude(this, "Template", {
      templateFile: join(import.meta.dirname, "../template.yaml"),
      parameters: parameters(props),
    });
    if (props.network) {
      // A condition cannot refer to resources, as the ids of subnets made in this stack would.
      this.template.getCondition("InVpc").expression = Fn.conditionEquals("true", "true");
    }
    for (const [logicalId, name] of Object.entries(FUNCTIONS)) {
      const code = new Asset(this, name, { path: join(props.functionsDir, name) });
      (this.template.getResource(logicalId) as CfnFunction).codeUri = { bucket: code.s3BucketName, key: code.s3ObjectKey };
    }
    this.apiUrl = this.output("ApiUrl");
    this.consoleUrl = this.output("ConsoleUrl");
    this.adminKeySecretArn = this.output("AdminKeySecret");
    this.ingestFunctionArn = this.output("IngestFunctionArn");
    this.alarmTopicArn = this.output("AlarmTopicArn");
    if (props.consoleDir) {
      new BucketDeployment(this, "Console", {
        sources: [Source.asset(props.consoleDir)],
        destinationBucket: Bucket.fromBucketName(this, "ConsoleBucket", this.output("ConsoleBucketName")),
        cacheControl: [CacheControl.noCache()],
        prune: false,
        retainOnDelete: false,
      });
    }
  }

  private output(name: string): string {
    return Token.asString(this.template.getOutput(name).value);
  }
}

function parameters(props: TaresProps): Record<string, string | number | string[]> {
  const values = {
    Architecture: (props.architecture ?? Architecture.X86_64).name,
    AwsEvents: props.awsEvents,
    BedrockModel: props.bedrockModel,
    AlarmEmail: props.alarmEmail,
    LogRetentionDays: props.logRetention?.toDays(),
    RecoveryDays: props.recovery?.toDays(),
    SubnetIds: props.network?.subnets.map((subnet) => subnet.subnetId),
    SecurityGroupIds: props.network?.securityGroups.map((group) => group.securityGroupId),
    RequestsPerSecond: props.requestsPerSecond,
    WorkerConcurrency: props.workerConcurrency,
    WorkerTimeoutSeconds: props.workerTimeout?.toSeconds(),
  };
  return Object.fromEntries(Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));
}
