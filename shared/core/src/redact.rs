//! Keeps passwords, tokens and keys away from models and from the record of a run.
//!
//! A secret is known by its name or by its issuer's prefix, never by looking random: ids and hashes look random too.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value;
use tares_base::text::REDACTED;

/// The end of a name whose value is a secret.
const SECRET_NAME: &str = r"(?i-u:pass(?:word|wd|phrase)|[_.-]pass|\bpass|pwd|secret|token|cookie|credentials?|secret_key_base|(?-i:[A-Z]+_KEY)|(?:api|access|private|secret|signing|encryption|account|license|master|auth)[_ -]?key)";
/// A value in quotes, which may themselves be escaped, or a bare one.
const VALUE: &str = r#"(?:\\"(?P<escaped>[^"\n]*?)\\"|"(?P<double>(?:[^"\\\n]|\\.)*)"|'(?P<single>[^'\n]*)'|["']?(?P<bare>[^\s"'&,;{\[][^\s"'&]*))"#;

static BUILT_IN: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|$)",
        concat!(
            r"(?-u:\b)(?:(?:AKIA|ASIA)[A-Z0-9]{16}|(?:gh[pousr]_|github_pat_|npm_|hf_|tares_)[A-Za-z0-9_]{20,}",
            r"|(?:glpat-|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|whsec_)[A-Za-z0-9_+/=-]{10,}|(?:sk-|AIza)[A-Za-z0-9_-]{20,}",
            r"|eyJ[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]{2,}\.[A-Za-z0-9_-]*)"
        ),
        r"hooks\.slack\.com/services/(?P<secret>[A-Za-z0-9/]+)",
        // After a port, a slash begins the path.
        r#"://[^\s/:@"']*:(?P<secret>[^\s/"']+|[0-9]*[^\s0-9/@"'?][^\s@"'?]*)@"#,
        r#"[A-Za-z0-9_]:(?P<secret>[^\s:"']+)@(?:tcp|unix)\("#,
        r#"curl [^\n]*?(?:-u|--user) ['"]?[^\s:]+:(?P<secret>[^\s"']+)"#,
        r"mysql[a-z]*(?: [^\n]*?)?? -p(?P<secret>\S+)",
        &format!(r"<[A-Za-z_]*{SECRET_NAME}>(?P<secret>[^<\n]+)</"),
        r#"(?i-u:\b(?:bearer|basic) +)(?P<word>[A-Za-z0-9._~+/=-]{6,})"#,
        r#"(?i-u:authorization)\\?["']?[ ]*[:=][ ]*\\?["']?(?:[A-Za-z]+ )?(?P<word>[^\s"'\\,]+)"#,
        r#"(?i-u:cookie)\\?["']?: *\\?["']?(?P<secret>[^\s="']+=[^\n"'\\]*)"#,
        r"[?&](?i-u:sig|signature|x-amz-signature|key)=(?P<secret>[A-Za-z0-9%_+/=-]{16,})",
        r"(?i-u:password|identified by) '(?P<secret>[^'\n]+)'",
        &format!(r"--[a-z-]*(?:password|token|secret|api-key) +{VALUE}"),
        &format!(r#"(?P<name>[A-Za-z0-9_.-]{{0,40}}{SECRET_NAME})\\?["']?[ ]*(?P<sign>=>|[:=])[ \t]*{VALUE}"#),
        // An environment variable, as Kubernetes and ECS list them.
        &format!(r#"name"?: *"?[A-Za-z0-9_]{{0,40}}{SECRET_NAME}"?,?\s*"?value"?: *{VALUE}"#),
    ]
    .iter()
    .map(|pattern| Regex::new(pattern).expect("built-in patterns compile"))
    .collect()
});

/// How the reason begins in a line such as "cannot load credentials: NoCredentialProviders".
static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let words = "not|no|is|connection|context|permission|access|authentication|invalid|expired|missing|empty|unset|failed|error|denied|unauthorized|forbidden|timeout";
    Regex::new(&format!(
        "^(?i-u:{words})$|(Error|Exception|Denied|NotFound|Expired)$|^(No|Invalid|Expired|Missing)[A-Z]"
    ))
    .expect("it compiles")
});

pub(crate) struct Redactor {
    added: Vec<Regex>,
}

/// An operator's pattern. All of a match is hidden, or just its group named `secret`.
pub(crate) fn compile(pattern: &str) -> Result<Regex, String> {
    let regex = RegexBuilder::new(pattern).size_limit(1 << 20).build().map_err(|error| error.to_string())?;
    if regex.is_match("") { Err("matches empty text, so it would match everywhere".to_owned()) } else { Ok(regex) }
}

impl Redactor {
    pub fn new(patterns: &[String]) -> Self {
        Self { added: patterns.iter().filter_map(|pattern| compile(pattern).ok()).collect() }
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.added.iter().chain(BUILT_IN.iter()).fold(Cow::Borrowed(text), |text, pattern| {
            match pattern.replace_all(&text, hide) {
                Cow::Owned(redacted) => Cow::Owned(redacted),
                Cow::Borrowed(_) => text,
            }
        })
    }

    /// Hides secrets in every string of `value`, and the whole of any field whose name says that it is one.
    pub fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    if self.hides_label(name) && !field.is_null() && !field.is_boolean() {
                        *field = REDACTED.into();
                    } else {
                        self.redact_json(field);
                    }
                }
            }
            _ => {}
        }
    }

    /// Whether the values of a label called `name` are secrets.
    pub fn hides_label(&self, name: &str) -> bool {
        self.redact(&format!("{name}=x1")).ends_with(REDACTED)
    }
}

