//! What users type to work with a repository's `agentos.yaml`.

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum ProjectCommand {
    /// Show what the project brings, ask, and install it for this folder
    Accept {
        /// Fail if the lock file lacks a plugin, and never write it
        #[arg(long, conflicts_with = "update")]
        locked: bool,
        /// Lock what each source has now, in place of the locked builds
        #[arg(long)]
        update: bool,
    },
    /// Show what the project brings, and whether you have accepted it
    Show,
    /// Withdraw your acceptance, and remove the project's plugins, grants and secrets
    Forget,
}
