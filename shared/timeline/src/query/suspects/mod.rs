//! `suspects`: the entities likeliest to be the cause of what happened in a window.

use itertools::Itertools;
use serde::Serialize;
use tares_store::Result;
use utoipa::ToSchema;

use super::scan::{Reach, Scan, Selector};
use super::survey::{Ask, Survey, group_by};
use crate::pattern::signals::Severity;
use crate::scope::HOUR;
use crate::{Scope, Timeline};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Suspects {
    pub text: String,
    /// Likeliest first. Empty when nothing stands out.
    pub suspects: Vec<Suspect>,
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Suspect {
    pub value: String,
    pub score: f64,
    pub reasons: Vec<String>,
}

impl Timeline {
    pub async fn suspects(&self, scope: &Scope, by: &str) -> Result<Suspects> {
        let (window, by) = (scope.window.span(), by.to_owned());
        let start = window.start - scope.window.length().max(HOUR);
        let work = move |scan: &Scan| {
            let ask = Ask { selector: &Selector::new(), contains: None, by: Some(&by), start: &|_| start };
            let survey = Survey::take(scan, &ask)?;
            let errors = survey.cohorts.iter().filter(|cohort| cohort.shape.severity == Severity::Error);
            let suspect = |cohorts: Vec<&super::survey::Cohort>| {
                let (now, before) = cohorts.iter().fold((0, 0), |sum, one| (sum.0 + one.now(), sum.1 + one.before()));
                let value = scan.scope.redacted_value(&by, &cohorts[0].shape.entity.as_ref()?.1);
                let reasons = vec![format!("{now} errors, against {before} before")];
                (now > before).then(|| Suspect { value, score: (now - before) as f64, reasons })
            };
            let all = group_by(errors, |cohort| cohort.shape.entity.clone()).into_iter().filter_map(suspect);
            let suspects = all.sorted_by(|a, b| b.score.total_cmp(&a.score)).take(10).collect_vec();
            let text = suspects.iter().map(|suspect| format!("{}: {}", suspect.value, suspect.reasons[0])).join("\n");
            let text = if suspects.is_empty() { "Nothing stands out.".to_owned() } else { text };
            Ok(Suspects { text, suspects, complete: survey.complete })
        };
        self.scan(scope, Reach::Times(start..window.end), work).await
    }
}
