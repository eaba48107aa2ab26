//! An event as it was found in a queue.

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_overlay::Attachment;
use agentos_protocol::Failure;
use agentos_storage::files::{self, PathContext};

use crate::QueuedEvent;

/// An event that waits in a queue, with its file as it was read.
#[derive(Clone)]
pub struct PendingEvent {
    /// The event in the file.
    pub event: QueuedEvent,
    /// The file's real path.
    pub path: PathBuf,
    /// The file's contents, by which a later change to it is noticed.
    pub bytes: Vec<u8>,
}

impl PendingEvent {
    /// Parses the contents of the file at `path`.
    pub fn parse(path: PathBuf, bytes: Vec<u8>) -> Result<Self, Failure> {
        Ok(Self { event: serde_json::from_slice(&bytes).map_err(Failure::failed)?, path, bytes })
    }

    /// Returns every event in a queue's folder, the first due first. A damaged one is set aside and reported.
    pub fn all_in(folder: &Path, report: impl Fn(Failure)) -> Result<Vec<Self>, Failure> {
        let mut found = Vec::new();
        for path in files::entries(folder)?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|it| it == "json"))
        {
            let Some(bytes) = files::if_present(fs::read(&path)).path_context("read", &path)?
            else {
                continue;
            };
            match Self::parse(path.clone(), bytes) {
                Ok(pending) => found.push(pending),
                Err(error) => {
                    let aside = path.with_extension("damaged");
                    files::if_present(fs::rename(&path, &aside)).path_context("move", &path)?;
                    report(Failure::failed(format!("{} was set aside: {error}", aside.display())));
                }
            }
        }
        found.sort_by_key(|pending| pending.event.due());
        Ok(found)
    }

    /// Stages the event's removal. Returns `false` if it has been handled or changed since it was found.
    pub fn claim(&self, attachment: &mut Attachment) -> Result<bool, Failure> {
        let taken =
            files::if_present(attachment.take(&self.path)).path_context("read", &self.path)?;
        Ok(taken.flatten().as_ref() == Some(&self.bytes))
    }
}
