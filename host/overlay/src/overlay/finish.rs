//! Turns what a call has staged into a transaction.

use std::{ffi::OsString, fs, io, path::Path};

use agentos_protocol::{Code, Failure};
use agentos_text as text;

use super::Overlay;
use crate::{
    build_output::root_of, change::Change, command::write_entry, disk::Kind, error::Result,
    landing, permissions::AccessMode, transaction::Transaction,
};

impl Overlay {
    /// Fails if a write was refused for lack of room, even if the tool carried on regardless.
    pub fn check_quota(&self) -> Result<(), Failure> {
        if !self.quota.was_exceeded() {
            return Ok(());
        }
        let limit = text::size(self.quota.limit());
        Err(Failure::new(Code::LIMIT, format!("it staged more than {limit} of changes"))
            .hint("To allow more, raise limits.staged_mib in config.yaml."))
    }

    /// Ends a call. It is refused if it left a temporary file behind.
    pub fn finish(&mut self) -> Result<Transaction> {
        self.layer.staged.retain(|path, _| !self.permissions.is_scratch(path));
        self.check_new_links()?;
        let mut changes = self.layer.take_changes()?;
        for Change { path, before, after, .. } in
            changes.iter().filter(|change| !self.checked_elsewhere.contains(&change.path))
        {
            let new_folder =
                before.is_none() && after.as_ref().is_some_and(|it| it.stat.kind == Kind::Folder);
            if !(new_folder && self.permissions.is_parent_of_argument(path)) {
                self.permissions.check(path, AccessMode::Write)?;
            }
        }
        let is_merged = !changes.is_empty() && !self.pending.is_empty();
        changes.append(&mut self.pending);
        if is_merged {
            changes.sort_by(|left, right| left.path.cmp(&right.path));
        }
        let command_files = std::mem::take(&mut self.command_files);
        let is_output =
            |change: &Change| root_of(&change.path, &command_files.output_roots).is_some();
        let (mut output, mut changes): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|it| !command_files.layers.is_empty() && is_output(it));
        output.retain(|change| change.kinds() != [Some(Kind::Folder); 2]);
        let mut moves = Vec::new();
        let lands = self.layer.dry_run.is_none() && self.layer.outer.is_none();
        if let Some(layer) = command_files.layers.first().filter(|_| lands) {
            self.gather_output(&mut output, &layer.path().join("gathered"))?;
            moves = landing::plan(&mut changes, &output, &command_files.output_roots);
        }
        Ok(Transaction {
            output,
            moves,
            command_files,
            ..Transaction::new(changes, &mut self.layer)
        })
    }

    /// Drops all that the call would commit. What it has read stays in its read set.
    pub fn roll_back(&mut self) {
        self.layer.staged.retain(|path, _| self.permissions.is_scratch(path));
        self.pending.clear();
        self.command_files.layers.clear();
        self.checked_elsewhere.clear();
        self.last_folder = None;
    }

    /// Returns the names in the scratch folder, which go when the call ends.
    pub fn scratch_names(&mut self) -> Vec<OsString> {
        let listing =
            self.permissions.scratch.as_ref().and_then(|it| self.layer.peek_list(it).ok());
        listing.unwrap_or_default().into_keys().collect()
    }

    /// Stages a command's changes, so that the call can read and change them.
    pub(crate) fn stage_pending(&mut self) {
        for Change { path, before, after, .. } in std::mem::take(&mut self.pending) {
            let is_first = !self.layer.staged.contains_key(&path);
            let is_output = root_of(&path, &self.command_files.output_roots).is_some();
            if let Some(read_set) = self.layer.read_set.as_mut().filter(|_| is_first && !is_output)
            {
                read_set.record_entry(&path, before.map(|node| node.stat));
            }
            self.last_folder = None;
            self.layer.set(&path, after);
            self.checked_elsewhere.insert(path);
        }
    }

    /// Puts build output that was staged entry by entry in one tree, from where it can be moved.
    fn gather_output(&mut self, output: &mut [Change], tree: &Path) -> io::Result<()> {
        for Change { path, after, source, .. } in output.iter_mut().filter(|it| it.source.is_none())
        {
            let Some(node) = after else { continue };
            let copy = source.insert(tree.join(path.strip_prefix("/").unwrap_or(path)));
            let is_folder = node.stat.kind == Kind::Folder;
            fs::create_dir_all(copy.parent().filter(|_| !is_folder).unwrap_or(copy))?;
            write_entry(node, copy, &mut self.layer.disk)?;
        }
        Ok(())
    }
}
