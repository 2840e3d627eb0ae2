//! Data folders written by this version and by each earlier one.

#[path = "../stored/sample.rs"]
mod sample;

use tares_store::local::open;

#[tokio::test]
async fn every_versions_data_folder_opens_whole_in_local_mode() {
    let folder = sample::current("local");
    if !folder.exists() {
        let clock = sample::clock();
        sample::write(open(&folder, clock.clone()).unwrap().ports, &clock, &folder).await;
    }
    for copy in sample::copies("local") {
        let clock = sample::clock();
        sample::check(open(copy.path(), clock.clone()).unwrap().ports, &clock, copy.path()).await;
    }
}
