//! Names and ids. Those that become file names are checked when they are made.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Identifies an event, a request, or a scope such as one turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(u64);

impl Id {
    /// Returns 64 random bits, which are not fit to be a secret.
    pub fn random() -> Self {
        Self(fastrand::u64(..))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

/// Text that breaks the rule for its kind of name. The message gives the rule.
#[derive(Debug, thiserror::Error)]
#[error("{name:?} is not a valid {kind}: use {rule}")]
pub struct InvalidName {
    name: String,
    kind: &'static str,
    rule: &'static str,
}

macro_rules! text_type {
    ($(#[$attribute:meta])* $name:ident) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        $(#[$attribute])*
        pub struct $name(String);

        impl $name {
            /// Returns the text, exactly as it was given.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

macro_rules! checked_name {
    ($(#[$attribute:meta])* $name:ident, $kind:literal, $rule:expr, $check:expr) => {
        text_type!($(#[$attribute])* #[serde(try_from = "String")] $name);

        impl TryFrom<String> for $name {
            type Error = InvalidName;

            fn try_from(name: String) -> Result<Self, InvalidName> {
                if $check(&name) {
                    Ok(Self(name))
                } else {
                    Err(InvalidName { name, kind: $kind, rule: $rule })
                }
            }
        }

        impl FromStr for $name {
            type Err = InvalidName;

            fn from_str(name: &str) -> Result<Self, InvalidName> {
                name.to_owned().try_into()
            }
        }
    };
}

const FILE_NAME_RULE: &str =
    "up to 64 letters, digits, '-' and '_', starting with a letter or digit";

fn is_file_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= 64
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
}

fn is_kebab_case(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.len() <= 64
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

checked_name!(
    /// Names an agent, and its file in `agents/`.
    AgentName,
    "agent name",
    FILE_NAME_RULE,
    is_file_name
);
checked_name!(
    /// Names a skill, and its folder in the home's `skills/`.
    SkillName,
    "skill name",
    FILE_NAME_RULE,
    is_file_name
);
checked_name!(
    /// Names a workspace, and its folder in `workspaces/`.
    WorkspaceName,
    "workspace name",
    FILE_NAME_RULE,
    is_file_name
);
checked_name!(
    /// Names a thread within its workspace.
    ThreadId,
    "thread id",
    FILE_NAME_RULE,
    is_file_name
);
checked_name!(
    /// Names a goal within the home.
    GoalId,
    "goal id",
    FILE_NAME_RULE,
    is_file_name
);
checked_name!(
    /// A plugin's name. It has no underscore, so the first one in a tool's name ends the plugin's.
    #[derive(schemars::JsonSchema)]
    PluginName,
    "plugin name",
    "up to 64 lower-case letters, digits and '-', starting with a letter",
    is_kebab_case
);

/// Returns an id that is easy to read out and to type: no vowels, and nothing that looks like a 0
/// or a 1.
fn readable_id() -> String {
    let characters = std::iter::from_fn(|| fastrand::choice(*b"23456789bcdfghjkmnpqrstvwxz"));
    characters.take(8).map(char::from).collect()
}

impl ThreadId {
    /// Returns eight random characters that are easy to read out and to type.
    pub fn random() -> Self {
        Self(readable_id())
    }
}

impl GoalId {
    /// Returns eight random characters that are easy to read out and to type.
    pub fn random() -> Self {
        Self(readable_id())
    }
}

impl PluginName {
    /// Makes a valid name from an MCP server's, which may be anything. A server's tools are named
    /// like a plugin's.
    pub fn made_from(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let kebab = words.collect::<Vec<_>>().join("-");
        format!("{kebab:.64}").parse().unwrap_or_else(|_| Self::made_from(&format!("mcp-{kebab}")))
    }
}

impl Default for AgentName {
    /// Returns the agent that answers when none is named.
    fn default() -> Self {
        Self("assistant".to_owned())
    }
}

text_type!(
    /// A tool's name: `PLUGIN_TOOL`, or whatever a model or a person gave in its place.
    ToolName
);

impl ToolName {
    /// Takes any text, since a wrong name has to be answered too.
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// Makes `PLUGIN_TOOL` from a plugin and its own name for the tool.
    pub fn join(plugin: &PluginName, tool: &str) -> Self {
        Self(format!("{plugin}_{tool}"))
    }

    /// Returns the plugin and its own name for the tool, or `None` if the name is not of that form.
    pub fn split(&self) -> Option<(PluginName, &str)> {
        let (plugin, tool) = self.0.split_once('_')?;
        Some((plugin.parse().ok()?, tool))
    }
}

text_type!(
    /// Pairs a call with its result. The host mints it, since models repeat and omit theirs.
    CallId
);

impl CallId {
    /// Returns nine random letters and digits, the one form that every provider accepts.
    pub fn random() -> Self {
        Self(std::iter::repeat_with(fastrand::alphanumeric).take(9).collect())
    }

    /// Returns the id of a call in a worked example, which is the same in every request.
    pub fn of_example(number: usize) -> Self {
        Self(format!("sample{number:03}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_their_folder() {
        for name in ["", "..", "a/b", "a\\b", ".hidden", "-flag", "a\n"] {
            assert!(name.parse::<WorkspaceName>().is_err(), "{name:?}");
            assert!(name.parse::<PluginName>().is_err(), "{name:?}");
        }
        assert!("Café_2".parse::<WorkspaceName>().is_ok());
    }

    #[test]
    fn any_name_can_be_made_a_plugins() {
        let names = ["GitHub", "my_server", "@scope/Thing 2", "1password", "日本", &"x".repeat(99)];
        let expected =
            ["github", "my-server", "scope-thing-2", "mcp-1password", "mcp", &"x".repeat(64)];
        assert_eq!(names.map(|name| PluginName::made_from(name).to_string()), expected);
    }

    #[test]
    fn tool_name_splits_at_its_first_underscore() {
        let name = ToolName::new("word-count_count_words");
        assert_eq!(name.split(), Some(("word-count".parse().unwrap(), "count_words")));
    }
}
