//! What senders call things.

use std::sync::LazyLock;

use compact_str::CompactString;
use foldhash::HashMap;

/// What a field of a record is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Time,
    Text,
    /// An error or a stack trace that goes with the text.
    Detail,
    Level,
    Service,
    Status,
    Type,
    MetricName,
}

pub(crate) const ROLES: usize = 8;

/// Where a list of records is usually kept.
pub(crate) const LISTS: [&str; 6] = ["items", "data", "results", "events", "records", "logs"];

/// Each role's names, best first, in lower case and without punctuation.
const NAMES: [(Role, &str); ROLES] = [
    (
        Role::Time,
        "timestamp time ts eventtime datetime timeunixnano asctime occurredat date dt t createdat timelocal \
         timeiso8601 timemillis instantepochsecond timestampseconds tdate isodate realtimetimestamp",
    ),
    (Role::Text, "message msg text log line body shortmessage m summary title description"),
    (Role::Detail, "stack stacktrace traceback errstack errorstack errorstacktrace excinfo exception"),
    (Role::Level, "level loglevel levelname severitytext severity lvl l"),
    (
        Role::Service,
        "service servicename svc app appname application appkubernetesioname resourceservicename \
         kuberneteslabelsappkubernetesioname kuberneteslabelsapp kubernetespodlabelsappkubernetesioname \
         kubernetespodlabelsapp kubernetescontainername k8sdeploymentname k8sstatefulsetname k8sdaemonsetname \
         k8scontainername containername syslogidentifier",
    ),
    (Role::Status, "status statuscode httpstatus httpstatuscode httpresponsestatuscode responsestatus resstatuscode"),
    (Role::Type, "eventtype kind type event"),
    (Role::MetricName, "metric metricname name"),
];

/// The role of a field, whatever its case and punctuation, and its rank among that role's names.
pub(crate) fn role(field: &str) -> Option<(Role, usize)> {
    static BY_NAME: LazyLock<HashMap<&str, (Role, usize)>> = LazyLock::new(|| {
        let ranked = |(role, names): (Role, &'static str)| {
            names.split_whitespace().enumerate().map(move |(rank, name)| (name, (role, rank)))
        };
        NAMES.into_iter().flat_map(ranked).collect()
    });
    if field.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return BY_NAME.get(field).copied();
    }
    BY_NAME.get(plain(field).as_str()).copied()
}

/// A name in lower case and without punctuation.
pub(crate) fn plain(name: &str) -> CompactString {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether an event of this type is a deploy or the like.
pub(crate) fn is_change(event_type: &str) -> bool {
    // The others also turn up in types such as `lock_release` and `config_error`, so they must be the whole of it.
    const ANYWHERE: [&str; 4] = ["deploy", "rollback", "rolledback", "rollout"];
    const WHOLE: &str = "change release released config configuration configchange configchanged configupdate \
        configupdated configurationchange featureflag flagchange flagchanged migration revert scale scaling upgrade";
    let whole = plain(event_type);
    let head = plain(event_type.split(['.', ':']).next().unwrap_or_default());
    ANYWHERE.iter().any(|word| whole.contains(word)) || WHOLE.split(' ').any(|word| word == whole || word == head)
}

/// A level in lower case, with the numbers of syslog and of pino and bunyan spelled out.
pub(crate) fn level(given: &str) -> CompactString {
    match given.trim() {
        "0" | "1" | "2" | "60" => "fatal".into(),
        "3" | "50" => "error".into(),
        "4" | "40" => "warn".into(),
        "5" | "6" | "30" => "info".into(),
        "7" | "20" => "debug".into(),
        "10" => "trace".into(),
        word => CompactString::from_str_to_lowercase(word),
    }
}

/// The level that a plain log line states near its start, as in `12:00:01 ERROR …` or `level=error`.
pub(crate) fn level_in(line: &str) -> Option<CompactString> {
    const LEVELS: [&str; 9] = ["TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL", "PANIC"];
    line[..line.floor_char_boundary(120)].split_whitespace().take(6).find_map(|word| {
        let stated = word.starts_with('[') || word.starts_with("level=");
        let word = word.trim_start_matches("level=").trim_start_matches(['[', '"']).split([']', '"', ':']).next()?;
        LEVELS.iter().any(|known| *known == word || stated && known.eq_ignore_ascii_case(word)).then(|| level(word))
    })
}
