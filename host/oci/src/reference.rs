//! Addresses of the form `oci://HOST/NAME:TAG@sha256:HEX`.

use std::{fmt, str::FromStr};

use agentos_protocol::{Code, Failure};
use url::Url;

use crate::ContentDigest;

/// What every address of a registry starts with.
pub const SCHEME: &str = "oci://";
pub(crate) const DOCKER_HUB: &str = "docker.io";
const MAX_NAME_BYTES: usize = 255;
const MAX_TAG_BYTES: usize = 128;

/// A repository in a registry, and perhaps one artifact in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// The registry's host, with its port if it has one.
    pub(crate) host: String,
    pub(crate) name: String,
    /// The tag. Beside a digest, it only labels the artifact.
    pub tag: Option<String>,
    /// The digest of the artifact's manifest.
    pub digest: Option<ContentDigest>,
}

impl Reference {
    /// Returns the address with neither tag nor digest.
    pub fn repository(&self) -> String {
        format!("{SCHEME}{}/{}", self.host, self.name)
    }

    /// Returns the last part of the repository's name.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Returns the URL that the repository's routes start from. Only loopback is spoken to in the
    /// clear.
    pub(crate) fn base_url(&self) -> Result<Url, Failure> {
        let (host, name) = match self.host.as_str() {
            DOCKER_HUB if !self.name.contains('/') => {
                ("registry-1.docker.io", format!("library/{}", self.name))
            }
            DOCKER_HUB => ("registry-1.docker.io", self.name.clone()),
            host => (host, self.name.clone()),
        };
        let with = |scheme| {
            Url::parse(&format!("{scheme}://{host}/v2/{name}/"))
                .map_err(|error| invalid(format!("{host:?} is not a host: {error}")))
        };
        let plain = with("http")?;
        if agentos_network::is_secure(&plain) { Ok(plain) } else { with("https") }
    }
}

fn invalid(problem: impl fmt::Display) -> Failure {
    Failure::new(Code::INVALID_ARGUMENTS, problem)
        .hint("Write oci://HOST/NAME:TAG, such as oci://ghcr.io/acme/tickets:1.2.0")
}

pub(crate) fn is_tag(text: &str) -> bool {
    (1..=MAX_TAG_BYTES).contains(&text.len())
        && !text.starts_with(['.', '-'])
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn is_name(text: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_plain)
            && part.ends_with(is_plain)
            && part.chars().all(|it| is_plain(it) || "._-".contains(it))
    };
    text.len() <= MAX_NAME_BYTES && text.split('/').all(is_part)
}

impl FromStr for Reference {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let rest =
            text.strip_prefix(SCHEME).ok_or_else(|| invalid("it does not start with oci://"))?;
        let (host, rest) = rest.split_once('/').ok_or_else(|| invalid("it has no name"))?;
        if host.contains('@') {
            return Err(Failure::new(Code::INVALID_ARGUMENTS, "an address cannot hold a login")
                .hint("Store one with `docker login` or `oras login`."));
        }
        let is_host = |byte: u8| byte.is_ascii_alphanumeric() || b".-:[]".contains(&byte);
        if host.is_empty() || !host.bytes().all(is_host) {
            return Err(invalid(format!("{host:?} is not a host")));
        }
        let (rest, digest) = match rest.split_once('@') {
            Some((rest, digest)) => (rest, Some(digest.parse()?)),
            None => (rest, None),
        };
        let (name, tag) = rest.split_once(':').map_or((rest, None), |it| (it.0, Some(it.1)));
        if !is_name(name) {
            return Err(invalid("a name has only lower-case letters, digits, and . _ - / between"));
        }
        if !tag.is_none_or(is_tag) {
            return Err(invalid("a tag has up to 128 letters, digits, and . _ -"));
        }
        let host = host.to_ascii_lowercase();
        let reference = Self { host, name: name.into(), tag: tag.map(Into::into), digest };
        reference.base_url().map(|_| reference)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.repository())?;
        self.tag.iter().try_for_each(|tag| write!(formatter, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(formatter, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_spoken_to_in_the_clear() {
        for (address, expected) in [
            ("oci://127.0.0.1:5000/a/b:1", "http://127.0.0.1:5000/v2/a/b/"),
            ("oci://[::1]:5000/a", "http://[::1]:5000/v2/a/"),
            ("oci://localhost.example:5000/a", "https://localhost.example:5000/v2/a/"),
            ("oci://docker.io/a:1", "https://registry-1.docker.io/v2/library/a/"),
        ] {
            let reference: Reference = address.parse().unwrap();
            assert_eq!(reference.base_url().unwrap().as_str(), expected);
            assert_eq!(reference.to_string(), address);
        }
    }

    #[test]
    fn address_cannot_reach_another_route_or_hold_a_login() {
        for rest in
            ["h", "h/", "h/a/../b", "h/A", "h/a:", "h/a:1/2", "h/a?x", "u:p@h/a", "h/a@md5:1"]
        {
            assert!(format!("{SCHEME}{rest}").parse::<Reference>().is_err(), "{rest}");
        }
    }

    #[test]
    fn fuzz_registry_addresses() {
        let seeds = [
            "oci://a.test:5000/b/c:1.0".to_owned(),
            format!("oci://[::1]/b@sha256:{}", "0".repeat(64)),
        ];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Ok(text) = str::from_utf8(bytes) else { return };
            let Ok(reference) = text.parse::<Reference>() else { return };
            assert_eq!(
                reference.to_string().parse::<Reference>().ok(),
                Some(reference),
                "a source is stored as text"
            );
        });
    }
}
