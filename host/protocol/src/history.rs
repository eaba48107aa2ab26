//! What calls changed, and taking it back.

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Failure, Id, PluginName, Request,
    change::{FileChange, listed},
    tool::ApprovalPolicy,
};

/// Lists everything that a dry run has staged so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DryRunChanges {
    /// The id that the dry run's calls had as [`crate::tool::CallOptions::dry_run`].
    pub dry_run: Id,
    /// The working folder, which paths inside it are given relative to.
    pub folder: PathBuf,
}

impl Request for DryRunChanges {
    type Reply = Vec<FileChange>;
    const TOPIC: &'static str = "tool.dry_run_changes_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Starts a dry run from all that another has staged so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForkDryRun {
    /// The dry run to copy, which is left as it is.
    pub from: Id,
    /// The new dry run's id, of the sender's choosing.
    pub to: Id,
}

impl Request for ForkDryRun {
    type Reply = ();
    const TOPIC: &'static str = "tool.dry_run_fork_requested";
}

/// Frees what a dry run holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EndDryRun(pub Id);

impl Request for EndDryRun {
    type Reply = ();
    const TOPIC: &'static str = "tool.dry_run_end_requested";
}

/// One turn, batch, call or undo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistoryEntry {
    /// The number of the entry's first commit, which `undo` takes.
    pub id: u64,
    /// The time of the entry's first commit.
    pub time: Timestamp,
    /// The calls that changed files, a line each.
    pub calls: Vec<String>,
    /// The plugins and MCP servers that made those calls and the external ones.
    pub plugins: BTreeSet<PluginName>,
    /// The changes to files, without diffs.
    pub changes: Vec<FileChange>,
    /// The calls whose effects outside the sandbox cannot be taken back.
    pub external: Vec<String>,
    /// Nobody was waiting for these calls, so plain `undo` skips the entry.
    pub background: bool,
    /// The entry that this one took back.
    pub undoes: Option<u64>,
    /// A later entry has taken this one back.
    pub undone: bool,
}

impl HistoryEntry {
    /// Returns whether an undo that names no entry may take this one. Such an undo takes the newest
    /// of these.
    pub fn is_undone_by_default(&self) -> bool {
        !(self.background || self.undone || self.undoes.is_some() || self.calls.is_empty())
    }
}

/// Lists what changed in a working folder, newest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListHistory {
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
}

impl Request for ListHistory {
    type Reply = Vec<HistoryEntry>;
    const TOPIC: &'static str = "tool.history_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Lists a page of [`ListHistory`], and reads no older commits than that takes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListHistoryPage {
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
    /// The [`HistoryPage::next`] of the page before.
    pub after: Option<u64>,
    /// The maximum number of entries.
    pub limit: usize,
}

/// Some of the history, newest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistoryPage {
    /// The entries.
    pub entries: Vec<HistoryEntry>,
    /// The cursor of the next page, if there are older entries.
    pub next: Option<u64>,
}

impl Request for ListHistoryPage {
    type Reply = HistoryPage;
    const TOPIC: &'static str = "tool.history_page_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Reads history entries by their ids, whichever folder has them. Those that are gone are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadHistoryEntries {
    /// The working folder, which paths inside it are given relative to.
    pub folder: PathBuf,
    /// The entries' ids.
    pub ids: Vec<u64>,
}

impl Request for ReadHistoryEntries {
    type Reply = Vec<HistoryEntry>;
    const TOPIC: &'static str = "tool.history_entries_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Finds the id of the history entry that a recent scope's commits went into.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindHistoryEntry {
    /// The turn, batch or call that made the commits, in this process.
    pub scope: Id,
}

impl Request for FindHistoryEntry {
    type Reply = Option<u64>;
    const TOPIC: &'static str = "tool.history_entry_requested";
}

/// Lists what is wrong with each commit that recovery could not finish, in any working folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListUnfinished;

impl Request for ListUnfinished {
    type Reply = Vec<Failure>;
    const TOPIC: &'static str = "tool.unfinished_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Takes back one entry of the history, as a new entry that can be undone in turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undo {
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
    /// The entry to take back. `None` is the folder's newest for which
    /// [`HistoryEntry::is_undone_by_default`] holds.
    pub id: Option<u64>,
    /// Overwrite the later edits that cannot be merged.
    pub force: bool,
    /// The [`UndoResult::shown`] of a preview. `force` then covers only the edits which that
    /// showed. Without it, `force` covers those of the last warning or preview, if there was one.
    pub shown: Option<String>,
    /// Only say what would change.
    pub dry_run: bool,
    /// The policy that decides whether an [oversized](UndoResult::oversized) undo goes ahead.
    pub approvals: ApprovalPolicy,
}

impl Undo {
    /// Creates a real undo that overwrites no edit, with nobody to ask.
    pub fn new(folder: PathBuf, id: Option<u64>) -> Self {
        Self {
            folder,
            id,
            force: false,
            shown: None,
            dry_run: false,
            approvals: ApprovalPolicy::Refuse,
        }
    }
}

/// What an [`Undo`] did, or in a dry run would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UndoResult {
    /// The entry that was taken back.
    pub entry: HistoryEntry,
    /// The undo's own id, unless it was a dry run or had nothing to change.
    pub id: Option<u64>,
    /// The changes that the undo itself makes, with their diffs.
    pub changes: Vec<FileChange>,
    /// What a forced undo could not restore, a line each.
    pub lost: Vec<String>,
    /// The files whose later edits stay.
    pub merged: Vec<String>,
    /// The files whose later edits a forced undo overwrites.
    pub overwritten: Vec<String>,
    /// The folder with a copy of each overwritten file, which only the user deletes.
    pub rescued: Option<String>,
    /// A token for the overwritten edits as they are now. See [`Undo::shown`].
    pub shown: Option<String>,
    /// The undo replaces more than the journal keeps, so it needs approval.
    pub oversized: bool,
}

impl UndoResult {
    /// Returns a note for the thread. Without it, the model would go on as if its changes were
    /// still there.
    pub fn note(&self) -> String {
        /// Enough files for a model to see what was undone, without filling its window.
        const FILES: usize = 20;
        let mut files: Vec<_> = listed(&self.changes).map(FileChange::headline).collect();
        if files.len() > FILES {
            files.truncate(FILES);
            files.push("and more".to_owned());
        }
        format!("The user undid earlier changes. The undo itself: {}.", files.join(", "))
    }
}

impl Request for Undo {
    type Reply = UndoResult;
    const TOPIC: &'static str = "tool.undo_requested";
    const DEADLINE: Option<Duration> = None;
}
