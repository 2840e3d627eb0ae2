//! The cases that the comparison flatters.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use crate::load::{self, BATCH, Lines};
use crate::measure::{self, Query, median, time};
use crate::server::{NOWHERE, Product, Server, catalog};

const MILLION: usize = 1_000_000;
const TURNS: usize = 15;
const QUERIES: [Query; 4] = [Query::Stats, Query::StatsWhere, Query::Read, Query::Suspects];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Case {
    Million,
    TenMillion,
    OneEventDeliveries,
    MillionValues,
    LongLines,
}

pub async fn run(tares: &Product, cases: &[Case]) -> Result<()> {
    let names = QUERIES.map(Query::name).join(" | ");
    println!("| Case | Events/s in | {names} | Peak memory | Disk | Also |\n|---|---|---|---|---|---|---|---|---|");
    for case in Case::value_variants().iter().filter(|case| cases.is_empty() || cases.contains(case)) {
        let (name, events, batch, lines, also) = match case {
            Case::Million => ("1M events", MILLION, BATCH, Lines::Short, Some(Query::ReadContains)),
            Case::TenMillion => ("10M events", 10 * MILLION, BATCH, Lines::Short, None),
            Case::OneEventDeliveries => ("100,000 one-event deliveries", 100_000, 1, Lines::Short, None),
            Case::MillionValues => {
                ("1M events, a label with 1M values", MILLION, BATCH, Lines::UniqueUsers, Some(Query::StatsByUser))
            }
            Case::LongLines => ("1M long lines", MILLION, BATCH, Lines::Long, Some(Query::ReadContains)),
        };
        let mut server = Server::start(tares, &catalog(NOWHERE), NOWHERE).await?;
        let rate = events as f64 / measure::ingest(&server, load::bodies(events, batch, lines)).await;
        server.settle().await;
        let mut times = Vec::new();
        for query in QUERIES {
            times.push(query.time(&server, TURNS).await);
        }
        let also = match also {
            Some(query) => format!("{}: {:.0} ms", query.name(), query.time(&server, 5).await),
            None => String::new(),
        };
        row(&server, name, Some(rate), &times, &also)?;
        if *case == Case::Million {
            cold(&mut server).await?;
            during_ingest(&server).await?;
        }
    }
    println!();
    Ok(())
}

fn row(server: &Server, name: &str, rate: Option<f64>, times: &[f64], also: &str) -> Result<()> {
    let rate = rate.map(|rate| format!("{rate:.0}")).unwrap_or_default();
    let times: Vec<String> = times.iter().map(|time| format!("{time:.1} ms")).collect();
    let (memory, disk) = (server.megabytes("VmHWM")?, server.megabytes_on_disk());
    println!("| {name} | {rate} | {} | {memory:.0} MB | {disk:.0} MB | {also} |", times.join(" | "));
    Ok(())
}

async fn cold(server: &mut Server) -> Result<()> {
    let mut times = Vec::new();
    for query in QUERIES {
        let mut each = Vec::new();
        for turn in 0..3 {
            server.restart().await?;
            each.push(time(query.ask(server, turn)).await);
        }
        times.push(median(each));
    }
    row(server, "1M events, a new process's first query", None, &times, "")
}

async fn during_ingest(server: &Server) -> Result<()> {
    let (bodies, done) = (load::bodies(MILLION, BATCH, Lines::Short).collect::<Vec<_>>(), Cell::new(false));
    let ingest = async {
        let seconds = measure::ingest(server, bodies).await;
        done.set(true);
        MILLION as f64 / seconds
    };
    let ask = async {
        let mut times = QUERIES.map(|_| Vec::new());
        for turn in (0..).take_while(|_| !done.get()) {
            for (query, times) in QUERIES.into_iter().zip(&mut times) {
                times.push(time(query.ask(server, turn)).await);
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        times
    };
    let (rate, times) = tokio::join!(ingest, ask);
    let slowest = format!("slowest query: {:.0} ms", times.iter().flatten().copied().fold(0.0, f64::max));
    row(server, "1M events, while 1M more arrive", Some(rate), &times.map(median), &slowest)
}
