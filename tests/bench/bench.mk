# Benchmarks of the release build. docs/performance.md has the method and the figures.

PEER := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tares/peer
BENCH_TARGET := $(or $(CARGO_TARGET_DIR),target)/release
BENCH := $(BENCH_TARGET)/tares-bench --tares $(BENCH_TARGET)/tares

.PHONY: bench bench-build accuracy

bench: bench-build $(PEER)/bin/tares ## Time Tares beside the Python Tares, then in its hardest cases
	$(BENCH) compare --peer $(PEER)
	$(BENCH) limits
	$(BENCH) requests

accuracy: bench-build ## Score `suspects` on the incident sets in the folder DATA
	$(BENCH) accuracy "$(DATA)"

bench-build:
	cargo build --release -p tares -p tares-bench

$(PEER)/bin/tares:
	python3 -m venv $(PEER)
	$(PEER)/bin/pip install --quiet tares==1.51.1
