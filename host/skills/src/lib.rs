//! Skills: folders with a `SKILL.md`, whose instructions an agent loads when a task needs them.
//!
//! A skill may be a stranger's. Nothing in one runs here, and nothing in one grants a right.

mod add;
mod discovery;
mod front_matter;
#[cfg(test)]
#[path = "../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
mod reading;

use std::path::PathBuf;

pub use add::AddedSkill;
use agentos_home::{Home, secrets};
use agentos_overlay::PathRules;
use agentos_protocol::{Code, Failure, SkillName, secret::Mask};
pub use discovery::Catalog;
pub use reading::Instructions;
use serde::Serialize;

const FILE_NAME: &str = "SKILL.md";

/// Where a skill was found. An earlier one wins a name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkillSource {
    /// `.agents/skills` in the working folder, or above it in its repository.
    Project,
    /// `skills` in the AgentOS home, where `skills add` puts them.
    Home,
    /// `~/.agents/skills`, which other agents read too.
    User,
}

/// A skill whose front matter has been read.
#[derive(Clone, Debug, Serialize)]
pub struct Skill {
    /// The name that loads it.
    pub name: SkillName,
    /// What it is for, on one line.
    pub description: String,
    /// Where it was found.
    pub source: SkillSource,
    /// Its folder, with no links in the path.
    #[serde(serialize_with = "lossy_path")]
    pub folder: PathBuf,
    /// Only a person starts it, with `/NAME`, and no model is told of it.
    pub manual: bool,
}

fn lossy_path<S: serde::Serializer>(path: &std::path::Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&path.to_string_lossy())
}

/// The skills that a home can see. Every method reads the disk afresh.
pub struct Skills {
    home: Home,
    rules: PathRules,
    mask: Mask,
}

impl Skills {
    /// Reads the hidden names and the secrets, which no skill may show.
    pub fn open(home: &Home) -> Result<Self, Failure> {
        let rules = PathRules::new(&home.config().files.hidden, &[], home.reserved_paths())?;
        Ok(Self { home: home.clone(), rules, mask: secrets::mask(home)? })
    }
}

/// Returns the error for a name that is none of `known`.
pub fn no_such_skill<'a>(name: &str, known: impl IntoIterator<Item = &'a Skill>) -> Failure {
    let failure = Failure::new(Code::NOT_FOUND, format!("no skill is called {name}"));
    match agentos_text::closest(name, known.into_iter().map(|it| it.name.as_str())) {
        Some(likely) => failure.hint(format!("Did you mean {likely}?")),
        None => failure.hint("To see them all: agentos skills list"),
    }
}
