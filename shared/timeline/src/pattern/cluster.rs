//! Finds the templates that differ only in a name or some other word that masking cannot tell from prose.

use foldhash::HashMap;
use itertools::Itertools;

use super::odd::{CLEARLY_ODD, oddness};
use super::signals::alarm;
use super::template::EXACT;

const ANY: &str = "*";
/// This many templates that differ in the same places are one pattern.
const FAMILY: usize = 10;
/// This many are one pattern even if they share no word: nobody could read them one by one.
const CROWD: usize = 100;
/// How many of its oddest lines a vague pattern leaves out, for `read` to show if it has room.
const SAMPLES: usize = 48;
const MAX_WILDCARD_PATTERNS: usize = 200;

type Words<'a> = Vec<&'a str>;

/// Whether a pattern is mostly wildcards, so that one of its lines says little about the others.
pub(crate) fn is_vague(pattern: &str) -> bool {
    pattern.split(' ').filter(|word| *word == ANY).count() * 2 > pattern.split(' ').count()
}

/// Whether `template` could be one of `pattern`'s lines.
pub(crate) fn covers(pattern: &str, template: &str) -> bool {
    let mut pairs = pattern.split(' ').zip_longest(template.split(' '));
    pairs.all(|pair| pair.both().is_some_and(|(a, b)| a == b || (a == ANY && alarm(b).is_none())))
}

/// For each of these distinct templates, the pattern that it belongs to, if that is not the template itself.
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
        let mut outliers = Vec::new();
        let mut open = vec![members.clone()];
        while let Some(group) = open.pop() {
            match divide(&words, &group) {
                Division::Split(groups) => open.extend(groups.into_iter().filter(|group| group.len() >= FAMILY)),
                Division::Family(pattern, mut family) => {
                    let joined = pattern.join(" ");
                    outliers.extend(take_odd(&words, &pattern, &mut family));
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
        // A later pass sees the pattern without its crowd, so it could not tell these from stragglers.
        outliers.into_iter().for_each(|member| general[member] = Some(format!("{}{EXACT}", templates[member])));
    }
    general
}

/// Takes the oddest lines out of a family, and returns those that are clearly not of its kind.
fn take_odd(words: &[Words], pattern: &[&str], family: &mut Vec<usize>) -> Vec<usize> {
    // One odd word is just an odd name.
    if wildcards(pattern) < 2 {
        return Vec::new();
    }
    let (known, lines): (Vec<usize>, Vec<usize>) = family.iter().partition(|&&member| words[member].contains(&ANY));
    let varying = |&member: &usize| pattern.iter().positions(|word| *word == ANY).map(|at| words[member][at]).collect();
    let scores = oddness(&lines.iter().map(varying).collect_vec());
    let ranked = lines.into_iter().zip(scores).sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec();
    let clear = ranked.iter().take(3.max(ranked.len() / 200)).take_while(|(_, score)| *score >= CLEARLY_ODD).count();
    let samples = if is_vague(&pattern.join(" ")) { SAMPLES.min(ranked.len() / 3) } else { 0 };
    *family = ranked[clear.max(samples)..].iter().map(|(member, _)| *member).chain(known).collect();
    ranked[..clear].iter().map(|(member, _)| *member).collect()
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
