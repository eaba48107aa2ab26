//! Tells the model which of the sandbox's rules a command ran into, and how to go on.
//!
//! A file that is left out of the view is simply missing to the command, and the kernel tells nobody.
//! So after a failure, the paths that its errors name are checked against the view. If it printed
//! nothing that we can read, those in the command itself are.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use agentos_confine::{Attempt, Exit, RepositoryData, View};
use agentos_overlay::{AccessMode, CommandLayers, Error, Refusal};

use super::CommandRunner;
use crate::grant_checks::denials;

pub(super) const LEFT_PROCESSES: &str = "It left processes running, which were stopped when it ended. \
    To keep one running, start it as a background job, without `&`.";
const RUN_OUTSIDE: &str = "If it must have that, run it with `outside: true`, which asks the user.";
const MAX_PATH_NOTES: usize = 3;
/// Programs report the cause at the end.
const MAX_SEARCHED_BYTES: usize = 8 << 10;
/// Other programs have only their words for these errors.
const MISSING_ERRORS: [&str; 8] = [
    "no such file",
    "enoent",
    "not found",
    "not exist",
    "cannot open",
    "can't open",
    "cannot find",
    "denied",
];
const READ_ONLY_ERRORS: [&str; 3] = ["Read-only file system", "read-only file system", "EROFS"];
const UNMAPPED_ID_ERROR: &str = "Value too large for defined data type";
const NO_REPOSITORY_ERROR: &str = "not a git repository";

/// What is known of a confined command that has ended.
pub(super) struct Evidence<'a> {
    pub(super) exit: &'a Exit,
    pub(super) argv: &'a [String],
    /// The folder that it started in.
    pub(super) folder: &'a Path,
    pub(super) outputs: [&'a [u8]; 2],
    pub(super) view: &'a View,
    pub(super) layers: &'a CommandLayers,
}

/// Returns the refusal for a hidden entry that the command tried to delete.
pub(super) fn removed_hidden(evidence: &Evidence<'_>) -> Option<Error> {
    evidence.exit.attempts.iter().find_map(|attempt| match attempt {
        Attempt::RemoveHidden(path) => evidence.layers.check(&path.0, AccessMode::Write).err(),
        _ => None,
    })
}

pub(super) fn notes(runner: &CommandRunner<'_>, evidence: &Evidence<'_>) -> Vec<String> {
    let has_failed = evidence.exit.status != 0;
    let describe = |attempt: &Attempt| {
        match attempt {
        Attempt::WriteHome(path) => Some(format!("It wrote {}, which is outside the working folder and was discarded.", path.0.display())),
        Attempt::Connect(address) if has_failed => Some(format!("It connected to {address} itself. The network is open only through the proxy in HTTPS_PROXY.")),
        Attempt::LookUp if has_failed => Some("It looked up a host name itself. The network is open only through the proxy in HTTPS_PROXY.".into()),
        _ => None,
    }
    };
    let mut notes: Vec<_> =
        evidence.exit.attempts.iter().filter_map(describe).take(MAX_PATH_NOTES).collect();
    if has_failed {
        let ends = evidence.outputs.map(|it| &it[it.len().saturating_sub(MAX_SEARCHED_BYTES)..]);
        let errors = ends.map(String::from_utf8_lossy).join("\n");
        let texts = match errors.trim() {
            "" => unquoted(evidence.argv),
            errors => errors
                .lines()
                .filter(|line| MISSING_ERRORS.iter().any(|it| line.to_lowercase().contains(it)))
                .collect(),
        };
        let paths: BTreeSet<_> = texts
            .into_iter()
            .flat_map(words)
            .filter_map(|word| resolve(word, evidence.folder))
            .collect();
        let unseen = paths.iter().filter_map(|path| why_unseen(path, runner, evidence));
        let explain = |error| {
            denials::explain(runner.request, runner.call, &error, Some(AccessMode::Read)).message
        };
        notes.extend(unseen.take(MAX_PATH_NOTES).map(explain));
        notes.extend(errors.lines().find(|line| READ_ONLY_ERRORS.iter().any(|it| line.contains(it))).map(|line| {
            let path = words(line).filter(|word| word.starts_with('/')).last().unwrap_or("what it tried to");
            format!("It cannot write {path}. Only the folders that are granted for writing can be changed.")
        }));
        if errors.contains(UNMAPPED_ID_ERROR) {
            notes.push(
                "It cannot change a file or folder that belongs to another user or group.".into(),
            );
        }
        if errors.contains(NO_REPOSITORY_ERROR)
            && !RepositoryData::find(&runner.request.options.folder).enclosing.is_empty()
        {
            notes.push(
                "The repository's top is above the working folder, and cannot be seen.".into(),
            );
        }
    }
    let can_go_outside = runner.request.options.attached.is_none()
        && runner.call.max_effect() > runner.call.effect();
    notes.extend((!notes.is_empty() && can_go_outside).then(|| RUN_OUTSIDE.into()));
    notes
}

/// Returns the parts of a command that are not sentences in quotes.
fn unquoted(argv: &[String]) -> Vec<&str> {
    let parts = argv.iter().flat_map(|word| word.split(['"', '\'']).enumerate());
    parts
        .filter(|(index, part)| index % 2 == 0 || !part.contains(' '))
        .map(|(_, part)| part)
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |it: char| it.is_whitespace() || "\"'`‘’“”()[]<>|;,:=&".contains(it);
    text.split(is_separator).filter(|word| !word.is_empty())
}

fn resolve(word: &str, folder: &Path) -> Option<PathBuf> {
    let in_home = word.strip_prefix("~/").or(word.strip_prefix("$HOME/"));
    let named = in_home
        .map_or_else(|| Some(folder.join(word)), |rest| Some(std::env::home_dir()?.join(rest)))?;
    let mut path = PathBuf::new();
    for part in named.components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            part => path.push(part),
        }
    }
    Some(path)
}

/// Outside the working folder and `/tmp`, the answer does not depend on whether the path exists,
/// which the command may not learn.
fn why_unseen(path: &Path, runner: &CommandRunner<'_>, evidence: &Evidence<'_>) -> Option<Error> {
    let error = evidence.layers.check(path, AccessMode::Stat).err()?;
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    let is_denied = match &error {
        _ if path.starts_with(&runner.request.options.folder) => {
            evidence.layers.hidden.iter().any(|it| path.starts_with(it))
                || (matches!(error, Error::Refused { refusal: Refusal::NoReadGrant, .. })
                    && is_there(path))
        }
        Error::Refused { refusal: Refusal::Reserved, .. } => true,
        Error::Refused { refusal: Refusal::Hidden(_), .. }
            if evidence.layers.hidden.iter().any(|it| path.starts_with(it)) =>
        {
            true
        }
        _ if evidence.view.shows(path) => false,
        _ if evidence.view.is_private(path) => is_there(path),
        _ => is_there(&path.iter().take(2).collect::<PathBuf>()),
    };
    is_denied.then_some(error)
}
