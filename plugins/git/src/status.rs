//! `git_status`.

mod porcelain;

use agentos_sdk::{Output, Result, data, tool};
use text_util::page::{self, NextPage};

use self::porcelain::{Branch, ChangeKind, FileState, FileStatus, WorkingTree};
use crate::{
    repository::Repository,
    visibility::{self, HIDDEN_WARNING, quote_path},
};

/// To see whether a submodule is dirty, git would run in it, under the submodule's own config.
const STATUS: &str = "status --porcelain -z --branch --find-renames --untracked-files=normal \
                      --ignore-submodules=dirty --";

#[data]
pub(crate) struct Status {
    branch: Option<String>,
    upstream: Option<String>,
    ahead: u64,
    behind: u64,
    items: Vec<FileStatus>,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<NextPage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Show the git branch and which files have changed.
#[tool(read)]
pub(crate) fn status(path: Option<String>, page: Option<usize>) -> Result<Output<Status>> {
    let repository = Repository::open()?;
    let pathspec = repository.pathspec(path.as_deref())?;
    let listing = repository.stdout(STATUS, &[pathspec])?;
    render(porcelain::parse(&listing, &repository.prefix, visibility::is_visible), page)
}

fn render(tree: WorkingTree, page: Option<usize>) -> Result<Output<Status>> {
    let mut text = branch_line(&tree.branch);
    let mut line_starts = Vec::new();
    for group in tree.files.chunk_by(|left, right| left.state == right.state) {
        text += heading(group[0].state);
        for file in group {
            line_starts.push(text.len());
            text += &file_line(file);
        }
    }
    if tree.files.is_empty() {
        text += "No changes.\n";
    }
    if tree.has_hidden_files {
        text += &format!("[{HIDDEN_WARNING}]\n");
    }
    let page = page::select(&text, page)?;
    let files = tree.files.into_iter().zip(line_starts);
    let items = files.filter(|(_, start)| page.range.contains(start)).map(|(file, _)| file);
    let data = Status {
        branch: tree.branch.name.map(str::to_owned),
        upstream: tree.branch.upstream.map(str::to_owned),
        ahead: tree.branch.commits("ahead"),
        behind: tree.branch.commits("behind"),
        items: items.collect(),
        truncated: tree.has_hidden_files || page.next.is_some(),
        next: page.next,
        warnings: Vec::from_iter(tree.has_hidden_files.then(|| HIDDEN_WARNING.to_owned())),
    };
    Ok(Output::new(page.rendered, data))
}

fn branch_line(branch: &Branch) -> String {
    let Some(name) = branch.name else { return "Not on a branch\n".to_owned() };
    let mut line = format!("On branch {name}");
    let separator = if branch.is_unborn { "..." } else { ", tracking " };
    line.extend(branch.upstream.map(|upstream| format!("{separator}{upstream}")));
    line.extend(branch.divergence.map(|divergence| format!(" [{divergence}]")));
    line + if branch.is_unborn { ", with no commits yet\n" } else { "\n" }
}

fn heading(state: FileState) -> &'static str {
    match state {
        FileState::Conflict => "Conflicts:\n",
        FileState::Staged => "Staged:\n",
        FileState::Unstaged => "Not staged:\n",
        FileState::Untracked => "Untracked:\n",
    }
}

fn file_line(file: &FileStatus) -> String {
    let label = match file.change {
        None => "",
        Some(ChangeKind::Added) => "added: ",
        Some(ChangeKind::Deleted) => "deleted: ",
        Some(ChangeKind::Renamed) => "renamed: ",
        Some(ChangeKind::Copied) => "copied: ",
        Some(ChangeKind::Modified) => "modified: ",
    };
    let from = file.from.as_ref().map(|from| format!("{} -> ", quote_path(from)));
    format!("  {label}{}{}\n", from.unwrap_or_default(), quote_path(&file.path))
}

#[cfg(test)]
mod tests {
    use agentos_sdk::json;

    use super::*;

    fn status(listing: &str, page: usize) -> Output<Status> {
        render(porcelain::parse(listing, "app/", |path| path != ".env"), Some(page)).unwrap()
    }

    #[test]
    fn changes_are_grouped_and_hidden_ones_left_out() {
        let listing = "## main...origin/main [ahead 1]\0RM app/new\0app/old\0UU app/both\0\
                       R  app/shown\0app/.env\0 D app/gone\0?? app/a\nb\0";
        let expected = "On branch main, tracking origin/main [ahead 1]\nConflicts:\n  both\n\
                        Staged:\n  renamed: old -> new\nNot staged:\n  modified: new\n  \
                        deleted: gone\nUntracked:\n  \"a\\nb\"\n[Hidden files are left out.]\n";
        let output = status(listing, 1);
        assert_eq!(output.text, expected);
        let expected = json!({
            "branch": "main",
            "upstream": "origin/main",
            "ahead": 1,
            "behind": 0,
            "items": [
                {"path": "both", "state": "conflict"},
                {"path": "new", "state": "staged", "change": "renamed", "from": "old"},
                {"path": "new", "state": "unstaged", "change": "modified"},
                {"path": "gone", "state": "unstaged", "change": "deleted"},
                {"path": "a\nb", "state": "untracked"},
            ],
            "truncated": true,
            "warnings": ["Hidden files are left out."],
        });
        assert_eq!(json!(output.data), expected);
    }

    #[test]
    fn each_kind_of_branch_header_is_read() {
        for (header, line, expected) in [
            ("HEAD (no branch)", "Not on a branch", json!([null, null, 0, 0])),
            ("No commits yet on a", "On branch a, with no commits yet", json!(["a", null, 0, 0])),
            ("a...o/a [gone]", "On branch a, tracking o/a [gone]", json!(["a", "o/a", 0, 0])),
            (
                "a...o/a [ahead 2, behind 3]",
                "On branch a, tracking o/a [ahead 2, behind 3]",
                json!(["a", "o/a", 2, 3]),
            ),
        ] {
            let Output { text, data, .. } = status(&format!("## {header}\0"), 1);
            assert_eq!(text, format!("{line}\nNo changes.\n"));
            assert_eq!(json!([data.branch, data.upstream, data.ahead, data.behind]), expected);
        }
    }

    #[test]
    fn each_page_has_the_items_that_its_text_shows() {
        let files: String = (0..2000).map(|number| format!("?? app/{number:010}\0")).collect();
        let pages = [1, 2].map(|page| status(&format!("## main\0{files}"), page));
        for Output { text, data, .. } in &pages {
            let shown: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("  ")).collect();
            assert_eq!(Vec::from_iter(data.items.iter().map(|file| &file.path)), shown);
        }
        let paging = pages.map(|page| json!([page.data.truncated, page.data.next]));
        assert_eq!(paging, [json!([true, {"page": 2}]), json!([false, null])]);
    }
}
