//! Reads a source all the time, and queues its utterances.

mod gate;
mod source;

use std::{collections::VecDeque, sync::Arc};

use agentos_audio::seconds;
use agentos_protocol::{
    Failure,
    voice::{Listen, ListenerControl, ListenerState},
};
use gate::Gate;
pub(crate) use source::Stream;
use tokio::sync::watch;

use crate::mouth::Mouth;

/// Past this many, the source has to wait. A file or a pipe can be far ahead of the answers.
const MOST_WAITING: usize = 256;

pub(crate) struct Utterance {
    pub(crate) samples: Vec<f32>,
    /// In seconds of the source's own sound.
    pub(crate) end: f64,
}

pub(crate) struct Ears {
    pub(crate) settings: Listen,
    state: watch::Sender<State>,
}

struct State {
    gate: Gate,
    position: f64,
    waiting: VecDeque<Utterance>,
    ended: Option<Result<(), Failure>>,
}

impl State {
    fn queue(&mut self, samples: Option<Vec<f32>>) {
        self.waiting.extend(samples.map(|samples| Utterance { samples, end: self.position }));
    }
}

impl Ears {
    pub(crate) fn new(settings: Listen) -> Self {
        let gate = Gate::new(settings.push_to_talk);
        let state = State { gate, position: 0.0, waiting: VecDeque::new(), ended: None };
        Self { settings, state: watch::Sender::new(state) }
    }

    pub(crate) async fn run(self: Arc<Self>, mut stream: Stream, mouth: Arc<Mouth>) {
        let mut room = self.state.subscribe();
        let ended = loop {
            // It cannot fail while this holds the sender.
            room.wait_for(|state| state.waiting.len() < MOST_WAITING).await.map(drop).ok();
            match stream.read().await {
                Ok(Some(samples)) => self.hear(&samples, stream.is_live().then_some(&mouth)),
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

    fn hear(&self, samples: &[f32], mouth: Option<&Arc<Mouth>>) {
        let Listen { headphones, wake_phrase, .. } = &self.settings;
        let speaking = mouth.filter(|mouth| mouth.is_audible());
        self.state.send_if_modified(|state| {
            let before = state.waiting.len();
            state.position += seconds(samples);
            for said in state.gate.hear(samples, speaking.is_some() && !headphones) {
                state.queue(Some(said));
            }
            // With a wake phrase, most speech is meant for someone else.
            if let Some(mouth) =
                speaking.filter(|_| state.gate.is_in_speech() && wake_phrase.is_none())
            {
                mouth.interrupt();
            }
            state.waiting.len() > before
        });
    }

    pub(crate) fn control(&self, control: ListenerControl) -> ListenerState {
        self.state.send_modify(|state| match control {
            // The line may have been typed during a turn, and so before what is waiting was said.
            ListenerControl::Mute(is_muted) => {
                state.gate.mute(is_muted);
                state.waiting.retain(|_| !is_muted);
            }
            ListenerControl::Push => {
                let said = state.gate.push();
                state.queue(said);
            }
            ListenerControl::Interrupt | ListenerControl::Ask => {}
        });
        self.state.borrow().gate.state()
    }

    /// `false` once nothing is waiting and nothing more will come.
    pub(crate) async fn wait(&self) -> Result<bool, Failure> {
        let mut changes = self.state.subscribe();
        let state = changes.wait_for(|it| !it.waiting.is_empty() || it.ended.is_some()).await;
        let state = state.map_err(Failure::failed)?;
        match state.ended.clone().filter(|_| state.waiting.is_empty()) {
            Some(ended) => ended.map(|()| false),
            None => Ok(true),
        }
    }

    pub(crate) fn take(&self) -> Option<Utterance> {
        let mut taken = None;
        self.state.send_modify(|state| taken = state.waiting.pop_front());
        taken
    }
}
