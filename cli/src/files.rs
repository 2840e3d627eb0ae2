//! This machine's files: reading one, `init`, `backup` and `restore`.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use jiff::Timestamp;
use serde_json::json;
use tares_core::gate::mark_restored;
use tares_sources::limits::BODY_BYTES;
use tares_store::local::backup;

use crate::terminal::{self, Output, say};

#[derive(Args)]
pub struct Init {
    /// `-` prints it
    #[arg(default_value = "tares.yaml")]
    file: PathBuf,
}

impl Init {
    pub fn run(self, output: Output) -> Result<()> {
        let (catalog, name) = (tares_core::starters::catalog(), self.file.display());
        if self.file == Path::new("-") {
            return output.show(&json!({"yaml": catalog}), |_| terminal::document(&catalog));
        }
        match File::create_new(&self.file).and_then(|mut file| file.write_all(catalog.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{name} already exists, and was left as it is. Name another file: tares init FILE")
            }
            written => written.with_context(|| format!("cannot write {name}"))?,
        }
        output.show(&json!({"file": name.to_string()}), |_| {
            say(format!(
                "Wrote {name}: read-only agents for crash loops, slow queries, failed deploys and 5xx errors.
  Start with it:             tares up --catalog {name}
  Or add it to a deployment: tares apply {name}"
            ))
        })
    }
}

/// A catalog or a skill; standard input for `-`.
pub fn read(file: &Path) -> Result<String> {
    let input: Box<dyn Read> =
        if file == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    input.take(BODY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= BODY_BYTES, "it is over the limit of {BODY_BYTES} bytes");
    Ok(tares_base::text::decode_exactly(&bytes)?.into())
}

pub fn back_up(data_dir: &Path, file: &Path, output: Output) -> Result<()> {
    backup::save(data_dir, file).context("nothing was backed up")?;
    let (name, bytes) = (file.display().to_string(), file.metadata()?.len());
    output.show(&json!({"file": name, "bytes": bytes}), |_| {
        say(format!("Saved {} to {name} ({bytes} bytes). It holds secrets: keep it private.", data_dir.display()))
    })
}

pub fn restore(file: &Path, data_dir: &Path, output: Output) -> Result<()> {
    backup::restore(file, data_dir, &mark_restored(Timestamp::now())).context("nothing was restored")?;
    let folder = data_dir.display().to_string();
    output.show(&json!({"data_dir": folder}), |_| say(format!("Restored. Start it with: tares up --data-dir {folder}")))
}