fn hide(found: &Captures) -> String {
    let whole = found.get_match();
    let groups = ["secret", "escaped", "double", "single", "bare", "word"];
    let secret = groups.iter().find_map(|group| found.name(group)).unwrap_or(whole);
    // What closes a sentence or a bracket is not part of a bare value.
    let value = if found.name("bare").is_some() {
        secret.as_str().trim_end_matches([',', ';', ')', '}'])
    } else {
        secret.as_str()
    };
    if is_harmless(found, value) {
        return whole.as_str().to_owned();
    }
    let start = secret.start() - whole.start();
    format!("{}{REDACTED}{}", &whole.as_str()[..start], &whole.as_str()[start + value.len()..])
}

/// Prose such as "cannot refresh token: connection refused" may be the line that explains the incident.
fn is_harmless(found: &Captures, value: &str) -> bool {
    let name = found.name("name").map(|name| name.as_str().to_lowercase()).unwrap_or_default();
    let word = value.trim_end_matches(['.', ':']);
    let is_word =
        word.len() <= 14 && word.starts_with(char::is_alphabetic) && word.chars().skip(1).all(char::is_lowercase);
    let after_colon = found.name("bare").is_some() && found.name("sign").is_some_and(|sign| sign.as_str() == ":");
    let in_prose = found.name("word").is_some() || (after_colon && !name.contains("password") && !name.contains('_'));
    let is_status = word.len() == 3 && word.starts_with(['4', '5']) && word.parse::<u16>().is_ok();
    let is_fault = word.chars().all(|c| c.is_ascii_alphabetic() || c == '.') && FAULT.is_match(word);
    value.is_empty()
        || (after_colon && (is_status || is_fault))
        || value.starts_with(REDACTED)
        || matches!(value, "true" | "false" | "null" | "None")
        || (in_prose && is_word)
        || (name == "pwd" && value.starts_with('/'))
        || (name == "pass" && (after_colon || value.len() < 4))
        || (name.ends_with("token") && ["page", "next", "continuation"].iter().any(|cursor| name.contains(cursor)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact(text: &str) -> String {
        Redactor::new(&["ACME-[0-9]{6}".to_owned()]).redact(text).into_owned()
    }

    #[test]
    fn secrets_are_hidden_and_their_surroundings_kept() {
        let github = format!("ghp_{}", "a1B2".repeat(9));
        let aws = format!("AKIA{}", "Q7".repeat(8));
        for (line, secret) in [
            ("login failed password=§ user=ann", "hunter2"),
            ("password: § for ann", "swordfish"),
            ("DB_PASS=§ exported", "p@ss,w0rd!"),
            (r#"{"api_key": "§", "n": 1}"#, r#"two \"odd\" words"#),
            (r#"body="{\"client_secret\":\"§\"}""#, "s3cr3t"),
            ("dial postgres://app:§@db:5432/shop failed", "p@ss:w0rd"),
            ("Authorization: Bearer § refused", "abc.DEF-123_456"),
            ("Authorization: Basic §", "dXNlcjpwYXNz"),
            ("GET /v1?access_token=§&page=2", "9f8e7d6c"),
            ("Cookie: §", "sid=abc; theme=dark"),
            ("mysql --password § -h db", "letmein"),
            ("ALTER ROLE app PASSWORD '§';", "let me in"),
            ("- name: DB_PASSWORD\n  value: §\n", "letmein"),
            ("pushed with § today", &github),
            ("key § is disabled", &aws),
            ("jwt § expired", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"),
            ("loaded § ok", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----"),
            ("password: \t § (aligned)", "swordfish"),
            ("cookie=§", "sid=abc123"),
            ("SECRET_KEY_BASE=§ STRIPE_KEY=§", "f00dfeed"),
            ("<password>§</password>", "let me in"),
            ("dial app:§@tcp(db:3306)/shop", "hunter2"),
            ("curl -s -u ann:§ https://example.com", "hunter2"),
            ("mysql -h db-prod -p§ shop", "hunter2"),
            ("amqp://app:§@queue/", "a/b+c"),
            ("badge § seen", "ACME-123456"),
        ] {
            let redacted = redact(&line.replace('§', secret));
            assert_eq!(redacted, line.replace('§', REDACTED));
            assert_eq!(redact(&redacted), redacted);
        }
    }

    #[test]
    fn ids_hashes_and_prose_are_left_alone() {
        for line in [
            "trace_id=4bf92f3577b34da6a3ce929d0e0e4736 commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
            "request 550e8400-e29b-41d4-a716-446655440000 image sha256:e3b0c44298fc1c149afbf4c8996fb924",
            "cannot refresh token: connection refused",
            "failed to fetch secret: AccessDeniedException",
            "could not load credentials: NoCredentialProviders: no valid providers",
            "refreshing token: 401 Unauthorized",
            "DB_PASSWORD: not set; access_token: connection refused",
            "password authentication failed for user \"app\"",
            "basic authentication is off; Bearer token missing",
            "max_tokens=4096 next_page_token=Cg0KC2E bypass=on key=checkout",
            "secret \"db-creds\" not found at https://example.com:8443/a@b",
            "pod task-runner-7d9f8b6c5d-abcdefghijklmnop restarted",
        ] {
            assert_eq!(redact(line), line);
        }
    }
}
