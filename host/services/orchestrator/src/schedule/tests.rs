use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, sample::select};

use super::*;

/// The definition, with no thought for speed.
fn conflict(left: &PathSet, right: &PathSet) -> bool {
    let folded = |path: &PathBuf| PathBuf::from(&*fold(path.as_os_str()));
    let overlap = |a: &PathBuf, b: &PathBuf| {
        folded(a).starts_with(folded(b)) || folded(b).starts_with(folded(a))
    };
    let writes_into = |writer: &PathSet, other: &PathSet| {
        writer.write.iter().any(|a| other.paths().any(|b| overlap(a, b)))
    };
    writes_into(left, right) || writes_into(right, left)
}

fn footprint() -> impl Strategy<Value = PathSet> {
    let paths = [
        "/",
        "/w",
        "/w/a",
        "/w/A",
        "/w/ab",
        "/w/é",
        "/w/e\u{301}",
        "/w/d",
        "/w/d/a",
        "/w/d/b",
        "/w/d/e/a",
        "/x",
    ];
    let path = move || select(paths.to_vec()).prop_map(PathBuf::from);
    (vec(path(), 0..3), prop_oneof![Just(Vec::new()), vec(path(), 0..3)])
        .prop_map(|(read, write)| PathSet { read, write })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn calls_are_ordered_exactly_when_they_conflict(footprints in vec(footprint(), 1..14)) {
        let plan = plan(&footprints);
        let mut before: Vec<BTreeSet<CallIndex>> = Vec::new();
        for (call, waits) in plan.waits.iter().enumerate() {
            let mut earlier = BTreeSet::new();
            for other in waits.iter().flat_map(|(group, _)| &plan.groups[*group]) {
                prop_assert!(*other < call && conflict(&footprints[call], &footprints[*other]), "{call} waits for {other}");
                earlier.insert(*other);
                earlier.extend(&before[*other]);
            }
            for other in (0..call).filter(|other| conflict(&footprints[call], &footprints[*other])) {
                prop_assert!(earlier.contains(&other), "{call} could overlap {other}");
            }
            before.push(earlier);
        }
    }
}

#[test]
fn plan_for_searches_after_writes_has_linear_size() {
    let writes = (0..1000)
        .map(|file| PathSet { read: Vec::new(), write: vec![format!("/w/{file}").into()] });
    let searches = (0..1000).map(|_| PathSet { read: vec!["/w".into()], write: Vec::new() });
    let plan = plan(&writes.chain(searches).collect::<Vec<_>>());
    assert_eq!(plan.waits.iter().map(Vec::len).sum::<usize>(), 1000);
}
