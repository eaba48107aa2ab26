//! The chat's own commands.

use std::{num::NonZero, str::FromStr};

use agentos_protocol::{
    Failure, SkillName,
    history::{ListHistory, Undo},
    workspace::{AddNote, MessageTarget},
};

use super::{Chat, LastTurn};
use crate::{
    commands::{agent, history, inbox, mcp_servers, models, print_diff, skills, tools},
    output::{self, DIM, Stream::Stderr},
    render::{models::agent_line, text},
};

const HELP: [[&str; 2]; 28] = [
    ["@PATH", "attach a file, a folder or a picture to the message"],
    ["!COMMAND", "run a command in the sandbox. The agent sees it with your next message"],
    ["@NAME MESSAGE", "send one message to another agent"],
    ["/agent [NAME]", "go on with another agent, or list the agents"],
    ["/tools", "list the tools that this agent may use"],
    ["/skills", "list the skills"],
    ["/NAME [MESSAGE]", "start the skill of that name"],
    ["/prompts", "list the MCP servers' prompts"],
    ["/SERVER:PROMPT [ARGUMENTS]", "start one of those"],
    ["/diff", "show the last turn's changes in full, or all of a dry run's"],
    ["/undo [ID] [--force]", "take back the last change to files, or the one with this id"],
    ["/history", "list what changed files here"],
    ["/inbox", "show the reminders and results that you have not seen"],
    ["/model [PROVIDER/NAME]", "go on with another model, or list the models"],
    ["/status", "show how full the context is, and the thread's tokens"],
    ["/compact [FOCUS]", "replace what the model reads of this thread with a summary"],
    ["/reasoning", "show the last turn's reasoning in full"],
    ["/new", "start a new thread"],
    ["/resume [ID|WORDS]", "go on with another thread"],
    ["/rewind [NUMBER] [--fork]", "go back to before a message, with the files or in a new thread"],
    ["/rename TITLE", "give this thread a title"],
    ["/mute, /unmute", "with --voice, stop listening or start again"],
    ["/help", "show this list"],
    ["/exit", "leave, as Ctrl-D does"],
    ["Esc, Ctrl-C", "stop the turn. What you enter during one reaches the agent at its next step"],
    ["Tab", "complete a command, an agent or a path"],
    ["Alt-Enter", "start another line"],
    ["Up, Ctrl-R", "recall or search what you typed before"],
];

/// Returns the commands' names, each with its slash.
pub(super) fn names() -> impl Iterator<Item = String> {
    let words = HELP.iter().filter_map(|[usage, _]| usage.split(' ').next());
    words
        .filter(|word| word.starts_with('/') && word[1..].chars().all(char::is_lowercase))
        .map(str::to_owned)
}

#[derive(Debug, PartialEq)]
pub(super) enum SlashCommand {
    Agent(Option<String>),
    Tools,
    Skills,
    Prompts,
    Diff,
    Undo { id: Option<u64>, force: bool },
    History,
    Inbox,
    Model(Option<String>),
    Status,
    Compact(String),
    Reasoning,
    New,
    Resume(Vec<String>),
    Rewind { number: Option<usize>, fork: bool },
    Rename(String),
    Help,
    Exit,
}

impl SlashCommand {
    /// Parses a command. Returns `None` for a message, which may well start with a path such as
    /// `/etc/hosts`.
    pub(super) fn parse(line: &str) -> Option<Result<Self, Failure>> {
        let words: Vec<_> = line.strip_prefix('/')?.split_whitespace().collect();
        let (name, rest) = words.split_first()?;
        if !name.chars().all(char::is_alphabetic) {
            return None;
        }
        let command = match (*name, rest) {
            ("agent", [] | [_]) => Some(Self::Agent(rest.first().map(|it| (*it).to_owned()))),
            ("tools", []) => Some(Self::Tools),
            ("skills", []) => Some(Self::Skills),
            ("prompts", []) => Some(Self::Prompts),
            ("diff", []) => Some(Self::Diff),
            ("undo", words) => {
                number_and_flag(words, "--force").map(|(id, force)| Self::Undo { id, force })
            }
            ("rewind", [number, "fork"]) => {
                return Self::parse(&format!("/rewind {number} --fork"));
            }
            ("rewind", words) => number_and_flag::<NonZero<usize>>(words, "--fork")
                .map(|(number, fork)| Self::Rewind { number: number.map(NonZero::get), fork }),
            ("status", []) => Some(Self::Status),
            ("compact", words) => Some(Self::Compact(words.join(" "))),
            ("reasoning", []) => Some(Self::Reasoning),
            ("resume", words) => {
                Some(Self::Resume(words.iter().map(|it| (*it).to_owned()).collect()))
            }
            ("rename", [_, ..]) => Some(Self::Rename(rest.join(" "))),
            ("history", []) => Some(Self::History),
            ("inbox", []) => Some(Self::Inbox),
            ("model", [] | [_]) => Some(Self::Model(rest.first().map(|it| (*it).to_owned()))),
            ("new", []) => Some(Self::New),
            ("help", []) => Some(Self::Help),
            ("exit" | "quit", []) => Some(Self::Exit),
            _ => None,
        };
        Some(command.ok_or_else(|| usage_error(name)))
    }
}

