//! `git_diff`. It lists the changed names first, and asks for the contents of only the visible ones.

use std::collections::BTreeSet;

use agentos_sdk::{Error, Result, tool};
use texts::page;

use crate::{
    log::LOG,
    repository::Repository,
    revision::{self, Revision},
    sight,
};

/// Each of the first four keeps git from running a program that the repository could name.
const DIFF: &str = "diff --no-ext-diff --no-textconv --ignore-submodules=dirty --submodule=short \
                    --relative --no-color -O/dev/null --src-prefix=a/ --dst-prefix=b/";
/// Their names must fit on one command line.
const MOST_FILES: usize = 500;

/// Show uncommitted changes to tracked files as a diff, or the changes of a commit.
#[tool(external)]
pub(crate) fn diff(
    path: Option<String>,
    /// Only what is staged.
    staged: Option<bool>,
    /// A commit or range (main..HEAD).
    commit: Option<String>,
    page: Option<usize>,
) -> Result<String> {
    let repository = Repository::open()?;
    let pathspec = repository.pathspec(path.as_deref())?;
    let revision = Revision::given(&repository, commit.as_deref())?;
    let sides = sides(&repository, revision.as_ref(), staged == Some(true))?;
    let message = match revision {
        Some(Revision::Commit(id)) => {
            let format = "--format=%h %ad %an%n%B".to_owned();
            let message = repository.text(LOG, &[format, "-1".into(), id, "--".into()])?;
            format!("{}\n\n", message.trim_end())
        }
        _ => String::new(),
    };
    let run = |options: &str, pathspecs: &[String]| {
        let rest = [&sides[..], &["--".to_owned()], pathspecs].concat();
        repository.text(&format!("{DIFF} {options}"), &rest)
    };
    let counts = run("--numstat -z --no-renames", &[pathspec])?;
    // In the whole folder, since a file's other name may be outside `path`.
    let renames = run("--name-status -z --find-renames --diff-filter=R", &[])?;
    let changes = Changes::sort(&counts, &renames, sight::is_visible);

    let mut report = if changes.visible.is_empty() {
        "No changes.\n".to_owned()
    } else if changes.visible.len() > MOST_FILES {
        message + &changes.summary()
    } else {
        match run("--patch --find-renames", &changes.pathspecs()) {
            Err(error) if error.code() == "limit" => message + &changes.summary(),
            patch => message + &patch?,
        }
    };
    if !changes.hidden.is_empty() {
        report += sight::LEFT_OUT;
    }
    page::select(&report, page)
}

/// The arguments that name what is compared.
fn sides(
    repository: &Repository,
    revision: Option<&Revision>,
    staged: bool,
) -> Result<Vec<String>> {
    Ok(match (revision, staged) {
        (None, false) => vec![revision::base(repository, "HEAD")?],
        (None, true) => vec!["--cached".to_owned(), revision::base(repository, "HEAD")?],
        (Some(Revision::Commit(id)), false) => {
            vec![revision::base(repository, &format!("{id}^"))?, id.clone()]
        }
        (Some(range), false) => vec![range.argument()],
        (Some(_), true) => {
            return Err(
                Error::new("give `staged` or `commit`, not both").with_code("invalid-arguments")
            );
        }
    })
}

struct Change<'a> {
    path: &'a str,
    /// Counts of lines, or `-` for a binary file.
    added: &'a str,
    removed: &'a str,
}

struct Changes<'a> {
    visible: Vec<Change<'a>>,
    hidden: Vec<Change<'a>>,
}

impl<'a> Changes<'a> {
    fn sort(counts: &'a str, renames: &str, is_visible: impl Fn(&str) -> bool) -> Self {
        // A file that was or became hidden has the same contents under its other name.
        let renames: Vec<_> = renames.split_terminator('\0').collect();
        let aliases: BTreeSet<_> = (renames.as_chunks().0.iter())
            .filter(|[_score, from, to]| !is_visible(from) || !is_visible(to))
            .flat_map(|[_score, from, to]| [*from, *to])
            .collect();
        let changes = counts.split_terminator('\0').filter_map(|entry| {
            let mut fields = entry.splitn(3, '\t');
            Some(Change { added: fields.next()?, removed: fields.next()?, path: fields.next()? })
        });
        let (visible, hidden) =
            changes.partition(|change| !aliases.contains(change.path) && is_visible(change.path));
        Self { visible, hidden }
    }

    fn pathspecs(&self) -> Vec<String> {
        // Where a file has become a folder, its name also matches all that is in that folder.
        let is_inside = |inner: &Change, outer: &Change| {
            inner.path.strip_prefix(outer.path).is_some_and(|rest| rest.starts_with('/'))
        };
        let excluded = (self.hidden.iter())
            .filter(|hidden| self.visible.iter().any(|visible| is_inside(hidden, visible)))
            .map(|hidden| format!(":(exclude,literal){}", nameable(hidden.path)));
        let included = self.visible.iter().map(|change| format!(":(literal){}", change.path));
        included.chain(excluded).collect()
    }

    fn summary(&self) -> String {
        let line = |Change { path, added, removed }: &Change| match *added {
            "-" => format!("{} binary\n", sight::shown(path)),
            _ => format!("{} +{added} -{removed}\n", sight::shown(path)),
        };
        let advice = match self.visible.len() {
            1 => "Read the file itself.",
            _ => "Give a `path` to see part of it.",
        };
        let lines: String = self.visible.iter().map(line).collect();
        format!("[The diff is too large to show. {advice}]\n{lines}")
    }
}

/// `path`, or else the nearest folder above it whose name is UTF-8.
fn nameable(path: &str) -> &str {
    let Some((start, _)) = path.split_once(char::REPLACEMENT_CHARACTER) else { return path };
    start.rsplit_once('/').map_or(start, |(folder, _)| folder)
}
