//! Undo: stage the reverse of an entry's commits, and commit that like any other transaction.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap},
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use agentos_protocol::{
    Code, Failure, Id,
    change::FileChange,
    history::{Undo, UndoResult},
    tool::ApprovalPolicy,
};
use agentos_storage::files::{self, PathContext};

use super::{
    Journal, JournalGuard,
    history::RecordGroup,
    output_reversal,
    record::{CommitInfo, Record, output_of},
    rescue::RescueFolder,
    reversal::Reversal,
    store,
    timers::Timers,
    usage::JournalUsage,
};
use crate::{
    build_output::is_likely_product,
    content::{Digest, Quota},
    disk::{Disk, Kind},
    git,
    layer::{Node, NodeBody},
    paths::relative,
    signature::ContentSignature,
    summary::{Summaries, folder_kinds},
    transaction::Transaction,
};

/// Git looks at as much to tell a binary file from a text.
const SNIFFED_BYTES: u64 = 8000;

impl JournalGuard<'_> {
    /// Undoes a history entry. Restored contents count against `quota` until they are committed. An
    /// undo that turns out [oversized](UndoResult::oversized) is only previewed, unless the request
    /// approves it.
    pub fn undo(
        &self,
        request: &Undo,
        quota: &Quota,
        timers: &dyn Timers,
    ) -> Result<UndoResult, Failure> {
        let Undo { folder, force, dry_run, .. } = request;
        let entries = self.journal.entries()?;
        let position = choose_entry(&entries, request)?;
        let target = &entries[position];
        let id = target.first().entry;

        let mut reversal = Reversal::new(&self.journal.folder, &entries, quota, timers);
        let moves = output_reversal::plan(&self.journal.folder, &target.records);
        let moves: Vec<_> = moves.into_values().flatten().collect();
        reversal.prepare(&target.records, &moves);
        let mut staged = Ok(());
        // It goes on after a failure, so that every later edit is found.
        for record in target.records.iter().rev() {
            staged = staged.and(reversal.stage(record));
        }
        // A later edit is the likely cause of any other trouble, so it is the one to name.
        let shown = self.check_overwrites(request, id, &reversal.overwritten)?;
        staged.map_err(|failure| failure.hint("Nothing was changed."))?;
        let describe = |(path, why): &(PathBuf, String)| {
            format!("cannot restore {}: {why}", relative(path, folder).display())
        };
        let lost: Vec<_> = reversal.lost.iter().map(describe).collect();
        if !lost.is_empty() && !force {
            let failure =
                lost[1..].iter().fold(Failure::new(Code::INCOMPLETE_UNDO, &lost[0]), Failure::hint);
            return Err(failure.hint(format!(
                "Nothing was changed. To undo the rest: agentos undo {id} --force"
            )));
        }
        let mut transaction = transaction_of(&mut reversal, target).path_context("read", folder)?;
        transaction.moves = moves;

        let mut entry = target.summary(folder);
        let since =
            entries[..position].iter().rev().filter(|later| later.first().folder == *folder);
        let passed_over = since.filter(|later| request.id.is_none() && !later.changes_files());
        entry.external.extend(passed_over.flat_map(|later| later.labels(|record| record.external)));
        let mut undone = UndoResult {
            entry,
            id: None,
            changes: describe_undo(&transaction, folder),
            lost,
            merged: names(reversal.merged.difference(&reversal.overwritten), folder),
            overwritten: names(&reversal.overwritten, folder),
            rescued: None,
            shown,
            oversized: Journal::bytes_to_keep(&transaction).exceeds(self.journal.limit),
        };
        if *dry_run || (undone.oversized && request.approvals != ApprovalPolicy::Approve) {
            return Ok(undone);
        }

        let name = format!("undo-{id}-{}", Id::random());
        let rescue = RescueFolder::new(&self.journal.folder, &name, &target.first().folder);
        let landed = rescue_edits(&mut transaction, &reversal.overwritten, &rescue)
            .and_then(|()| self.commit_undo(&transaction, target));
        undone.id = landed.inspect_err(|_| drop(fs::remove_dir_all(&rescue.folder)))?;
        undone.rescued = rescue.folder.exists().then(|| rescue.folder.display().to_string());
        fs::remove_file(store::warning_path(&self.journal.folder, id)).ok();
        transaction.warnings(folder).into_iter().for_each(&self.journal.report);
        Ok(undone)
    }

    /// Lets force through only for the edits that the user has been shown, or if none has been.
    /// Returns what stands for those edits as they are now.
    fn check_overwrites(
        &self,
        request: &Undo,
        id: u64,
        overwritten: &BTreeSet<PathBuf>,
    ) -> Result<Option<String>, Failure> {
        if overwritten.is_empty() {
            return Ok(None);
        }
        let now = fingerprint(overwritten).path_context("read", &request.folder)?;
        let warning = store::warning_path(&self.journal.folder, id);
        let shown = request.shown.clone().or_else(|| fs::read_to_string(&warning).ok());
        let is_covered = request.force && (request.dry_run || shown.is_none_or(|it| it == now));
        if request.dry_run || !is_covered {
            files::write(&warning, now.as_bytes())?;
        }
        if is_covered {
            return Ok(Some(now));
        }
        let names = names(overwritten, &request.folder).join(", ");
        let mut failure = Failure::new(
            Code::CONFLICT,
            format!("undoing {id} would overwrite a later edit to {names}"),
        );
        if request.force {
            failure = failure.hint("These are not the edits that were shown before.");
        }
        let them = if overwritten.len() == 1 { "it" } else { "them" };
        Err(failure
            .hint(format!("Nothing was changed. To overwrite {them}: agentos undo {id} --force")))
    }

    fn commit_undo(
        &self,
        transaction: &Transaction,
        target: &RecordGroup,
    ) -> Result<Option<u64>, Failure> {
        let Record { entry, folder, .. } = target.first();
        let info = CommitInfo {
            folder: folder.clone(),
            label: format!("undo {entry}"),
            plugin: target
                .records
                .iter()
                .find(|it| it.data_offset.is_some())
                .and_then(|it| it.plugin.clone()),
            forget_old: JournalUsage::of_unrescued(&transaction.changes)
                .exceeds(self.journal.limit),
            ..CommitInfo::default()
        };
        self.write_commit(transaction, &info, Some(*entry))
    }
}

