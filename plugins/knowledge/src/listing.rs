//! Every entry, in the order of the files.

use agentos_sdk::Result;

use crate::{memory::EntryKind, note_file::NoteFile, paths, search::SearchResults, walk::FileTree};

/// The journal comes last, since it is the longest and says the least.
pub(crate) fn page(kind: Option<EntryKind>, offset: usize, limit: usize) -> Result<SearchResults> {
    let FileTree { mut notes, skipped, .. } = FileTree::walk(&paths::knowledge())?;
    notes.retain(|note| kind.is_none_or(|kind| kind.has_file(&note.name)));
    notes.sort_by_cached_key(|note| {
        let is = |kind: EntryKind| kind.has_file(&note.name);
        (is(EntryKind::Journal), !is(EntryKind::Preference), note.name.clone())
    });
    let mut results = SearchResults { skipped, ..SearchResults::default() };
    let wanted = offset..offset.saturating_add(limit);
    let mut count = 0;
    for note in notes {
        let file = match NoteFile::open(&note.name) {
            Ok(file) => file,
            Err(error) => {
                results.skipped.push(format!("{}: {error}", note.name));
                continue;
            }
        };
        for entry in file.entries() {
            results.citations.extend(wanted.contains(&count).then(|| file.citation(&entry)));
            count += 1;
        }
    }
    results.more = count.saturating_sub(wanted.end);
    Ok(results)
}
