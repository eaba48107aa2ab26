//! The arguments of `agentos mcp`.

use clap::{Args, Subcommand};

use super::ToolFilterFlags;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct McpFlags {
    #[command(subcommand)]
    pub(crate) command: Option<McpCommand>,
    #[command(flatten)]
    pub(crate) filter: ToolFilterFlags,
    /// Print the entry for the other agent's config, with these flags in it
    #[arg(long)]
    pub(crate) print_config: bool,
}

#[derive(Subcommand)]
pub(crate) enum McpCommand {
    /// Add a server to config.yaml
    Add(NewServer),
    /// List the servers, and start none
    List,
    /// Take a server out of config.yaml, and end its login
    Remove { name: String },
    /// Log in to a hosted server, in a browser
    Login {
        name: String,
        /// Ask for this scope too. It may be repeated
        #[arg(long = "scope", value_name = "SCOPE")]
        scopes: Vec<String>,
        /// Only print the address of the login page
        #[arg(long)]
        no_browser: bool,
    },
    /// Delete a server's tokens, and revoke them
    Logout { name: String },
    /// List the servers' prompts
    Prompts,
    /// List the servers' resources
    Resources,
}

#[derive(Args)]
pub(crate) struct NewServer {
    /// The name that its tools' names will start with
    pub(crate) name: String,
    /// The address of a hosted server
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    pub(crate) url: Option<String>,
    /// The program of a local server, and its arguments
    #[arg(last = true)]
    pub(crate) command: Vec<String>,
    /// A header for each request. It may be repeated
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", conflicts_with = "command")]
    pub(crate) headers: Vec<String>,
    /// An environment variable for the program. It may be repeated
    #[arg(long, short, value_name = "NAME=VALUE", conflicts_with = "url")]
    pub(crate) env: Vec<String>,
    /// Let this tool run without approval. It may have `*`, and be repeated
    #[arg(long, value_name = "TOOL")]
    pub(crate) safe: Vec<String>,
}
