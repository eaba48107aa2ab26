//! The commands for agents, goals and the memory.

use std::{num::NonZero, path::PathBuf};

use agentos_protocol::{AgentName, GoalId, agent::TurnMode};
use clap::{Args, Subcommand, ValueEnum};

#[derive(Args, Clone, Copy)]
pub(crate) struct PlanFlags {
    /// Plan first, simulate the plan, execute it, and judge the outcome
    #[arg(long)]
    plan: bool,
    /// Print a plan and run nothing
    #[arg(long, conflicts_with = "plan")]
    plan_only: bool,
}

impl PlanFlags {
    pub(crate) fn mode(self) -> TurnMode {
        match self {
            Self { plan_only: true, .. } => TurnMode::PlanOnly,
            Self { plan: true, .. } => TurnMode::Plan,
            _ => TurnMode::Converse,
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum AgentCommand {
    /// Check an agent's file or a draft, and put it in the home
    Load {
        /// A path such as ./critic.yaml, or the name of a draft or a starter agent
        #[arg(value_name = "FILE|NAME")]
        source: PathBuf,
        /// [default: the file's name]
        #[arg(long)]
        name: Option<AgentName>,
        /// Replace an agent of that name
        #[arg(long)]
        replace: bool,
    },
    /// Delete a draft, or else the agent of that name
    Remove { name: AgentName },
    /// List the agents and drafts, or show one in full
    Status { name: Option<AgentName> },
}

#[derive(Subcommand)]
pub(crate) enum GoalsCommand {
    /// List the current workspace's goals, newest first
    List,
    /// Print a goal's plans and their results
    Show { id: GoalId },
    /// Go on with a goal that is planned, interrupted or failed
    Resume {
        id: GoalId,
        /// The model, in place of the one that it had
        #[arg(long, value_name = "PROVIDER/NAME")]
        model: Option<String>,
        /// Show each call's diff, and ask before it is committed
        #[arg(long)]
        interactive: bool,
    },
    /// Give up a goal, and stop the process that is working on it
    Cancel { id: GoalId },
}

#[derive(Subcommand)]
pub(crate) enum MemoryCommand {
    /// Find the current workspace's past runs, best match first
    Query {
        /// [default: the latest runs]
        text: Vec<String>,
        /// How many to print
        #[arg(long, default_value = "5")]
        limit: NonZero<usize>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Shell {
    Bash,
    Zsh,
    Fish,
}
