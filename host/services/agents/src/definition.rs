//! What `agents/NAME.yaml` holds.

use std::{num::NonZero, path::PathBuf};

use agentos_protocol::{
    AgentName, agent_files::AgentProfile, host_rule::HostRule, policy::AgentGrants,
};
use serde::{Deserialize, Deserializer, de::Error};

/// Enough steps for a long piece of work, yet a bound on what a lost model can spend.
const DEFAULT_MAX_STEPS: u32 = 50;
/// Enough handoffs to pass a request on and get it back, twice.
const DEFAULT_MAX_HANDOFFS: u32 = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Definition {
    pub(crate) description: Option<String>,
    pub(crate) instructions: String,
    pub(crate) model: Option<String>,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) tools: Option<Vec<String>>,
    #[serde(default, deserialize_with = "null_as_empty")]
    grants: Option<Grants>,
    #[serde(default)]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub(crate) handoffs: Vec<AgentName>,
    #[serde(default)]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub(crate) workers: Vec<AgentName>,
    #[serde(default, deserialize_with = "temperature")]
    pub(crate) temperature: Option<f64>,
    pub(crate) prompt: Option<PromptStyle>,
    max_steps: Option<NonZero<u32>>,
    pub(crate) max_tokens: Option<NonZero<u64>>,
    #[serde(default, deserialize_with = "seconds")]
    pub(crate) max_seconds: Option<f64>,
    max_handoffs: Option<u32>,
    #[serde(default)]
    pub(crate) reflect: Reflect,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Grants {
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    read: Vec<PathBuf>,
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    write: Vec<PathBuf>,
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    net: Vec<HostRule>,
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    commands: Vec<String>,
}

/// How tools are presented. Unless a file says, the model's size decides.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PromptStyle {
    Brief,
    Full,
}

/// Which runs the model is asked to draw a lesson from, at the cost of one more request.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reflect {
    Always,
    #[default]
    Plans,
    Never,
}

/// Reads null as empty. With all its lines deleted a key is null, which must not lift its limit.
fn null_as_empty<'a, D, T>(source: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'a>,
    T: Default + Deserialize<'a>,
{
    agentos_home::yaml::or_empty(source).map(Some)
}

fn temperature<'a, D: Deserializer<'a>>(source: D) -> Result<Option<f64>, D::Error> {
    number(source, |value| (0.0..=2.0).contains(&value), "`temperature` must be from 0 to 2")
}

fn seconds<'a, D: Deserializer<'a>>(source: D) -> Result<Option<f64>, D::Error> {
    number(source, |value| value > 0.0 && value.is_finite(), "`max_seconds` must be above 0")
}

fn number<'a, D: Deserializer<'a>>(
    source: D,
    is_valid: fn(f64) -> bool,
    rule: &str,
) -> Result<Option<f64>, D::Error> {
    match Option::deserialize(source)? {
        Some(value) if !is_valid(value) => Err(D::Error::custom(rule)),
        value => Ok(value),
    }
}

impl Definition {
    pub(crate) fn max_steps(&self) -> u32 {
        self.max_steps.map_or(DEFAULT_MAX_STEPS, NonZero::get)
    }

    pub(crate) fn max_handoffs(&self) -> u32 {
        self.max_handoffs.unwrap_or(DEFAULT_MAX_HANDOFFS)
    }

    pub(crate) fn grants(&self) -> Option<AgentGrants> {
        self.grants.as_ref().map(|Grants { read, write, net, commands }| AgentGrants {
            read: read.clone(),
            write: write.clone(),
            net: net.iter().map(HostRule::to_string).collect(),
            commands: commands.clone(),
        })
    }

    pub(crate) fn into_profile(self) -> AgentProfile {
        AgentProfile {
            grants: self.grants(),
            max_steps: self.max_steps(),
            max_handoffs: self.max_handoffs(),
            description: self.description.unwrap_or_default(),
            instructions: self.instructions,
            model: self.model,
            tools: self.tools,
            handoffs: self.handoffs,
            workers: self.workers,
            max_tokens: self.max_tokens.map(NonZero::get),
            max_seconds: self.max_seconds,
        }
    }
}
