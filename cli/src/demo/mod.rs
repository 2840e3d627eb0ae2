//! `tares demo`: a Tares, a shop that breaks, and an ops MCP server that can mend it. They meet only over HTTP.

mod monitor;
mod ops;
mod service;
mod shop;
mod story;
mod telemetry;

use anyhow::Result;
use clap::Args;
use tokio::net::TcpListener;

use crate::client::Client;
use crate::exit::Exit;
use crate::local::{self, Server};
use crate::terminal::Output;
use story::Story;

const HOST: &str = "127.0.0.1";

#[derive(Args)]
pub struct Demo {
    /// Exit after the incidents, with 0 only if the shop recovered from all of them
    #[arg(long)]
    once: bool,
    /// [default: 8787, or a free port if that is taken]
    #[arg(long)]
    port: Option<u16>,
}

impl Demo {
    pub async fn run(self, output: Output) -> Result<()> {
        local::start_logging("warn");
        let data_dir = tempfile::Builder::new().prefix("tares-demo-").tempdir()?;
        let usual_port = || std::net::TcpListener::bind((HOST, local::PORT)).map_or(0, |_| local::PORT);
        // The demo prints its key, so it never takes one from the environment.
        let server = Server::bind(HOST, self.port.unwrap_or_else(usual_port), data_dir.path(), None).await?;
        let (client, sign_in_link) = (Client::new(&server.url, server.admin_key.clone())?, server.sign_in_link());
        let story = async {
            let story = Story::set_up(client, sign_in_link, data_dir.path(), output).await?;
            let recovery = story.play_incidents().await?;
            if self.once { recovery.as_result() } else { story.stay_up().await }
        };
        server
            .serve(async {
                tokio::select! {
                    told = story => told,
                    stopped = local::interrupted() => match self.once {
                        true => Err(Exit::NotOk.because("stopped before the end")),
                        false => stopped,
                    },
                }
            })
            .await
    }
}

/// A listener on a free loopback port, and its URL.
async fn listen() -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind((HOST, 0)).await?;
    let url = format!("http://{}", listener.local_addr()?);
    Ok((listener, url))
}
