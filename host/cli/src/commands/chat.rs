//! `agentos chat`.

mod completion;
mod editor;
mod mentions;
mod shell_command;
mod slash;
mod threads;
mod voice_input;

use agentos_bus::Context;
use agentos_home::inbox;
use agentos_protocol::{
    AgentName, Code, Failure,
    agent::TurnMode,
    agent_files::{AgentStatus, ListAgents},
    change::FileChange,
    mcp::PromptName,
    voice::{AudioSource, Transcript},
};
use agentos_runtime::ServiceLevel;

use super::{CommandResult, conversation::Conversation, exit_code, print_dry_run};
use crate::{
    app::App,
    arguments::{ConversationFlags, VoiceFlags},
    follow::{EventView, QueuedLine, ReplyMode, Steering, TypeAhead},
    input,
    input::LineReader,
    keyboard::{Keyboard, PROMPT},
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
    /// What the model thought in the last turn.
    reasoning: Vec<String>,
    /// The terminal at which messages are typed, and whether it can redraw.
    terminal: Option<(LineReader, bool)>,
    is_interactive: bool,
    type_ahead: TypeAhead,
}

/// What a plain `/undo` or `/diff` is taken to mean.
#[derive(Clone, Copy, PartialEq)]
enum LastTurn {
    ChangedNothing,
    /// The turn changed files, under this entry in the history.
    Changed(u64),
    /// The chat has since gone to another thread, or to an earlier point in this one.
    Left,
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

    fn terminal(&self) -> Option<(LineReader, bool)> {
        if let Self::Typed(reader) = self { reader.terminal() } else { None }
    }

    async fn next(
        &mut self,
        app: &mut App,
        type_ahead: &mut TypeAhead,
    ) -> Result<Option<ChatInput>, Failure> {
        let _prompting = output::Prompting::begin();
        let unshown = || input::line_typed_ahead().map(|text| QueuedLine { text, is_shown: false });
        if let Some(QueuedLine { text, is_shown }) = type_ahead.lines.pop_front().or_else(unshown) {
            if !is_shown {
                Stderr.println(PLAIN, &format!("{PROMPT}{text}"));
            }
            return Ok(Some(ChatInput::Typed(text)));
        }
        match self {
            _ if type_ahead.has_ended => Ok(None),
            Self::Typed(reader) => {
                let draft = std::mem::take(&mut type_ahead.draft) + &input::rest_typed_ahead();
                Ok(reader.next(app, draft).await?.map(ChatInput::Typed))
            }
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
        None => {
            let folder = conversation.options.folder.clone();
            let skills = super::skills::catalog(app, &folder)?.skills.into_iter();
            let commands = slash::names().chain(skills.map(|it| format!("/{}", it.name))).collect();
            let completer =
                completion::ChatCompleter { folder, commands, agents: agent_names(app).await? };
            InputSource::Typed(TypedInput::open(&app.home.chat_history(), completer)?.into())
        }
    };
    let agent_line = models::agent_line(&agent.name, &agent.model);
    let mut chat = Chat {
        app,
        conversation,
        agent_line,
        changes: Vec::new(),
        last_turn: None,
        reasoning: Vec::new(),
        terminal: reader.terminal(),
        is_interactive: reader.is_interactive(),
        type_ahead: TypeAhead::default(),
    };
    chat.print_banner(reader.is_interactive());
    chat.print_recap().await?;

    let mut succeeded = true;
    while !output::is_closed()
        && let Some(input) = reader.next(chat.app, &mut chat.type_ahead).await?
    {
        let outcome = match &input {
            ChatInput::Typed(line) => match SlashCommand::parse(line) {
                _ if line.trim().is_empty() => continue,
                _ if chat.starts_skill(line) => chat.send(input).await,
                Some(Ok(SlashCommand::Exit)) => break,
                Some(Ok(command)) => chat.run_slash_command(command).await,
                Some(Err(failure)) => Err(failure),
                None if let Some(command) = line.strip_prefix('!') => {
                    chat.run_command(command).await
                }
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

async fn agent_names(app: &mut App) -> Result<Vec<AgentName>, Failure> {
    let agents = app.request(ListAgents(None)).await?.into_iter();
    Ok(agents.filter(|it| it.status != AgentStatus::Draft).map(|it| it.name).collect())
}

/// Returns whether a line is a plain message, which can join a running turn. Any other waits.
fn can_steer(line: &str) -> bool {
    SlashCommand::parse(line).is_none()
        && slash::skill_name(line).is_none()
        && line.strip_prefix('/').and_then(PromptName::parse).is_none()
        && !line.starts_with('!')
        && !line.trim_start().starts_with('@')
}

impl Chat<'_> {
    /// Reads the keyboard while `view` is followed, until [`Self::stop_listening`].
    fn listen(&mut self, view: &mut EventView) {
        view.steering = self.terminal.clone().map(|(terminal, can_edit)| {
            let TypeAhead { lines, draft, .. } = &mut self.type_ahead;
            let keyboard = Keyboard::open(terminal, can_edit, std::mem::take(draft));
            Steering::new(keyboard, std::mem::take(lines), can_steer)
        });
    }

    fn stop_listening<T>(&mut self, view: &mut EventView, outcome: &Result<T, Failure>) {
        if let Some(steering) = view.steering.take() {
            let had_ended = self.type_ahead.has_ended;
            self.type_ahead =
                steering.finish(outcome.as_ref().is_err_and(|it| it.code == Code::CANCELLED));
            self.type_ahead.has_ended |= had_ended;
        }
    }

    /// Makes these the changes that a plain `/diff` and `/undo` mean.
    fn note_changes(&mut self, entry: Option<u64>, changes: Vec<FileChange>) {
        let entry = entry.filter(|_| !changes.is_empty());
        self.last_turn = Some(entry.map_or(LastTurn::ChangedNothing, LastTurn::Changed));
        if !changes.is_empty() {
            self.changes = changes;
        }
    }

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
                "/help lists the commands. Type during a turn to steer it. Esc stops it, and Ctrl-D leaves.\n",
            );
        }
    }

    async fn send(&mut self, mut input: ChatInput) -> Result<(), Failure> {
        if let ChatInput::Typed(text) = &mut input {
            match self.attach_mentions(text).await {
                Ok(addressed) => *text = addressed,
                Err(failure) => input = ChatInput::Failed(failure),
            }
        }
        let json = self.app.globals.json;
        let mut view =
            EventView::of_turn(if json { ReplyMode::Buffered } else { ReplyMode::Streamed });
        view.agent_line = self.agent_line.clone();
        self.listen(&mut view);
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
        self.stop_listening(&mut view, &outcome);
        self.agent_line.clone_from(&view.agent_line);
        self.reasoning = std::mem::take(&mut view.reasoning.whole);
        self.note_changes(view.entry, std::mem::take(&mut view.changes));
        if json {
            output::json(
                &self.conversation.to_json(self.app, &outcome, &view, transcript.as_ref()).await?,
            )?;
        }
        // A person has seen each refusal.
        outcome
            .and_then(|_| if self.is_interactive { Ok(()) } else { view.report.check_approvals() })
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
