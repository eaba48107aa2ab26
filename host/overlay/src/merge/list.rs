//! Compares two versions of a Markdown list item by item, since many of its lines look alike.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use super::{MergeStyle, Merged, align, depth, revert_lines};

/// An item with this field is known by it, whatever else in it changes.
const ID_FIELD: &[u8] = b"- id:";
/// Bounds the search for what an item has become.
const MAX_LOOKAHEAD_ITEMS: usize = 50;

/// Lines that belong together, and what they are known by.
struct LineGroup<'a> {
    lines: &'a [&'a [u8]],
    key: Vec<u8>,
    /// The key is a name, and not just its text.
    is_named: bool,
}

impl LineGroup<'_> {
    /// Returns whether `other` is an edit of this group, rather than something else in its place.
    fn resembles(&self, other: &Self) -> bool {
        let [left, right] = [self, other].map(|piece| -> HashSet<String> {
            let text = String::from_utf8_lossy(piece.lines[0]).to_lowercase();
            text.split(|it: char| !it.is_alphanumeric())
                .filter(|it| !it.is_empty())
                .map(String::from)
                .collect()
        });
        let shared = left.intersection(&right).count();
        !(self.is_named && other.is_named)
            && shared > 0
            && shared * 2 >= left.len().min(right.len())
    }
}

/// Returns the ranges of lines that differ, in `old` and in `new`. None spans two items.
pub(super) fn changed_ranges(old: &[&[u8]], new: &[&[u8]]) -> Vec<[Range<usize>; 2]> {
    let differs = |[in_old, in_new]: &[Range<usize>; 2]| old[in_old.clone()] != new[in_new.clone()];
    let items = pair([items(old), items(new)], [0, 0]).into_iter().filter(differs);
    let fields = items.flat_map(|[in_old, in_new]| match in_old.is_empty() || in_new.is_empty() {
        true => vec![[in_old, in_new]],
        false => pair(
            [fields(&old[in_old.clone()]), fields(&new[in_new.clone()])],
            [in_old.start, in_new.start],
        ),
    });
    fields.filter(differs).collect()
}

/// Takes the edit back in each item that has an id and is still there, wherever it has been moved.
/// Returns the three texts without those edits, and whether a later edit had to give way.
pub(super) fn revert_named_items(texts: [&[&[u8]]; 3]) -> Option<([Vec<u8>; 3], bool)> {
    let [before, base, now] = texts;
    let pairs = pair([items(before), items(base)], [0, 0]);
    let is_adoption = |[old, new]: &[Range<usize>; 2]| {
        let old = &before[old.clone()];
        let new = &base[new.clone()];
        old.first() == new.first() && id(old).is_none() && id(new).is_some()
    };
    let edits_a_named_item = |pair: &[Range<usize>; 2]| {
        let old = &before[pair[0].clone()];
        let new = &base[pair[1].clone()];
        old != new && !is_adoption(pair) && id(old).or(id(new)).is_some()
    };
    // A handwritten item gets its id and a fixed date with any change, and keeps them.
    let keeps_adoptions = pairs.iter().any(edits_a_named_item);
    let current: HashMap<_, _> =
        items(now).into_iter().rev().filter_map(|it| Some((id(it.lines)?, it.lines))).collect();
    let mut reverted = HashMap::new();
    let mut overlaps = false;
    let mut rest = [Vec::new(), Vec::new(), Vec::new()];
    for pair in pairs {
        let mut old = &before[pair[0].clone()];
        let mut new = &base[pair[1].clone()];
        if keeps_adoptions && is_adoption(&pair) {
            old = new;
        }
        if let Some((id, item)) = id(new).and_then(|id| current.get_key_value(id))
            && old != new
        {
            let merged = match old {
                [] => Merged { text: Vec::new(), overlaps: new != *item },
                _ => revert_lines([old, new, item], MergeStyle::List)?,
            };
            overlaps |= merged.overlaps;
            reverted.insert(*id, merged.text);
            if old.is_empty() {
                new = old;
            }
            old = new;
        }
        rest[0].extend(old.concat());
        rest[1].extend(new.concat());
    }
    for item in items(now) {
        let text = id(item.lines).and_then(|id| reverted.remove(id));
        rest[2].extend(text.unwrap_or_else(|| item.lines.concat()));
    }
    Some((rest, overlaps))
}

/// Returns the line that names an item.
fn id<'a>(item: &[&'a [u8]]) -> Option<&'a [u8]> {
    item.iter().skip(1).map(|line| line.trim_ascii()).find(|line| line.starts_with(ID_FIELD))
}

