//! `agentos history` and `agentos undo`.

use std::path::PathBuf;

use agentos_protocol::{
    Failure,
    change::{FileChange, listed},
    history::{HistoryEntry, Undo, UndoResult},
    tool::CallOptions,
};
use agentos_runtime::Session;

use super::print_dry_run;
use crate::{
    app::App,
    output::{
        self, BOLD, DIM, PLAIN,
        Stream::{self, Stdout},
        YELLOW,
    },
    render::text,
};

/// The limit on each of an entry's lists. `--json` has the rest.
const MAX_LIST_LINES: usize = 5;
const MAX_LINE_CHARS: usize = 160;

pub(super) async fn list(app: &mut App, folder: PathBuf) -> Result<(), Failure> {
    let entries = app.in_session(CallOptions::in_folder(folder.clone()), Session::history).await?;
    if app.globals.json {
        return entries.iter().try_for_each(output::json);
    }
    if entries.is_empty() {
        output::notice(&format!("no call has changed anything in {}", folder.display()));
    }
    entries.iter().for_each(|entry| print_entry(Stdout, entry));
    Ok(())
}

pub(super) fn print_entry(stream: Stream, entry: &HistoryEntry) {
    let remarks = [
        entry.undoes.map(|id| format!("  undo of {id}")),
        entry.background.then(|| "  (background)".to_owned()),
        entry.undone.then(|| "  (undone)".to_owned()),
    ];
    let remarks: String = remarks.into_iter().flatten().collect();
    stream.println(BOLD, &format!("{}  {}{remarks}", entry.id, text::local_time(entry.time)));
    let external = entry.external.iter().map(|call| format!("{call} (external)"));
    for (style, lines) in [
        (PLAIN, entry.calls.clone()),
        (YELLOW, external.collect()),
        (DIM, listed(&entry.changes).map(FileChange::headline).collect()),
    ] {
        for line in lines.iter().take(MAX_LIST_LINES) {
            stream.println(style, &format!("  {}", text::one_line(line, MAX_LINE_CHARS)));
        }
        if lines.len() > MAX_LIST_LINES {
            stream.println(style, &format!("  … and {} more", lines.len() - MAX_LIST_LINES));
        }
    }
}

pub(super) async fn undo(app: &mut App, request: Undo) -> Result<UndoResult, Failure> {
    let dry_run = request.dry_run;
    let options = CallOptions::in_folder(request.folder.clone());
    let undone = app.in_session(options, async |session| session.undo_with(request).await).await?;
    print_undone(app, &undone, dry_run).map(|()| undone)
}

pub(super) fn print_undone(app: &App, undone: &UndoResult, dry_run: bool) -> Result<(), Failure> {
    if app.globals.json {
        return output::json(undone);
    }
    if dry_run {
        print_dry_run(&undone.changes);
    } else {
        let files = text::count(listed(&undone.changes).count(), "change");
        Stdout.println(BOLD, &format!("Undid {}, with {files}", undone.entry.id));
        for change in listed(&undone.changes) {
            Stdout.println(PLAIN, &format!("  {}", change.headline()));
        }
        if let Some(id) = undone.id {
            Stdout.println(DIM, &format!("This undo is {id}. To take it back: agentos undo {id}"));
        }
    }
    for path in &undone.merged {
        output::notice(&format!("the later edits to {path} stay"));
    }
    if !undone.overwritten.is_empty() {
        let names = undone.overwritten.join(", ");
        output::notice(&match &undone.rescued {
            Some(folder) => {
                format!("this overwrote later edits to {names}\n  Copies are in {folder}")
            }
            None => format!("this overwrites later edits to {names}"),
        });
    }
    undone.lost.iter().for_each(|line| output::notice(line));
    for call in &undone.entry.external {
        let line = format!("an external call cannot be taken back: {call}");
        // A dry run's standard output is a patch, and nothing else.
        if dry_run { output::notice(&line) } else { Stdout.println(YELLOW, &line) }
    }
    Ok(())
}