/// Reads an optional number and an optional flag, in either order.
fn number_and_flag<T: FromStr>(words: &[&str], flag: &str) -> Option<(Option<T>, bool)> {
    let number = match words.iter().filter(|word| **word != flag).collect::<Vec<_>>()[..] {
        [] => None,
        [number] => Some(number.parse().ok()?),
        _ => return None,
    };
    Some((number, words.contains(&flag)))
}

fn usage_error(name: &str) -> Failure {
    let command = format!("/{name}");
    match HELP.iter().find(|[usage, _]| usage.split(' ').next() == Some(&command)) {
        _ if matches!(name, "mute" | "unmute") => {
            Failure::failed(format!("{command} stands alone on its line, in `chat --voice`"))
        }
        Some([usage, _]) => Failure::failed(format!("the form of that command is: {usage}")),
        None => Failure::failed(format!("there is no command {command}"))
            .hint("/help lists them, and /skills the skills. To send this as a message, start it with a space."),
    }
}

/// Returns the name in a line that starts with `/NAME`, unless that is one of the chat's commands.
pub(super) fn skill_name(line: &str) -> Option<SkillName> {
    let word = line.split(char::is_whitespace).next()?;
    let is_own = names().any(|name| name == word) || ["/quit", "/mute", "/unmute"].contains(&word);
    word.strip_prefix('/').filter(|_| !is_own)?.parse().ok()
}

