//! The labels of the events behind each line, so that collapsing them loses none that tells them apart.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use compact_str::CompactString;
use itertools::Itertools;
use tares_store::Result;

use crate::query::cohort::Cohort;
use crate::query::survey::Survey;
use crate::segment::{Dict, Row};

/// A label with more values than this in one line is only said to vary.
const MAX_VALUES: usize = 6;

/// How often each value of a label occurs; nothing once there are too many.
pub(super) struct Values(pub Option<Vec<(CompactString, u64)>>);

pub(super) type Breakdown = BTreeMap<String, Values>;

pub(super) fn break_down(survey: &Survey, lines: &[&Cohort]) -> Result<Vec<Breakdown>> {
    let mut line_of = Vec::new();
    for (line, member) in lines
        .iter()
        .enumerate()
        .flat_map(|(line, cohort)| cohort.members.iter().map(move |&member| (line, member as usize)))
    {
        line_of.resize(line_of.len().max(member + 1), lines.len());
        line_of[member] = line;
    }
    let mut breakdowns = lines.iter().map(|_| Breakdown::new()).collect_vec();
    // The last holds the rows of lines that are not shown.
    let mut rows = vec![Vec::new(); lines.len() + 1];
    let mut counts = Vec::new();
    for (seen, index) in survey.seen.iter().zip(0..) {
        rows.iter_mut().for_each(Vec::clear);
        let of_shape = seen.cohorts.iter().map(|&cohort| line_of.get(cohort as usize).copied().unwrap_or(lines.len()));
        let of_shape = of_shape.collect_vec();
        seen.rows.iter().for_each(|&row| rows[of_shape[usize::from(seen.shapes.of_row[usize::from(row)])]].push(row));
        for (line, rows) in lines.iter().zip(&mut rows) {
            rows.extend(
                Some(line.last).filter(|last| line.first.is_none() && last.segment == index).map(|last| last.row),
            );
        }
        let present = lines.iter().zip(&rows).filter(|(_, rows)| !rows.is_empty());
        let Some(smallest) = present.map(|(line, _)| line.now()).min() else { continue };
        for name in seen.segment.label_names(smallest == 1)? {
            let label = seen.segment.label(&name)?;
            counts.resize(counts.len().max(label.size()), 0);
            for (breakdown, rows) in breakdowns.iter_mut().zip(&rows).filter(|(_, rows)| !rows.is_empty()) {
                match breakdown.get_mut(&name) {
                    Some(values) => values.add(&label, rows, &mut counts),
                    None => {
                        breakdown.entry(name.clone()).or_insert(Values(Some(Vec::new()))).add(&label, rows, &mut counts)
                    }
                }
            }
        }
    }
    for values in breakdowns.iter_mut().flat_map(Breakdown::values_mut).filter_map(|values| values.0.as_mut()) {
        values.sort_by_key(|(value, count)| (Reverse(*count), value.clone()));
    }
    Ok(breakdowns)
}

impl Values {
    /// `counts` is scratch space, by code, and is left as zeros.
    fn add(&mut self, label: &Dict, rows: &[Row], counts: &mut [u32]) {
        let Some(values) = &mut self.0 else { return };
        let mut codes = Vec::new();
        for &row in rows {
            let code = label.code(row);
            counts[usize::from(code)] += 1;
            if counts[usize::from(code)] == 1 {
                codes.push(code);
                if codes.len() > MAX_VALUES + 1 {
                    break;
                }
            }
        }
        for code in codes {
            let count = u64::from(std::mem::take(&mut counts[usize::from(code)]));
            let Some(value) = label.value(code) else { continue };
            match values.iter_mut().find(|(known, _)| known == value) {
                Some((_, known)) => *known += count,
                None => values.push((value.into(), count)),
            }
        }
        if values.len() > MAX_VALUES {
            self.0 = None;
        }
    }
}
