mod commits;
mod webhook;

use async_trait::async_trait;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::Sha256;
use tares_base::strict::Invalid;
use url::Url;
use utoipa::ToSchema;

use crate::batch::Batch;
use crate::connector::{ConfigType, Source, Spec};
use crate::delivery::{Decoded, DeliveryId, Inbound};
use crate::fetch::Endpoint;
use crate::poll::{PollError, Poller, Progress, SourceSecrets};
use crate::{body, mapping, signature};

pub const SPEC: Spec = Spec {
    title: "GitHub",
    description: "Deployments, pushes, releases, merges and workflow runs by webhook. Given a `repo`, it polls for commits.",
    config: ConfigType::of::<Github>(),
    secrets: &["secret", "token"],
    mapping: mapping::LABELS_ONLY,
    polled: true,
    snippet: r#"# $SECRET is this source's `secret`.
gh api "repos/$REPO/hooks" -f 'config[url]={url}' -f 'config[content_type]=json' -f "config[secret]=$SECRET" \
  -f 'events[]=deployment_status' -f 'events[]=push' -f 'events[]=release' -f 'events[]=workflow_run'"#,
    snippet_language: "shell",
    sample: Some(
        r#"{"deployment_status": {"state": "success", "environment": "production"}, "deployment": {"sha": "4f2a91c07be3", "ref": "main"}, "repository": {"name": "checkout", "full_name": "shop/checkout"}}"#,
    ),
};

#[derive(Deserialize, ToSchema)]
struct Github {
    /// `owner/name` of a repository to poll for commits.
    repo: Option<String>,
    /// The branch to poll. Default: the repository's default branch.
    branch: Option<String>,
    /// The API's address, for GitHub Enterprise.
    #[serde(default = "public_api")]
    #[schema(value_type = String, default = "https://api.github.com")]
    api_url: Endpoint,
}

fn public_api() -> Endpoint {
    Endpoint(Url::parse("https://api.github.com").expect("the URL is valid"))
}

impl Source for Github {
    fn check(&self) -> Result<(), Invalid> {
        let is_name = |part: &str| {
            !part.trim_matches('.').is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match self.repo.as_deref().map(|repo| repo.split_once('/')) {
            None => Ok(()),
            Some(Some((owner, name))) if is_name(owner) && is_name(name) => Ok(()),
            Some(_) => Err(Invalid::new("repo", "expected owner/name, such as shop/checkout")),
        }
    }

    fn decode(&self, inbound: &Inbound, batch: &mut Batch) -> Decoded {
        batch.delivery.id = inbound.header("x-github-delivery").map(DeliveryId::given);
        body::records(inbound, |message| webhook::push(batch, message, inbound.header("x-github-event")))
    }

    fn verify(&self, secret: &SecretString, inbound: &Inbound) -> Result<(), String> {
        signature::check::<Sha256>(secret, inbound, "X-Hub-Signature-256", "")
    }

    fn poller(&self) -> Option<&dyn Poller> {
        self.repo.is_some().then_some(self)
    }
}

#[async_trait]
impl Poller for Github {
    /// A commit has the same hash on every branch.
    fn subject(&self, _: &SourceSecrets) -> Value {
        json!([self.api_url.base(), self.repo.as_deref().map(str::to_lowercase)])
    }

    fn target(&self) -> Option<&Url> {
        Some(&self.api_url.0)
    }

    async fn poll(
        &self,
        secrets: &SourceSecrets,
        cursor: Option<&str>,
        batch: &mut Batch<'_>,
    ) -> Result<Progress, PollError> {
        let repo = self.repo.as_deref().ok_or_else(|| PollError("give the source a `repo` to poll".to_owned()))?;
        commits::poll(self, repo, secrets, cursor, batch).await
    }
}

fn short_sha(sha: &str) -> &str {
    sha.get(..7).unwrap_or(sha)
}

fn subject(commit_message: &str) -> &str {
    commit_message.lines().next().unwrap_or_default()
}
