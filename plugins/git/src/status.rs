//! `git_status`.

use agentos_sdk::{Result, tool};
use text_util::page;

use crate::{repository::Repository, visibility};

/// To see whether a submodule is dirty, git would run in it, under the submodule's own config.
const STATUS: &str = "status --porcelain -z --branch --find-renames --untracked-files=normal \
                      --ignore-submodules=dirty --";
const HEADINGS: [&str; 4] = ["Conflicts", "Staged", "Not staged", "Untracked"];

/// Show the git branch and which files have changed.
#[tool(external)]
pub(crate) fn status(path: Option<String>, page: Option<usize>) -> Result<String> {
    let repository = Repository::open()?;
    let pathspec = repository.pathspec(path.as_deref())?;
    let listing = repository.stdout(STATUS, &[pathspec])?;
    page::select(&render(&listing, &repository.prefix, visibility::is_visible), page)
}

fn render(listing: &str, prefix: &str, is_visible: impl Fn(&str) -> bool) -> String {
    let visible = |path: &str| {
        let path = path.strip_prefix(prefix)?;
        let path = if path.is_empty() { "./" } else { path };
        is_visible(path).then(|| visibility::quote_path(path))
    };
    let mut fields = listing.split_terminator('\0');
    let mut report = branch(fields.next().unwrap_or_default());
    let mut groups = HEADINGS.map(|_| String::new());
    let mut hides = false;
    while let Some((code, path)) = fields.next().and_then(|entry| entry.split_at_checked(3)) {
        let source = code.contains(['R', 'C']).then(|| fields.next()).flatten();
        let (Some(path), None | Some(Some(_))) = (visible(path), source.map(visible)) else {
            hides = true;
            continue;
        };
        let line = |letter: u8| match (letter, source.and_then(visible)) {
            (b' ', _) => String::new(),
            (b'A', _) => format!("  added: {path}\n"),
            (b'D', _) => format!("  deleted: {path}\n"),
            (b'R', Some(source)) => format!("  renamed: {source} -> {path}\n"),
            (b'C', Some(source)) => format!("  copied: {source} -> {path}\n"),
            _ => format!("  modified: {path}\n"),
        };
        let [conflicts, staged, unstaged, untracked] = &mut groups;
        match code.as_bytes() {
            [b'U', ..] | [_, b'U', _] | b"AA " | b"DD " => *conflicts += &format!("  {path}\n"),
            [b'?', ..] => *untracked += &format!("  {path}\n"),
            [index, tree, ..] => {
                *staged += &line(*index);
                *unstaged += &line(*tree);
            }
            _ => {}
        }
    }
    for (heading, lines) in HEADINGS.iter().zip(&groups).filter(|(_, lines)| !lines.is_empty()) {
        report += &format!("{heading}:\n{lines}");
    }
    if groups.iter().all(String::is_empty) {
        report += "No changes.\n";
    }
    report + if hides { visibility::LEFT_OUT } else { "" }
}

fn branch(header: &str) -> String {
    let header = header.trim_start_matches("## ");
    match header.strip_prefix("No commits yet on ") {
        Some(name) => format!("On branch {name}, with no commits yet\n"),
        None if header == "HEAD (no branch)" => "Not on a branch\n".to_owned(),
        None => format!("On branch {}\n", header.replacen("...", ", tracking ", 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_grouped_and_hidden_ones_left_out() {
        let listing = "## main...origin/main [ahead 1]\0RM app/new\0app/old\0UU app/both\0\
                       R  app/shown\0app/.env\0 D app/gone\0?? app/a\nb\0";
        let expected = "On branch main, tracking origin/main [ahead 1]\nConflicts:\n  both\n\
                        Staged:\n  renamed: old -> new\nNot staged:\n  modified: new\n  \
                        deleted: gone\nUntracked:\n  \"a\\nb\"\n[Hidden files are left out.]\n";
        assert_eq!(render(listing, "app/", |path| path != ".env"), expected);
    }
}
