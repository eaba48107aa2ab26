//! Which names the user lets tools see. The host's file system is the judge: it refuses a hidden
//! name whether or not anything has it.

use std::{fs, io, path::PathBuf};

use agentos_sdk::{Error, Result};

pub(crate) const HIDDEN_WARNING: &str = "Hidden files are left out.";

pub(crate) fn is_visible(path: &str) -> bool {
    // A name that was not UTF-8 can be neither judged nor given back to git.
    !path.contains(char::REPLACEMENT_CHARACTER) && probe(path).is_ok()
}

/// Fails for a hidden path. The host puts the reason and the fix in the place of this error.
pub(crate) fn require(path: &str) -> Result {
    Ok(probe(path)?)
}

fn probe(path: &str) -> io::Result<()> {
    let stat = |path: &PathBuf| match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(error),
        found => Ok(found.ok()),
    };
    if stat(&path.trim_end_matches('/').into())?.is_some() {
        return Ok(());
    }
    // A stat stops at a missing folder, so the names below it are tried in the last that exists.
    let mut folder = PathBuf::new();
    for name in path.split_terminator('/') {
        if stat(&folder.join(name))?.is_some_and(|found| found.is_dir()) {
            folder.push(name);
        }
    }
    Ok(())
}

/// Makes `path` relative to the working folder, whose real path with a final slash is `folder`.
pub(crate) fn relative(path: &str, folder: &str) -> Result<String> {
    let outside = || {
        Error::new(format!("{path} is not inside the working folder"))
            .hint("Give a relative path.")
            .with_code("invalid-arguments")
    };
    let whole = format!("{path}/");
    let inside = if path.starts_with('/') { whole.strip_prefix(folder) } else { Some(path) };
    let mut names = Vec::new();
    for name in inside.ok_or_else(outside)?.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop().ok_or_else(outside)?,
            name => names.push(name),
        }
    }
    Ok(if names.is_empty() { ".".to_owned() } else { names.join("/") })
}

/// Quotes a path that could pass for more than one line.
pub(crate) fn quote_path(path: &str) -> String {
    if path.contains(char::is_control) { format!("{path:?}") } else { path.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_cannot_leave_the_working_folder() {
        let relative = |path| relative(path, "/work/app/").ok();
        for (path, clean) in
            [("", "."), ("./a//b/../c/", "a/c"), ("/work/app", "."), ("/work/app/a", "a")]
        {
            assert_eq!(relative(path).as_deref(), Some(clean));
        }
        for path in ["..", "a/../../app", "/work/apple", "/work/app/../b", "/"] {
            assert_eq!(relative(path), None, "{path}");
        }
    }
}
