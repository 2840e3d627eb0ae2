AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Tares, an AI SRE. Alerts wake agents that read the evidence, conclude and, if allowed, act through MCP.

Parameters:
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: Must match what the functions were built for.
  AwsEvents:
    Type: String
    Default: none
    AllowedValues: [none, subscribed, all]
    Description: >-
      subscribed lets this account's alarm actions, SNS topics and log subscriptions deliver to the source "aws".
      all also routes every alarm and every ECS and CodeDeploy deployment in the region there.
  BedrockModel:
    Type: String
    Default: ""
    Description: Makes Bedrock the default provider, with this model, such as global.anthropic.claude-sonnet-5-5.
  AlarmEmail:
    Type: String
    Default: ""
    Description: Who is told when Tares itself is failing.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 180, 365]
    Description: How long the functions' own logs are kept.
  RecoveryDays:
    Type: Number
    Default: 7
    MinValue: 1
    MaxValue: 35
    Description: How far back the table can be restored, and how long deleted blobs are kept.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Private subnets with a NAT gateway, from which agents reach private MCP servers.
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Security groups to use in those subnets.
  RequestsPerSecond:
    Type: Number
    Default: 500
    MinValue: 1
    Description: The API's throttle, for each route.
  WorkerConcurrency:
    Type: Number
    Default: 5
    MinValue: 2
    MaxValue: 1000
    Description: The most invocations of agent-run at once. The default leaves room in a new account's quota of 10.
  WorkerTimeoutSeconds:
    Type: Number
    Default: 900
    MinValue: 3
    MaxValue: 900
    Description: The length of one invocation of agent-run. A longer run goes on in the next.

Conditions:
  AcceptsAwsEvents: !Not [!Equals [!Ref AwsEvents, none]]
  RoutesAwsEvents: !Equals [!Ref AwsEvents, all]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasFiveWorkers: !Equals [!Ref WorkerConcurrency, "5"]
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    # Just inside API Gateway's 30 seconds.
    Timeout: 29
    # Lambda's own lines for each invocation would cost more than the invocation, and could feed a log subscription.
    LoggingConfig: {LogFormat: JSON, SystemLogLevel: WARN}
    Environment:
      Variables:
        TARES_STACK: !Ref AWS::StackName
        TARES_TABLE: !Ref Table
        TARES_BUCKET: !Ref DataBucket
        TARES_QUEUE_URL: !Ref JobQueue
        TARES_BEDROCK_MODEL: !Ref BedrockModel

