//! `git_diff`. It lists the changed names first, and asks for the contents of only visible ones.

use std::collections::BTreeSet;

use agentos_sdk::{Error, Output, Result, data, tool};
use text_util::{
    encoding::{UTF_8, decode},
    page::{self, NextPage},
};

use crate::{
    log::LOG,
    repository::Repository,
    revision::{self, Revision},
    visibility::{self, HIDDEN_WARNING},
};

/// Each of the first four options keeps git from running a program that the repository could name.
const DIFF: &str = "diff --no-ext-diff --no-textconv --ignore-submodules=dirty --submodule=short \
                    --relative --no-color -O/dev/null --src-prefix=a/ --dst-prefix=b/";
/// The files' names must fit on one command line.
const MAX_PATCH_FILES: usize = 500;

#[data]
pub(crate) struct Diff {
    text: String,
    files: usize,
    added: u64,
    removed: u64,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<NextPage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Show uncommitted changes to tracked files as a diff, or the changes of a commit.
#[tool(read)]
pub(crate) fn diff(
    path: Option<String>,
    /// Only what is staged.
    staged: Option<bool>,
    /// A commit or range (main..HEAD).
    commit: Option<String>,
    page: Option<usize>,
) -> Result<Output<Diff>> {
    let repository = Repository::open()?;
    let pathspec = repository.pathspec(path.as_deref())?;
    let revision = Revision::parse(&repository, commit.as_deref())?;
    let operands = operands(&repository, revision.as_ref(), staged == Some(true))?;
    let message = match revision {
        Some(Revision::Commit(id)) => {
            let format = "--format=%h %ad %an%n%B".to_owned();
            let message = repository.stdout(LOG, &[format, "-1".into(), id, "--".into()])?;
            format!("{}\n\n", message.trim_end())
        }
        _ => String::new(),
    };
    let run_diff = |options: &str, pathspecs: &[String]| {
        let rest = [&operands[..], &["--".to_owned()], pathspecs].concat();
        let bytes = repository.stdout_bytes(&format!("{DIFF} {options}"), &rest)?;
        let decoded = decode(&bytes, Some(UTF_8));
        Ok::<_, Error>((decoded.text.into_owned(), decoded.had_errors))
    };
    let (counts, _) = run_diff("--numstat -z --no-renames", &[pathspec])?;
    // In the whole folder, since a file's other name may be outside `path`.
    let (renames, _) = run_diff("--name-status -z --find-renames --diff-filter=R", &[])?;
    let changes = ChangedFiles::partition(&counts, &renames, visibility::is_visible);

    let (body, is_altered) = if changes.visible.is_empty() {
        (String::new(), false)
    } else if changes.visible.len() > MAX_PATCH_FILES {
        (message + &changes.summary(), true)
    } else {
        match run_diff("--patch --find-renames", &changes.pathspecs()) {
            Ok((patch, had_errors)) => (message + &patch, had_errors),
            Err(error) if error.code() == "limit" => (message + &changes.summary(), true),
            Err(error) => return Err(error),
        }
    };
    let mut report = if changes.visible.is_empty() { "No changes.\n" } else { &body }.to_owned();
    let mut warnings = Vec::new();
    if !changes.hidden.is_empty() {
        report += &format!("[{HIDDEN_WARNING}]\n");
        warnings.push(HIDDEN_WARNING.to_owned());
    }
    let page = page::select(&report, page)?;
    let data = Diff {
        text: page.part_of(&body).to_owned(),
        files: changes.visible.len(),
        added: changes.visible.iter().filter_map(|file| file.added).sum(),
        removed: changes.visible.iter().filter_map(|file| file.removed).sum(),
        truncated: is_altered || page.next.is_some() || !warnings.is_empty(),
        next: page.next,
        warnings,
    };
    Ok(Output::new(page.rendered, data))
}

/// Returns the arguments that name what is compared.
fn operands(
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

struct FileStat<'a> {
    path: &'a str,
    /// Counts of lines, or `None` for a binary file.
    added: Option<u64>,
    removed: Option<u64>,
}

struct ChangedFiles<'a> {
    visible: Vec<FileStat<'a>>,
    hidden: Vec<FileStat<'a>>,
}

impl<'a> ChangedFiles<'a> {
    fn partition(counts: &'a str, renames: &str, is_visible: impl Fn(&str) -> bool) -> Self {
        // A file that was or became hidden has the same contents under its other name.
        let renames: Vec<_> = renames.split_terminator('\0').collect();
        let aliases: BTreeSet<_> = (renames.as_chunks().0.iter())
            .filter(|[_score, from, to]| !is_visible(from) || !is_visible(to))
            .flat_map(|[_score, from, to]| [*from, *to])
            .collect();
        let changes = counts.split_terminator('\0').filter_map(|entry| {
            let mut fields = entry.splitn(3, '\t');
            Some(FileStat {
                added: fields.next()?.parse().ok(),
                removed: fields.next()?.parse().ok(),
                path: fields.next()?,
            })
        });
        let (visible, hidden) =
            changes.partition(|change| !aliases.contains(change.path) && is_visible(change.path));
        Self { visible, hidden }
    }

    fn pathspecs(&self) -> Vec<String> {
        // Where a file has become a folder, its name also matches all that is in that folder.
        let is_inside = |inner: &FileStat, outer: &FileStat| {
            inner.path.strip_prefix(outer.path).is_some_and(|rest| rest.starts_with('/'))
        };
        let excluded = (self.hidden.iter())
            .filter(|hidden| self.visible.iter().any(|visible| is_inside(hidden, visible)))
            .map(|hidden| format!(":(exclude,literal){}", utf8_ancestor(hidden.path)));
        let included = self.visible.iter().map(|change| format!(":(literal){}", change.path));
        included.chain(excluded).collect()
    }

    fn summary(&self) -> String {
        let line = |FileStat { path, added, removed }: &FileStat| match added.zip(*removed) {
            None => format!("{} binary\n", visibility::quote_path(path)),
            Some((added, removed)) => {
                format!("{} +{added} -{removed}\n", visibility::quote_path(path))
            }
        };
        let advice = match self.visible.len() {
            1 => "Read the file itself.",
            _ => "Give a `path` to see part of it.",
        };
        let lines: String = self.visible.iter().map(line).collect();
        format!("[The diff is too large to show. {advice}]\n{lines}")
    }
}

/// Returns `path`, or else the nearest folder above it whose name is UTF-8.
fn utf8_ancestor(path: &str) -> &str {
    let Some((start, _)) = path.split_once(char::REPLACEMENT_CHARACTER) else { return path };
    start.rsplit_once('/').map_or(start, |(folder, _)| folder)
}
