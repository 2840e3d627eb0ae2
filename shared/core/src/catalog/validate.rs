//! What must hold of a whole catalog, beyond each field's type.

use std::collections::HashMap;

use itertools::Itertools;
use tares_base::strict::Invalid;
use tares_base::text::TOOL_RESULT_CHARS;
use tares_base::{Period, outbound};
use tares_sources::Connector;

use super::secrets::place_of;
use super::{
    Agent, Catalog, Credential, FINDINGS, Item, McpServer, Project, Provider, Rule, Settings, Skill, Source, TRIAGE,
    Trigger, for_each_kind,
};
use crate::evidence::MAX_WINDOW;
use crate::{Home, Options, redact};

type Checked = Result<(), Invalid>;

const MAX_ITEMS: usize = 2_000;
const MAX_NAME_CHARS: usize = 100;
const MAX_PROMPT_CHARS: usize = 50_000;
const MAX_REDACTIONS: usize = 100;
const MAX_ROUNDS: u32 = 100;
const MAX_LIMIT_CALLS: u32 = 10_000;
const MAX_CALL_TIMEOUT: Period = Period::minutes(10);
// These three keep a delivery, a firing and a run's end within one transaction each.
const MAX_TRIGGERS_PER_SOURCE: usize = 75;
const MAX_AGENTS_PER_TRIGGER: usize = 20;
const MAX_HANDOFFS: usize = 10;

const STDIO: &str = "Tares does not run stdio commands, since that would let the catalog run any program beside its \
                     secrets. Serve it over streamable HTTP, and give that URL";

/// Quick on a list of any length, unlike what follows it.
pub(super) fn check_lists(catalog: &Catalog) -> Checked {
    for_each_kind!(T => {
        ensure(T::all(catalog).len() <= MAX_ITEMS, T::SECTION, || format!("a catalog holds at most {MAX_ITEMS}"))?;
        if let Some(id) = T::all(catalog).iter().map(Item::id).duplicates().next() {
            return Err(Invalid::new(T::SECTION, format!("two {}s are named `{id}`", T::NOUN)));
        }
    });
    Ok(())
}

pub(super) fn validate(catalog: &Catalog, options: &Options) -> Checked {
    check_lists(catalog)?;
    let index = &Index::of(catalog);
    for_each_kind!(T => each::<T>(catalog, |item| common(index, item))?);
    each(catalog, |item| source(index, options, item))?;
    each(catalog, |item| trigger(index, item))?;
    each(catalog, credential)?;
    each(catalog, server)?;
    each(catalog, |item| provider(catalog, item))?;
    each(catalog, skill)?;
    each(catalog, |item| agent(index, options, item))?;
    settings(&catalog.settings).map_err(|invalid| invalid.within(Settings::SECTION))
}

fn each<T: Item>(catalog: &Catalog, check: impl Fn(&T) -> Checked) -> Checked {
    T::all(catalog).iter().try_for_each(|item| check(item).map_err(|invalid| invalid.within(&place_of(item))))
}

fn ensure<M: Into<String>>(holds: bool, place: &str, message: impl FnOnce() -> M) -> Checked {
    if holds { Ok(()) } else { Err(Invalid::new(place, message())) }
}

/// Follows references without a search for each.
struct Index<'a> {
    catalog: &'a Catalog,
    /// By section and name.
    positions: HashMap<(&'a str, &'a str), usize>,
    triggers_by_source: HashMap<&'a String, usize>,
    agents_by_trigger: HashMap<&'a String, usize>,
}

impl<'a> Index<'a> {
    fn of(catalog: &'a Catalog) -> Self {
        let mut positions = HashMap::new();
        for_each_kind!(T => positions.extend(T::all(catalog).iter().map(|item| (T::SECTION, item.name())).zip(0..)));
        let enabled = catalog.agents.iter().filter(|agent| agent.enabled);
        Self {
            catalog,
            positions,
            triggers_by_source: catalog.triggers.iter().flat_map(|trigger| trigger.sources.iter().unique()).counts(),
            agents_by_trigger: enabled.flat_map(|agent| &agent.trigger).counts(),
        }
    }

    fn exists<T: Item>(&self, place: &str, name: &str) -> Result<&'a T, Invalid> {
        let found = self.positions.get(&(T::SECTION, name)).map(|position| &T::all(self.catalog)[*position]);
        found.ok_or_else(|| Invalid::new(place, self.catalog.missing::<T>(name)))
    }
}

fn url(place: &str, text: Option<&String>) -> Checked {
    text.map_or(Ok(()), |text| outbound::parse_url(text).map(drop).map_err(|fault| Invalid::new(place, fault)))
}

fn between(place: &str, period: Period, shortest: Period, longest: Period) -> Checked {
    ensure((shortest..=longest).contains(&period), place, || format!("must be between {shortest} and {longest}"))
}

fn identifier(name: &str) -> Checked {
    let is_legal = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    ensure(is_legal, "name", || "may hold only letters, digits, `_` and `-`")
}

