//! A URL in the parts that `wasi:http` takes. The host does the real parsing.

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) is_secure: bool,
    pub(crate) authority: String,
    /// The path and the query.
    pub(crate) path: String,
}

impl Target {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
        let rest = rest.split_once('#').map_or(rest, |(rest, _fragment)| rest);
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let is_secure = scheme.eq_ignore_ascii_case("https");
        if authority.is_empty() || !(is_secure || scheme.eq_ignore_ascii_case("http")) {
            return Err(Error::invalid(format!("{url:?} is not an http:// or https:// URL")));
        }
        let root = if path.starts_with('/') { "" } else { "/" };
        let path = root.to_owned() + &escape(path, b"!$%&'()*+,/:;=?@[]");
        Ok(Self { is_secure, authority: authority.to_owned(), path })
    }

    pub(super) fn add_query(&mut self, name: &str, value: &str) {
        let separator = if self.path.contains('?') { '&' } else { '?' };
        self.path += &format!("{separator}{}={}", escape(name, b""), escape(value, b""));
    }
}

fn escape(text: &str, kept: &[u8]) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) || kept.contains(&byte) {
            escaped.push(byte.into());
        } else {
            escaped += &format!("%{byte:02X}");
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn url_splits_and_is_escaped_only_once() {
        for (url, expected) in [
            ("https://a.test", (true, "a.test", "/")),
            ("HTTP://[::1]:81?q=1#top", (false, "[::1]:81", "/?q=1")),
            ("https://a.test/é b/%20?x=a/b", (true, "a.test", "/%C3%A9%20b/%20?x=a/b")),
        ] {
            let target = Target::parse(url).unwrap();
            assert_eq!((target.is_secure, &*target.authority, &*target.path), expected);
        }
        for url in ["a.test/page", "ftp://a.test", "https:///page"] {
            assert_eq!(Target::parse(url).unwrap_err().code(), "invalid-arguments");
        }
    }

    #[test]
    fn query_value_cannot_add_a_parameter() {
        let mut target = Target::parse("https://a.test/find").unwrap();
        target.add_query("q", "a&b=c d");
        target.add_query("page", "2");
        assert_eq!(target.path, "/find?q=a%26b%3Dc%20d&page=2");
    }
}