impl Chat<'_> {
    /// Returns whether the line starts a skill, which the agent then loads.
    pub(super) fn starts_skill(&self, line: &str) -> bool {
        let catalog = || skills::catalog(self.app, &self.conversation.options.folder);
        skill_name(line)
            .is_some_and(|name| catalog().is_ok_and(|it| it.get(name.as_str()).is_some()))
    }

    pub(super) async fn run_slash_command(&mut self, command: SlashCommand) -> Result<(), Failure> {
        let mut target = self.conversation.target.clone();
        let folder = self.conversation.options.folder.clone();
        match command {
            SlashCommand::Tools => {
                let agent = self.conversation.recipient(self.app, &target).await?;
                tools::list(self.app, Some(agent.name)).await?;
            }
            SlashCommand::Skills => skills::list(self.app, &folder)?,
            SlashCommand::Prompts => mcp_servers::list_prompts(self.app).await?,
            SlashCommand::Diff => {
                let staged = self.conversation.staged(self.app).await?;
                if staged.is_none()
                    && self.last_turn == Some(LastTurn::ChangedNothing)
                    && !self.changes.is_empty()
                {
                    output::notice("the last turn changed no files");
                    if self.app.confirm("Show the changes of an earlier turn?").await != Some(true)
                    {
                        return Ok(());
                    }
                }
                match staged.as_ref().unwrap_or(&self.changes).as_slice() {
                    changes if self.app.globals.json => {
                        changes.iter().try_for_each(output::json)?
                    }
                    [] => output::notice("there are no changes to show"),
                    changes => print_diff(changes),
                }
            }
            SlashCommand::Undo { .. } if self.conversation.options.dry_run.is_some() => {
                return Err(Failure::failed(
                    "a dry run changes nothing, so it has nothing to undo",
                ));
            }
            SlashCommand::Undo { id, force } => {
                let id = match id {
                    None if let Some(turn) = self.last_turn => self.entry_to_undo(turn).await?,
                    id => id,
                };
                let approvals = self.conversation.options.approvals;
                let undone =
                    history::undo(self.app, Undo { force, approvals, ..Undo::new(folder, id) })
                        .await?;
                self.changes.clear();
                self.last_turn = None;
                self.record_change(undone.id).await?;
                if let Some(thread) = target.thread {
                    let workspace = target.workspace;
                    let text = undone.note();
                    self.app.request(AddNote { workspace, thread, text }).await?;
                }
            }
            SlashCommand::History => history::list(self.app, folder).await?,
            SlashCommand::Inbox => inbox::show(self.app, false)?,
            SlashCommand::Model(None) => {
                let agent = self.conversation.recipient(self.app, &target).await.ok();
                let current = agent.map(|agent| agent.model.model);
                models::list(self.app, None, current.as_deref()).await?;
            }
            SlashCommand::Model(model) => {
                target.choice.model = model;
                self.retarget(target).await?;
            }
            SlashCommand::Agent(None) => agent::list(self.app).await?,
            SlashCommand::Agent(Some(name)) => {
                target.choice.agent = Some(name.trim_start_matches('@').parse()?);
                self.retarget(target).await?;
            }
            SlashCommand::Status => self.status().await?,
            SlashCommand::Compact(focus) => self.compact(focus).await?,
            SlashCommand::Reasoning if self.reasoning.is_empty() => {
                output::notice("the model showed no reasoning in the last turn")
            }
            SlashCommand::Reasoning => Stderr.println(DIM, self.reasoning.join("\n\n").trim()),
            SlashCommand::Resume(terms) => self.resume(terms).await?,
            SlashCommand::Rewind { number, fork } => self.rewind(number, fork).await?,
            SlashCommand::Rename(title) => self.rename(title).await?,
            SlashCommand::New => {
                self.conversation.start_new_thread();
                self.conversation.attachments.clear();
                Stderr.println(DIM, "Your next message starts a new thread.");
            }
            SlashCommand::Help => {
                Stderr.write(&text::table(HELP.map(|row| row.map(str::to_owned)), None))
            }
            SlashCommand::Exit => {}
        }
        Ok(())
    }

    /// Drops all that belonged to the place in a thread which the chat has just left.
    pub(super) fn forget_last_turn(&mut self) {
        self.conversation.attachments.clear();
        self.changes.clear();
        self.reasoning.clear();
        self.last_turn = Some(LastTurn::Left);
    }

    /// Returns the entry that a plain undo would take. It asks, unless that is the last turn's.
    async fn entry_to_undo(&mut self, turn: LastTurn) -> Result<Option<u64>, Failure> {
        let folder = self.conversation.options.folder.clone();
        let entries = self.app.request(ListHistory { folder }).await?;
        let Some(entry) = entries.iter().find(|entry| entry.is_undone_by_default()) else {
            return Ok(None);
        };
        output::notice(&match turn {
            LastTurn::Changed(id) if id == entry.id => return Ok(Some(id)),
            LastTurn::Changed(id) => {
                format!("the last turn is {id}, but the last change here is another:")
            }
            LastTurn::Left => "the last change here may belong to another thread:".into(),
            LastTurn::ChangedNothing => {
                "the last turn changed no files. The last change here is:".into()
            }
        });
        history::print_entry(Stderr, entry);
        match self.app.confirm("Undo that?").await {
            Some(true) => Ok(Some(entry.id)),
            _ => Err(Failure::denied("nothing was undone")
                .hint(format!("To undo that change: /undo {}", entry.id))),
        }
    }

    /// Sends later messages to `target`. Nothing changes unless somebody would answer there.
    pub(super) async fn retarget(&mut self, target: MessageTarget) -> Result<(), Failure> {
        let agent = self.conversation.recipient(self.app, &target).await?;
        self.conversation.target = target;
        self.agent_line = agent_line(&agent.name, &agent.model);
        Stderr.println(DIM, &self.agent_line);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_or_leading_space_is_a_message() {
        for line in ["/etc/hosts is what?", "/notes.txt", " /help", "/", "hello"] {
            assert_eq!(SlashCommand::parse(line), None, "{line}");
        }
    }

    #[test]
    fn misused_command_shows_its_form() {
        assert_eq!(
            SlashCommand::parse("/undo --force 7"),
            Some(Ok(SlashCommand::Undo { id: Some(7), force: true }))
        );
        let expected = Failure::failed("the form of that command is: /undo [ID] [--force]");
        assert_eq!(SlashCommand::parse("/undo everything"), Some(Err(expected)));
    }
}
