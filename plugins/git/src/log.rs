//! `git_log`. It names no files.

use agentos_sdk::{Result, tool};

use crate::{
    repository::Repository,
    revision::{self, Revision},
};

/// Checking a signature runs the program that the repository names for it.
pub(crate) const LOG: &str =
    "log --no-show-signature --no-patch --no-notes --no-color --encoding=UTF-8 --date=short";
const COMMITS_PER_PAGE: usize = 20;
const MAX_LINE_BYTES: usize = 300;

/// List git commits, newest first.
#[tool(external)]
pub(crate) fn log(
    path: Option<String>,
    /// A branch, commit or range (main..HEAD).
    commit: Option<String>,
    page: Option<u16>,
) -> Result<String> {
    let repository = Repository::open()?;
    let pathspec = repository.pathspec(path.as_deref())?;
    let start = match Revision::parse(&repository, commit.as_deref())? {
        Some(revision) => Some(revision.argument()),
        None => revision::commit(&repository, "HEAD")?,
    };
    let Some(start) = start else { return Ok("No commits.\n".to_owned()) };
    let page = usize::from(page.unwrap_or(1).max(1));
    let mut arguments = vec![
        "--format=%h %ad %an: %s".to_owned(),
        format!("--skip={}", (page - 1) * COMMITS_PER_PAGE),
        format!("--max-count={}", COMMITS_PER_PAGE + 1),
        start,
        "--".to_owned(),
    ];
    // Any pathspec drops merges and empty commits, so the whole repository gets none.
    if !repository.prefix.is_empty() || pathspec != repository.pathspec(None)? {
        arguments.push(pathspec);
    }
    let listing = repository.stdout(LOG, &arguments)?;
    let mut lines = listing.lines().map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
    let report: String =
        lines.by_ref().take(COMMITS_PER_PAGE).flat_map(|line| [line, "\n"]).collect();
    Ok(match lines.next() {
        Some(_) => format!("{report}[Get older commits with page={}.]\n", page + 1),
        None if report.is_empty() => "No commits.\n".to_owned(),
        None => report,
    })
}
