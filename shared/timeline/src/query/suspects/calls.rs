//! Who calls whom.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use tares_store::Result;

use crate::query::scan::Scan;
use crate::query::select::{Selector, select};
use crate::query::survey::Survey;
use crate::scope::Micros;
use crate::segment::Want;

const LABEL: &str = "calls";
/// Of each source.
const NEWEST_SEGMENTS: usize = 4;

/// Callees by caller. A call graph changes slowly, so edges that were sent after the window count too.
pub(super) fn find(scan: &Scan, survey: &Survey, by: &str) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let mut graph: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let mut add = |caller: Option<&str>, callees: Option<&str>| {
        if let Some((caller, callees)) = caller.zip(callees) {
            graph.entry(caller.to_owned()).or_default().extend(callees.split(',').map(|name| name.trim().to_owned()));
        }
    };
    for shape in survey.cohorts.iter().map(|cohort| &cohort.shape) {
        add(shape.entity.as_ref().map(|(_, name)| name.as_str()), shape.label(LABEL));
    }
    let later = survey.window.end..Micros::MAX;
    let newest = scan
        .by_source()
        .into_iter()
        .flat_map(|segments| segments.into_iter().filter(|segment| segment.overlaps(&later)).take(NEWEST_SEGMENTS));
    scan.visit(newest, &[Want::Field(LABEL)], |segment| {
        let callees = segment.label(LABEL)?;
        if callees.size() > 1 {
            let (callers, rows) = (segment.field(by)?, select(segment, &later, &Selector::new())?);
            let edges = rows.into_iter().map(|row| (callers.code(row), callees.code(row))).unique();
            edges.for_each(|(caller, callee)| add(callers.value(caller), callees.value(callee)));
        }
        Ok(())
    })?;
    Ok(graph)
}
