# The console's checks. The root Makefile includes this.

CHROMIUM ?= /usr/bin/chromium

.PHONY: lint-frontend test-frontend bench-console openapi

frontend/node_modules: frontend/package-lock.json
	cd frontend && npm ci --no-audit --no-fund
	touch $@

$(CHROMIUM):
	@[ "$$(id -u)" = 0 ] || { echo "The console's tests need: sudo apt-get install chromium, or CHROMIUM=<path>" >&2; exit 1; }
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium

lint-frontend: frontend/node_modules ## Lint and type-check the console
	cd frontend && npm run -s lint

test-frontend: frontend/node_modules $(CHROMIUM) ## Drive the console in Chromium, against the real binary
	cargo build --locked --workspace --all-targets
	cd frontend && CHROMIUM=$(CHROMIUM) TARES_BIN=$(abspath $(or $(CARGO_TARGET_DIR),target))/debug/tares npm test -s

bench-console: frontend/node_modules $(CHROMIUM) bench-build ## Time every page of the console, on a small and a large deployment
	cd frontend && CHROMIUM=$(CHROMIUM) TARES_BIN=$(abspath $(BENCH_TARGET))/tares npm run -s bench

openapi: ## Rewrite docs/openapi.json, which the console's types come from
	TARES_UPDATE_OPENAPI=1 cargo test --locked --workspace --lib the_committed_document
