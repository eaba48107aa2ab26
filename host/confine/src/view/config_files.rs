//! Copies of the toolchains' config files, without their credentials.

use std::path::{Path, PathBuf};

use super::{View, locate};
use crate::{
    environment::{is_secret_name, without_url_credentials},
    messages::Mount,
};

/// See [`locate`] for the form.
const CONFIG_FILES: &str = "~/.gitconfig $GIT_CONFIG_GLOBAL $XDG_CONFIG_HOME|~/.config|/git/config \
    $CARGO_HOME|~/.cargo|/config.toml $CARGO_HOME|~/.cargo|/config \
    $XDG_CONFIG_HOME|~/.config|/pip/pip.conf ~/.pip/pip.conf $XDG_CONFIG_HOME|~/.config|/uv/uv.toml \
    $XDG_CONFIG_HOME|~/.config|/go/env $XDG_CONFIG_HOME|~/.config|/mise/config.toml";
/// In git's config, these name another file that git reads.
const FILE_SETTINGS: [&str; 3] = ["path", "excludesfile", "attributesfile"];
/// A credential helper can be a script with the password in it.
const DROPPED_SETTINGS: [&str; 1] = ["helper"];

pub(super) fn add(view: &mut View) {
    let mut pending: Vec<_> = CONFIG_FILES.split_whitespace().filter_map(locate).collect();
    while let Some(file) = pending.pop() {
        let target = view.in_real_home(&file);
        let text =
            view.resolve(&file).filter(|_| !view.shows(&target)).map(|it| agentos_text::read(&it));
        let Some(Ok(text)) = text else { continue };
        let is_gits = file.iter().any(|name| name.to_string_lossy().contains("git"));
        pending.extend(text.lines().filter(|_| is_gits).filter_map(|line| named_file(line, &file)));
        view.mounts.insert(target, Mount::File(without_credentials(&text)));
    }
}

fn named_file(line: &str, config: &Path) -> Option<PathBuf> {
    let (key, value) = line.split_once('=')?;
    FILE_SETTINGS.iter().find(|known| key.trim().eq_ignore_ascii_case(known))?;
    let value = value.trim().trim_matches('"');
    let path = locate(value).unwrap_or_else(|| config.with_file_name(value));
    (!path.iter().any(|name| name == "..")).then_some(path)
}

fn without_credentials(text: &str) -> String {
    let mut kept = String::new();
    let mut is_dropping = false;
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        // A value can be a table on one line, so every name before a `=` counts.
        let names = line
            .rsplit('=')
            .skip(1)
            .filter_map(|before| before.trim_end().rsplit([' ', '\t', '{', ',', ']']).next());
        let is_secret =
            |name: &str| is_secret_name(name.trim_matches('"')) || DROPPED_SETTINGS.contains(&name);
        is_dropping |= names.into_iter().any(is_secret);
        if !is_dropping {
            kept.extend([&without_url_credentials(line), "\n"]);
        }
        is_dropping &= line.ends_with('\\');
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_stay_and_credentials_go() {
        let text = "[user]\n\tname = A\n# token = old\n[http]\n\textraHeader = Bearer \\\n s\n[github]\n\toauth-token=s\n\
            [url \"https://s@a.test/\"]\n\tinsteadOf = a:\nb = { index = \"i\", token = \"s\" }\n\thelper = !echo s\n";
        let expected =
            "[user]\n\tname = A\n[http]\n[github]\n[url \"https://a.test/\"]\n\tinsteadOf = a:\n";
        assert_eq!(without_credentials(text), expected);
    }
}
