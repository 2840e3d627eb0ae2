//! Finds the templates that differ only in a name or some other word that masking cannot tell from prose.

use foldhash::HashMap;
use itertools::Itertools;

use super::signals::alarm;
use super::template::EXACT;

const ANY: &str = "*";
/// This many templates that differ in the same places are one pattern.
const FAMILY: usize = 10;
/// This many are one pattern even if they share no word: nobody could read them one by one.
const CROWD: usize = 100;
const MAX_WILDCARD_PATTERNS: usize = 200;

type Words<'a> = Vec<&'a str>;

/// For each of these distinct templates, the pattern with wildcards that it belongs to, if there is one.
pub(crate) fn generalise(templates: &[&str]) -> Vec<Option<String>> {
    let words: Vec<Words> = templates.iter().map(|template| template.split(' ').collect()).collect();
    // A wildcard never stands for an alarming word.
    let mut classes: HashMap<(usize, u64), Vec<usize>> = HashMap::default();
    for (index, line) in words.iter().enumerate().filter(|(index, _)| !templates[*index].contains(EXACT)) {
        let alarms = line.iter().filter_map(|word| alarm(word)).fold(0, |all, alarm| all | 1 << alarm);
        classes.entry((line.len(), alarms)).or_default().push(index);
    }
    let mut general = vec![None; templates.len()];
    for members in classes.into_values() {
        let known = members.iter().map(|&member| &words[member]).filter(|line| line.contains(&ANY));
        let mut patterns: Vec<Words> = known.cloned().collect();
        let mut open = vec![members.clone()];
        while let Some(group) = open.pop() {
            match divide(&words, &group) {
                Division::Split(groups) => open.extend(groups.into_iter().filter(|group| group.len() >= FAMILY)),
                Division::Family(pattern, family) => {
                    let joined = pattern.join(" ");
                    family.into_iter().for_each(|member| general[member] = Some(joined.clone()));
                    patterns.push(pattern);
                }
                Division::Distinct => {}
            }
        }
        // Patterns that were found elsewhere take in the stragglers, so that one message has one pattern.
        patterns.retain(|pattern| wildcards(pattern) * 2 <= pattern.len());
        patterns.sort_by_cached_key(|pattern| (std::cmp::Reverse(wildcards(pattern)), pattern.clone()));
        patterns.truncate(MAX_WILDCARD_PATTERNS);
        for member in members {
            let covers = |pattern: &&Words| pattern.iter().zip(&words[member]).all(|(a, b)| *a == ANY || a == b);
            if let Some(pattern) = patterns.iter().find(covers) {
                general[member] = Some(pattern.join(" "));
            }
        }
    }
    general
}

fn wildcards(pattern: &[&str]) -> usize {
    pattern.iter().filter(|word| **word == ANY).count()
}

enum Division<'a> {
    Split(Vec<Vec<usize>>),
    Family(Words<'a>, Vec<usize>),
    Distinct,
}

/// Splits templates of one length at their commonest word, until only scattered words tell them apart.
fn divide<'a>(words: &[Words<'a>], group: &[usize]) -> Division<'a> {
    if group.len() < FAMILY {
        return Division::Distinct;
    }
    let first = &words[group[0]];
    let tally = |place: usize| {
        let mut counts: HashMap<&str, usize> = HashMap::default();
        group.iter().for_each(|&member| *counts.entry(words[member][place]).or_default() += 1);
        (place, counts)
    };
    let varies = |place: &usize| group.iter().any(|&member| words[member][*place] != first[*place]);
    let varying = (0..first.len()).filter(varies).map(tally).collect_vec();
    let commonest = |counts: &HashMap<&str, usize>| counts.values().copied().max().unwrap_or(0);
    let common = FAMILY.max(group.len() / 12);
    if let Some((place, counts)) = varying.iter().max_by_key(|(_, counts)| commonest(counts))
        && commonest(counts) >= common
    {
        let branch = |&member: &usize| Some(words[member][*place]).filter(|word| counts[word] >= common);
        return Division::Split(group.iter().copied().into_group_map_by(branch).into_values().collect());
    }
    if varying.len() * 2 > first.len() && group.len() < CROWD {
        return Division::Distinct;
    }
    let mut pattern = first.clone();
    varying.iter().for_each(|(place, _)| pattern[*place] = ANY);
    // A line made of words that the crowd never uses is not one of the crowd.
    let novelty = |member: usize| varying.iter().filter(|(place, counts)| counts[words[member][*place]] == 1).count();
    let usual = group.iter().map(|&member| novelty(member)).sum::<usize>() / group.len();
    let limit = usual + 3.max(varying.len() / 2);
    Division::Family(pattern, group.iter().copied().filter(|&member| novelty(member) < limit).collect())
}