fn transaction_of(reversal: &mut Reversal<'_>, target: &RecordGroup) -> io::Result<Transaction> {
    let recorded = target.records.iter().flat_map(Record::undoable_changes);
    let roles: HashMap<_, _> = recorded.map(|change| (&change.path, change.role)).collect();
    let undoes_commands = target.records.iter().any(|record| record.from_commands);
    let is_tracked = LazyCell::new(|| git::tracked_files(&target.first().folder));
    let mut changes = reversal.layer.take_changes()?;
    for change in &mut changes {
        change.role = roles.get(&change.path).copied().unwrap_or_default();
        // Builds judge by time, so other contents under the same name must look new.
        // What a build made keeps its old time, or it would look fresh beside newer sources.
        if let (Some(_), Some(after)) = (&change.before, &mut change.after) {
            let mut first_bytes = Vec::new();
            if let (NodeBody::File(content), true) = (&after.body, undoes_commands) {
                let reader = content.reader(&mut reversal.layer.disk)?;
                reader.take(SNIFFED_BYTES).read_to_end(&mut first_bytes)?;
            }
            let name = relative(&change.path, &target.first().folder);
            after.keeps_time &= undoes_commands
                && is_likely_product(name, &first_bytes)
                && !is_tracked(&change.path);
        }
    }
    Ok(Transaction { undoes_commands, ..Transaction::new(changes, &mut reversal.layer) })
}

fn describe_undo(transaction: &Transaction, folder: &Path) -> Vec<FileChange> {
    let output = output_of(&transaction.moves);
    let roots = output.iter().map(|(root, _)| root.0.clone()).collect();
    let mut summaries = Summaries::new(folder, &roots, std::iter::empty());
    output.iter().for_each(|(root, kind)| _ = summaries.add(&root.0, folder_kinds(*kind)));
    transaction.describe(folder).into_iter().chain(summaries.finish()).collect()
}

/// The journal drops its oldest records, and must not take the only copy of an edit with them.
fn rescue_edits(
    transaction: &mut Transaction,
    overwritten: &BTreeSet<PathBuf>,
    rescue: &RescueFolder<'_>,
) -> Result<(), Failure> {
    let mut disk = Disk::default();
    for change in transaction.changes.iter_mut().filter(|it| overwritten.contains(&it.path)) {
        if change.before.as_ref().is_some_and(|node| node.stat.kind == Kind::File) {
            let path = &change.path;
            change.rescued = Some(rescue.copy(path, path, &mut disk).path_context("copy", path)?);
        }
    }
    Ok(())
}

fn fingerprint(paths: &BTreeSet<PathBuf>) -> io::Result<String> {
    let mut disk = Disk::default();
    let mut state = Vec::new();
    for path in paths {
        let node = Node::on_disk(path, &mut disk)?;
        state.extend(path.as_os_str().as_encoded_bytes());
        serde_json::to_writer(
            &mut state,
            &node.map(|it| ContentSignature::of(&it, &mut disk)).transpose()?,
        )?;
    }
    Ok(Digest::of(&state[..])?.0)
}

fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, folder: &Path) -> Vec<String> {
    paths.into_iter().map(|path| relative(path, folder).display().to_string()).collect()
}

fn choose_entry(entries: &[RecordGroup], request: &Undo) -> Result<usize, Failure> {
    let position = entries.iter().position(|entry| match request.id {
        Some(id) => entry.first().entry == id,
        None => {
            entry.first().folder == request.folder
                && entry.summary(&request.folder).is_undone_by_default()
        }
    });
    let Some(position) = position else {
        let message = match request.id {
            Some(id) => format!("the history has no entry {id}"),
            None => format!("there is nothing to undo in {}", request.folder.display()),
        };
        return Err(
            Failure::new(Code::NOT_FOUND, message).hint("To see what changed: agentos history")
        );
    };
    let entry = &entries[position];
    let id = entry.first().entry;
    if entry.undone {
        return Err(Failure::new(Code::ALREADY_UNDONE, format!("{id} is already undone"))
            .hint("To see by what: agentos history"));
    }
    if !entry.is_whole() {
        return Err(Failure::new(
            Code::LIMIT,
            format!("the start of {id} is no longer in the journal"),
        )
        .hint("To keep more from now on, raise limits.undo_mib in config.yaml."));
    }
    Ok(position)
}
