//! The arguments of `agentos run`.

use std::{num::NonZero, path::PathBuf};

use agentos_protocol::{host_rule::HostRule, tool::Allowances, turn_settings::BudgetLimits};
use clap::Args;

use super::{ConversationFlags, agents::PlanFlags};

#[derive(Args)]
pub(crate) struct RunArguments {
    /// What to do. It may be left out when input is piped
    pub(crate) goal: Option<String>,
    /// A picture, document or folder to send with the goal. It may be given several times
    #[arg(long, value_name = "FILE")]
    pub(crate) attach: Vec<PathBuf>,
    /// Print each event as a line of JSON, and the result last
    #[arg(long)]
    pub(crate) events: bool,
    #[command(flatten)]
    pub(crate) plan: PlanFlags,
    #[command(flatten)]
    pub(crate) flags: ConversationFlags,
    #[command(flatten)]
    pub(crate) once: OneRunFlags,
}

#[derive(Args)]
#[command(next_help_heading = "For this run only")]
pub(crate) struct OneRunFlags {
    /// Limit the agent to these tools, plugins or patterns. '' leaves it none
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(crate) tools: Option<Vec<String>>,
    /// Run this external or confirmed tool without asking
    #[arg(long, value_name = "TOOL")]
    allow_tool: Vec<String>,
    /// Reach this host without asking
    #[arg(long, value_name = "HOST")]
    allow_net: Vec<HostRule>,
    /// Let commands that start with these words run outside the sandbox without asking
    #[arg(long, value_name = "WORDS")]
    allow_command: Vec<String>,
    /// Read this file or folder without asking
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    /// Stop after this many replies of the model
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZero<u32>>,
    /// Stop before this many tokens are spent
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZero<u64>>,
    /// Start no step after this many seconds
    #[arg(long, value_name = "N")]
    max_seconds: Option<NonZero<u32>>,
    /// Add this to the agent's instructions
    #[arg(long, value_name = "TEXT")]
    pub(crate) instructions: Option<String>,
    /// The agent in this file, which need not be in the home
    #[arg(long, value_name = "FILE", conflicts_with = "agent")]
    pub(crate) agent_file: Option<PathBuf>,
    /// Answer with JSON that matches this JSON Schema, given as a file or as JSON
    #[arg(long, value_name = "FILE|JSON", conflicts_with = "plan_only")]
    pub(crate) schema: Option<String>,
    /// Keep no thread and no memory of this run
    #[arg(long, conflicts_with_all = ["thread", "resume", "plan", "plan_only"])]
    pub(crate) no_thread: bool,
}

impl OneRunFlags {
    pub(crate) fn allowances(&self) -> Allowances {
        Allowances {
            hosts: self.allow_net.clone(),
            commands: self.allow_command.clone(),
            tools: self.allow_tool.clone(),
            read: self.allow_read.clone(),
        }
    }

    pub(crate) fn budget(&self) -> BudgetLimits {
        BudgetLimits {
            steps: self.max_steps.map(NonZero::get),
            tokens: self.max_tokens.map(NonZero::get),
            seconds: self.max_seconds.map(|seconds| seconds.get().into()),
        }
    }
}
