//! What users type. Scripts depend on every name here.

mod acp;
mod agents;
mod disabled_commands;
mod mcp;
mod personal;
mod plugins;
mod project;
mod run;
mod serving;
mod skills;
mod voice;

use std::path::PathBuf;

pub(crate) use acp::{AcpFlags, Editor};
use agentos_protocol::{AgentName, Code, ThreadId, WorkspaceName, host_rule::HostRule};
pub(crate) use agents::{AgentCommand, GoalsCommand, MemoryCommand, Shell};
use clap::{Args, Parser, Subcommand};
pub(crate) use disabled_commands::{check_enabled, command_path};
pub(crate) use mcp::{McpCommand, McpFlags, NewServer};
pub(crate) use personal::{NotesCommand, TaskFields, TasksCommand};
pub(crate) use plugins::{InstallFlags, PluginsCommand, SecretsCommand, TestFlags};
pub(crate) use project::ProjectCommand;
pub(crate) use run::{OneRunFlags, RunArguments};
pub(crate) use serving::{ServeFlags, ServiceManager, ToolFilterFlags};
pub(crate) use skills::SkillsCommand;
pub(crate) use voice::{VoiceCommand, VoiceFlags};

/// A failure with this code ends the program with status 2.
pub(crate) const USAGE: Code = Code::fixed("usage");

