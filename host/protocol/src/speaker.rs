//! Who spoke a message.

use serde::{Deserialize, Serialize};

/// Who spoke a message. Threads store this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Speaker {
    /// `None` for a voice that is not enrolled.
    pub name: Option<String>,
    /// From 0 to 1: how like the closest profile the voice is.
    pub confidence: f64,
    /// A stranger, who gets no tools and is told nothing that others have said.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restricted: bool,
}

/// Whether this is a message's speaker, and a restricted one. Whoever types is not.
pub fn is_restricted(speaker: Option<&Speaker>) -> bool {
    speaker.is_some_and(|speaker| speaker.restricted)
}
