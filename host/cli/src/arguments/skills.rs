//! The arguments of `agentos skills`.

use agentos_protocol::SkillName;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum SkillsCommand {
    /// List the skills that agents have here, and say what is wrong with any other
    List,
    /// Copy skills into the home
    Add {
        /// A folder with a SKILL.md, a folder of such folders, or a git repository's address
        source: String,
        /// Add only this one. It may be repeated
        #[arg(long = "skill", value_name = "NAME")]
        only: Vec<SkillName>,
        /// Replace a skill that has the same name
        #[arg(long)]
        replace: bool,
    },
    /// Delete a skill from the home
    Remove { name: SkillName },
}