fn common<T: Item>(index: &Index, item: &T) -> Checked {
    let name = item.name();
    ensure((1..=MAX_NAME_CHARS).contains(&name.chars().count()), "name", || {
        format!("needs 1 to {MAX_NAME_CHARS} characters")
    })?;
    let fits_a_path =
        name.trim() == name && !matches!(name, "." | "..") && !name.contains(|c: char| c == '/' || c.is_control());
    ensure(fits_a_path, "name", || "may not hold `/` or control characters, or start or end with a space")?;
    let place = if T::SECTION == Source::SECTION { "projects" } else { "project" };
    item.projects().iter().try_for_each(|project| index.exists::<Project>(place, project).map(drop))
}

fn source(index: &Index, options: &Options, source: &Source) -> Checked {
    identifier(&source.name)?;
    ensure(source.name != FINDINGS, "name", || "is the built-in source of findings; choose another")?;
    ensure(!source.projects.is_empty(), "projects", || "needs at least one project")?;
    between("poll", source.poll_every(), Period::seconds(1), Period::days(7))?;
    let can_run = source.connector != Connector::DockerLogs || options.home == Home::Local;
    ensure(can_run, "connector", || "reads the host's Docker engine, so it works only under `tares up`")?;
    let watchers = index.triggers_by_source.get(&source.name).copied().unwrap_or_default();
    ensure(watchers <= MAX_TRIGGERS_PER_SOURCE, "", || {
        format!("at most {MAX_TRIGGERS_PER_SOURCE} triggers may watch it")
    })?;
    source.decoder().map(drop)
}

fn trigger(index: &Index, trigger: &Trigger) -> Checked {
    let (condition, rule) = (&trigger.condition, trigger.condition.rule());
    let needs_sources = !trigger.paused && !matches!(rule, Rule::Every(_));
    ensure(!needs_sources || !trigger.sources.is_empty(), "sources", || "needs at least one source")?;
    for name in trigger.sources.iter().filter(|name| *name != FINDINGS) {
        let source: &Source = index.exists("sources", name)?;
        let may_watch = !source.private || source.projects.contains(&trigger.project);
        ensure(may_watch, "sources", || format!("`{name}` is private to another project"))?;
    }
    for (at, filter) in trigger.filters.iter().enumerate() {
        filter.check().map_err(|fault| Invalid::new(format!("filters[{at}]"), fault))?;
    }
    let has_threshold = condition.aggregate.is_some() || condition.predicate.is_some() || condition.window.is_some();
    let kinds = [has_threshold, condition.every.is_some(), condition.absent.is_some()];
    ensure(
        kinds.iter().filter(|is| **is).count() <= 1,
        "condition",
        || "is a threshold, `every` or `absent`, not several",
    )?;
    ensure(condition.summary_by.is_empty() || condition.every.is_some(), "condition.summary_by", || "needs `every`")?;
    ensure(condition.summary_by.len().max(condition.group_by.len()) <= 8, "condition", || "names more than 8 labels")?;
    between("condition", rule.span(), Period::seconds(1), Period::days(31))?;
    between("emit.context_window", trigger.emit.context_window, Period::seconds(1), MAX_WINDOW)?;
    let agents = index.agents_by_trigger.get(&trigger.name).copied().unwrap_or_default();
    ensure(agents <= MAX_AGENTS_PER_TRIGGER, "", || format!("may wake at most {MAX_AGENTS_PER_TRIGGER} agents"))
}

fn credential(credential: &Credential) -> Checked {
    url("api_url", credential.api_url.as_ref())?;
    credential.origins.iter().flatten().try_for_each(|origin| url("origins", Some(origin)))
}

fn server(server: &McpServer) -> Checked {
    identifier(&server.name)?;
    ensure(server.command.is_none(), "command", || STDIO)?;
    let is_http = server.url.trim().to_lowercase().starts_with("http");
    ensure(is_http, "url", || format!("must start with http:// or https://. {STDIO}"))?;
    url("url", Some(&server.url))?;
    url("oauth.token_url", server.oauth.as_ref().map(|oauth| &oauth.token_url))?;
    between("timeout", server.call_timeout(), Period::seconds(1), MAX_CALL_TIMEOUT)?;
    tares_mcp::check_header(server.auth_header(), "").map_err(|fault| Invalid::new("auth_header", fault))?;
    for (name, value) in &server.headers {
        let is_secret = ["authorization", server.auth_header()].iter().any(|auth| name.eq_ignore_ascii_case(auth));
        ensure(!is_secret, "headers", || format!("are not secret; give `{name}` as `auth_header` and `auth_value`"))?;
        tares_mcp::check_header(name, value).map_err(|fault| Invalid::new("headers", fault))?;
    }
    Ok(())
}