Resources:
  # Data

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: p, AttributeType: S}
        - {AttributeName: s, AttributeType: S}
      KeySchema:
        - {AttributeName: p, KeyType: HASH}
        - {AttributeName: s, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: x, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true, RecoveryPeriodInDays: !Ref RecoveryDays}
      SSESpecification: {SSEEnabled: true}

  DataBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      # A restored table refers to blobs that have since been deleted.
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            ExpiredObjectDeleteMarker: true
            NoncurrentVersionExpiration: {NoncurrentDays: !Ref RecoveryDays}

  AdminKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: !Sub The first admin key of the Tares stack ${AWS::StackName}
      GenerateSecretString: {PasswordLength: 43, ExcludePunctuation: true}

  JobQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      # Only has to outlast an invocation: the scheduler wakes an overdue job long before its message comes back.
      VisibilityTimeout: 1800
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # Functions. Each has its own role; they differ above all in which kinds of secret they can read.

  IngestFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-ingest
      CodeUri: ../functions/ingest
      MemorySize: 512
      Role: !GetAtt IngestRole.Arn
      LoggingConfig: {LogGroup: !Ref IngestLogs}
      Environment: {Variables: {TARES_ADMIN_KEY_SECRET: !GetAtt AdminKey.Id}}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeadLetterQueue.Arn}

  SettingsApiFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-settings-api
      CodeUri: ../functions/settings-api
      # Queries are bound by CPU, and this much memory buys one whole core.
      MemorySize: 1769
      Role: !GetAtt SettingsApiRole.Arn
      LoggingConfig: {LogGroup: !Ref SettingsApiLogs}
      Environment: {Variables: {TARES_ADMIN_KEY_SECRET: !GetAtt AdminKey.Id}}

  McpTestFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-mcp-test
      CodeUri: ../functions/mcp-test
      MemorySize: 512
      Role: !GetAtt McpTestRole.Arn
      LoggingConfig: {LogGroup: !Ref McpTestLogs}
      Environment: {Variables: {TARES_ADMIN_KEY_SECRET: !GetAtt AdminKey.Id}}
      VpcConfig: !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}, !Ref AWS::NoValue]

  AgentRunFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-agent-run
      CodeUri: ../functions/agent-run
      MemorySize: 1024
      Timeout: !Ref WorkerTimeoutSeconds
      Role: !GetAtt AgentRunRole.Arn
      LoggingConfig: {LogGroup: !Ref AgentRunLogs}
      VpcConfig: !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}, !Ref AWS::NoValue]
      # A long run queues its own next step, and Lambda would stop that chain after 16 invocations.
      RecursiveLoop: Allow

  SchedulerFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-scheduler
      CodeUri: ../functions/scheduler
      MemorySize: 256
      Timeout: 55
      Role: !GetAtt SchedulerRole.Arn
      LoggingConfig: {LogGroup: !Ref SchedulerLogs}
      Events:
        Tick:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-tick
            ScheduleExpression: rate(1 minute)
            RetryPolicy: {MaximumRetryAttempts: 0}

  JobMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt JobQueue.Arn
      FunctionName: !Ref AgentRunFunction
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # A parameter arrives as text, which CloudFormation converts here and the emulator does not.
      ScalingConfig: {MaximumConcurrency: !If [HasFiveWorkers, 5, !Ref WorkerConcurrency]}

  IngestLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-ingest", RetentionInDays: !Ref LogRetentionDays}

  SettingsApiLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-settings-api", RetentionInDays: !Ref LogRetentionDays}

  McpTestLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-mcp-test", RetentionInDays: !Ref LogRetentionDays}

  AgentRunLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-agent-run", RetentionInDays: !Ref LogRetentionDays}

  SchedulerLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-scheduler", RetentionInDays: !Ref LogRetentionDays}

  # Roles

  JobPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt JobQueue.Arn

  BlobPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject]
            Resource: !Sub ${DataBucket.Arn}/*
          # The document of a change that lost a race.
          - Effect: Allow
            Action: s3:DeleteObject
            Resource: !Sub ${DataBucket.Arn}/catalog/*
          # Without it, S3 answers 403 for a missing blob.
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt DataBucket.Arn

  BedrockPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource:
              - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/*
              - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:inference-profile/*
              - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:application-inference-profile/*
              - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:project/default

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref JobPolicy, !Ref BlobPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt IngestLogs.Arn
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !GetAtt AdminKey.Id
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tares/${AWS::StackName}/source/*
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeadLetterQueue.Arn

  SettingsApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref JobPolicy, !Ref BlobPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt SettingsApiLogs.Arn
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !GetAtt AdminKey.Id
              - Effect: Allow
                Action: [secretsmanager:CreateSecret, secretsmanager:DeleteSecret]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tares/${AWS::StackName}/*

  McpTestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref JobPolicy
        - !Ref BlobPolicy
        - !Ref BedrockPolicy
        - !If
          - InVpc
          - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
          - !Ref AWS::NoValue
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt McpTestLogs.Arn
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !GetAtt AdminKey.Id
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tares/${AWS::StackName}/mcp/*
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tares/${AWS::StackName}/credential/*
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tares/${AWS::StackName}/provider/*

  AgentRunRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref JobPolicy
        - !Ref BlobPolicy
        - !Ref BedrockPolicy
        - !If
          - InVpc
          - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
          - !Ref AWS::NoValue
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt AgentRunLogs.Arn
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tares/${AWS::StackName}/*
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: !Sub ${DataBucket.Arn}/*
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt JobQueue.Arn

  SchedulerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref JobPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt SchedulerLogs.Arn
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${DataBucket.Arn}/catalog/*

  # API

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties: {Name: !Ref AWS::StackName, ProtocolType: HTTP}

  ApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref RequestsPerSecond, ThrottlingBurstLimit: !Ref RequestsPerSecond}

  IngestIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt IngestFunction.Arn
      PayloadFormatVersion: "2.0"

  IngestPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref IngestFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  IngestRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /ingest/{proxy+}
      Target: !Sub integrations/${IngestIntegration}

  OtlpRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /v1/{proxy+}
      Target: !Sub integrations/${IngestIntegration}

  SlackRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /slack/{proxy+}
      Target: !Sub integrations/${IngestIntegration}

  McpTestIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt McpTestFunction.Arn
      PayloadFormatVersion: "2.0"

  McpTestPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref McpTestFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  McpServerTestRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /api/mcp-servers/{name}/test
      Target: !Sub integrations/${McpTestIntegration}

  ProviderTestRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /api/providers/{name}/test
      Target: !Sub integrations/${McpTestIntegration}

  OtherTestRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /api/test/{proxy+}
      Target: !Sub integrations/${McpTestIntegration}

  SettingsApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt SettingsApiFunction.Arn
      PayloadFormatVersion: "2.0"

  SettingsApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref SettingsApiFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  DefaultRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: $default
      Target: !Sub integrations/${SettingsApiIntegration}

  # Events from this account

  AwsEventsRule:
    Type: AWS::Events::Rule
    Condition: RoutesAwsEvents
    Properties:
      EventPattern:
        source: [aws.cloudwatch, aws.ecs, aws.codedeploy]
        $or:
          - detail-type: [CloudWatch Alarm State Change]
            # Auto scaling's own alarms fire in normal operation.
            detail: {alarmName: [{anything-but: {prefix: TargetTracking-}}]}
          - detail-type: [ECS Task State Change]
            detail: {lastStatus: [STOPPED]}
          - detail-type:
              [ECS Deployment State Change, ECS Service Action, CodeDeploy Deployment State-change Notification]
      Targets: [{Id: ingest, Arn: !GetAtt IngestFunction.Arn}]

  AwsEventsPermission:
    Type: AWS::Lambda::Permission
    Condition: RoutesAwsEvents
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref IngestFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt AwsEventsRule.Arn

  AlarmActionPermission:
    Type: AWS::Lambda::Permission
    Condition: AcceptsAwsEvents
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref IngestFunction
      Principal: lambda.alarms.cloudwatch.amazonaws.com
      SourceAccount: !Ref AWS::AccountId

  LogSubscriptionPermission:
    Type: AWS::Lambda::Permission
    Condition: AcceptsAwsEvents
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref IngestFunction
      Principal: logs.amazonaws.com
      SourceAccount: !Ref AWS::AccountId

  TopicPermission:
    Type: AWS::Lambda::Permission
    Condition: AcceptsAwsEvents
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref IngestFunction
      Principal: sns.amazonaws.com
      SourceAccount: !Ref AWS::AccountId

  # Console

  ConsoleBucket:
    Type: AWS::S3::Bucket
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}

  ConsoleBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref ConsoleBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: cloudfront.amazonaws.com}
            Action: s3:GetObject
            Resource: !Sub ${ConsoleBucket.Arn}/*
            Condition:
              StringEquals:
                AWS:SourceArn: !Sub arn:${AWS::Partition}:cloudfront::${AWS::AccountId}:distribution/${Distribution}

  # CloudFront's names are global, so each carries the region.
  ConsoleAccess:
    Type: AWS::CloudFront::OriginAccessControl
    Properties:
      OriginAccessControlConfig:
        Name: !Sub ${AWS::StackName}-${AWS::Region}
        OriginAccessControlOriginType: s3
        SigningBehavior: always
        SigningProtocol: sigv4

  ConsoleHeaders:
    Type: AWS::CloudFront::ResponseHeadersPolicy
    Properties:
      ResponseHeadersPolicyConfig:
        Name: !Sub ${AWS::StackName}-${AWS::Region}
        SecurityHeadersConfig:
          ContentSecurityPolicy:
            Override: true
            ContentSecurityPolicy: >-
              default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self';
              frame-ancestors 'none'
          ContentTypeOptions: {Override: true}
          ReferrerPolicy: {Override: true, ReferrerPolicy: no-referrer}
          StrictTransportSecurity: {Override: true, AccessControlMaxAgeSec: 31536000}

  # A custom error page would also replace the API's errors, so the console's pages are rewritten here.
  ConsolePages:
    Type: AWS::CloudFront::Function
    Properties:
      Name: !Sub ${AWS::StackName}-${AWS::Region}
      AutoPublish: true
      FunctionConfig: {Comment: Serves index.html for the console's pages, Runtime: cloudfront-js-2.0}
      FunctionCode: |
        function handler(event) {
          var isFile = /^\/(assets\/|[^\/]+\.\w+$)/.test(event.request.uri);
          if (!isFile) event.request.uri = '/index.html';
          return event.request;
        }

  Distribution:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Enabled: true
        Comment: !Ref AWS::StackName
        HttpVersion: http2and3
        Origins:
          - Id: console
            DomainName: !GetAtt ConsoleBucket.RegionalDomainName
            OriginAccessControlId: !Ref ConsoleAccess
            S3OriginConfig: {OriginAccessIdentity: ""}
          - Id: api
            DomainName: !Sub ${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
            CustomOriginConfig: {OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2]}
        DefaultCacheBehavior:
          TargetOriginId: console
          ViewerProtocolPolicy: redirect-to-https
          Compress: true
          CachePolicyId: 658327ea-f89d-4fab-a63d-7e88639e58f6 # CachingOptimized
          ResponseHeadersPolicyId: !Ref ConsoleHeaders
          FunctionAssociations: [{EventType: viewer-request, FunctionARN: !GetAtt ConsolePages.FunctionARN}]
        # The API. Its policies are CachingDisabled and AllViewerExceptHostHeader, which lets Authorization through.
        CacheBehaviors:
          - PathPattern: /api/*
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          - PathPattern: /ingest/*
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          - PathPattern: /v1/*
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          - PathPattern: /slack/*
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          - PathPattern: /health
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          - PathPattern: /read
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          - PathPattern: /stats
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          - PathPattern: /suspects
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          - PathPattern: /mcp
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac

  # Alarms for when Tares itself is failing

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: An AWS event or a wake-up could not be handled, and is in the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  BacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-backlog
      AlarmDescription: Jobs are waiting for a worker. Raise WorkerConcurrency.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt JobQueue.QueueName}]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-errors
      AlarmDescription: The API is answering with 5xx.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  WorkerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-worker-errors
      AlarmDescription: agent-run is crashing or timing out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref AgentRunFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-errors
      AlarmDescription: Tares keeps logging errors, such as jobs that fail.
      Namespace: Tares
      MetricName: Errors
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OverdueJobsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-overdue-jobs
      AlarmDescription: Jobs are more than five minutes late, or the scheduler has stopped.
      Namespace: Tares
      MetricName: OverdueSeconds
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  ApiId:
    Value: !Ref Api
  ApiUrl:
    Description: Where senders and the CLI connect.
    Value: !GetAtt Api.ApiEndpoint
  ConsoleUrl:
    Value: !Sub https://${Distribution.DomainName}
  AdminKeySecret:
    Description: The Secrets Manager secret whose string is the first admin key.
    Value: !GetAtt AdminKey.Id
  IngestFunctionArn:
    Description: The target for alarm actions, SNS topics and log subscriptions.
    Value: !GetAtt IngestFunction.Arn
  AlarmTopicArn:
    Description: Is told when Tares itself is failing.
    Value: !Ref AlarmTopic
  ConsoleBucketName:
    Value: !Ref ConsoleBucket
  DataBucketName:
    Description: Kept when the stack is deleted.
    Value: !Ref DataBucket
  TableName:
    Description: Kept when the stack is deleted.
    Value: !Ref Table
