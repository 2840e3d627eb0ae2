//! Builds the console for `local::console` to embed. It works on a copy in OUT_DIR, since a build may not write to its source.

use std::io::{ErrorKind, Result};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

const FRONTEND: &str = "../frontend";
const LOCK: &str = "package-lock.json";
const INPUTS: [&str; 7] = [LOCK, "package.json", "index.html", "tsconfig.json", "vite.config.ts", "public", "src"];
const NO_NODE: &str = "This Tares has no console, because Node.js was not found when it was built. \
    Install Node.js 20.19 or later with npm, and build Tares again.";

fn main() -> ExitCode {
    match build(&PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("console")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("The console could not be built. It needs Node.js 20.19 or later, and npm's registry.\n{error}");
            ExitCode::FAILURE
        }
    }
}

fn build(copy: &Path) -> Result<()> {
    fs::create_dir_all(copy.join("dist"))?;
    if npm(copy, &["--version"]).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        println!("cargo::warning={NO_NODE}");
        // A file that is missing counts as changed, so the next build looks for Node again.
        println!("cargo::rerun-if-changed={}", copy.join("node-is-missing").display());
        return fs::write(copy.join("dist/index.html"), NO_NODE);
    }
    for input in INPUTS {
        println!("cargo::rerun-if-changed={FRONTEND}/{input}");
        mirror(&Path::new(FRONTEND).join(input), &copy.join(input))?;
    }
    let (lock, installed) = (fs::read(copy.join(LOCK))?, copy.join("node_modules/.installed-from"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(copy, &["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"])?;
        fs::write(installed, lock)?;
    }
    npm(copy, &["run", "build"])
}

/// Makes `to` a copy of `from`, with nothing left over from an earlier one.
fn mirror(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return fs::write(to, fs::read(from)?);
    }
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::create_dir(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        mirror(&from.join(&name), &to.join(&name))
    })
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<()> {
    let ran = Command::new("npm").args(arguments).current_dir(folder).env("NODE_ENV", "production").output()?;
    if ran.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    Err(std::io::Error::other(format!("`npm {}` failed:\n{said}", arguments.join(" "))))
}
