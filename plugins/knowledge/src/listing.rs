//! Every entry, in the order of the files.

use agentos_sdk::Result;

use crate::{
    citation::Citation, markdown::Block, memory::EntryKind, note_file::NoteFile, paths,
    search::SearchResults, walk::FileTree,
};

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
        let entries = file.entries();
        for entry in &entries {
            if wanted.contains(&count) {
                let is_copy = |it: &&Block| {
                    it.heading == entry.heading && file.text(it).trim() == file.text(entry).trim()
                };
                // Only its line tells an entry from its copies.
                let line = entries.iter().filter(is_copy).nth(1).map(|_| file.line(entry));
                results.citations.push(Citation { line, ..file.citation(entry) });
            }
            count += 1;
        }
    }
    results.more = count.saturating_sub(wanted.end);
    Ok(results)
}
