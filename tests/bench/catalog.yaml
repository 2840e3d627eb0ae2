# Both products take this catalog as it is. MCP_URL is filled in by the benchmark.
sources:
  - name: logs
    connector: webhook
    config:
      event_type: log
      text_template: "{message}"
      event_time_field: time
      labels:
        - {name: service, field: service, primary: true}
        - {name: level, field: level}
        - {name: status, field: status}
        - {name: route, field: route}
        - {name: user, field: user}
  - name: alerts
    connector: alertmanager
    config:
      labels: [{name: service, field: service, primary: true}]
triggers:
  - name: firing
    sources: [alerts, logs]
    filters: [{field: status, op: eq, value: firing}]
    condition: {aggregate: count, predicate: "> 0", window: 5m}
mcp_servers:
  - {name: ops, url: "MCP_URL"}
agents:
  - {name: fixer, trigger: firing, enabled: true, prompt: Fix it., mcp_servers: [ops], concludes: true, daily_cap: 1000}
