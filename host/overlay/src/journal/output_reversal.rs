//! Plans the moves that take an entry's build output back to what it was.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{
    moves::{Move, MoveLog, stamp},
    record::Record,
};
use crate::{build_output::parts_of_shared_environment, disk::Disk, serde_path::StoredPath};

/// Returns the moves for each folder of output that `records` changed. A file that a later build
/// has replaced stays. A folder whose old contents are no longer kept is taken out whole, since a
/// build would trust what was left of it.
pub(super) fn plan(journal: &Path, records: &[Record]) -> BTreeMap<PathBuf, Vec<Move>> {
    let mut by_root = BTreeMap::<PathBuf, Vec<Move>>::new();
    for record in records.iter().rev().filter(|record| !record.output.is_empty()) {
        let log = MoveLog::of(journal, record);
        let Some(moves) = log.read() else {
            for (StoredPath(root), _) in &record.output {
                by_root.insert(root.clone(), take_out(root));
            }
            continue;
        };
        let mut lost = Vec::new();
        for (index, made) in moves.into_iter().enumerate().rev() {
            let Some(StoredPath(root)) = made.root.clone() else { continue };
            let planned = by_root.entry(root.clone()).or_default();
            let source = made.source.is_none().then(|| StoredPath(log.slot(index)));
            match &source {
                None if made.path == root => *planned = take_out(&root),
                Some(_) if log.is_evicted() => lost.push(root),
                _ => planned.push(Move { source, is_early: false, ..made }),
            }
        }
        by_root.extend(lost.into_iter().map(|root| (root.clone(), take_out(&root))));
    }
    by_root
}

/// What the user has put beside a virtual environment's own parts stays.
fn take_out(root: &Path) -> Vec<Move> {
    let out = |path: PathBuf, stamp| Move {
        path,
        source: None,
        stamp,
        root: Some(StoredPath(root.into())),
        is_early: true,
    };
    let Some(parts) = parts_of_shared_environment(root) else {
        return vec![out(root.into(), None)];
    };
    let mut disk = Disk::default();
    parts.filter_map(|part| disk.stat(&part).ok()?.map(|stat| out(part, stamp(&stat)))).collect()
}
