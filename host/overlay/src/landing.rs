//! Decides which of a command's changes land by a move, and so take no room in the journal.

use std::{collections::BTreeSet, path::PathBuf};

use crate::{
    build_output::root_of,
    change::Change,
    journal::{Move, stamp},
    paths::is_within,
    serde_path::StoredPath,
};

/// Fewer new entries than this land like any other change, each synced and checked.
const MIN_CARRIED_ENTRIES: usize = 100;

/// Returns the moves for a transaction, and marks the `changes` that those carry.
pub(crate) fn plan(
    changes: &mut [Change],
    output: &[Change],
    roots: &BTreeSet<PathBuf>,
) -> Vec<Move> {
    let mut moves = Vec::new();
    let can_be_carried = |change: &Change| change.before.is_none() && change.source.is_some();
    if changes.iter().filter(|change| can_be_carried(change)).count() >= MIN_CARRIED_ENTRIES {
        for change in changes.iter_mut().filter(|change| can_be_carried(change)) {
            change.is_carried = true;
            if !moves.last().is_some_and(|top: &Move| is_within(&change.path, &top.path)) {
                moves.extend(put_in(change, None));
            }
        }
    }
    let mut top = None::<&Change>;
    for change in output {
        if top.is_some_and(|top| is_within(&change.path, &top.path)) {
            continue;
        }
        top = Some(change);
        let root = root_of(&change.path, roots).cloned().map(StoredPath);
        moves.extend(change.before.as_ref().map(|old| Move {
            path: change.path.clone(),
            source: None,
            stamp: stamp(&old.stat),
            is_early: roots.contains(&change.path),
            root: root.clone(),
        }));
        moves.extend(put_in(change, root));
    }
    moves
}

fn put_in(change: &Change, root: Option<StoredPath>) -> Option<Move> {
    let source = Some(StoredPath(change.source.clone()?));
    let stamp = stamp(&change.after.as_ref()?.stat);
    Some(Move { path: change.path.clone(), source, stamp, root, is_early: false })
}
