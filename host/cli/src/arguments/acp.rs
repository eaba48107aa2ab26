//! The flags of `acp`.

use agentos_protocol::AgentName;
use clap::{Args, ValueEnum};

#[derive(Args)]
pub(crate) struct AcpFlags {
    /// The agent that answers in new sessions
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<AgentName>,
    /// A model in place of the agent's own
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub(crate) model: Option<String>,
    /// Print the entry for an editor's settings, with these flags in it [default: zed]
    #[arg(long, value_name = "EDITOR", num_args = 0..=1, default_missing_value = "zed")]
    pub(crate) print_config: Option<Editor>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Editor {
    Zed,
    Jetbrains,
    /// With the plugin avante.nvim
    #[value(alias = "avante")]
    Neovim,
}
