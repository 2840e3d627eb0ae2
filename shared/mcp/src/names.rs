//! The names under which tools are offered to a model.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

/// The shortest limit among providers.
const MAX_CHARS: usize = 64;
const HASH_BYTES: usize = 4;

/// A legal, unique name for each `(server, tool)`, in the same order.
///
/// It is `server__tool` where that is legal, and otherwise its legal start with a hash of the pair. So a name depends
/// on no other tool, unless two pairs spell the same name (`a`, `b__c` and `a__b`, `c`): the first by name keeps it.
pub fn offered_names(tools: &[(&str, &str)]) -> Vec<String> {
    let mut names: Vec<String> = tools.iter().map(|(server, tool)| format!("{server}__{tool}")).collect();
    let mut order: Vec<usize> = (0..tools.len()).collect();
    order.sort_by_cached_key(|&index| (!is_legal(&names[index]), tools[index]));
    let mut taken = HashSet::new();
    for index in order {
        let mut salt = 0;
        while !is_legal(&names[index]) || !taken.insert(names[index].clone()) {
            names[index] = hashed(tools[index], salt);
            salt += 1;
        }
    }
    names
}

fn is_legal_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn is_legal(name: &str) -> bool {
    name.len() <= MAX_CHARS && name.chars().all(is_legal_char)
}

fn hashed((server, tool): (&str, &str), salt: usize) -> String {
    let hash = hex::encode(&Sha256::digest(format!("{salt} {} {server}{tool}", server.len()))[..HASH_BYTES]);
    let plain = format!("{server}__{tool}").replace(|c| !is_legal_char(c), "_");
    format!("{}_{hash}", &plain[..plain.len().min(MAX_CHARS - hash.len() - 1)])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_legal_name_is_kept_and_an_illegal_one_does_not_depend_on_its_neighbours() {
        let names = offered_names(&[("k8s", "pods.restart"), ("k8s", "pods_restart")]);
        assert_eq!(names[1], "k8s__pods_restart");
        assert!(names[0].starts_with("k8s__pods_restart_"));
        assert_eq!(offered_names(&[("k8s", "pods.restart")]), names[..1]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]
        #[test]
        fn names_are_legal_unique_and_free_of_order(
            pairs in prop::collection::btree_set(("[a_]{1,4}", "[a_.é]{0,3}|[ab]{60,70}"), 0..30),
        ) {
            let mut tools: Vec<(&str, &str)> = pairs.iter().map(|(server, tool)| (&**server, &**tool)).collect();
            let mut names = offered_names(&tools);
            prop_assert!(names.iter().all(|name| is_legal(name)));
            prop_assert_eq!(names.iter().collect::<HashSet<_>>().len(), tools.len());
            tools.reverse();
            names.reverse();
            prop_assert_eq!(offered_names(&tools), names);
        }
    }
}
