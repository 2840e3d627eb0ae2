# Tests against real peers: Prometheus, Alertmanager, PostgreSQL, OpenTelemetry and the official Python MCP SDK.

PEER_TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tares
PEER_VENVS := $(PEER_TOOLS)/mcp-1.30.0 $(PEER_TOOLS)/mcp-2.4.1
OTEL_VENV := $(PEER_TOOLS)/otel-1.46.2

.PHONY: peer-tools peer-packages test-peers

test-peers: peer-tools
	TARES_TEST_OTEL_VENV="$(OTEL_VENV)" \
	TARES_TEST_MCP_VENVS="$(subst $() ,:,$(PEER_VENVS))" cargo test --locked --workspace --test blackbox -- --ignored peers::

peer-tools: peer-packages $(PEER_VENVS:%=%/.installed) $(OTEL_VENV)/.installed

peer-packages:
	@tests/peers/install-packages.sh

$(PEER_TOOLS)/mcp-%/.installed: | peer-packages
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check mcp==$*
	touch $@

$(PEER_TOOLS)/otel-%/.installed: | peer-packages
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check opentelemetry-exporter-otlp-proto-http==$*
	touch $@
