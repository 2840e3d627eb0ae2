//! Prints the events for every file in `FOLDER/<connector>/`, decoded with no config.
//!
//! `cargo run -p tares-sources --example decode FOLDER`

use std::error::Error;
use std::path::PathBuf;

use tares_sources::{Connector, Decoder, Inbound};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: decode FOLDER")?);
    let (headers, received) = (http::HeaderMap::new(), jiff::Timestamp::now());
    for connector in Connector::ALL {
        let Ok(entries) = folder.join(connector.name()).read_dir() else { continue };
        let decoder = Decoder::new(*connector, &serde_json::Map::new())?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
        paths.sort();
        for path in paths {
            println!("{}", path.strip_prefix(&folder)?.display());
            let body = std::fs::read(&path)?;
            let delivery =
                decoder.decode(&Inbound { headers: &headers, body: &body, received, signal: None, own_stack: None })?;
            delivery.warnings.iter().for_each(|warning| println!("  warning: {warning}"));
            for event in delivery.events {
                let star = |name| if event.primary.as_deref() == Some(name) { "*" } else { "" };
                let labels: Vec<_> =
                    event.labels.iter().map(|(name, value)| format!("{}{name}={value}", star(name))).collect();
                let time = event.sender_time.unwrap_or(event.time);
                let value = event.value.map(|value| format!(" = {value}")).unwrap_or_default();
                println!(
                    "  {time} {:?} {}{value}: {}\n    {}",
                    event.kind,
                    event.event_type,
                    event.text,
                    labels.join(" ")
                );
            }
        }
    }
    Ok(())
}
