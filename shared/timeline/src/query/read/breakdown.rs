//! The labels of the events behind each line, so that collapsing them loses none that tells them apart.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use compact_str::CompactString;
use itertools::Itertools;
use tares_store::Result;

use crate::Kind;
use crate::query::cohort::Cohort;
use crate::query::survey::Survey;
use crate::segment::{Dict, Row};

/// A label with more values than this in one line is only said to vary.
const MAX_VALUES: usize = 6;

/// How often each value of a label occurs; nothing once there are too many.
pub(super) struct Values(pub Option<Vec<(CompactString, u64)>>);

pub(super) type Breakdown = BTreeMap<CompactString, Values>;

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
        let (of_shape, of_row) = (of_shape.collect_vec(), seen.shapes.of_row.as_slice());
        seen.rows.iter().for_each(|&row| rows[of_shape[usize::from(of_row[usize::from(row)])]].push(row));
        for (line, rows) in lines.iter().zip(&mut rows) {
            rows.extend(
                Some(line.last).filter(|last| line.first.is_none() && last.segment == index).map(|last| last.row),
            );
        }
        let present = lines.iter().zip(&rows).filter(|(_, rows)| !rows.is_empty());
        let Some(smallest) = present.map(|(line, _)| line.now()).min() else { continue };
        for name in seen.segment.label_names(smallest == 1)? {
            let mut column = None;
            for ((line, breakdown), rows) in lines.iter().zip(&mut breakdowns).zip(&rows) {
                if rows.is_empty() {
                    continue;
                }
                let values = breakdown.entry(name.as_str().into()).or_insert(Values(Some(Vec::new())));
                // Of the labels that tell lines apart, only a metric's can differ within one.
                match line.shape.label(&name).filter(|_| line.shape.kind != Kind::Metric) {
                    Some(value) => values.add(value, rows.len() as u64),
                    None if values.0.is_none() => {}
                    None => {
                        let label = column.take().map_or_else(|| seen.segment.label(&name), Ok)?;
                        values.tally(column.insert(label), rows, &mut counts);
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
    fn tally(&mut self, label: &Dict, rows: &[Row], counts: &mut Vec<u32>) {
        counts.resize(counts.len().max(label.size()), 0);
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
            label.value(code).into_iter().for_each(|value| self.add(value, count));
        }
    }

    fn add(&mut self, value: &str, count: u64) {
        let Some(values) = &mut self.0 else { return };
        match values.iter().position(|(known, _)| known == value) {
            Some(place) => values[place].1 += count,
            None if values.len() < MAX_VALUES => values.push((value.into(), count)),
            None => self.0 = None,
        }
    }
}
