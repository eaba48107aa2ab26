//! What the overlay knows of a repository's own files, which commands may change.

mod index;

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use crate::patterns::fold;

pub(crate) use index::GitIndex;

const DATA_FOLDERS: [&str; 3] = [".git", ".hg", ".jj"];
/// These name commands, or other folders to take them or objects from.
const CONFIG_NAMES: [&str; 8] = [
    "config",
    "config.worktree",
    "config.toml",
    "hgrc",
    "commondir",
    "gitdir",
    "attributes",
    "alternates",
];
/// All that `git init` and `git clone` put in a new repository's config.
const PLAIN_SETTINGS: &str = "repositoryformatversion filemode bare logallrefupdates ignorecase \
    precomposeunicode symlinks objectformat refstorage url fetch remote merge tagopt";

fn is_data_folder(name: &OsStr) -> bool {
    let may_be = name.as_encoded_bytes().first().is_some_and(|it| *it == b'.' || !it.is_ascii());
    may_be && DATA_FOLDERS.contains(&&*fold(name))
}

/// Returns the outermost `.git`, `.hg` or `.jj` that `path` is, or is inside.
pub(crate) fn data_folder(path: &Path) -> Option<&Path> {
    let depth = path.iter().position(is_data_folder)?;
    path.ancestors().nth(path.iter().count() - depth - 1)
}

pub(crate) fn is_repository_data(path: &Path) -> bool {
    path.iter().any(is_data_folder)
}

fn names_inside(path: &Path) -> Option<Vec<String>> {
    let inside = path.strip_prefix(data_folder(path)?).ok()?;
    Some(inside.iter().map(|name| fold(name).into_owned()).collect())
}

/// Returns whether a file or link at `path` decides what version control runs later.
pub(crate) fn is_configuration(path: &Path) -> bool {
    let Some(names) = names_inside(path) else { return false };
    let Some((name, folders)) = names.split_last() else { return true };
    // A branch may be called anything.
    if folders.first().is_some_and(|top| ["refs", "logs", "store"].contains(&top.as_str())) {
        return false;
    }
    CONFIG_NAMES.contains(&name.as_str())
        || (names.iter().any(|name| name == "hooks") && !name.ends_with(".sample"))
}

/// Returns whether a config has only the settings that every new repository has.
pub(crate) fn is_plain_config(text: &str) -> bool {
    text.lines().map(str::trim).all(|line| match line.split_once('=') {
        Some((key, value)) => {
            PLAIN_SETTINGS.split(' ').any(|known| key.trim().eq_ignore_ascii_case(known))
                && !value.contains("::")
        }
        None => line.find(']').is_none_or(|end| end + 1 == line.len()),
    })
}

/// Returns the index of the repository whose top is `top`.
pub(crate) fn index_path(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    let data = match fs::read_to_string(&entry) {
        Ok(text) => top.join(text.strip_prefix("gitdir:")?.trim()).canonicalize().ok(),
        Err(_) => entry.is_dir().then_some(entry),
    };
    Some(data?.join("index"))
}

/// Returns a test for whether the repository that `folder` is in tracks a file.
pub(crate) fn tracked_files(folder: &Path) -> impl Fn(&Path) -> bool {
    let found = folder.ancestors().find_map(|top| Some((top, index_path(top)?)));
    let index = found.and_then(|(top, file)| Some((top, GitIndex::parse(&fs::read(file).ok()?)?)));
    move |path| {
        let tracks = |(top, index): &(&Path, GitIndex)| {
            path.strip_prefix(top).is_ok_and(|it| index.tracks(it.as_os_str().as_encoded_bytes()))
        };
        index.as_ref().is_some_and(tracks)
    }
}

pub(crate) fn is_index(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == "index") && is_repository_data(path)
}

/// Returns whether `path` is in a repository's store of objects, where adding one changes nothing.
pub(crate) fn is_object(path: &Path) -> bool {
    names_inside(path).is_some_and(|names| {
        let is_store = |name: &String| name == "objects";
        (names.first().is_some_and(|top| is_store(top) || top == "modules" || top == "lfs"))
            && names.iter().any(is_store)
            && !is_configuration(path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn configuration_is_told_from_data() {
        let configuration = ".git .git/config .GIT/Config .git/hooks .git/hooks/pre-commit \
            .git/modules/a/config a/.git/worktrees/b/commondir .git/objects/info/alternates .hg/hgrc";
        for path in configuration.split_whitespace() {
            assert!(is_configuration(&Path::new("/w").join(path)), "{path}");
        }
        let data = "config hooks/a .git/index .git/refs/heads/config .git/logs/refs/heads/hooks/a \
            .git/hooks/pre-commit.sample";
        for path in data.split_whitespace() {
            assert!(!is_configuration(&Path::new("/w").join(path)), "{path}");
        }
    }

    #[test]
    fn config_that_can_run_anything_is_not_plain() {
        assert!(is_plain_config(
            "[core]\n\tbare = false\n[remote \"a\"]\n\turl = https://a.test/b\n"
        ));
        for text in ["[core]\nfsmonitor = x", "[core] pager = x", "[remote \"a\"]\nurl = ext::sh"] {
            assert!(!is_plain_config(text), "{text}");
        }
    }
}
