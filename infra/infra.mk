# Deploying to AWS, and testing the stack on an emulator. The root Makefile includes this.

STACK ?= tares
PARAMETERS ?=

INFRA_TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tares
INFRA_TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
INFRA_PYTHON := PYTHONDONTWRITEBYTECODE=1 $(INFRA_TOOLS)/sam/bin/python
WITH_CARGO_LAMBDA := PATH="$(INFRA_TOOLS)/cargo-lambda/bin:$$PATH"
# Neither linter needs an account, so neither is shown one.
NO_ACCOUNT := env -u AWS_PROFILE AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_REGION=us-east-1 \
	AWS_ENDPOINT_URL=http://127.0.0.1:9 AWS_EC2_METADATA_DISABLED=true SAM_CLI_TELEMETRY=0 CDK_DISABLE_CLI_TELEMETRY=true

.PHONY: deploy infra-tools lint-infra test-aws bench-aws bill

deploy: ## Build and deploy to AWS: make deploy STACK=tares PARAMETERS="AwsEvents=all"
	infra/tools.sh sam cargo-lambda
	$(WITH_CARGO_LAMBDA) $(INFRA_PYTHON) infra/deploy.py --stack $(STACK) $(PARAMETERS)

infra-tools: infra/cdk/node_modules ## Install what lint-infra and test-aws need
	infra/tools.sh sam ministack

infra/cdk/node_modules: infra/cdk/package-lock.json
	cd infra/cdk && npm ci --no-audit --no-fund

lint-infra: infra-tools ## Check the template and the CDK app
	$(NO_ACCOUNT) $(INFRA_TOOLS)/sam/bin/sam validate --lint -t infra/template.yaml
	cd infra/cdk && npm run -s check && npm test -s
	cd infra/cdk && $(NO_ACCOUNT) npx cdk synth --quiet --no-lookups --ec2creds=false -c functions=../../functions

test-aws: ## Deploy to the emulator, and run the black-box and AWS suites against it
	infra/tools.sh sam ministack
	cargo build --workspace --all-targets --locked
	$(INFRA_PYTHON) tests/aws/run.py $(INFRA_TARGET)/debug cargo test --workspace --test aws --test blackbox -- --skip local::

bench-aws: ## Measure each function's zip size, memory and start-up
	infra/tools.sh sam ministack cargo-lambda peer
	$(WITH_CARGO_LAMBDA) cargo lambda build --release --output-format zip $(addprefix -p ,$(notdir $(wildcard functions/*)))
	$(INFRA_PYTHON) tests/aws/startup.py $(INFRA_TARGET)/lambda

bill: ## Work out the monthly AWS bill from counted requests
	cargo run -p tares-aws-tests --example bill
