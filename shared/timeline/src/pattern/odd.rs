//! How unlike its crowd a line is, when no two lines are the same.

use foldhash::HashMap;
use itertools::Itertools;

/// A line this odd is not one of the crowd.
pub(crate) const CLEARLY_ODD: f64 = 6.0;
/// In a crowd with no variety, a small difference is still small.
const MIN_SPREAD: f64 = 0.5;

/// The words of a sentence about a system, which names, ids and gibberish seldom are. Sorted.
#[rustfmt::skip]
const PLAIN: [&str; 72] = [
    "after", "already", "an", "are", "at", "been", "broken", "by", "cannot", "certificate", "changed", "closed",
    "config", "connection", "could", "database", "disabled", "disk", "does", "down", "empty", "enabled", "file", "flag",
    "for", "found", "from", "full", "has", "have", "in", "is", "key", "left", "limit", "locked", "lost", "many",
    "memory", "missing", "must", "no", "not", "of", "off", "on", "only", "out", "permission", "pool", "queue", "quota",
    "rejected", "reset", "revoked", "set", "since", "size", "space", "stopped", "the", "to", "too", "unexpected",
    "unknown", "was", "were", "while", "will", "with", "without", "zero",
];

/// For each line, about how many standard deviations it lies from the others: in how often its words recur, in their
/// lengths, in their spelling and in whether they are plain words. Lines of one length are compared place by place.
pub(crate) fn oddness(lines: &[Vec<&str>]) -> Vec<f64> {
    let aligned = lines.iter().map(Vec::len).all_equal();
    let mut columns = vec![Vec::new(); lines.first().filter(|_| aligned).map_or(1, Vec::len)];
    for (line, words) in lines.iter().enumerate() {
        for (place, word) in words.iter().enumerate() {
            columns[if aligned { place } else { 0 }].push((line, *word));
        }
    }
    let mut sums = vec![[0.0; 4]; lines.len()];
    for column in columns {
        let words = || column.iter().map(|(_, word)| *word);
        let plain = |word: &str| PLAIN.binary_search_by(|plain| plain.bytes().cmp(lower(word))).is_ok();
        let measures = [rarity(words()), rarity(words().map(str::len)), rarity(words().map(plain)), spelling(words())];
        for (measure, values) in measures.iter().enumerate() {
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
            let spread = variance.sqrt().max(MIN_SPREAD);
            column.iter().zip(values).for_each(|((line, _), value)| sums[*line][measure] += (value - mean) / spread);
        }
    }
    // Words that recur where the crowd's never do are as odd as the reverse.
    let distance = |([recurrence, rest @ ..], words): ([f64; 4], &Vec<&str>)| {
        let squares = recurrence.powi(2) + rest.iter().map(|sum| sum.max(0.0).powi(2)).sum::<f64>();
        (squares / words.len().max(1) as f64).sqrt()
    };
    sums.into_iter().zip(lines).map(distance).collect()
}

fn lower(word: &str) -> impl Iterator<Item = u8> {
    word.bytes().map(|byte| byte.to_ascii_lowercase())
}

/// How surprising each item is among the others.
fn rarity<T: Copy + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<f64> {
    let (items, mut counts) = (items.collect_vec(), HashMap::<T, f64>::default());
    items.iter().for_each(|item| *counts.entry(*item).or_default() += 1.0);
    counts.values_mut().for_each(|count| *count = (items.len() as f64 / (*count - 0.5)).ln());
    items.iter().map(|item| counts[item]).collect()
}

/// The mean rarity of each word's pairs of letters.
fn spelling<'a>(words: impl Iterator<Item = &'a str> + Clone) -> Vec<f64> {
    let pairs = |word: &'a str| std::iter::once(b' ').chain(word.bytes()).zip(word.bytes());
    let mut each = rarity(words.clone().flat_map(pairs)).into_iter();
    words.map(|word| each.by_ref().take(word.len()).sum::<f64>() / word.len().max(1) as f64).collect()
}
