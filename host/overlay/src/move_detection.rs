//! Finds the deletions and creations that together are a move, whichever tool made them.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
    path::Path,
};

use agentos_protocol::change::{ChangeKind, FileChange};

/// A change's path, and what identifies the entry that it created or deleted. An entry that cannot
/// have moved has no identity.
pub(crate) type Candidate<'a, Identity> = (&'a Path, Option<Identity>);

/// Marks the moves among `changes`. Each has the candidate at its own index, sorted by path.
pub(crate) fn mark<Identity: Eq + Hash>(
    changes: &mut [FileChange],
    candidates: &[Candidate<'_, Identity>],
) {
    let of_kind = |changes: &[FileChange], kind| -> Vec<usize> {
        (0..candidates.len()).filter(|index| changes[*index].kind == kind).collect()
    };
    let created = of_kind(changes, ChangeKind::Created);
    if created.is_empty() {
        return;
    }
    let mut deleted = HashMap::<_, VecDeque<_>>::new();
    for index in of_kind(changes, ChangeKind::Deleted) {
        if let Some(tree) = tree(candidates, index) {
            deleted.entry(tree).or_default().push_back(index);
        }
    }
    if deleted.is_empty() {
        return;
    }
    let mut trees: Vec<_> =
        created.into_iter().filter_map(|index| Some((index, tree(candidates, index)?))).collect();
    // The largest first, so that a copy of one file does not take it from the folder it moved with.
    trees.sort_by_key(|(_, tree)| std::cmp::Reverse(tree.len()));
    for (target, tree) in trees {
        let Some(sources) = deleted.get_mut(&tree).filter(|_| !changes[target].part_of_move) else {
            continue;
        };
        let mut sources = std::iter::from_fn(|| sources.pop_front());
        let Some(source) = sources.find(|it| !changes[*it].part_of_move) else { continue };
        changes[target].moved_from = Some(changes[source].path.clone());
        for index in (source..source + tree.len()).chain(target + 1..target + tree.len()) {
            changes[index].part_of_move = true;
        }
    }
}

/// Returns the entry at `index` and all that is in it, by relative path.
fn tree<'a, Identity>(
    candidates: &'a [Candidate<'a, Identity>],
    index: usize,
) -> Option<Vec<(&'a Path, &'a Identity)>> {
    let root = candidates[index].0;
    let inside = candidates[index..]
        .iter()
        .map_while(|(path, identity)| Some((path.strip_prefix(root).ok()?, identity)));
    inside.map(|(path, identity)| Some((path, identity.as_ref()?))).collect()
}

#[cfg(test)]
mod tests {
    use agentos_protocol::change::listed;

    use super::*;
    use crate::{diff::summary, disk::Kind};

    /// Each entry is `+PATH CONTENTS` or `-PATH CONTENTS`, and a folder's contents are `/`.
    fn shown(entries: &[&str]) -> Vec<String> {
        let mut changes = Vec::new();
        let mut candidates = Vec::new();
        for entry in entries {
            let (path, contents) = entry[1..].split_once(' ').unwrap();
            let kind = Some(if contents == "/" { Kind::Folder } else { Kind::File });
            let kinds = if entry.starts_with('+') { [None, kind] } else { [kind, None] };
            changes.push(summary(Path::new(path), kinds, Path::new("/work")));
            candidates.push((Path::new(path), Some(contents)));
        }
        mark(&mut changes, &candidates);
        listed(&changes).map(FileChange::headline).collect()
    }

    #[test]
    fn whole_folder_is_one_move_even_beside_a_copy_of_its_file() {
        let entries = ["+a x", "+new /", "+new/1 x", "+new/2 x", "-old /", "-old/1 x", "-old/2 x"];
        assert_eq!(shown(&entries), ["created a", "moved old/ → new/"]);
    }

    #[test]
    fn folder_that_changed_on_the_way_hides_nothing() {
        let entries = ["+new /", "+new/1 x", "+new/2 z", "-old /", "-old/1 x", "-old/2 y"];
        assert_eq!(
            shown(&entries),
            [
                "created new/",
                "moved old/1 → new/1",
                "created new/2",
                "deleted old/",
                "deleted old/2"
            ]
        );
    }
}
