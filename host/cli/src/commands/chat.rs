//! `agentos chat`.

mod editor;
mod slash;
mod voice_input;

use agentos_bus::Context;
use agentos_home::inbox;
use agentos_protocol::{
    Code, Failure,
    agent::TurnMode,
    change::FileChange,
    voice::{AudioSource, Transcript},
};
use agentos_runtime::ServiceLevel;

use super::{CommandResult, conversation::Conversation, exit_code, print_dry_run};
use crate::{
    app::App,
    arguments::{ConversationFlags, VoiceFlags},
    follow::{EventView, ReplyMode},
    input,
    output::{self, BOLD, DIM, PLAIN, Stream::Stderr},
    render::{models, text},
};
use editor::TypedInput;
use slash::SlashCommand;
use voice_input::VoiceInput;

struct Chat<'a> {
    app: &'a mut App,
    conversation: Conversation,
    /// Who answers, as last shown.
    agent_line: String,
    /// The changes of the last turn that changed files.
    changes: Vec<FileChange>,
    /// What the last turn did. `None` before the first turn, and after an undo.
    last_turn: Option<LastTurn>,
}

/// What a plain `/undo` or `/diff` is taken to mean.
#[derive(Clone, Copy, PartialEq)]
enum LastTurn {
    ChangedNothing,
    /// The turn changed files, under this entry in the history.
    Changed(u64),
}

enum ChatInput {
    Typed(String),
    /// An utterance, with the scope in which it was heard.
    Spoken(Transcript, Context),
    /// An utterance was lost, and the chat goes on.
    Failed(Failure),
}

enum InputSource {
    Typed(Box<TypedInput>),
    Spoken(VoiceInput),
}

impl InputSource {
    fn is_interactive(&self) -> bool {
        match self {
            Self::Typed(reader) => reader.is_interactive(),
            Self::Spoken(listener) => listener.is_interactive(),
        }
    }

    async fn next(&mut self, app: &mut App) -> Result<Option<ChatInput>, Failure> {
        let _prompting = output::Prompting::begin();
        if let Some(line) = input::line_typed_ahead() {
            Stderr.println(PLAIN, &format!("> {line}"));
            return Ok(Some(ChatInput::Typed(line)));
        }
        match self {
            Self::Typed(reader) => Ok(reader.next(app).await?.map(ChatInput::Typed)),
            Self::Spoken(listener) => listener.next(app).await,
        }
    }
}

pub(super) async fn run(
    app: &mut App,
    mut flags: ConversationFlags,
    voice: VoiceFlags,
) -> CommandResult {
    let listen = voice_input::listen_request(voice, &mut flags)?;
    let stdin_is_sound = listen.as_ref().is_some_and(|it| it.source == AudioSource::StandardInput);
    // A timer that fired during a dry run would make real changes.
    app.start(if flags.calls.dry_run { ServiceLevel::Tools } else { ServiceLevel::LongRunning })
        .await?;
    // With `--interactive`, a script's answers come between its messages, as a person's would.
    let conversation = Conversation::open(app, flags, stdin_is_sound).await?;
    let agent = conversation.recipient(app, &conversation.target).await?;
    let mut reader = match listen {
        Some(listen) => InputSource::Spoken(VoiceInput::open(app, listen).await?),
        None => InputSource::Typed(TypedInput::open(&app.home.chat_history())?.into()),
    };
    let agent_line = models::agent_line(&agent.name, &agent.model);
    let mut chat = Chat { app, conversation, agent_line, changes: Vec::new(), last_turn: None };
    chat.print_banner(reader.is_interactive());

    let mut succeeded = true;
    while !output::is_closed()
        && let Some(input) = reader.next(chat.app).await?
    {
        let outcome = match &input {
            ChatInput::Typed(line) => match SlashCommand::parse(line) {
                _ if line.trim().is_empty() => continue,
                Some(Ok(SlashCommand::Exit)) => break,
                Some(Ok(command)) => chat.run_slash_command(command).await,
                Some(Err(failure)) => Err(failure),
                None => chat.send(input).await,
            },
            _ => chat.send(input).await,
        };
        match outcome {
            Ok(()) => {}
            Err(failure) if failure.code == Code::CANCELLED => Stderr.println(DIM, "stopped"),
            Err(failure) => {
                output::error(&failure);
                succeeded = false;
            }
        }
        if reader.is_interactive() {
            Stderr.line("");
        }
    }
    chat.finish().await?;
    // A person has seen each failure and gone on. A script has only the status.
    Ok(exit_code(succeeded || reader.is_interactive()))
}

impl Chat<'_> {
    fn print_banner(&self, is_interactive: bool) {
        let Conversation { target, options, .. } = &self.conversation;
        Stderr.println(BOLD, &self.agent_line);
        let thread = target.thread.as_ref().map(|id| format!(", thread {id}")).unwrap_or_default();
        let location =
            format!("in {} (workspace {}{thread})", options.folder.display(), target.workspace);
        Stderr.println(DIM, &location);
        if options.dry_run.is_some() {
            output::notice("this is a dry run: no file will really change");
        }
        if let unseen @ 1.. = inbox::count_unseen(&self.app.home) {
            output::notice(&format!("{} unseen: /inbox", text::count(unseen, "item")));
        }
        if is_interactive {
            Stderr.println(
                DIM,
                "/help lists the commands. Ctrl-C stops a turn, and Ctrl-D leaves.\n",
            );
        }
    }

    async fn send(&mut self, input: ChatInput) -> Result<(), Failure> {
        let json = self.app.globals.json;
        let mut view =
            EventView::of_turn(if json { ReplyMode::Buffered } else { ReplyMode::Streamed });
        view.agent_line = self.agent_line.clone();
        let Self { app, conversation, .. } = self;
        let (outcome, transcript) = match input {
            ChatInput::Typed(text) => {
                (conversation.send(app, text, TurnMode::Converse, &mut view).await, None)
            }
            ChatInput::Spoken(transcript, context) => (
                conversation.send_spoken(app, (transcript.clone(), context), &mut view).await,
                Some(transcript),
            ),
            ChatInput::Failed(failure) => (Err(failure), None),
        };
        self.agent_line = view.agent_line;
        let entry = view.entry.filter(|_| !view.changes.is_empty());
        self.last_turn = Some(entry.map_or(LastTurn::ChangedNothing, LastTurn::Changed));
        if !view.changes.is_empty() {
            self.changes = view.changes;
        }
        if json {
            self.conversation.print_json(self.app, &outcome, transcript.as_ref()).await?;
        }
        outcome.map(drop)
    }

    async fn finish(&mut self) -> Result<(), Failure> {
        if !self.app.globals.json
            && let Some(changes) = self.conversation.staged(self.app).await?
        {
            print_dry_run(&changes);
        }
        if let Some(id) = &self.conversation.target.thread {
            Stderr.println(DIM, &format!("To go on: agentos chat --thread {id}"));
        }
        Ok(())
    }
}