/// Give an agent a stranger's tool, watch exactly what it would change, and take it back.
#[derive(Parser)]
#[command(name = "agentos", version)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) globals: Globals,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// Print results as JSON, one object a line
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Run as if started in DIR, and make it the working folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub(crate) folder: Option<PathBuf>,
    /// Approve whatever would be asked, this once
    #[arg(long, short, global = true)]
    pub(crate) yes: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Talk with an agent
    Chat {
        #[command(flatten)]
        flags: ConversationFlags,
        #[command(flatten)]
        voice: VoiceFlags,
    },
    /// Give an agent one goal. Piped input goes with it
    Run(Box<RunArguments>),
    /// Call one tool, with no model
    #[command(disable_help_flag = true)]
    Call {
        /// A name from `agentos tools`
        #[arg(required_unless_present = "help")]
        tool: Option<String>,
        /// Describe TOOL and its arguments, or print this help
        #[arg(long, short)]
        help: bool,
        /// One JSON object, or key=value pairs
        arguments: Vec<String>,
        #[command(flatten)]
        record: RecordFlags,
        #[command(flatten)]
        flags: CallFlags,
    },
    /// Run many calls, in parallel where that cannot change the result
    Batch {
        /// A JSON array of {"tool": ..., "arguments": {...}}, or - for standard input
        file: PathBuf,
        /// Say what waited for what, and how much time overlapping saved
        #[arg(long)]
        explain: bool,
        #[command(flatten)]
        flags: CallFlags,
    },
    /// Run a command in a sandbox, so that its changes can be previewed and undone
    Exec {
        /// A host that it may reach, even in a dry run
        #[arg(long, value_name = "HOST")]
        allow_net: Vec<HostRule>,
        #[command(flatten)]
        flags: CallFlags,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Take back the last turn, batch or call that changed files here
    Undo {
        /// An id from `agentos history`, in place of the last change
        id: Option<u64>,
        /// Overwrite the edits that were made since and cannot be merged
        #[arg(long)]
        force: bool,
        /// Print the diff and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// List what changed files here, newest first
    History,
    /// Print the reminders and agents' results that you have not seen
    Inbox {
        /// Also those that you have
        #[arg(long)]
        all: bool,
    },
    /// List, add and complete your to-dos and reminders
    Tasks {
        #[command(subcommand)]
        command: Option<TasksCommand>,
    },
    /// List, add, search and forget what agents remember
    Notes {
        #[command(subcommand)]
        command: Option<NotesCommand>,
    },
    /// List the tools
    Tools,
    /// Load, remove and inspect agents
    #[command(subcommand)]
    Agent(AgentCommand),
    /// List, resume and cancel the goals of `run --plan`
    #[command(subcommand)]
    Goals(GoalsCommand),
    /// Search past runs
    #[command(subcommand)]
    Memory(MemoryCommand),
    /// Install plugins, and decide what they may do
    #[command(subcommand)]
    Plugins(PluginsCommand),
    /// List, add and remove skills
    #[command(subcommand)]
    Skills(SkillsCommand),
    /// Review and accept a repository's agentos.yaml
    #[command(subcommand)]
    Project(ProjectCommand),
    /// List, download and choose models
    #[command(subcommand)]
    Models(ModelsCommand),
    /// Store model providers' keys, and keys that the host adds to plugins' requests
    #[command(subcommand)]
    Secrets(SecretsCommand),
    /// Keep separate sets of threads
    #[command(subcommand)]
    Workspace(WorkspaceCommand),
    /// List, search, read, rename and delete conversations
    #[command(subcommand)]
    Thread(ThreadCommand),
    /// Transcribe, enrol and identify speakers, and speak
    #[command(subcommand)]
    Voice(VoiceCommand),
    /// Offer the agents to an editor, over the Agent Client Protocol on standard input and output
    Acp(AcpFlags),
    /// Offer the tools to another agent, as an MCP server on standard input and output, or manage the servers that you use
    Mcp(McpFlags),
    /// Keep running, for reminders, the dashboard, the JSON API, Socket.IO and MCP over HTTP
    Serve(ServeFlags),
    /// Watch every process on this home: events, health, calls and tokens
    Monitor,
    /// Check the set-up, and say how to mend what is wrong
    Doctor,
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Write this program with its plugins compiled, as `make install` and `make dist` do
    #[command(hide = true)]
    Pack { output: std::path::PathBuf },
    /// Print a script that makes Ctrl-G turn the typed line into a command
    ShellInit { shell: Shell },
    /// Print a command for a wish, and do not run it
    Suggest {
        /// [default: standard input]
        wish: Option<String>,
        #[arg(long, default_value = "bash")]
        shell: Shell,
        /// The model, in place of the default
        #[arg(long, value_name = "PROVIDER/NAME")]
        model: Option<String>,
    },
}

#[derive(Args, PartialEq)]
pub(crate) struct RecordFlags {
    /// Save what the call sees and gives, for `plugins test`
    #[arg(long = "record", id = "record", value_name = "FILE")]
    pub(crate) file: Option<PathBuf>,
    /// Record this setting or argument as it is, since it only looks like a secret
    #[arg(long = "no-mask", value_name = "NAME", requires = "record")]
    pub(crate) unmasked: Vec<String>,
}

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct CallFlags {
    /// Run against a copy of the files, print the diff and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Show each call's diff, and ask before it is committed
    #[arg(long)]
    pub(crate) interactive: bool,
}

#[derive(Args)]
pub(crate) struct ConversationFlags {
    /// The agent in agents/NAME.yaml [default: the thread's, or assistant]
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<AgentName>,
    /// The model, in place of the agent's own
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub(crate) model: Option<String>,
    /// Go on with this thread
    #[arg(long, value_name = "ID")]
    pub(crate) thread: Option<ThreadId>,
    /// Go on with the last thread
    #[arg(long = "continue", conflicts_with = "thread")]
    pub(crate) resume: bool,
    #[command(flatten)]
    pub(crate) calls: CallFlags,
}

#[derive(Subcommand)]
pub(crate) enum ModelsCommand {
    /// List the models at hand, and the providers
    List {
        /// Ask this provider for all of its models
        provider: Option<String>,
    },
    /// Download a local model, or check and mend the copy that is there
    Pull {
        #[arg(value_name = "local/NAME")]
        model: String,
    },
    /// Make a model the default, in config.yaml
    Use {
        #[arg(value_name = "PROVIDER/NAME")]
        model: String,
    },
}

#[derive(Subcommand)]
pub(crate) enum WorkspaceCommand {
    /// Create a workspace
    Create {
        name: WorkspaceName,
        /// Always work in this folder, wherever agentos is started
        #[arg(long = "folder", value_name = "DIR")]
        pinned: Option<PathBuf>,
    },
    /// List the workspaces
    List,
    /// Make a workspace the current one
    Switch { name: WorkspaceName },
}

#[derive(Subcommand)]
pub(crate) enum ThreadCommand {
    /// Create an empty thread and print its id
    Create { title: Option<String> },
    /// List the current workspace's threads, last used first
    List,
    /// Print a thread
    Show {
        /// [default: the thread that --continue would take]
        id: Option<ThreadId>,
    },
    /// Find the threads that have all of these words, in any message, call or result
    Search {
        /// A word, part of one, or a phrase in quotes
        #[arg(required = true, value_name = "TEXT")]
        terms: Vec<String>,
    },
    /// Give a thread another title
    Rename {
        id: ThreadId,
        #[arg(required = true)]
        title: Vec<String>,
    },
    /// Delete threads for good, with their runs in the memory and their goals
    Delete {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ThreadId>,
    },
    /// Choose who answers in a thread. Several agents answer one after another
    Assign {
        id: ThreadId,
        #[arg(required = true, value_name = "AGENT")]
        agents: Vec<AgentName>,
    },
}
