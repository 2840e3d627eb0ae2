.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help test lint quick

include $(wildcard */*.mk tests/*/*.mk)

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 16

test: lint quick ## Everything that CI runs; installs what it needs

lint: ## rustfmt, and clippy with warnings denied
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

quick: ## The inner loop: unit, property and black-box tests
	cargo test --workspace --locked
