//! The `thinking` setting, as one request asks for it.

use agentos_home::config::Thinking as Level;

#[derive(Clone, Copy)]
pub(crate) struct Thinking {
    pub(crate) level: Level,
    /// How many ways of asking for this level the model has refused. Each API has several, and a
    /// model may take only one.
    pub(crate) refusals: usize,
}

impl Thinking {
    /// Returns the word that every API has for this level, or `None` when thinking is off.
    pub(crate) fn effort(self) -> Option<&'static str> {
        match self.level {
            Level::Off => None,
            Level::Low => Some("low"),
            Level::Medium => Some("medium"),
            Level::High => Some("high"),
        }
    }

    /// Returns the effort for OpenAI's APIs. A model that cannot stop thinking gets its least, and
    /// one that refuses those too does not think at all.
    pub(crate) fn openai_effort(self) -> Option<&'static str> {
        self.effort().or(["none", "minimal", "low"].get(self.refusals).copied())
    }
}
