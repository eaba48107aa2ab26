//! Compares two versions of a Markdown list item by item, since many of its lines look alike.

use std::ops::Range;

use super::{align, depth};

/// An item with this field is known by it, whatever else in it changes.
const ID_FIELD: &[u8] = b"- id:";

/// Lines that belong together, and what they are known by.
struct Piece {
    lines: Range<usize>,
    key: Vec<u8>,
    has_id: bool,
}

/// Returns the ranges of lines that differ, in `old` and in `new`. None spans two items that are
/// known to be apart.
pub(super) fn changed_ranges(old: &[&[u8]], new: &[&[u8]]) -> Vec<[Range<usize>; 2]> {
    let differs = |[in_old, in_new]: &[Range<usize>; 2]| old[in_old.clone()] != new[in_new.clone()];
    let items = pair([items(old), items(new)], [0, 0]).into_iter().filter(differs);
    let fields = items.flat_map(|[in_old, in_new]| {
        let is_one_item = |lines: &[&[u8]]| self::items(lines).len() == 1;
        match is_one_item(&old[in_old.clone()]) && is_one_item(&new[in_new.clone()]) {
            true => {
                pair([fields(old, &in_old), fields(new, &in_new)], [in_old.start, in_new.start])
            }
            false => vec![[in_old, in_new]],
        }
    });
    fields.filter(differs).collect()
}

fn items(lines: &[&[u8]]) -> Vec<Piece> {
    let mut end = 0;
    let item = |item: &[&[u8]]| {
        let id =
            item[1..].iter().map(|line| line.trim_ascii()).find(|line| line.starts_with(ID_FIELD));
        end += item.len();
        Piece {
            lines: end - item.len()..end,
            key: id.map_or_else(|| item.concat(), Vec::from),
            has_id: id.is_some(),
        }
    };
    lines.chunk_by(|_, next| depth(&[next]) > 0).map(item).collect()
}

/// An item's first line is known by being first, and each of the others by its name.
fn fields(lines: &[&[u8]], item: &Range<usize>) -> Vec<Piece> {
    let field = |index: usize| {
        let name = lines[index].split(|byte| *byte == b':').next().filter(|_| index > item.start);
        Piece {
            lines: index..index + 1,
            key: name.unwrap_or_default().into(),
            has_id: lines[index].contains(&b':'),
        }
    };
    item.clone().map(field).collect()
}

/// Returns ranges of lines that stand for each other, in order. `starts` is where the pieces start.
fn pair(sides: [Vec<Piece>; 2], starts: [usize; 2]) -> Vec<[Range<usize>; 2]> {
    let keys = sides.each_ref().map(|side| Vec::from_iter(side.iter().map(|piece| &piece.key)));
    let mut pairs = Vec::new();
    let mut ends = starts;
    let mut take = |pieces: [&[Piece]; 2]| {
        let starts = ends;
        ends = [0, 1].map(|side| pieces[side].last().map_or(starts[side], |piece| piece.lines.end));
        pairs.push([0, 1].map(|side| starts[side]..ends[side]));
    };
    for stretch in align(&keys[0], &keys[1]) {
        let [old, new] = [0, 1].map(|side| &sides[side][stretch.ranges[side].clone()]);
        let have_ids = old.iter().chain(new).all(|piece| piece.has_id);
        let paired = match () {
            () if stretch.is_same => old.len(),
            () if have_ids || new.is_empty() => 0,
            // Some were edited and some removed, and nothing tells which.
            () if old.len() > new.len() => {
                take([old, new]);
                continue;
            }
            () => old.len(),
        };
        (0..paired).for_each(|index| take([&old[index..=index], &new[index..=index]]));
        old[paired..].chunks(1).for_each(|removed| take([removed, &[]]));
        new[paired..].chunks(1).for_each(|added| take([&[], added]));
    }
    pairs
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use crate::merge::{Merged, Style, revert};

    type Tasks = BTreeMap<u8, (bool, bool)>;

    /// Few titles and one date, so that most lines are alike.
    fn file(tasks: &Tasks) -> Vec<u8> {
        let task = |(id, (is_done, is_due)): (&u8, &(bool, bool))| {
            let due = if *is_due { "  - due: 2031-01-01\n  - zone: UTC\n" } else { "" };
            format!("- [{}] Pay\n  - id: {id}\n{due}", if *is_done { 'x' } else { ' ' })
        };
        tasks.iter().map(task).collect::<String>().into()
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
        ) {
            let after = with(before.clone(), edit);
            let now = later.into_iter().filter(|it| it.0 != edit.0).fold(after.clone(), with);
            let expected = with(now.clone(), (edit.0, before.get(&edit.0).copied()));
            let Merged { text, overlaps } = revert(&file(&before), &file(&after), &file(&now), Style::List).unwrap();
            // The order of two that come in at one place is open.
            let sorted = |text: Vec<u8>| {
                let mut items: Vec<_> = String::from_utf8(text).unwrap().split("- [").map(String::from).collect();
                items.sort();
                items
            };
            prop_assert_eq!((sorted(text), overlaps), (sorted(file(&expected)), false));
        }
    }
}
