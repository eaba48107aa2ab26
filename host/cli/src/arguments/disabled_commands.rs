//! `disabled_commands` in the config.

use std::iter::successors;

use agentos_home::Home;
use agentos_protocol::Failure;
use agentos_text as text;
use clap::{ArgMatches, Command, CommandFactory};

use super::Arguments;

/// Returns the command's words, such as `plugins install`.
pub(crate) fn command_path(matches: &ArgMatches) -> String {
    let levels = successors(matches.subcommand(), |(_, inner)| inner.subcommand());
    levels.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

fn all_under(parent: &Command) -> Vec<String> {
    let with_inner = |command: &Command| {
        let name = command.get_name();
        let inner = all_under(command).into_iter().map(|inner| format!("{name} {inner}"));
        inner.chain([name.to_owned()]).collect::<Vec<_>>()
    };
    parent.get_subcommands().flat_map(with_inner).collect()
}

/// Fails if the command is disabled. An entry that names no command is an error, or the person
/// would believe one to be off.
pub(crate) fn check_enabled(command: &str, home: &Home) -> Result<(), Failure> {
    let entries = &home.config().disabled_commands;
    let file = home.config_file();
    if entries.is_empty() {
        return Ok(());
    }
    let known = all_under(&Arguments::command());
    for entry in entries {
        let entry = entry.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let entry = entry.trim_start_matches("agentos ").to_owned();
        if !known.contains(&entry) {
            let likely = text::closest(&entry, known.iter().map(String::as_str));
            let problem = format!("disabled_commands has {entry:?}, which is no command");
            return Err(Failure::failed(format!("{}: {problem}", file.display()))
                .hint(likely.map_or("To see them: agentos help".into(), |it| {
                    format!("Did you mean {it}?")
                })));
        }
        if format!("{command} ").starts_with(&format!("{entry} ")) {
            return Err(Failure::denied(format!("agentos {entry} is disabled")).hint(format!(
                "To use it, take it out of disabled_commands in {}",
                file.display()
            )));
        }
    }
    Ok(())
}
