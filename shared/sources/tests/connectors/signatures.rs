use hmac::{EagerHash, Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::Sha256;

use crate::support::*;

const BODY: &str = "{ \"a\": 1 }\n";

fn sign<D: EagerHash>(key: &str, message: &str) -> String {
    hex::encode(Hmac::<D>::new_from_slice(key.as_bytes()).unwrap().chain_update(message).finalize().into_bytes())
}

fn passes(decoder: &Decoder, headers: &[(&'static str, &str)], body: &str) -> bool {
    with_inbound(headers, body, |inbound| decoder.verify(&"new".into(), inbound)).is_ok()
}

#[test]
fn only_the_right_signature_of_the_same_bytes_passes() {
    let (new, old) = (sign::<Sha256>("new", BODY), sign::<Sha256>("old", BODY));
    for (connector, header, value) in [
        (Webhook, "x-signature", new.to_uppercase()),
        (Grafana, "x-grafana-alerting-signature", new.clone()),
        (Github, "x-hub-signature-256", format!("sha256={new}")),
        (Pagerduty, "x-pagerduty-signature", format!("v1={old},v1={new}")),
        (Sentry, "sentry-hook-signature", new.clone()),
        (Vercel, "x-vercel-signature", sign::<Sha1>("new", BODY)),
    ] {
        let decoder = decoder(connector, json!({}));
        assert!(
            connector.secret_fields().contains(&"secret") && passes(&decoder, &[(header, &value)], BODY),
            "{connector}"
        );
        assert!(!passes(&decoder, &[(header, &value)], BODY.trim()) && !passes(&decoder, &[], BODY), "{connector}");
        for wrong in [&old, "", "sha256=", &value[..value.len() - 2]] {
            assert!(!passes(&decoder, &[(header, wrong)], BODY), "{connector} {wrong}");
        }
    }
}

#[test]
fn grafanas_signed_time_must_be_recent() {
    let decoder = decoder(Grafana, json!({"timestamp_header": "X-Sent"}));
    for (age, expected) in [(10, true), (400, false)] {
        let sent = (NOW.as_second() - age).to_string();
        let signature = sign::<Sha256>("new", &format!("{sent}:{BODY}"));
        assert_eq!(
            passes(&decoder, &[("x-sent", &sent), ("x-grafana-alerting-signature", &signature)], BODY),
            expected
        );
    }
}
