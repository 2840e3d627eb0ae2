use std::net::IpAddr;

use foldhash::HashMap;
use tares_timeline::{Event, Kind};

use super::Origin;
use super::attributes::Attributes;
use crate::batch::Batch;
use crate::delivery::Decoded;
use crate::json::Json;
use crate::labels::AddLabels;
use crate::sentence::Sentence;

const KINDS: [&str; 6] = ["", "internal", "server", "client", "producer", "consumer"];

pub(super) fn push(batch: &mut Batch, origin: &Origin, span: &Json, calls: &mut Calls) -> Decoded {
    let own = Attributes::of(Some(span))?;
    let name = span.text("name").unwrap_or("span".into());
    let failed = span.is("status.code", "2") || span.is("status.code", "STATUS_CODE_ERROR");
    let mut text = Sentence::new(name.as_ref()).and(": ", own.first(&["db.query.text", "db.statement"]));
    if failed {
        let exception = span.list("events")?.filter(|event| event.is("name", "exception")).last();
        let exception = Attributes::of(exception.as_ref())?.exception();
        text = text.and(" ", Some("failed")).and(": ", span.text("status.message")).and("\n", Some(exception));
    }
    let nanos = |field| span.text(field)?.parse::<u64>().ok().filter(|nanos| *nanos > 0);
    let took = nanos("endTimeUnixNano").zip(nanos("startTimeUnixNano")).and_then(|(end, start)| end.checked_sub(start));
    let mut event = Event { value: took.map(|nanos| nanos as f64 / 1e6), ..batch.event(Kind::Log, "span", text) };
    event.time = super::time(batch, span, &["startTimeUnixNano"]);

    let kind = span.text("kind").unwrap_or_default();
    let kind = kind
        .parse()
        .ok()
        .and_then(|number: usize| KINDS.get(number))
        .map_or_else(|| kind.trim_start_matches("SPAN_KIND_").to_lowercase(), |kind| (*kind).to_owned());
    event.labels.add_all([
        ("level", if failed { "error" } else { "info" }),
        ("operation", &name),
        ("span_kind", &kind),
    ]);
    event.labels.add("calls", callee(&own).filter(|_| kind == "client" || kind == "producer"));
    event.labels.add("trace_id", span.text("traceId").map(|id| id.to_lowercase()));
    calls.note(span, batch.delivery.events.len());
    origin.push(batch, event, span, &own, &format!(r#""span":{}"#, span.raw()))
}

fn callee<'a>(span: &'a Attributes) -> Option<&'a str> {
    let url_host = || span.first(&["url.full", "http.url"])?.split('/').nth(2)?.rsplit('@').next()?.split(':').next();
    let host = span.first(&["server.address", "net.peer.name"]).or_else(url_host);
    let host = host.filter(|host| *host != "localhost" && !host.starts_with('[') && host.parse::<IpAddr>().is_err());
    // Inside a cluster, `payments.shop.svc.cluster.local` is the service `payments`.
    let is_internal = |host: &str| [".svc", ".local", ".internal"].iter().any(|suffix| host.ends_with(suffix));
    let host = host.and_then(|host| if is_internal(host) { host.split('.').next() } else { Some(host) });
    (span.first(&["peer.service", "service.peer.name"]).or(host))
        .or_else(|| span.first(&["db.system.name", "db.system", "messaging.system", "rpc.service"]))
}

/// Who calls whom, where a span and its parent arrive together. That is surer than a host's name.
#[derive(Default)]
pub(super) struct Calls {
    by_id: HashMap<String, usize>,
    children: Vec<(String, usize)>,
}

impl Calls {
    fn note(&mut self, span: &Json, event: usize) {
        let trace = span.text("traceId").unwrap_or_default();
        let id = |field| span.text(field).map(|id| format!("{trace}{id}").to_lowercase());
        self.by_id.extend(id("spanId").map(|id| (id, event)));
        self.children.extend(id("parentSpanId").map(|parent| (parent, event)));
    }

    pub fn label(self, events: &mut [Event]) {
        for (parent, child) in self.children {
            let Some(&parent) = self.by_id.get(&parent) else { continue };
            let Some(callee) = events[child].labels.get("service").map(str::to_owned) else { continue };
            if events[parent].labels.get("service") != Some(&callee) {
                events[parent].labels.set("calls", callee);
                crate::labels::trim(&mut events[parent]);
            }
        }
    }
}
