//! `/undo`, which takes the session's own last change, whatever else has changed in the folder.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use agentos_protocol::{
    Code, Failure, Id,
    change::listed,
    history::{ReadHistoryEntries, Undo, UndoResult},
    thread::{ChangeRef, ThreadEntry},
    thread_actions::{RecordChange, ThreadRef},
    workspace::{AddNote, ReadThread},
};

use super::{changes, commands::usage, prompt::Prompt, session::Session};

impl Prompt {
    pub(super) async fn undo(&mut self, arguments: &str) -> Result<(), Failure> {
        let session = self.session.clone();
        let options = session.options();
        if options.dry_run.is_some() {
            return Err(Failure::failed("a dry run changes nothing, so it has nothing to undo")
                .hint("To drop its changes, or to undo a real one, choose another mode."));
        }
        let (flags, words): (Vec<_>, Vec<_>) =
            arguments.split_whitespace().partition(|word| *word == "--force");
        let ChangeRef { entry, folder } = match words[..] {
            [] => self.last_change().await?,
            [id] if let Ok(entry) = id.parse() => {
                ChangeRef { entry, folder: options.folder.clone() }
            }
            _ => return Err(usage("/undo [ID] [--force]")),
        };
        let force = !flags.is_empty();
        let approvals = options.approvals;
        let undo = Undo { force, approvals, ..Undo::new(folder.clone(), Some(entry)) };
        let undone = self.follow(undo).await?;

        let base = if folder == options.folder { &session.cwd } else { &folder };
        let call = acp::ToolCall::new(Id::random().to_string(), format!("undo {entry}"))
            .kind(acp::ToolKind::Edit)
            .status(acp::ToolCallStatus::Completed)
            .locations(changes::locations(&undone.changes, base))
            .content(changes::made(&undone.changes, base));
        session.update(acp::SessionUpdate::ToolCall(call));
        self.updates.notice(&report(&undone));

        // It waits for a turn that another process is running, and must go on after a cancel.
        let recording = tokio::spawn(async move { record(&session, &undone, folder).await });
        self.context.until_cancelled(recording).await?.map_err(Failure::failed)?
    }

    /// Returns the newest change that the thread made and that is still in force.
    async fn last_change(&self) -> Result<ChangeRef, Failure> {
        let ThreadRef { workspace, thread } = self.session.thread.clone();
        let lines = self.context.request(ReadThread { workspace, thread }).await?;
        for line in lines.into_iter().rev() {
            let ThreadEntry::Changed(change) = line.entry else { continue };
            let read =
                ReadHistoryEntries { folder: change.folder.clone(), ids: vec![change.entry] };
            let Some(entry) = self.context.request(read).await?.pop() else {
                let problem = format!("change {} is no longer in the undo history", change.entry);
                return Err(Failure::new(Code::NOT_FOUND, problem));
            };
            if entry.is_undone_by_default() {
                return Ok(change);
            }
        }
        Err(Failure::new(Code::NOT_FOUND, "this session has no change to undo")
            .hint("To take back another's, find its id with `agentos history`, and send /undo ID."))
    }
}

/// Tells the model of the undo, and lets a rewind take it back.
async fn record(session: &Session, undone: &UndoResult, folder: PathBuf) -> Result<(), Failure> {
    if let Some(entry) = undone.id {
        let change = RecordChange(session.thread.clone(), ChangeRef { entry, folder });
        session.server.request(change).await?;
    }
    let ThreadRef { workspace, thread } = session.thread.clone();
    session.server.request(AddNote { workspace, thread, text: undone.note() }).await
}

fn report(undone: &UndoResult) -> String {
    let count = agentos_text::count(listed(&undone.changes).count(), "change");
    let mut lines = vec![format!("Undid {}, with {count}.", undone.entry.id)];
    lines.extend(undone.merged.iter().map(|path| format!("The later edits to {path} stay.")));
    lines.extend(
        undone.overwritten.iter().map(|path| format!("This overwrote later edits to {path}.")),
    );
    lines.extend(undone.rescued.iter().map(|folder| format!("Copies are in {folder}")));
    lines.extend(undone.lost.iter().cloned());
    let external = undone.entry.external.iter();
    lines.extend(external.map(|call| format!("An external call cannot be taken back: {call}")));
    lines.extend(undone.id.map(|id| format!("To take this undo back: /undo {id}")));
    lines.join("\n")
}