/// Returns the ids of the items that start within `lines`.
pub(super) fn ids(lines: &[&[u8]]) -> HashSet<Vec<u8>> {
    items(lines)
        .into_iter()
        .filter(|item| item.is_named && depth(item.lines) == 0)
        .map(|item| item.key)
        .collect()
}

fn items<'a>(lines: &'a [&'a [u8]]) -> Vec<LineGroup<'a>> {
    let items = lines.chunk_by(|_, next| depth(&[next]) > 0).map(|lines| {
        let id = id(lines);
        LineGroup {
            lines,
            key: id.map_or_else(|| lines.concat(), Vec::from),
            is_named: id.is_some(),
        }
    });
    items.collect()
}

/// An item's first line is known by being first, and each of the others by its name.
fn fields<'a>(item: &'a [&'a [u8]]) -> Vec<LineGroup<'a>> {
    let fields = item.chunks(1).enumerate().map(|(index, lines)| {
        let name = lines[0].split(|byte| *byte == b':').next().filter(|_| index > 0);
        LineGroup {
            lines,
            key: name.unwrap_or_default().into(),
            is_named: lines[0].contains(&b':'),
        }
    });
    fields.collect()
}

/// Returns ranges of lines that stand for each other, in order. `starts` is where the pieces start.
fn pair(sides: [Vec<LineGroup<'_>>; 2], starts: [usize; 2]) -> Vec<[Range<usize>; 2]> {
    let keys = sides.each_ref().map(|side| Vec::from_iter(side.iter().map(|piece| &piece.key)));
    let mut pairs = Vec::new();
    let mut ends = starts;
    let mut take = |pieces: [Option<&LineGroup<'_>>; 2]| {
        let starts = ends;
        ends = [0, 1].map(|side| starts[side] + pieces[side].map_or(0, |piece| piece.lines.len()));
        pairs.push([0, 1].map(|side| starts[side]..ends[side]));
    };
    for diff_range in align(&keys[0], &keys[1]) {
        let [old, mut new] = [0, 1].map(|side| &sides[side][diff_range.ranges[side].clone()]);
        for piece in old {
            let mut candidates = new.iter().take(MAX_LOOKAHEAD_ITEMS);
            match candidates.position(|other| diff_range.is_same || piece.resembles(other)) {
                Some(index) => {
                    new[..index].iter().for_each(|added| take([None, Some(added)]));
                    take([Some(piece), Some(&new[index])]);
                    new = &new[index + 1..];
                }
                None => take([Some(piece), None]),
            }
        }
        new.iter().for_each(|added| take([None, Some(added)]));
    }
    pairs
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use crate::merge::{MergeStyle, Merged, revert};

    type Tasks = BTreeMap<u8, (bool, bool)>;

    /// Few titles and one date, so that most lines are alike. The first `turned` tasks come last.
    fn file(tasks: &Tasks, turned: usize) -> Vec<u8> {
        let task = |(id, (is_done, is_due)): (&u8, &(bool, bool))| {
            let due = if *is_due { "  - due: 2031-01-01\n  - zone: UTC\n" } else { "" };
            format!("- [{}] Pay\n  - id: {id}\n{due}", if *is_done { 'x' } else { ' ' })
        };
        tasks
            .iter()
            .skip(turned)
            .chain(tasks.iter().take(turned))
            .map(task)
            .collect::<String>()
            .into()
    }

    fn with(mut tasks: Tasks, (id, task): (u8, Option<(bool, bool)>)) -> Tasks {
        tasks.remove(&id);
        tasks.extend(task.map(|task| (id, task)));
        tasks
    }

    proptest! {
        #[test]
        fn edit_to_one_task_is_taken_back_whatever_became_of_the_others(
            before in prop::collection::btree_map(0..6u8, any::<(bool, bool)>(), 0..6),
            edit in (0..6u8, any::<Option<(bool, bool)>>()),
            later in prop::collection::vec((0..8u8, any::<Option<(bool, bool)>>()), 1..5),
            turned in 0..8usize,
        ) {
            let after = with(before.clone(), edit);
            let now = later.into_iter().filter(|it| it.0 != edit.0).fold(after.clone(), with);
            let expected = with(now.clone(), (edit.0, before.get(&edit.0).copied()));
            let Merged { text, overlaps } = revert(&file(&before, 0), &file(&after, 0), &file(&now, turned), MergeStyle::List).unwrap();
            // The order of two that come in at one place is open.
            let sorted = |text: Vec<u8>| {
                let mut items: Vec<_> = String::from_utf8(text).unwrap().split("- [").map(String::from).collect();
                items.sort();
                items
            };
            prop_assert_eq!((sorted(text), overlaps), (sorted(file(&expected, 0)), false));
        }
    }
}
