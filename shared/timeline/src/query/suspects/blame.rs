//! From signs to suspects: who explains whom, who changed, and who was first.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{CLEAR, Entity, MAX_REASONS, MAX_SUSPECTS, Sign, Sort, Suspect};
use crate::query::show;
use crate::scope::{MINUTE, Micros};

/// How much of a symptom goes when a dependency fully explains it...
const EXPLAINED: f64 = 0.7;
/// ...and how much of it counts against that dependency.
const PASSED_ON: f64 = 0.25;
/// What is left of the score of an entity that has no place in a known call graph.
const OUTSIDE: f64 = 0.6;
/// What is left of the score of an entity whose trouble clearly came after another's.
const LATER: f64 = 0.7;

/// An entity's trouble, by sort.
#[derive(Clone, Copy, Default)]
struct Trouble {
    slow: f64,
    failing: f64,
    /// Everything that no dependency can explain.
    own: f64,
    alerting: f64,
}

/// The strongest counts in full, and each further one for less.
fn combine(strengths: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, max) = strengths.into_iter().fold((0.0, 0.0_f64), |(sum, max), one| (sum + one, max.max(one)));
    max + 0.7 * (sum - max)
}

impl Entity<'_> {
    fn of_sort(&self, sort: Sort) -> impl Iterator<Item = &Sign> {
        self.signs.iter().filter(move |sign| sign.sort == sort)
    }

    fn trouble(&self) -> Trouble {
        let strength = |sort| self.of_sort(sort).next().map_or(0.0, |sign| sign.strength);
        let own = combine([Sort::Strained, Sort::Silent, Sort::Traffic, Sort::Other].map(strength));
        Trouble {
            slow: strength(Sort::Slow),
            failing: strength(Sort::Failing),
            own,
            alerting: strength(Sort::Alerting),
        }
    }

    /// When its first clear sign began.
    fn onset(&self) -> Option<(Micros, Micros)> {
        let troubles = || self.signs.iter().filter(|sign| sign.sort != Sort::Changed);
        let clear = troubles().next()?.strength / 2.0;
        troubles()
            .filter(|sign| sign.strength >= clear)
            .map(|sign| sign.onset)
            .reduce(|a, b| (a.0.min(b.0), a.1.min(b.1)))
    }
}

impl Trouble {
    fn total(self) -> f64 {
        combine([self.slow, self.failing, self.own]).max(self.alerting)
    }
}

#[derive(Default)]
struct Case {
    score: f64,
    /// From the symptoms of its callers.
    credit: f64,
    callers: Vec<usize>,
    in_graph: bool,
    notes: Vec<String>,
}

/// Likeliest first. `show` makes an entity's name fit to print.
pub(super) fn rank(entities: &[Entity], show: &dyn Fn(&str) -> String) -> Vec<Suspect> {
    let troubles = entities.iter().map(Entity::trouble).collect_vec();
    let mut cases = follow_calls(entities, &troubles, show);
    weigh_onsets(entities, &mut cases);
    weigh_changes(entities, &mut cases);

    let ranked = entities
        .iter()
        .zip(cases)
        .filter(|(_, case)| case.score > 0.0)
        .sorted_by(|a, b| b.1.score.total_cmp(&a.1.score));
    let suspect = |(entity, case): (&Entity, Case)| {
        let strongest = entity.signs.first().map_or(0.0, |sign| sign.strength);
        let telling = entity.signs.iter().filter(|sign| sign.strength >= strongest / 5.0 || sign.example.is_some());
        // One of each sort comes before a second of any.
        let (mut turns, quoted) =
            (HashMap::<Sort, usize>::default(), |sign: &Sign| format!("{}: {}", sign.reason, sign.quote));
        let telling = telling.map(|sign| (*turns.entry(sign.sort).and_modify(|turn| *turn += 1).or_default(), sign));
        let reasons = telling.sorted_by_key(|(turn, _)| *turn).take(MAX_REASONS);
        let reasons = reasons.map(|(_, sign)| if sign.quote.is_empty() { sign.reason.clone() } else { quoted(sign) });
        let score = (case.score * 100.0).round() / 100.0;
        Suspect { value: entity.name.to_owned(), score, reasons: reasons.chain(case.notes).collect() }
    };
    ranked.take(MAX_SUSPECTS).map(suspect).collect()
}

/// The shares of a caller's slowness and of its errors that one callee explains.
struct Explanation {
    callee: usize,
    slow: f64,
    failing: f64,
}

impl Explanation {
    /// `is_named` if the caller's errors name the callee, which is evidence in itself.
    fn new(entities: &[Entity], troubles: &[Trouble], caller: usize, callee: usize, is_named: bool) -> Self {
        let (ours, theirs) = (troubles[caller], troubles[callee]);
        let covers = |theirs: f64, ours: f64| if ours > 0.0 { (1.5 * theirs / ours).min(1.0) } else { 0.0 };
        // A callee that is 5 ms slower does not explain a caller that is a second slower.
        let delta = |place: usize| entities[place].of_sort(Sort::Slow).next().map_or(0.0, |sign| sign.delta);
        let slow = covers(theirs.slow, ours.slow) * covers(3.0 * delta(callee), delta(caller));
        let slow = slow.max(covers(0.5 * combine([theirs.failing, theirs.own]), ours.slow));
        let weight = if is_named { 3.0 * theirs.total() } else { theirs.failing.max(0.5 * theirs.total()) };
        Self { callee, slow, failing: covers(weight, ours.failing) }
    }
}

