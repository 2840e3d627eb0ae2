//! The manual's catalog examples import, and its links lead somewhere.

use std::path::{Path, PathBuf};

use tares_testkit::Process;

use crate::shop::BINARY;

/// What an example may refer to without defining it.
const GIVEN: &str = "
projects: [{name: Shop}]
sources: [{name: alerts, connector: alertmanager, projects: [Default, Shop]}]
triggers: [{name: firing, sources: [alerts]}]
credentials: [{name: bot}]
mcp_servers: [{name: ops, url: 'http://127.0.0.1:9/mcp'}]
";

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files = [root.join("docs"), root].into_iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[tokio::test]
async fn every_catalog_example_imports_in_local_mode() {
    let tares = Process::start(BINARY, &[]).await;
    tares.import(GIVEN, "merge").await.ok();
    let sections =
        ["projects:", "sources:", "triggers:", "credentials:", "mcp_servers:", "providers:", "agents:", "settings:"];
    let mut checked = 0;
    for (path, page) in pages() {
        let blocks = page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        for yaml in blocks.filter(|yaml| sections.iter().any(|section| yaml.starts_with(section))) {
            // A dry run, so that no example's source is ever polled.
            let answer = tares
                .post("/api/catalog/import", serde_json::json!({"yaml": yaml.replace('…', "AAAA"), "dry_run": true}))
                .await;
            assert_eq!(answer.status, 200, "{}: {}\n{yaml}", path.display(), answer.text);
            checked += 1;
        }
    }
    assert!(checked >= 6);
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, page) in pages() {
        for link in
            page.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{} links to {link}", path.display());
            let text = std::fs::read_to_string(target).unwrap_or_default();
            let mut headings = text
                .lines()
                .filter(|line| line.starts_with('#'))
                .map(|line| anchor(line.trim_start_matches('#').trim()));
            assert!(heading.is_empty() || headings.any(|known| known == heading), "{} links to {link}", path.display());
        }
    }
}
