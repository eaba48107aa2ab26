//! `git_log`. It names no files.

use agentos_sdk::{Output, Result, data, tool};
use text_util::page::NextPage;

use crate::{
    repository::Repository,
    revision::{self, Revision},
};

/// Checking a signature runs the program that the repository names for it.
pub(crate) const LOG: &str =
    "log --no-show-signature --no-patch --no-notes --no-color --encoding=UTF-8 --date=short";
const COMMITS_PER_PAGE: usize = 20;
const MAX_LINE_BYTES: usize = 300;

#[data]
#[derive(Default)]
pub(crate) struct CommitList {
    items: Vec<Commit>,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<NextPage>,
}

#[data]
struct Commit {
    id: String,
    date: String,
    author: String,
    subject: String,
}

/// List git commits, newest first.
#[tool(read)]
pub(crate) fn log(
    path: Option<String>,
    /// A branch, commit or range (main..HEAD).
    commit: Option<String>,
    page: Option<u16>,
) -> Result<Output<CommitList>> {
    let repository = Repository::open()?;
    let pathspec = repository.pathspec(path.as_deref())?;
    let start = match Revision::parse(&repository, commit.as_deref())? {
        Some(revision) => Some(revision.argument()),
        None => revision::commit(&repository, "HEAD")?,
    };
    let Some(start) = start else { return Ok(render("", 1)) };
    let page = usize::from(page.unwrap_or(1).max(1));
    let mut arguments = vec![
        "--format=%h%x00%ad%x00%an%x00%s".to_owned(),
        format!("--skip={}", (page - 1) * COMMITS_PER_PAGE),
        format!("--max-count={}", COMMITS_PER_PAGE + 1),
        start,
        "--".to_owned(),
    ];
    // Any pathspec drops merges and empty commits, so the whole repository gets none.
    if !repository.prefix.is_empty() || pathspec != repository.pathspec(None)? {
        arguments.push(pathspec);
    }
    Ok(render(&repository.stdout(LOG, &arguments)?, page))
}

/// `listing` has one commit more than a page if there is a next one.
fn render(listing: &str, page: usize) -> Output<CommitList> {
    let mut list = CommitList::default();
    let mut text = String::new();
    let mut records = listing.lines();
    for record in records.by_ref().take(COMMITS_PER_PAGE) {
        let mut fields = record.splitn(4, '\0');
        let mut field = || clip(fields.next().unwrap_or_default()).to_owned();
        let commit = Commit { id: field(), date: field(), author: field(), subject: field() };
        let line = format!("{} {} {}: {}", commit.id, commit.date, commit.author, commit.subject);
        list.truncated |= line.len() > MAX_LINE_BYTES;
        text.extend([clip(&line), "\n"]);
        list.items.push(commit);
    }
    if records.next().is_some() {
        text += &format!("[Get older commits with page={}.]\n", page + 1);
        list.truncated = true;
        list.next = Some(NextPage::after(page));
    } else if list.items.is_empty() {
        text += "No commits.\n";
    }
    Output::new(text, list)
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_LINE_BYTES)]
}

#[cfg(test)]
mod tests {
    use agentos_sdk::json;

    use super::*;

    #[test]
    fn long_subject_is_cut_and_marks_the_list() {
        let output = render(&format!("abc\x002026-01-02\0Ada\0{}\n", "x".repeat(400)), 1);
        assert_eq!(output.text, format!("abc 2026-01-02 Ada: {}\n", "x".repeat(280)));
        let commit =
            json!({"id": "abc", "date": "2026-01-02", "author": "Ada", "subject": "x".repeat(300)});
        assert_eq!(json!(output.data), json!({"items": [commit], "truncated": true}));
    }
}
