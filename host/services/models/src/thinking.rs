//! The `thinking` setting, as one request asks for it.

use agentos_home::config::Thinking as Level;

#[derive(Clone, Copy)]
pub(crate) struct Thinking {
    pub(crate) level: Level,
    /// True if the model rejected the usual way to ask for thinking. Each API has two, and a model
    /// may take only one.
    pub(crate) alternate_form: bool,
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
}
