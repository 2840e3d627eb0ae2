use crate::support::*;

#[test]
fn on_github_only_what_reaches_production_is_a_change() {
    let push = |branch| json!({"ref": format!("refs/heads/{branch}"), "after": "abcdef123456", "commits": [{"message": "Fix tax\n\nWhy"}]});
    let run = |name| json!({"workflow_run": {"name": name, "conclusion": "failure"}});
    let request = |merged| json!({"action": "closed", "pull_request": {"number": 4, "merged": merged}});
    let status = json!({"deployment_status": {"state": "failure", "environment": "prod"}, "deployment": {"ref": "v2"}});
    for (name, mut body, kind, text) in [
        ("push", push("main"), Kind::Change, "push to main at abcdef1: Fix tax"),
        ("push", push("idea"), Kind::Log, "push to idea at abcdef1: Fix tax"),
        ("workflow_run", run("Deploy"), Kind::Change, "workflow Deploy: failure"),
        ("workflow_run", run("Lint"), Kind::Log, "workflow Lint: failure"),
        ("pull_request", request(true), Kind::Change, "pull request #4 merged"),
        ("pull_request", request(false), Kind::Log, "pull request #4 closed"),
        ("deployment_status", status, Kind::Change, "deploy of v2 to prod: failure"),
        (
            "release",
            json!({"action": "published", "release": {"tag_name": "v2"}}),
            Kind::Change,
            "release v2 published",
        ),
    ] {
        body["repository"] = json!({"name": "cart", "default_branch": "main"});
        let delivery = send(Github, &[("x-github-event", name), ("x-github-delivery", "1")], body.to_string()).unwrap();
        let event = &delivery.events[0];
        assert_eq!((event.kind, &*event.text, entity(event)), (kind, text, Some("cart")));
        assert!(delivery.id.is_some());
        assert_eq!(events(Github, body), delivery.events);
    }
    assert_eq!(send(Github, &[("x-github-event", "ping")], "payload=%7B%22zen%22%3A%22%22%7D").unwrap().events, []);
}

#[test]
fn a_kubernetes_event_belongs_to_its_workload() {
    for (kind, name, workload) in [
        ("Pod", "cart-api-7d9c6b5f4d-x2k8q", "cart-api"),
        ("Pod", "redis-cache-0", "redis-cache"),
        ("Pod", "node-agent-x2k8q", "node-agent"),
        ("Pod", "backup-29012345-x2k8q", "backup"),
        ("Pod", "debug-shell", "debug-shell"),
        ("ReplicaSet", "cart-7d9c6b5f4d", "cart"),
        ("Deployment", "cart-2", "cart-2"),
    ] {
        let event = json!({"regarding": {"kind": kind, "name": name}, "type": "Warning", "reason": "BackOff", "note": "restarting",
            "deprecatedLastTimestamp": null, "eventTime": "2027-01-15T06:00:00Z", "series": {"lastObservedTime": "2027-01-15T07:00:00Z"}});
        let event = one(Kubernetes, json!({"type": "MODIFIED", "object": event}));
        assert_labels(&event, &format!("service={workload} level=error"));
        assert_eq!((event.time, event.text), (at("2027-01-15T07:00Z"), format!("BackOff {kind}/{name}: restarting")));
    }
    let scaled = json!({"involvedObject": {"kind": "Deployment", "name": "cart"}, "reason": "ScalingReplicaSet"});
    assert_eq!(one(Kubernetes, json!({"kind": "List", "items": [scaled]})).kind, Kind::Change);
}

#[test]
fn vercel_sends_logs_deployments_and_an_empty_first_request() {
    let log = json!({"id": "1", "timestamp": 1_799_999_000_000_u64, "projectName": "shop", "proxy": {"method": "GET", "path": "/", "statusCode": 500}});
    let log = one(Vercel, log);
    assert_eq!((&*log.text, log.time.as_second()), ("GET / 500", 1_799_999_000));
    assert_labels(&log, "service=shop status=500");
    let deploy = one(Vercel, json!({"type": "deployment.error", "payload": {"deployment": {"name": "shop"}}}));
    assert_eq!((deploy.kind, entity(&deploy)), (Kind::Change, Some("shop")));
    let first = with_inbound(&[], "", |inbound| decoder(Vercel, json!({"verification": "c0de"})).decode(inbound));
    let reply = first.unwrap().reply.unwrap();
    assert!(reply.status == 200 && reply.headers.contains(&("x-vercel-verify", "c0de".to_owned())));
}
