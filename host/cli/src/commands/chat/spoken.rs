//! Where a voice chat's messages come from: the voice service, and the keyboard beside it.

use std::path::Path;

use agentos_protocol::{
    Code, Failure,
    model::is_realtime,
    voice::{AudioSource, AwaitUtterance, FinishSpeaking, Listen, ListenerControl, TakeTranscript},
};

use super::Input;
use crate::{
    arguments::{ConversationFlags, USAGE, VoiceFlags},
    follow,
    host::Host,
    input::{self, Lines},
    output::{self, BOLD, DIM, PLAIN, Stream::Stderr},
    render::voice,
};

const REALTIME_MODEL: &str = "openai/gpt-realtime";

pub(super) struct Listener {
    /// A file is not waited for, so nothing typed could come between its utterances.
    keyboard: Option<Lines>,
    wake_phrase: Option<String>,
    /// Whether the person has to be told again that it listens.
    is_stale: bool,
    has_heard: bool,
}

/// `None` for a chat that is only typed. `--realtime` also chooses the model, unless one is named.
pub(super) fn settings(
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

fn keyboard() -> Option<Lines> {
    Lines::stdin().filter(Lines::is_terminal)
}

impl Listener {
    pub(super) async fn open(host: &mut Host, listen: Listen) -> Result<Self, Failure> {
        let keyboard = keyboard().filter(|_| listen.source == AudioSource::Microphone);
        let wake_phrase = listen.wake_phrase.clone();
        host.runtime.add_voice().await?;
        host.request(listen).await?;
        Ok(Self { keyboard, wake_phrase, is_stale: true, has_heard: false })
    }

    pub(super) fn is_person(&self) -> bool {
        self.keyboard.is_some()
    }

    /// `None` ends the chat.
    pub(super) async fn next(&mut self, host: &mut Host) -> Result<Option<Input>, Failure> {
        loop {
            if std::mem::take(&mut self.is_stale) {
                self.control(host, ListenerControl::Ask).await?;
            }
            let (mut interrupts, context) = (follow::interrupts()?, host.scope());
            let has_typed = self.keyboard.as_ref().is_some_and(Lines::is_ready);
            let typed = async {
                match &self.keyboard {
                    Some(keyboard) => keyboard.next().await,
                    None => std::future::pending().await,
                }
            };
            let input = tokio::select! {
                biased;
                _ = interrupts.recv() => match self.is_person() {
                    true => self.control(host, ListenerControl::Interrupt).await.map(|()| None)?,
                    false => return Ok(None),
                },
                line = typed => match line? {
                    Some(line) => self.obey(host, input::rest_typed_ahead() + &line).await?,
                    None => return Ok(None),
                },
                notice = host.notice(), if !has_typed => {
                    output::notice(&notice);
                    None
                }
                // What was typed meanwhile comes first, since it may be `/mute`.
                is_waiting = context.request(AwaitUtterance), if !has_typed => match is_waiting {
                    Ok(true) => understand(host).await,
                    ended => {
                        host.request(FinishSpeaking).await?;
                        if ended.is_ok() && !self.has_heard {
                            output::notice("nothing was said to the agent");
                        }
                        return ended.map(|_| None);
                    }
                },
            };
            if input.is_some() {
                (self.is_stale, self.has_heard) = (self.is_person(), true);
                return Ok(input);
            }
        }
    }

    async fn obey(&self, host: &mut Host, line: String) -> Result<Option<Input>, Failure> {
        let control = match line.trim() {
            "" => ListenerControl::Push,
            "/mute" => ListenerControl::Mute(true),
            "/unmute" => ListenerControl::Mute(false),
            _ => return Ok(Some(Input::Typed(line))),
        };
        self.control(host, control).await.map(|()| None)
    }

    async fn control(&self, host: &mut Host, control: ListenerControl) -> Result<(), Failure> {
        let state = host.request(control).await?;
        Stderr.say(DIM, &voice::listening(state, self.wake_phrase.as_deref()));
        Ok(())
    }
}

/// The turn that follows shares this scope, so that its events can be told to belong together.
async fn understand(host: &mut Host) -> Option<Input> {
    let context = host.scope();
    let heard = match host.follow_in(&context, TakeTranscript, &mut Default::default()).await {
        Ok(heard) => heard?,
        Err(failure) if failure.code == Code::CANCELLED => return None,
        Err(failure) => return Some(Input::Failed(failure)),
    };
    let limit = if heard.speaker.restricted { ", so no tools or notes" } else { "" };
    Stderr.say(BOLD, &format!("Speaker: {}{limit}", voice::speaker(&heard.speaker)));
    Stderr.say(PLAIN, &format!("> {}", heard.text));
    Some(Input::Spoken(heard, context))
}
