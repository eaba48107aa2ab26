//! The flags of `mcp` and `serve`.

use agentos_protocol::PluginName;
use clap::{Args, ValueEnum};

#[derive(Args)]
pub(crate) struct ToolFilterFlags {
    /// Offer only this plugin's tools over MCP. It may be repeated
    #[arg(long = "plugin", value_name = "NAME")]
    pub(crate) plugins: Vec<PluginName>,
    /// Offer the shell plugin's tools over MCP too
    #[arg(long)]
    pub(crate) shell: bool,
}

#[derive(Args)]
pub(crate) struct ServeFlags {
    /// On 127.0.0.1. With 0, any that is free
    #[arg(long, value_name = "N", default_value_t = 7411)]
    pub(crate) port: u16,
    #[command(flatten)]
    pub(crate) filter: ToolFilterFlags,
    /// Print the dashboard's address with the token in it, and start nothing
    #[arg(long, conflicts_with = "print_service")]
    pub(crate) print_link: bool,
    /// Print a user service that runs this command [default: this system's kind]
    #[arg(long, value_name = "KIND", num_args = 0..=1, default_missing_value = NATIVE)]
    pub(crate) print_service: Option<ServiceManager>,
}

const NATIVE: &str = if cfg!(target_os = "macos") { "launchd" } else { "systemd" };

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ServiceManager {
    Systemd,
    Launchd,
}
