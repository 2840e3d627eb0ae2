# Load, faults and bad input, on Linux. docs/reliability.md has the method and the figures.

LOAD_TARGET := $(or $(CARGO_TARGET_DIR),target)
LOAD := $(LOAD_TARGET)/release/tares-load --tares $(LOAD_TARGET)/release/tares
SCHEMATHESIS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tares/schemathesis

.PHONY: load load-limits load-speed fuzz fuzz-api load-build

load: load-build ## An alert storm, a full disk, a throttling store, hostile peers, and ten minutes of kill -9
	$(LOAD) storm
	unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=32m tmpfs /run && TMPDIR=/run $(LOAD) disk'
	$(LOAD) throttle
	$(LOAD) peers
	$(LOAD) crashes

load-limits: load-build ## Time and memory on both sides of each limit
	$(LOAD) limits

load-speed: load-build ## Time every route, command and connector, on a small and a large deployment
	$(LOAD) speed

fuzz: ## Mutated input for every decoder and parser, with overflow checks on; SEED picks another sequence
	cargo run -p tares-load -- fuzz --seed $(or $(SEED),1)

fuzz-api: load-build $(SCHEMATHESIS)/bin/schemathesis ## Schemathesis against the OpenAPI document
	tests/load/schemathesis.sh $(LOAD_TARGET)/release/tares $(SCHEMATHESIS)/bin/schemathesis --max-time 240

load-build:
	cargo build --release -p tares -p tares-load

$(SCHEMATHESIS)/bin/schemathesis:
	python3 -m venv $(SCHEMATHESIS)
	$(SCHEMATHESIS)/bin/pip install --quiet schemathesis==4.32.5
