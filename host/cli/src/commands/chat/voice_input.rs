//! Where a voice chat's messages come from: the voice service, and the keyboard beside it.

use std::path::Path;

use agentos_protocol::{
    Code, Failure,
    model::is_realtime,
    voice::{AudioSource, AwaitUtterance, FinishSpeaking, Listen, ListenerControl, TakeTranscript},
};

use super::ChatInput;
use crate::{
    app::App,
    arguments::{ConversationFlags, USAGE, VoiceFlags},
    follow,
    input::{self, LineReader},
    output::{self, BOLD, DIM, PLAIN, Stream::Stderr},
    render::voice,
};

const REALTIME_MODEL: &str = "openai/gpt-realtime-2.1";

pub(super) struct VoiceInput {
    /// The keyboard, beside a microphone only. A file is not waited for, so nothing typed could
    /// come between its utterances.
    keyboard: Option<LineReader>,
    wake_phrase: Option<String>,
    /// The person has to be told the listener's state again.
    should_show_state: bool,
    has_heard: bool,
}

/// Returns the request to listen, or `None` for a chat that is only typed. `--realtime` also
/// chooses the model, unless one is named.
pub(super) fn listen_request(
    voice: VoiceFlags,
    flags: &mut ConversationFlags,
) -> Result<Option<Listen>, Failure> {
    let realtime = voice.realtime.then(|| flags.model.get_or_insert(REALTIME_MODEL.into()).clone());
    if let Some(model) = &realtime
        && !model.split_once('/').is_some_and(|(_, name)| is_realtime(name))
    {
        return Err(Failure::new(USAGE, format!("{model} is not a Realtime model"))
            .hint(format!("Name one such as {REALTIME_MODEL}, or leave --model out.")));
    }
    if voice.push_to_talk && keyboard().is_none() {
        return Err(Failure::new(USAGE, "--push-to-talk needs a terminal, for its key"));
    }
    let source = match voice.audio {
        None => AudioSource::Microphone,
        Some(path) if path == Path::new("-") && keyboard().is_some() => {
            return Err(Failure::new(USAGE, "--audio - needs sound piped to standard input"));
        }
        Some(path) if path == Path::new("-") => AudioSource::StandardInput,
        Some(path) => AudioSource::File(path),
    };
    let VoiceFlags { push_to_talk, wake: wake_phrase, headphones, .. } = voice;
    Ok(voice.voice.then_some(Listen { source, push_to_talk, wake_phrase, headphones, realtime }))
}

fn keyboard() -> Option<LineReader> {
    LineReader::stdin().filter(LineReader::is_terminal)
}

impl VoiceInput {
    pub(super) async fn open(app: &mut App, listen: Listen) -> Result<Self, Failure> {
        let keyboard = keyboard().filter(|_| listen.source == AudioSource::Microphone);
        let wake_phrase = listen.wake_phrase.clone();
        app.runtime.add_voice().await?;
        app.request(listen).await?;
        Ok(Self { keyboard, wake_phrase, should_show_state: true, has_heard: false })
    }

    pub(super) fn is_interactive(&self) -> bool {
        self.keyboard.is_some()
    }

    /// Returns the next input, or `None` to end the chat.
    pub(super) async fn next(&mut self, app: &mut App) -> Result<Option<ChatInput>, Failure> {
        loop {
            if std::mem::take(&mut self.should_show_state) {
                self.control(app, ListenerControl::Ask).await?;
            }
            let mut interrupts = follow::interrupts()?;
            let context = app.scope();
            let has_typed = self.keyboard.as_ref().is_some_and(LineReader::is_ready);
            let typed = async {
                match &self.keyboard {
                    Some(keyboard) => keyboard.next().await,
                    None => std::future::pending().await,
                }
            };
            let input = tokio::select! {
                biased;
                _ = interrupts.recv() => match self.is_interactive() {
                    true => self.control(app, ListenerControl::Interrupt).await.map(|()| None)?,
                    false => return Ok(None),
                },
                line = typed => match line? {
                    Some(line) => self.handle_line(app, input::rest_typed_ahead() + &line).await?,
                    None => return Ok(None),
                },
                notice = app.notice(), if !has_typed => {
                    output::notice(&notice);
                    None
                }
                // What was typed meanwhile comes first, since it may be `/mute`.
                is_waiting = context.request(AwaitUtterance), if !has_typed => match is_waiting {
                    Ok(true) => take_transcript(app).await,
                    ended => {
                        app.request(FinishSpeaking).await?;
                        if ended.is_ok() && !self.has_heard {
                            output::notice("nothing was said to the agent");
                        }
                        return ended.map(|_| None);
                    }
                },
            };
            if input.is_some() {
                self.should_show_state = self.is_interactive();
                self.has_heard = true;
                return Ok(input);
            }
        }
    }

    async fn handle_line(&self, app: &mut App, line: String) -> Result<Option<ChatInput>, Failure> {
        let control = match line.trim() {
            "" => ListenerControl::Push,
            "/mute" => ListenerControl::Mute(true),
            "/unmute" => ListenerControl::Mute(false),
            _ => return Ok(Some(ChatInput::Typed(line))),
        };
        self.control(app, control).await.map(|()| None)
    }

    async fn control(&self, app: &mut App, control: ListenerControl) -> Result<(), Failure> {
        let state = app.request(control).await?;
        Stderr.println(DIM, &voice::listening(state, self.wake_phrase.as_deref()));
        Ok(())
    }
}

/// Takes and shows the waiting utterance. The turn that follows shares this scope, so that its
/// events can be told to belong together.
async fn take_transcript(app: &mut App) -> Option<ChatInput> {
    let context = app.scope();
    let transcript = match app.follow_in(&context, TakeTranscript, &mut Default::default()).await {
        Ok(transcript) => transcript?,
        Err(failure) if failure.code == Code::CANCELLED => return None,
        Err(failure) => return Some(ChatInput::Failed(failure)),
    };
    let limit = if transcript.speaker.restricted { ", so no tools or notes" } else { "" };
    Stderr.println(BOLD, &format!("Speaker: {}{limit}", voice::speaker(&transcript.speaker)));
    Stderr.println(PLAIN, &format!("> {}", transcript.text));
    Some(ChatInput::Spoken(transcript, context))
}