fn provider(catalog: &Catalog, provider: &Provider) -> Checked {
    ensure(provider.name != TRIAGE, "name", || "is the built-in triage; choose another")?;
    let rivals = if provider.default { &catalog.providers[..] } else { &[] };
    let rival = rivals.iter().find(|other| other.default && other.name != provider.name);
    rival.map_or(Ok(()), |rival| {
        Err(Invalid::new("default", format!("`{}` is the default too; choose one", rival.name)))
    })?;
    let prices =
        provider.price.iter().flat_map(|price| [price.input, price.output, price.cache_read.unwrap_or_default()]);
    ensure(prices.into_iter().all(|usd| usd >= 0.0), "price", || "may not be negative")?;
    provider.region.as_deref().map_or(Ok(()), identifier).map_err(|invalid| Invalid::new("region", invalid.message))?;
    url("base_url", provider.base_url.as_ref())
}

fn skill(skill: &Skill) -> Checked {
    ensure(!skill.body.trim().is_empty(), "body", || "is empty")?;
    ensure(skill.body.chars().count() <= MAX_PROMPT_CHARS, "body", || {
        format!("is over {MAX_PROMPT_CHARS} characters")
    })?;
    ensure(skill.description.chars().count() <= TOOL_RESULT_CHARS, "description", || "is too long")
}

fn agent(index: &Index, options: &Options, agent: &Agent) -> Checked {
    ensure(agent.prompt.chars().count() <= MAX_PROMPT_CHARS, "prompt", || {
        format!("is over {MAX_PROMPT_CHARS} characters")
    })?;
    if let Some(name) = &agent.trigger {
        index.exists::<Trigger>("trigger", name)?;
    }
    if let Some(name) = agent.provider.as_ref().filter(|name| !options.is_built_in_provider(name)) {
        index.exists::<Provider>("provider", name)?;
    }
    agent.mcp_servers.iter().try_for_each(|name| index.exists::<McpServer>("mcp_servers", name).map(drop))?;
    ensure(agent.mcp_servers.iter().all_unique(), "mcp_servers", || "names a server twice")?;
    ensure((1..=MAX_ROUNDS).contains(&agent.rounds()), "max_rounds", || format!("must be between 1 and {MAX_ROUNDS}"))?;
    ensure(agent.budget_usd.is_none_or(|usd| usd >= 0.0), "budget_usd", || "may not be negative")?;
    between("verify_after", agent.verify_after, Period::seconds(0), Period::days(1))?;
    for (at, rule) in agent.tool_rules.iter().enumerate() {
        // A rule that can match nothing would leave the tool that it meant allowed.
        let can_match = rule.tool.contains("__") || rule.tool.contains('*');
        let fault = || format!("`{}` matches no external tool; write `<server>__<tool>`", rule.tool);
        ensure(can_match, &format!("tool_rules[{at}].tool"), fault)?;
        if let Some(limit) = rule.limit {
            let place = format!("tool_rules[{at}].limit");
            ensure(limit.calls <= MAX_LIMIT_CALLS, &place, || format!("counts at most {MAX_LIMIT_CALLS} calls"))?;
            between(&place, limit.per, Period::seconds(1), Period::days(366))?;
        }
    }
    ensure(agent.handoffs.len() <= MAX_HANDOFFS, "handoffs", || format!("holds at most {MAX_HANDOFFS}"))?;
    for (at, handoff) in agent.handoffs.iter().enumerate() {
        index.exists::<Agent>(&format!("handoffs[{at}].agent"), &handoff.agent)?;
    }
    url("webhook_url", agent.webhook_url.as_ref())
}

fn settings(settings: &Settings) -> Checked {
    between("event_retention", settings.event_retention, Period::seconds(1), Period::days(3_650))?;
    between("run_retention", settings.run_retention, Period::days(1), Period::days(3_650))?;
    ensure(settings.redact.len() <= MAX_REDACTIONS, "redact", || format!("holds at most {MAX_REDACTIONS} patterns"))?;
    for (at, pattern) in settings.redact.iter().enumerate() {
        redact::compile(pattern).map_err(|fault| Invalid::new(format!("redact[{at}]"), fault))?;
    }
    url("console_url", settings.console_url.as_ref())?;
    url("slack.api_url", settings.slack.as_ref().and_then(|slack| slack.api_url.as_ref()))
}

/// What is legal in `agent` and probably not meant. Refusing it would get in the way of taking a server from an agent.
pub(super) fn oddities(agent: &Agent) -> Vec<String> {
    let is_for_its_server = |pattern: &&String| {
        let literal = pattern.split('*').next().unwrap_or_default();
        let mut prefixes = agent.mcp_servers.iter().map(|server| format!("{server}__"));
        prefixes.any(|prefix| literal.starts_with(&prefix) || (pattern.contains('*') && prefix.starts_with(literal)))
    };
    let named = agent.on_verdict.iter().map(|fixed| &fixed.call).chain(agent.tool_rules.iter().map(|rule| &rule.tool));
    let odd = named.filter(|pattern| !is_for_its_server(pattern)).unique();
    odd.map(|pattern| format!("{}: `{pattern}` is no tool of its `mcp_servers`", place_of(agent))).collect()
}
