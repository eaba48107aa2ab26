//! The slash commands that the editor offers.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use agentos_protocol::{
    Failure,
    agent::TurnMode,
    history::DryRunChanges,
    mcp::{ListPrompts, PromptInfo},
    thread_actions::{CompactThread, ThreadRef},
    tool::Caller,
};

use super::{content::UserMessage, markdown::printable, prompt::Prompt, session::Session};
use crate::wire;

/// Each with its description, and the hint for its input.
const OWN_COMMANDS: [[&str; 3]; 4] = [
    ["undo", "Take back this session's last change to files", ""],
    ["plan", "Plan a goal, see what it would change, and then run it", "goal"],
    ["compact", "Replace what the model reads of this thread with a summary", ""],
    ["diff", "Show all that the dry run would change", ""],
];

fn command(name: &str, description: &str, hint: &str) -> acp::AvailableCommand {
    let input = (!hint.is_empty()).then(|| acp::UnstructuredCommandInput::new(printable(hint)));
    acp::AvailableCommand::new(printable(name), printable(description))
        .input(input.map(acp::AvailableCommandInput::Unstructured))
}

impl Session {
    /// Lists our own commands, the skills, and these prompts.
    pub(super) async fn announce_commands(&self, prompts: &[PromptInfo]) -> Result<(), Failure> {
        let mut skills = self.server.with_skills(|_, catalog| Ok(catalog.skills)).await?;
        skills.retain(|skill| OWN_COMMANDS.iter().all(|[name, ..]| *name != skill.name.as_str()));
        let own = OWN_COMMANDS.map(|[name, description, hint]| command(name, description, hint));
        let skills = skills.iter().map(|it| command(it.name.as_str(), &it.description, "message"));
        let prompts =
            prompts.iter().map(|it| command(&it.name.to_string(), &it.description, &it.usage()));
        let all = own.into_iter().chain(skills).chain(prompts).collect();
        self.update(acp::SessionUpdate::AvailableCommandsUpdate(
            acp::AvailableCommandsUpdate::new(all),
        ));
        Ok(())
    }

    /// Lists the commands again with the MCP servers' prompts, once those servers have started.
    pub(super) async fn announce_prompts(self: Arc<Self>) {
        let ThreadRef { workspace, thread } = self.thread.clone();
        let caller =
            Caller { workspace: Some(workspace), thread: Some(thread), ..Caller::default() };
        let announcing = async {
            match self.server.request(ListPrompts(caller)).await?.as_slice() {
                [] => Ok(()),
                prompts => self.announce_commands(prompts).await,
            }
        };
        if let Err(Failure { message, .. }) = announcing.await {
            self.server.bus.context().notify(message);
        }
    }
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
