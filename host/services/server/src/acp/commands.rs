//! The slash commands that the editor offers.

use agent_client_protocol_schema::v1 as acp;
use agentos_protocol::{
    Failure, agent::TurnMode, history::DryRunChanges, thread_actions::CompactThread,
};

use super::{content::UserMessage, prompt::Prompt};
use crate::wire;

/// Returns the update that lists every command.
pub(super) fn available() -> acp::SessionUpdate {
    let commands = [
        ("undo", "Take back this session's last change to files", None),
        ("plan", "Plan a goal, see what it would change, and then run it", Some("goal")),
        ("compact", "Replace what the model reads of this thread with a summary", None),
        ("diff", "Show all that the dry run would change", None),
    ];
    let commands = commands.map(|(name, description, hint): (_, _, Option<&str>)| {
        let input = hint.map(acp::UnstructuredCommandInput::new);
        acp::AvailableCommand::new(name, description)
            .input(input.map(acp::AvailableCommandInput::Unstructured))
    });
    acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands.into()))
}

impl Prompt {
    /// Runs the command that a message starts with. Any other message goes to the agent as it is.
    pub(super) async fn run_command_or_send(
        &mut self,
        mut message: UserMessage,
    ) -> Result<acp::StopReason, Failure> {
        let text = message.typed.clone();
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
        let rest = rest.trim();
        let outcome = match word {
            "/undo" => self.undo(rest).await,
            "/plan" if rest.is_empty() => Err(usage("/plan GOAL")),
            "/plan" => {
                message.text = message.text.replacen(word, "", 1).trim().to_owned();
                return self.send(message, TurnMode::Plan).await;
            }
            "/compact" => self.compact(rest).await,
            "/diff" => self.show_dry_run().await,
            _ => return self.send(message, TurnMode::Converse).await,
        };
        // A refusal is the command's answer. For an error, an editor would offer to try again.
        if let Err(failure) = outcome {
            self.updates.notice(&failure.message);
        }
        Ok(acp::StopReason::EndTurn)
    }

    async fn compact(&mut self, focus: &str) -> Result<(), Failure> {
        let target = self.session.target();
        let options = self.session.options();
        let summary = self.follow(CompactThread { target, focus: focus.into(), options }).await?;
        self.updates.say("From here the model reads this summary. The thread keeps every message.");
        self.updates.say(&summary);
        Ok(())
    }

    async fn show_dry_run(&mut self) -> Result<(), Failure> {
        let options = self.session.options();
        let dry_run = options.dry_run.ok_or_else(|| {
            Failure::failed("this session is not a dry run")
                .hint("Each change that it has made is under its tool call.")
        })?;
        match self.follow(DryRunChanges { dry_run, folder: options.folder }).await?.as_slice() {
            [] => self.updates.say("This dry run would change no files."),
            changes => self.updates.say(&super::changes::not_made(changes)),
        }
        Ok(())
    }
}

pub(super) fn usage(form: &str) -> Failure {
    wire::invalid(format!("the form of that command is: {form}"))
}
