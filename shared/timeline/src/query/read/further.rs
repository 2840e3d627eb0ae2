//! Masking hides a change in a number, so further examples may follow a pattern's first.

use itertools::Itertools;
use tares_store::Result;

use super::example::shorten;
use super::rank::Candidate;
use super::swing::{self, Extreme};
use crate::Kind;
use crate::pattern::is_vague;
use crate::pattern::magnitude::{label_measure, measures};
use crate::query::cohort::{Cohort, Spot};
use crate::query::scan::Scan;
use crate::query::show;
use crate::query::survey::Survey;

const EXAMPLE_CHARS: usize = 240;

pub(super) struct Further {
    /// Indented, to go under the first example.
    pub text: String,
    /// It says something new, so it takes room before the lines that rank lower.
    pub is_needed: bool,
}

pub(super) struct Finder<'a> {
    pub scan: &'a Scan,
    pub survey: &'a Survey<'a>,
    pub sought: Option<&'a str>,
}

/// The latest line, where that is worth fetching.
pub(super) fn latest(cohort: &Cohort) -> Option<Spot> {
    (cohort.shape.kind == Kind::Log && cohort.now() > 1 && !is_vague(&cohort.shape.pattern)).then_some(cohort.last)
}

impl Finder<'_> {
    /// `first` is the text of the line's own example.
    pub fn find(&self, line: &Candidate, first: &str) -> Result<Vec<Further>> {
        let (cohort, mut found) = (&line.cohort, Vec::new());
        let (latest, magnitudes) = (latest(cohort), |spot| self.survey.magnitudes(spot));
        let notable = || swing::beyond(cohort, &magnitudes(cohort.example()), &magnitudes(latest?));
        if let Some(extreme) = line.swing.map(|swing| swing.extreme).or_else(notable) {
            // The first example stands for whichever of these it can.
            let calm = line.swing.map(|swing| swing.calm);
            let calm = calm.filter(|&calm| extreme.is_in_label() || calm < cohort.example());
            let peak =
                self.survey.first_in_slot(cohort, extreme.slot, |line| line[extreme.lane] == extreme.magnitude)?;
            let peak = peak.filter(|&peak| extreme.is_in_label() || peak != cohort.example());
            for (caption, spot) in [("before", calm), (if extreme.is_high { "high" } else { "low" }, peak)] {
                if let Some(spot) = spot {
                    let (time, quoted) =
                        (show::later_time(spot.time, cohort.example().time), self.quote(spot, &extreme)?);
                    found.push(Further {
                        text: format!("    {caption}, at {time}: {quoted}"),
                        is_needed: line.swing.is_some(),
                    });
                }
            }
        }
        if let Some(latest) = latest.map(|spot| self.survey.text(spot)).transpose()?.filter(|latest| latest != first) {
            let quoted = self.shorten(&latest);
            if quoted != self.shorten(first) && !found.iter().any(|known| known.text.ends_with(&quoted)) {
                found.push(Further {
                    text: format!("    latest: {quoted}"),
                    is_needed: has_doubled_or_halved(first, &latest),
                });
            }
        }
        Ok(found)
    }

    /// The part of an event that holds the number: its text, or its numeric labels.
    fn quote(&self, spot: Spot, extreme: &Extreme) -> Result<String> {
        if !extreme.is_in_label() {
            return Ok(self.shorten(&self.survey.text(spot)?));
        }
        let labels = self.survey.labels(spot)?;
        let numeric = labels.iter().filter(|(name, value)| label_measure(name, value).is_some()).sorted();
        let quoted = numeric.map(|(name, value)| show::label(&self.scan.scope, name, value)).join(" ");
        Ok(show::inline(&quoted, 2 * EXAMPLE_CHARS))
    }

    fn shorten(&self, text: &str) -> String {
        shorten(&self.scan.scope.redacted(text), EXAMPLE_CHARS, self.sought)
    }
}

fn has_doubled_or_halved(first: &str, latest: &str) -> bool {
    measures(first).zip(measures(latest)).filter_map(|(a, b)| a.zip(b)).any(|(a, b)| a.max(b) >= 2.0 * a.min(b))
}
