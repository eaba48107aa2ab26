//! The arguments of `agentos tasks` and `agentos notes`.

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum TasksCommand {
    /// List the open tasks, soonest first [default]
    #[command(alias = "ls")]
    List {
        /// Which tasks, in place of the open ones
        #[arg(value_parser = ["today", "overdue", "upcoming", "done", "all"])]
        when: Option<String>,
        /// Only this agent's
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
    /// Add a to-do or a reminder
    Add {
        #[arg(required = true)]
        title: Vec<String>,
        #[command(flatten)]
        fields: TaskFields,
    },
    /// Mark a task as done
    #[command(visible_alias = "done")]
    Complete {
        /// Its id, or words of its title
        #[arg(required = true)]
        task: Vec<String>,
    },
    /// Find tasks, open or done, by words or parts of words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Change a task. "none" removes its due time, repeat or agent
    Edit {
        id: u32,
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        fields: TaskFields,
    },
    /// Delete a task and its reminders
    #[command(aliases = ["rm", "remove"])]
    Delete { id: u32 },
    /// Start a task's agent now
    Run { id: u32 },
}

#[derive(Args)]
pub(crate) struct TaskFields {
    /// Such as "tomorrow 2pm" or "in 20 minutes"
    #[arg(long, value_name = "WHEN")]
    pub(crate) due: Option<String>,
    /// Such as "every weekday at 9", or cron
    #[arg(long, value_name = "WHEN")]
    pub(crate) repeat: Option<String>,
    /// An agent that does it when it is due
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
}

const NOTE_KINDS: [&str; 5] = ["fact", "preference", "contact", "procedure", "journal"];

#[derive(Subcommand)]
pub(crate) enum NotesCommand {
    /// List the notes [default]
    #[command(alias = "ls")]
    List {
        /// Only those of this kind
        #[arg(long, value_parser = NOTE_KINDS)]
        kind: Option<String>,
    },
    /// Save a note
    Add {
        #[arg(required = true)]
        text: Vec<String>,
        /// A preference goes with every conversation [default: fact]
        #[arg(long, value_parser = NOTE_KINDS)]
        kind: Option<String>,
    },
    /// Find notes by words, parts of words or meaning, best first
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// The most to show
        #[arg(long, default_value = "20")]
        limit: std::num::NonZeroUsize,
    },
    /// Replace a note
    Edit {
        /// Words that only this note has
        note: String,
        /// The whole new note
        text: String,
    },
    /// Delete a note
    #[command(aliases = ["rm", "remove", "delete"])]
    Forget {
        /// Words that only this note has
        #[arg(required = true)]
        note: Vec<String>,
    },
}
