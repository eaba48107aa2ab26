//! Runs git so that it changes nothing and starts no program that a repository names.

use std::{collections::BTreeSet, path::Path};

use agentos_sdk::{
    Error, Result,
    commands::{self, Command, Output},
};
use text_util::encoding::{UTF_8, decode};

use crate::visibility;

/// How every command starts, and so what the manifest asks for. A grant cannot reach as far as the
/// subcommand, since the options that switch off a repository's filters have to come before it.
const COMMAND_PREFIX: &str =
    "git --no-pager --no-optional-locks -c core.fsmonitor= -c core.hooksPath=/dev/null";
/// A diff would rewrite the index despite `--no-optional-locks`, and a log would follow a file out
/// of the working folder. For `safe.bareRepository`, see [`could_be_forged`].
const SAFETY_OPTIONS: &str = "-c diff.autoRefreshIndex=false -c log.follow=false \
                        -c safe.bareRepository=explicit \
                        -c core.quotePath=false --no-literal-pathspecs";
/// The host keeps only the end of a longer output, which cannot be parsed.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

pub(crate) struct Repository {
    options: Vec<String>,
    /// The working folder's path from the repository's root: empty, or with a final slash.
    pub(crate) prefix: String,
    root: String,
}

impl Repository {
    pub(crate) fn open() -> Result<Self> {
        visibility::require(".")?;
        let options = [COMMAND_PREFIX, SAFETY_OPTIONS].into_iter().flat_map(str::split_whitespace);
        let options = options.map(String::from).collect();
        let mut repository = Self { options, prefix: String::new(), root: String::new() };

        let location =
            "rev-parse --is-inside-work-tree --absolute-git-dir --show-toplevel --show-prefix";
        let location = repository.stdout(location, &[])?;
        let ["true", git_directory, root, prefix] =
            location.split_terminator('\n').collect::<Vec<_>>()[..]
        else {
            return Err(Error::new("the working folder is not in a repository's working tree"));
        };
        if could_be_forged(Path::new(git_directory), &Path::new(root).join(prefix)) {
            return Err(bare_repository_error());
        }
        repository.root = root.to_owned();
        repository.prefix = prefix.to_owned();

        let keys = repository.stdout("config --list --includes --name-only --null", &[])?;
        repository.options.extend(config_overrides(&keys)?);
        Ok(repository)
    }

    /// `fixed` is split at spaces, so whatever a caller gave belongs in `rest`.
    pub(crate) fn run(&self, fixed: &str, rest: &[String]) -> Result<Output> {
        let options = self.options.iter().map(String::as_str);
        let words = options.chain(fixed.split_whitespace()).chain(rest.iter().map(|it| &**it));
        commands::run(Command::new(words).confined())
    }

    /// Returns the output as text, in which a name that is not UTF-8 has U+FFFD.
    pub(crate) fn stdout(&self, fixed: &str, rest: &[String]) -> Result<String> {
        Ok(decode(&self.stdout_bytes(fixed, rest)?, Some(UTF_8)).text.into_owned())
    }

    pub(crate) fn stdout_bytes(&self, fixed: &str, rest: &[String]) -> Result<Vec<u8>> {
        let output = self.run(fixed, rest)?;
        if output.status != 0 {
            return Err(git_error(&decode(&output.stderr, Some(UTF_8)).text));
        }
        if output.stdout.len() >= MAX_OUTPUT_BYTES {
            return Err(Error::new("git printed more than 1 MiB")
                .hint("Give a `path` with fewer changes.")
                .with_code("limit"));
        }
        Ok(output.stdout)
    }

    /// Turns a `path` argument into a pathspec for a visible part of the working folder.
    pub(crate) fn pathspec(&self, path: Option<&str>) -> Result<String> {
        let folder = format!("{}/{}", self.root.trim_end_matches('/'), self.prefix);
        let path = visibility::relative(path.unwrap_or_default(), &folder)?;
        visibility::require(&path)?;
        Ok(format!(":(literal){path}"))
    }
}

