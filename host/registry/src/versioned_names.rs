//! Files and URLs that have a version in their names, such as `tickets-0.1.1.wasm`.

use std::path::{Path, PathBuf};

use url::Url;

/// Returns text less the version at its end, and the `-` or `_` before that.
fn without_version(text: &str) -> &str {
    let is_version = |rest: &str| {
        let rest = rest.strip_prefix('v').unwrap_or(rest);
        let number = rest.split(['-', '+']).next().unwrap_or_default();
        number.contains('.') && number.split('.').all(|part| part.parse::<u64>().is_ok())
    };
    let starts = text.match_indices(['-', '_', '@']).map(|(index, _)| index);
    let mut starts = starts.filter(|index| is_version(&text[index + 1..]));
    if is_version(text) { "" } else { starts.next().map_or(text, |index| &text[..index]) }
}

/// Returns a file's name as it would be with no version in it.
pub(crate) fn unversioned_file(path: &Path) -> PathBuf {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    format!("{}.wasm", without_version(&stem)).into()
}

/// Returns whether two sources look like versions of one plugin. That proves nothing, so it only
/// decides whether the person is asked.
pub(crate) fn differ_only_in_version(old: &str, new: &str) -> bool {
    let key = |source: &str| match Url::parse(source) {
        Ok(url) => {
            let path = url.path().trim_end_matches(".wasm");
            let parts: Vec<_> = path.split('/').map(without_version).collect();
            format!("{}{}", &url[..url::Position::BeforePath], parts.join("/"))
        }
        Err(_) => unversioned_file(source.as_ref()).display().to_string(),
    };
    let name = |source| Path::new(source).file_name();
    let has_version = Url::parse(new).is_ok() || name(old) != name(new);
    old != new && has_version && key(old) == key(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_version_may_differ() {
        for (old, new, expected) in [
            ("/a/tickets-0.1.0.wasm", "/b/tickets-0.1.1-rc.1.wasm", true),
            ("/a/tickets.wasm", "/a/tickets_v1.2.wasm", true),
            ("/a/tickets.wasm", "/b/tickets.wasm", false),
            ("/a/tickets-0.1.0.wasm", "/a/ticket-0.1.1.wasm", false),
            ("https://a.test/v1.0/t.wasm", "https://a.test/v1.1/t.wasm", true),
            ("https://a.test/t-1.0.wasm", "https://b.test/t-1.1.wasm", false),
            ("https://a.test/ann/t-1.0.wasm", "https://a.test/bob/t-1.1.wasm", false),
        ] {
            assert_eq!(differ_only_in_version(old, new), expected, "{old} {new}");
        }
    }
}
