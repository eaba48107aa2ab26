//! Who spoke a message.

use serde::{Deserialize, Serialize};

/// Who spoke a message. Threads store this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Speaker {
    /// The enrolled name, or `None` for a voice that is not enrolled.
    pub name: Option<String>,
    /// The similarity of the voice to the closest profile, from 0 to 1.
    pub confidence: f64,
    /// The speaker is unknown, and so gets no tools and is told nothing that others have said.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restricted: bool,
}

/// Returns whether a message has a speaker, and a restricted one. Whoever types is not restricted.
pub fn is_restricted(speaker: Option<&Speaker>) -> bool {
    speaker.is_some_and(|speaker| speaker.restricted)
}