/// Git takes any folder with the right few files for a git directory, and tools may write those
/// anywhere but in a `.git`. Its alternates could then name any repository on the machine. Git
/// before 2.38 has no setting against that.
fn could_be_forged(git_directory: &Path, folder: &Path) -> bool {
    let is_guarded = |path: &Path| path.iter().any(|name| name == ".git");
    match git_directory.strip_prefix(folder) {
        Ok(inside) => !is_guarded(inside),
        Err(_) => folder.starts_with(git_directory) && !is_guarded(git_directory),
    }
}

fn bare_repository_error() -> Error {
    Error::new("the working folder is not in a repository's working tree")
        .hint("A bare repository, or one whose data is here outside `.git`, is not read.")
}

/// Returns the options that switch off a configuration's programs. Each filter needs its own.
fn config_overrides(keys: &str) -> Result<Vec<String>> {
    let keys: Vec<_> = keys.split('\0').collect();
    // Our own setting is missing when GIT_CONFIG makes git list some other file.
    if !keys.contains(&"core.hookspath") || !keys.contains(&"diff.autorefreshindex") {
        return Err(Error::new("git did not list its whole configuration")
            .hint("Unset the variable GIT_CONFIG."));
    }
    let filter = |key: &&str| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned());
    let mut options = Vec::new();
    for name in keys.iter().filter_map(filter).collect::<BTreeSet<_>>() {
        if name.contains(['=', char::REPLACEMENT_CHARACTER]) {
            return Err(Error::new(format!("the git filter {name:?} cannot be switched off"))
                .hint("Rename it in the repository's configuration."));
        }
        for setting in ["clean=", "smudge=", "process=", "required=false"] {
            options.extend(["-c".to_owned(), format!("filter.{name}.{setting}")]);
        }
    }
    // Only where it matters, since git before 2.45 refuses the option.
    let partial_clone_keys = [".promisor", ".partialclone", ".partialclonefilter"];
    if keys.iter().any(|key| partial_clone_keys.iter().any(|ending| key.ends_with(ending))) {
        options.push("--no-lazy-fetch".to_owned());
    }
    Ok(options)
}

fn git_error(stderr: &str) -> Error {
    if stderr.contains("--no-lazy-fetch") {
        return Error::new("a partial clone needs git 2.45 or later");
    }
    if stderr.contains("safe.bareRepository") {
        return bare_repository_error();
    }
    // Warnings are left out, since they may name hidden files.
    let cause = stderr.lines().find_map(|line| line.strip_prefix("fatal: "));
    let cause = cause.or(stderr.lines().last()).unwrap_or("it gave no reason");
    let error = Error::new(format!("git failed: {cause}"));
    if stderr.contains("lazy fetching disabled") || stderr.contains("promisor remote") {
        return error.hint("This partial clone lacks that content, and this tool never fetches.");
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = "core.hookspath\0diff.autorefreshindex\0";

    #[test]
    fn each_filter_is_switched_off_once() {
        let options =
            config_overrides(&format!("filter.A.b.clean\0filter.A.b.required\0{OURS}")).unwrap();
        let expected = "-c filter.A.b.clean= -c filter.A.b.smudge= -c filter.A.b.process= \
                        -c filter.A.b.required=false";
        assert_eq!(options.join(" "), expected);
    }

    #[test]
    fn configuration_that_cannot_be_disarmed_is_refused() {
        assert!(config_overrides(&format!("filter.a=b.clean\0{OURS}")).is_err());
        assert!(config_overrides(&format!("filter.\u{fffd}.clean\0{OURS}")).is_err());
        assert!(config_overrides("user.name\0").is_err());
    }

    #[test]
    fn git_directory_that_tools_could_have_written_is_refused() {
        let is_refused = |path| could_be_forged(Path::new(path), Path::new("/work/app/"));
        for path in ["/work/app", "/work/app/data", "/work/app/x.git", "/work"] {
            assert!(is_refused(path), "{path}");
        }
        for path in
            ["/work/app/.git", "/work/.git/modules/app", "/work/apple", "/bare/worktrees/app"]
        {
            assert!(!is_refused(path), "{path}");
        }
    }
}
