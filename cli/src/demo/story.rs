//! Breaks the shop, and tells what Tares does about it. It starts no run and mends nothing itself.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};
use tares_api::wire::Import;
use tares_core::Role;
use tares_core::catalog::{ImportMode, ImportReport};
use tares_core::keys::{self, ApiKey, NewKey};
use tares_core::overview::Overview;
use tares_core::runs::{Run, RunFilter, RunPage, Status, Verification};

use super::service::Fault;
use super::shop::{SERVICES, Shop};
use super::{monitor, ops};
use crate::client::Client;
use crate::client::follow::{Follower, how_to_decide};
use crate::exit::Exit;
use crate::terminal::{Output, Style, indent};

/// Healthy traffic, so that the timeline shows what is normal.
const WARM_UP: Duration = Duration::from_secs(1);
const WAKES_WITHIN: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(100);
const VISITS: usize = 3;

struct Incident {
    title: &'static str,
    service: &'static str,
    fault: Fault,
    what_happens: &'static str,
}

const INCIDENTS: [Incident; 4] = [
    Incident {
        title: "A crash loop",
        service: "checkout",
        fault: Fault::CorruptCache,
        what_happens: "The price cache of checkout is cut short, so it dies at every start.",
    },
    Incident {
        title: "Slow queries",
        service: "orders",
        fault: Fault::LockedTable,
        what_happens: "A report locks the table that orders reads.",
    },
    Incident {
        title: "A failed deploy",
        service: "search",
        fault: Fault::BadRelease,
        what_happens: "A release with a bug goes out to search.",
    },
    Incident {
        title: "5xx errors on an API",
        service: "payments",
        fault: Fault::GatewayOutage,
        what_happens: "The card gateway that payments calls goes down in one region.",
    },
];

const YOUR_TURN: Incident = Incident {
    title: "Your turn",
    service: "storefront",
    fault: Fault::BadRelease,
    what_happens: "The same release goes out to storefront, and now the fixer must ask before it acts.",
};

#[derive(Serialize)]
pub struct Recovery {
    /// The services that still fail their customers.
    broken: Vec<&'static str>,
    runs: Vec<Run>,
}

impl Recovery {
    pub fn as_result(&self) -> Result<()> {
        match &self.broken[..] {
            [] => Ok(()),
            broken => Err(Exit::NotOk.because(format!("still broken: {}", broken.join(", ")))),
        }
    }
}

pub struct Story {
    tares: Client,
    shop: Shop,
    sign_in_link: String,
    /// What points the CLI at this Tares.
    variables: String,
    output: Output,
}

impl Story {
    pub async fn set_up(tares: Client, sign_in_link: String, data_dir: &Path, output: Output) -> Result<Self> {
        let new_key = NewKey { name: "shop".to_owned(), role: Role::Ingest, project: None };
        let ApiKey { key, .. } = tares.post(&["api", "keys"], &new_key).await?;
        let shop = Shop::new(Client::new(tares.url(), key.context("no key was made")?.into())?).await?;
        let token = keys::generate();
        let ops_url = ops::start(shop.clone(), &token).await?;
        let yaml = include_str!("catalog.yaml").replace("$OPS_URL", &ops_url).replace("$OPS_TOKEN", &token);
        let import = Import { yaml, mode: ImportMode::Merge, dry_run: false };
        let _: ImportReport = tares.post(&["api", "catalog", "import"], &import).await?;

        let variables = format!("TARES_URL={} TARES_DATA_DIR={}", tares.url(), data_dir.display());
        let story = Self { tares, shop, sign_in_link, variables, output };
        let Overview { default_model, .. } = story.tares.get(&["api", "overview"]).await?;
        let mind = match default_model {
            Some(model) => {
                // A model chooses its own calls.
                story.change_fixer(|fixer| fixer["on_verdict"] = json!([])).await?;
                model.model
            }
            None => "the built-in triage. For a model, set ANTHROPIC_API_KEY or OPENAI_API_KEY".to_owned(),
        };
        output.tell(Style::Bold, "A small shop is about to break four times. Each alert wakes two agents.");
        output.tell(Style::Plain, "  explainer  only reads");
        output.tell(Style::Plain, "  fixer      may call the shop's MCP server, on the alerting service alone");
        output.tell(Style::Plain, format!("They use {mind}.\nConsole: {}", story.sign_in_link));
        story.shop.open();
        tokio::time::sleep(WARM_UP).await;
        Ok(story)
    }

    async fn change_fixer(&self, change: impl FnOnce(&mut Value)) -> Result<()> {
        let path = ["api", "agents", "fixer"];
        let mut fixer = self.tares.get(&path).await?;
        change(&mut fixer);
        self.tares.send(self.tares.request(Method::PUT, &path).json(&fixer)).await.map(drop)
    }

