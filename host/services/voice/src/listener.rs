//! Reads an audio source continuously, and queues its utterances.

mod audio_stream;
mod input_gate;

use std::{collections::VecDeque, sync::Arc};

use agentos_audio::seconds;
use agentos_protocol::{
    Failure,
    voice::{Listen, ListenerControl, ListenerState},
};
pub(crate) use audio_stream::AudioStream;
use input_gate::InputGate;
use tokio::sync::watch;

use crate::speech_output::SpeechOutput;

/// With this many queued, the source has to wait. A file or a pipe can be far ahead of the answers.
const MAX_QUEUED_UTTERANCES: usize = 256;

pub(crate) struct Utterance {
    pub(crate) samples: Vec<f32>,
    /// The end of the utterance, in seconds of the source's audio.
    pub(crate) end: f64,
}

pub(crate) struct Listener {
    pub(crate) settings: Listen,
    state: watch::Sender<SharedState>,
}

struct SharedState {
    gate: InputGate,
    position: f64,
    utterances: VecDeque<Utterance>,
    ended: Option<Result<(), Failure>>,
}

impl SharedState {
    fn queue(&mut self, samples: Option<Vec<f32>>) {
        self.utterances.extend(samples.map(|samples| Utterance { samples, end: self.position }));
    }
}

impl Listener {
    pub(crate) fn new(settings: Listen) -> Self {
        let gate = InputGate::new(settings.push_to_talk);
        let state = SharedState { gate, position: 0.0, utterances: VecDeque::new(), ended: None };
        Self { settings, state: watch::Sender::new(state) }
    }

    pub(crate) async fn run(
        self: Arc<Self>,
        mut stream: AudioStream,
        speech_output: Arc<SpeechOutput>,
    ) {
        let mut changes = self.state.subscribe();
        let ended = loop {
            // It cannot fail while this holds the sender.
            changes
                .wait_for(|state| state.utterances.len() < MAX_QUEUED_UTTERANCES)
                .await
                .map(drop)
                .ok();
            match stream.read().await {
                Ok(Some(samples)) => {
                    self.push_samples(&samples, stream.is_live().then_some(&speech_output))
                }
                Ok(None) => break Ok(()),
                Err(failure) => break Err(failure),
            }
        };
        self.state.send_modify(|state| {
            let last = state.gate.end();
            state.queue(last);
            state.ended = Some(ended);
        });
    }

    fn push_samples(&self, samples: &[f32], speech_output: Option<&Arc<SpeechOutput>>) {
        let Listen { headphones, wake_phrase, .. } = &self.settings;
        let speaking = speech_output.filter(|speech_output| speech_output.is_audible());
        self.state.send_if_modified(|state| {
            let before = state.utterances.len();
            state.position += seconds(samples);
            for utterance in state.gate.push_samples(samples, speaking.is_some() && !headphones) {
                state.queue(Some(utterance));
            }
            // With a wake phrase, most speech is meant for someone else.
            if let Some(speech_output) =
                speaking.filter(|_| state.gate.is_in_speech() && wake_phrase.is_none())
            {
                speech_output.interrupt();
            }
            state.utterances.len() > before
        });
    }

    pub(crate) fn control(&self, control: ListenerControl) -> ListenerState {
        self.state.send_modify(|state| match control {
            // The line may have been typed during a turn, and so before what is waiting was said.
            ListenerControl::Mute(is_muted) => {
                state.gate.mute(is_muted);
                state.utterances.retain(|_| !is_muted);
            }
            ListenerControl::Push => {
                let utterance = state.gate.toggle_recording();
                state.queue(utterance);
            }
            ListenerControl::Interrupt | ListenerControl::Ask => {}
        });
        self.state.borrow().gate.state()
    }

    /// Waits for an utterance. Returns `false` once none is queued and no more will come.
    pub(crate) async fn wait(&self) -> Result<bool, Failure> {
        let mut changes = self.state.subscribe();
        let state = changes.wait_for(|it| !it.utterances.is_empty() || it.ended.is_some()).await;
        let state = state.map_err(Failure::failed)?;
        match state.ended.clone().filter(|_| state.utterances.is_empty()) {
            Some(ended) => ended.map(|()| false),
            None => Ok(true),
        }
    }

    pub(crate) fn take(&self) -> Option<Utterance> {
        let mut taken = None;
        self.state.send_modify(|state| taken = state.utterances.pop_front());
        taken
    }
}
