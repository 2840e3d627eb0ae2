//! API keys.

use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;
use tares_api::wire::Done;
use tares_base::text::word;
use tares_core::Role;
use tares_core::keys::{ApiKey, NewKey};

use super::Client;
use super::runs::parse_word;
use crate::terminal::{Output, note, say, table, time};

#[derive(Subcommand)]
pub enum Command {
    /// List the keys
    List,
    /// Make a key and print it, this once
    Create {
        /// Shown in the record of whatever the key does
        name: String,
        /// admin, operator, read or ingest
        #[arg(long, value_parser = parse_word::<Role>)]
        role: Role,
        /// Hold it to one project
        #[arg(long)]
        project: Option<String>,
    },
    /// Make a key stop working
    Revoke { name: String },
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::List => output.show(&client.get(&["api", "keys"]).await?, |keys: &Vec<ApiKey>| {
                let row = |ApiKey { holder, created_at, created_by, .. }: &ApiKey| {
                    let project = holder.project.clone().unwrap_or("all".to_owned());
                    [holder.name.clone(), word(holder.role), project, time(*created_at), created_by.clone()]
                };
                let when_empty = "No named keys. To make one: tares keys create NAME --role ROLE";
                table(["NAME", "ROLE", "PROJECT", "CREATED", "BY"], keys.iter().map(row), when_empty);
            }),
            Self::Create { name, role, project } => {
                let created: ApiKey = client.post(&["api", "keys"], &NewKey { name, role, project }).await?;
                output.show(&created, |created| {
                    say(created.key.as_deref().unwrap_or_default());
                    note("Keep this key now: it is not shown again.");
                })
            }
            Self::Revoke { name } => {
                let done: Done = client.json(client.request(Method::DELETE, &["api", "keys", &name])).await?;
                output.show(&done, |_| say(format!("Revoked {name}.")))
            }
        }
    }
}