    pub async fn play_incidents(&self) -> Result<Recovery> {
        let mut recovery = Recovery { broken: Vec::new(), runs: Vec::new() };
        for (number, incident) in (1..).zip(&INCIDENTS) {
            self.output.tell(Style::Bold, format!("\n━━ {number}/{}  {} ━━", INCIDENTS.len(), incident.title));
            let explained = self.begin(incident).await?;
            let id = self.woken("fixer", incident).await?;
            let mut fixer = Follower::new(&self.tares, &id, self.output).briefly();
            recovery.runs.extend([explained, fixer.until(|run| is_verified(run) || is_waiting(run)).await?]);
            self.tell_health(incident.service).await?;
        }
        for name in SERVICES {
            if self.complaint(name).await?.is_some() {
                recovery.broken.push(name);
            }
        }
        self.output.show(&recovery, |recovery| match recovery.as_result() {
            Ok(()) => self.output.tell(Style::Good, "\nThe shop recovered from all four incidents."),
            Err(_) => self.output.tell(Style::Bad, "\nThe shop did not recover."),
        })?;
        Ok(recovery)
    }

    /// Leaves a call waiting for the visitor, and never returns but with an error.
    pub async fn stay_up(&self) -> Result<()> {
        self.change_fixer(|fixer| fixer["tool_rules"][1]["mode"] = json!("ask")).await?;
        self.output.tell(Style::Bold, format!("\n━━ {} ━━", YOUR_TURN.title));
        self.begin(&YOUR_TURN).await?;
        let id = self.woken("fixer", &YOUR_TURN).await?;
        let mut fixer = Follower::new(&self.tares, &id, self.output).briefly();
        self.invite(&fixer.until(|run| is_verified(run) || is_waiting(run)).await?);
        fixer.until(is_verified).await?;
        self.tell_health(YOUR_TURN.service).await?;
        std::future::pending().await
    }

    fn invite(&self, run: &Run) {
        let mut commands = format!("unset TARES_AUTH_TOKEN; export {}\n", self.variables);
        commands += "tares status\ntares read service=storefront\ntares audit\n";
        if let Some(call) = run.calls.last().filter(|_| is_waiting(run)) {
            commands += &how_to_decide(&run.brief.id, &call.id);
        }
        self.output.tell(Style::Bold, format!("\nExplore, and decide, in the console: {}", self.sign_in_link));
        self.output.tell(Style::Plain, format!("Or in another terminal:\n{}", indent(&commands, 2)));
        self.output.tell(Style::Faint, "Ctrl-C stops the demo and removes its data.");
    }

    /// Breaks the service, and follows the explainer's run.
    async fn begin(&self, incident: &Incident) -> Result<Run> {
        self.shop.service(incident.service).map_err(Error::msg)?.suffer(incident.fault);
        self.output.tell(Style::Plain, incident.what_happens);
        let id = self.woken("explainer", incident).await?;
        self.output.tell(Style::Plain, "");
        let run = Follower::new(&self.tares, &id, self.output).until(|run| run.brief.status.has_ended()).await?;
        self.output.tell(Style::Plain, "");
        Ok(run)
    }

    /// The id of the run that the incident's alert started.
    async fn woken(&self, agent: &str, incident: &Incident) -> Result<String> {
        let (start, service) = (Instant::now(), incident.service);
        let filter = RunFilter { agent: Some(agent.into()), entity: Some(service.into()), ..RunFilter::default() };
        loop {
            let RunPage { mut runs, .. } = self.tares.query(&["api", "runs"], &filter).await?;
            if let Some(run) = runs.pop() {
                return Ok(run.id);
            }
            ensure!(start.elapsed() < WAKES_WITHIN, "no alert about {service} woke the {agent}");
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// What most visits find wrong with the service. One may be lucky, or slow on a busy machine.
    async fn complaint(&self, name: &str) -> Result<Option<&'static str>> {
        let (service, mut symptoms) = (self.shop.service(name).map_err(Error::msg)?, Vec::new());
        for _ in 0..VISITS {
            symptoms.extend(monitor::symptom(service).await);
        }
        Ok(symptoms.get(VISITS / 2).map(|symptom| symptom.summary))
    }

    async fn tell_health(&self, name: &str) -> Result<()> {
        match self.complaint(name).await? {
            None => self.output.tell(Style::Good, format!("\nA customer tries {name}: it works.")),
            Some(complaint) => self.output.tell(Style::Bad, format!("\nA customer tries {name}: {complaint}.")),
        }
        Ok(())
    }
}

/// It has ended, and been verified if it acted.
fn is_verified(run: &Run) -> bool {
    run.brief.status.has_ended() && run.brief.verification != Some(Verification::Pending)
}

fn is_waiting(run: &Run) -> bool {
    run.brief.status == Status::Waiting
}
