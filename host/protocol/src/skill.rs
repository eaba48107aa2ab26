//! How a skill's files appear to commands.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::SkillName;

/// A skill that an agent has loaded, and whose files its commands may therefore read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoadedSkill {
    /// The skill's name.
    pub name: SkillName,
    /// Its folder on this machine, with no links in the path.
    pub folder: PathBuf,
}

impl SkillName {
    /// Returns where a confined command sees the skill. The real folder may lie in the home, which
    /// no command sees.
    pub fn mount_point(&self) -> String {
        format!("/skills/{self}")
    }
}
