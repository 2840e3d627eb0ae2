.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help test lint quick test-simulation simulate dist

include $(wildcard */*.mk tests/*/*.mk)

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 16

test: lint lint-frontend quick test-frontend test-simulation test-peers lint-infra test-aws ## Everything that CI runs; installs what it needs

lint: ## rustfmt, and clippy with warnings denied
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

test-simulation:
	SCHEDULES=300 cargo test --workspace --locked --test simulation -- --include-ignored

simulate: ## 100,000 seeded schedules of crashes, duplicates, lost replies and stalls
	SCHEDULES=100000 cargo test --release -p tares-core --test simulation random -- --nocapture

quick: ## The inner loop: unit, property and black-box tests
	cargo test --workspace --locked

DIST = tares-$(shell cargo pkgid -p tares | sed 's/.*[\#@]//')-$(shell rustc --print host-tuple)

dist: ## Build a release archive for this machine in dist/
	cargo build --release --locked -p tares
	rm -rf dist/$(DIST) && mkdir -p dist/$(DIST)
	cp -R $(or $(CARGO_TARGET_DIR),target)/release/tares README.md CHANGELOG.md LICENSE docs dist/$(DIST)
	tar -czf dist/$(DIST).tar.gz -C dist $(DIST)
	rm -r dist/$(DIST)
