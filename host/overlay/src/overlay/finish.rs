//! Turns what a call has staged into a transaction.

use agentos_protocol::{Code, Failure};
use agentos_text as text;

use super::Overlay;
use crate::{
    change::Change, disk::Kind, error::Result, permissions::AccessMode, transaction::Transaction,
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
        let changes = self.layer.take_changes()?;
        for Change { path, before, after, .. } in &changes {
            let new_folder =
                before.is_none() && after.as_ref().is_some_and(|it| it.stat.kind == Kind::Folder);
            if !(new_folder && self.permissions.is_parent_of_argument(path)) {
                self.permissions.check(path, AccessMode::Write)?;
            }
        }
        Ok(Transaction::new(changes, &mut self.layer))
    }
}
