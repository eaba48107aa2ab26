//! Tags that are versions, and so are meant never to move.

use semver::Version;

use crate::reference::is_tag;

fn version(tag: &str) -> Option<Version> {
    // A tag cannot hold `+`, so `_` stands for it.
    Version::parse(&tag.strip_prefix('v').unwrap_or(tag).replace('_', "+")).ok()
}

/// Returns whether a tag is a whole version, such as `1.2.3` or `v1.2.3`, and unlike `1.2` or `latest`.
pub fn is_version(tag: &str) -> bool {
    version(tag).is_some()
}

/// Returns the tag that a version is published under, if it can have one.
pub fn tag_of_version(version: &str) -> Option<String> {
    Some(version.replace('+', "_")).filter(|tag| is_tag(tag))
}

/// Returns the tag of the highest version above `current`. Only a pre-release leads to pre-releases.
pub fn newer_version<'a>(current: &str, tags: &'a [String]) -> Option<&'a str> {
    let current = version(current)?;
    let versions = tags.iter().filter_map(|tag| Some((version(tag)?, tag.as_str())));
    versions
        .filter(|(it, _)| it.pre.is_empty() || !current.pre.is_empty())
        .filter(|(it, _)| it.cmp_precedence(&current).is_gt())
        .max()
        .map(|(_, tag)| tag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers_and_pre_releases_are_passed_over() {
        let tags = ["0.9.0", "v0.10.0", "1.0.0-rc.2", "latest", "2"].map(String::from);
        assert_eq!(newer_version("0.2.0", &tags), Some("v0.10.0"));
        assert_eq!(newer_version("0.10.0", &tags), None);
        assert_eq!(newer_version("1.0.0-rc.1", &tags), Some("1.0.0-rc.2"));
        assert_eq!(newer_version("latest", &tags), None);
    }
}
