projects:
  - {name: Shop, goal: Keep the shop selling}
sources:
  - {name: logs, connector: webhook, projects: [Shop]}
  - {name: deploys, connector: webhook, projects: [Shop], config: {event_type: deploy}}
  - {name: alerts, connector: alertmanager, projects: [Shop]}
triggers:
  - name: firing
    project: Shop
    sources: [alerts]
    filters: [{field: status, op: eq, value: firing}]
mcp_servers:
  - {name: ops, url: $OPS_URL, auth_value: Bearer $OPS_TOKEN}
agents:
  - name: explainer
    project: Shop
    trigger: firing
    enabled: true
    prompt: Say what broke, since when and why. Cite the lines that show it, and give one next step. Be brief.
    verdicts: &verdicts
      - {verdict: crash_loop, when: a process keeps exiting and being restarted}
      - {verdict: slow_queries, when: database queries are slow or are waiting on locks}
      - {verdict: failed_deploy, when: errors began with a deploy}
      - {verdict: server_errors, when: requests fail with a 5xx status and no deploy explains it}
  - name: fixer
    project: Shop
    trigger: firing
    enabled: true
    prompt: Find the cause, fix it with the one tool that addresses it, and conclude. Be brief.
    verdicts: *verdicts
    mcp_servers: [ops]
    tool_rules:
      - {tool: ops__status}
      - {tool: "ops__*", require: {service: "{entity}"}, limit: {calls: 20, per: 1h}}
    verify_after: 3s
    on_verdict:
      - {verdict: crash_loop, call: ops__restart, arguments: {service: "{entity}"}}
      - {verdict: slow_queries, call: ops__cancel_blocking_query, arguments: {service: "{entity}"}}
      - {verdict: failed_deploy, call: ops__rollback, arguments: {service: "{entity}"}}
      - {verdict: server_errors, call: ops__fail_over, arguments: {service: "{entity}"}}
