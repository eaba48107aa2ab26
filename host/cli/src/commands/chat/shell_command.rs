//! `!command` in a chat.

use agentos_protocol::{
    CallId, Failure, ToolName,
    thread::ChangeRef,
    thread_actions::RecordChange,
    tool::{CallOptions, Content, ToolCall},
};
use serde::Deserialize;
use serde_json::json;

use super::Chat;
use crate::{follow::EventView, output};

/// The part of the tool's data that is left to show.
#[derive(Deserialize)]
struct Outcome {
    exit_code: i32,
    #[serde(default)]
    warnings: Vec<String>,
}

impl Chat<'_> {
    /// Runs a command confined. The model reads it and its output with the next message.
    pub(super) async fn run_command(&mut self, command: &str) -> Result<(), Failure> {
        let command = command.trim();
        if command.is_empty() {
            return Err(Failure::failed("the form of that command is: !COMMAND"));
        }
        let call = ToolCall {
            id: CallId::random(),
            tool: ToolName::new("shell_run"),
            arguments: json!({"command": command}),
        };
        let options = CallOptions { always_confined: true, ..self.conversation.options.clone() };
        let mut view = EventView::of_command();
        self.listen(&mut view);
        let results = self.app.batch(&self.app.scope(), vec![call], options, &mut view).await;
        let outcome = results.and_then(|mut results| {
            let result = results.pop().ok_or_else(|| Failure::failed("no result came"))?;
            Ok((result.outcome?, result.changes))
        });
        self.stop_listening(&mut view, &outcome);
        let (output, changes) = outcome?;

        self.note_changes(view.entry, changes);
        self.record_change(view.entry).await?;
        let text = format!(
            "<command-that-the-user-ran>\n$ {command}\n{}\n</command-that-the-user-ran>",
            output.text().trim_end()
        );
        self.conversation.attachments.push(Content::Text { text });
        let data = output.data.clone().ok_or_else(|| Failure::failed(output.text()))?;
        let Outcome { exit_code, warnings } =
            serde_json::from_value(data).map_err(Failure::failed)?;
        warnings.iter().for_each(|warning| output::notice(warning.trim_end()));
        match exit_code {
            0 => Ok(()),
            status => Err(Failure::failed(format!("the command ended with status {status}"))),
        }
    }

    /// Tells the thread of a change that the person made, so that a rewind takes it back too.
    pub(super) async fn record_change(&mut self, entry: Option<u64>) -> Result<(), Failure> {
        let Some((thread, entry)) = self.conversation.thread().zip(entry) else { return Ok(()) };
        let folder = self.conversation.options.folder.clone();
        self.app.request(RecordChange(thread, ChangeRef { entry, folder })).await
    }
}
