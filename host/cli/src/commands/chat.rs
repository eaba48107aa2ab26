//! `agentos chat`.

mod editor;
mod slash;
mod spoken;

use agentos_bus::Context;
use agentos_home::inbox;
use agentos_protocol::{
    Code, Failure,
    agent::TurnMode,
    change::FileChange,
    voice::{AudioSource, Transcript},
};
use agentos_runtime::ServiceLevel;

use super::{Outcome, conversation::Conversation, print_dry_run, status};
use crate::{
    arguments::{ConversationFlags, VoiceFlags},
    follow::{Replies, View},
    host::Host,
    input,
    output::{self, BOLD, DIM, PLAIN, Stream::Stderr},
    render::{models, text},
};
use editor::Reader;
use slash::Slash;
use spoken::Listener;

struct Chat<'a> {
    host: &'a mut Host,
    conversation: Conversation,
    /// Who answers, as last shown.
    speaker: String,
    /// Of the last turn that changed files.
    changes: Vec<FileChange>,
    /// `None` before the first turn, and after an undo.
    last_turn: Option<LastTurn>,
}

/// What a plain `/undo` or `/diff` is taken to mean.
#[derive(Clone, Copy, PartialEq)]
enum LastTurn {
    ChangedNothing,
    /// With its entry in the history.
    Changed(u64),
}

enum Input {
    Typed(String),
    /// With the scope in which it was heard.
    Spoken(Transcript, Context),
    /// An utterance was lost, and the chat goes on.
    Failed(Failure),
}

enum Inputs {
    Typed(Box<Reader>),
    Spoken(Listener),
}

impl Inputs {
    fn is_person(&self) -> bool {
        match self {
            Self::Typed(reader) => reader.is_person(),
            Self::Spoken(listener) => listener.is_person(),
        }
    }

    async fn next(&mut self, host: &mut Host) -> Result<Option<Input>, Failure> {
        let _prompting = output::Prompting::begin();
        if let Some(line) = input::line_typed_ahead() {
            Stderr.say(PLAIN, &format!("> {line}"));
            return Ok(Some(Input::Typed(line)));
        }
        match self {
            Self::Typed(reader) => Ok(reader.next(host).await?.map(Input::Typed)),
            Self::Spoken(listener) => listener.next(host).await,
        }
    }
}

pub(super) async fn run(
    host: &mut Host,
    mut flags: ConversationFlags,
    voice: VoiceFlags,
) -> Outcome {
    let listen = spoken::settings(voice, &mut flags)?;
    let stdin_is_sound = listen.as_ref().is_some_and(|it| it.source == AudioSource::StandardInput);
    // A timer that fired during a dry run would make real changes.
    host.start(if flags.calls.dry_run { ServiceLevel::Tools } else { ServiceLevel::LongRunning })
        .await?;
    // With `--interactive`, a script's answers come between its messages, as a person's would.
    let conversation = Conversation::open(host, flags, stdin_is_sound).await?;
    let agent = conversation.recipient(host, &conversation.address).await?;
    let mut reader = match listen {
        Some(listen) => Inputs::Spoken(Listener::open(host, listen).await?),
        None => Inputs::Typed(Reader::open(&host.home.chat_history())?.into()),
    };
    let speaker = models::speaker(&agent.name, &agent.model);
    let mut chat = Chat { host, conversation, speaker, changes: Vec::new(), last_turn: None };
    chat.greet(reader.is_person());

    let mut succeeded = true;
    while !output::is_closed()
        && let Some(input) = reader.next(chat.host).await?
    {
        let outcome = match &input {
            Input::Typed(line) => match Slash::parse(line) {
                _ if line.trim().is_empty() => continue,
                Some(Ok(Slash::Exit)) => break,
                Some(Ok(command)) => chat.obey(command).await,
                Some(Err(failure)) => Err(failure),
                None => chat.send(input).await,
            },
            _ => chat.send(input).await,
        };
        match outcome {
            Ok(()) => {}
            Err(failure) if failure.code == Code::CANCELLED => Stderr.say(DIM, "stopped"),
            Err(failure) => {
                output::error(&failure);
                succeeded = false;
            }
        }
        if reader.is_person() {
            Stderr.line("");
        }
    }
    chat.leave().await?;
    // A person has seen each failure and gone on. A script has only the status.
    Ok(status(succeeded || reader.is_person()))
}

impl Chat<'_> {
    fn greet(&self, is_person: bool) {
        let Conversation { address, options, .. } = &self.conversation;
        Stderr.say(BOLD, &self.speaker);
        let thread = address.thread.as_ref().map(|id| format!(", thread {id}")).unwrap_or_default();
        let place =
            format!("in {} (workspace {}{thread})", options.folder.display(), address.workspace);
        Stderr.say(DIM, &place);
        if options.dry_run.is_some() {
            output::notice("this is a dry run: no file will really change");
        }
        if let unseen @ 1.. = inbox::count_unseen(&self.host.home) {
            output::notice(&format!("{} unseen: /inbox", text::count(unseen, "item")));
        }
        if is_person {
            Stderr.say(DIM, "/help lists the commands. Ctrl-C stops a turn, and Ctrl-D leaves.\n");
        }
    }

    async fn send(&mut self, input: Input) -> Result<(), Failure> {
        let json = self.host.globals.json;
        let mut view = View::of_turn(if json { Replies::Held } else { Replies::Streamed });
        view.speaker = self.speaker.clone();
        let Self { host, conversation, .. } = self;
        let (outcome, heard) = match input {
            Input::Typed(text) => {
                (conversation.send(host, text, TurnMode::Converse, &mut view).await, None)
            }
            Input::Spoken(heard, context) => (
                conversation.send_spoken(host, (heard.clone(), context), &mut view).await,
                Some(heard),
            ),
            Input::Failed(failure) => (Err(failure), None),
        };
        self.speaker = view.speaker;
        let entry = view.entry.filter(|_| !view.changes.is_empty());
        self.last_turn = Some(entry.map_or(LastTurn::ChangedNothing, LastTurn::Changed));
        if !view.changes.is_empty() {
            self.changes = view.changes;
        }
        if json {
            self.conversation.print_json(self.host, &outcome, heard.as_ref()).await?;
        }
        outcome.map(drop)
    }

    async fn leave(&mut self) -> Result<(), Failure> {
        if !self.host.globals.json
            && let Some(changes) = self.conversation.staged(self.host).await?
        {
            print_dry_run(&changes);
        }
        if let Some(id) = &self.conversation.address.thread {
            Stderr.say(DIM, &format!("To go on: agentos chat --thread {id}"));
        }
        Ok(())
    }
}