/// Slowness and errors travel from callee to caller, so a troubled callee takes the blame for them.
fn follow_calls(entities: &[Entity], troubles: &[Trouble], show: &dyn Fn(&str) -> String) -> Vec<Case> {
    let places: HashMap<&str, usize> = entities.iter().map(|entity| entity.name).zip(0..).collect();
    let case = |entity: &Entity| Case { in_graph: !entity.calls.is_empty(), ..Case::default() };
    let mut cases = entities.iter().map(case).collect_vec();
    for (caller, (entity, &trouble)) in entities.iter().zip(troubles).enumerate() {
        let other = |name: &str| places.get(name).copied().filter(|&place| place != caller);
        // An error that names another entity is as good as a known call.
        let quotes = entity.of_sort(Sort::Failing).map(|sign| &sign.quote);
        let words = quotes.flat_map(|quote| quote.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)));
        let named = words.filter_map(other).collect_vec();
        let callees = entity.calls.iter().copied().filter_map(other).chain(named.iter().copied());
        let explain = |callee| Explanation::new(entities, troubles, caller, callee, named.contains(&callee));
        let explanations = callees.map(explain).collect_vec();
        explanations.iter().for_each(|one| cases[one.callee].in_graph = true);

        let left =
            |share: fn(&Explanation) -> f64| 1.0 - EXPLAINED * explanations.iter().map(share).fold(0.0, f64::max);
        let (slow, failing) = (trouble.slow * left(|one| one.slow), trouble.failing * left(|one| one.failing));
        let symptoms = combine([slow, failing, trouble.own]);
        cases[caller].score = symptoms.max(trouble.alerting) + 0.2 * symptoms.min(trouble.alerting);

        let taken = |one: &Explanation| (one.callee, (one.slow * trouble.slow).max(one.failing * trouble.failing));
        let best = explanations.iter().map(taken).max_by(|a, b| a.1.total_cmp(&b.1));
        let blamed =
            best.filter(|(_, amount)| *amount > 0.0).or(named.first().map(|&callee| (callee, trouble.failing)));
        if let Some((callee, amount)) = blamed {
            cases[callee].credit = cases[callee].credit.max(PASSED_ON * amount);
            if amount >= trouble.total() / 3.0 {
                cases[callee].callers.push(caller);
                cases[caller].notes.push(format!("depends on {}, which may explain this", show(entities[callee].name)));
            }
        }
    }
    blame_the_way_in(entities, troubles, &mut cases, show);
    let known_graph = entities.iter().any(|entity| !entity.calls.is_empty());
    for case in &mut cases {
        case.score = (case.score + case.credit) * if known_graph && !case.in_graph { OUTSIDE } else { 1.0 };
        if !case.callers.is_empty() {
            let callers = case.callers.iter().take(4).map(|&caller| show(entities[caller].name)).join(", ");
            case.notes.push(format!("those that depend on it are in trouble too: {callers}"));
        }
    }
    cases
}

/// What has no place in a known call graph may be watching the system from outside, through its one way in.
fn blame_the_way_in(entities: &[Entity], troubles: &[Trouble], cases: &mut [Case], show: &dyn Fn(&str) -> String) {
    let called: HashSet<&str> = entities.iter().flat_map(|entity| entity.calls.iter().copied()).collect();
    let entries = entities.iter().positions(|entity| !entity.calls.is_empty() && !called.contains(entity.name));
    let seen = |place: usize| troubles[place].slow.max(troubles[place].failing);
    let watcher = cases.iter().positions(|case| !case.in_graph).max_by(|&a, &b| seen(a).total_cmp(&seen(b)));
    if let Ok(entry) = entries.exactly_one()
        && let Some(watcher) = watcher.filter(|&watcher| seen(watcher) >= CLEAR / 2.0)
    {
        let (case, name) = (&mut cases[entry], show(entities[watcher].name));
        case.credit = case.credit.max(PASSED_ON * seen(watcher));
        case.notes.push(format!("it is the way into the system, and {name} shows trouble"));
    }
}

fn weigh_onsets(entities: &[Entity], cases: &mut [Case]) {
    let top = cases.iter().map(|case| case.score).fold(0.0, f64::max);
    let clear = (0..cases.len()).filter(|&place| cases[place].score >= CLEAR.max(top / 3.0));
    let clear = clear.filter_map(|place| Some((place, entities[place].onset()?))).collect_vec();
    let Some(&(first, (_, began))) = clear.iter().min_by_key(|(_, onset)| onset.1) else { return };
    let later = clear.iter().filter(|(_, onset)| onset.0 > began).collect_vec();
    later.iter().for_each(|(place, _)| cases[*place].score = (cases[*place].score * LATER).max(CLEAR));
    if !later.is_empty() && later.len() + 1 == clear.len() {
        cases[first].notes.push(format!("its trouble began first, by {}", show::time(began)));
    }
}

/// A change is only suspect if trouble followed: most if it is the entity's own, and the sooner the more.
fn weigh_changes(entities: &[Entity], cases: &mut [Case]) {
    let worst = (0..cases.len()).max_by(|&a, &b| cases[a].score.total_cmp(&cases[b].score));
    let Some((worst, top)) = worst.map(|place| (&entities[place], cases[place].score)) else { return };
    for (entity, case) in entities.iter().zip(cases) {
        let troubled = case.score >= top / 5.0 && entity.onset().is_some();
        let Some((_, began)) = if troubled { entity } else { worst }.onset() else { continue };
        let leads =
            entity.of_sort(Sort::Changed).map(|change| began - change.onset.0).filter(|&lead| lead > -MINUTE / 6);
        let Some(lead) = leads.min() else { continue };
        let weight = if troubled {
            0.9
        } else if worst.calls.contains(&entity.name) {
            0.6
        } else {
            0.35
        };
        case.score += top * weight / (1.0 + lead.max(0) as f64 / (20 * MINUTE) as f64);
    }
}
