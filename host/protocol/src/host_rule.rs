//! Which hosts and addresses a grant covers. Nothing here does I/O.

use std::{fmt, net::IpAddr, str::FromStr};

use serde::{Deserialize, Serialize};
use url::{Host, Url};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Any,
    /// The subdomains of this name.
    Under(String),
    Exactly(Host),
}

/// A rule of the form `[METHOD,... ]HOST[:PORT]`. With no methods or no port, it covers all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostRule {
    methods: Vec<String>,
    hosts: Hosts,
    port: Option<u16>,
}

impl HostRule {
    /// Returns the narrowest rule that a person would write for this URL.
    pub fn for_url(url: &Url) -> Option<Self> {
        let hosts = Hosts::Exactly(normal(url.host()?.to_owned()));
        Some(Self { methods: Vec::new(), hosts, port: url.port() })
    }

    /// Returns whether the rule's host is `*`, whatever its methods and its port.
    pub fn is_any_host(&self) -> bool {
        self.hosts == Hosts::Any
    }

    /// Returns whether the rule covers a request, by the host's name and not the address that it
    /// leads to. `GET` covers `HEAD`.
    pub fn allows(&self, method: &str, url: &Url) -> bool {
        let Some(host) = url.host().map(|host| normal(host.to_owned())) else { return false };
        self.allows_use(method, url) && self.hosts.cover(&Hosts::Exactly(host))
    }

    /// Returns whether this rule names a loopback or private address outright, as reaching one
    /// requires. `localhost` names the loopback addresses.
    pub fn names_address(&self, method: &str, url: &Url, address: IpAddr) -> bool {
        self.allows_use(method, url)
            && match &self.hosts {
                Hosts::Exactly(Host::Ipv4(named)) => address.to_canonical() == *named,
                Hosts::Exactly(Host::Ipv6(named)) => address.to_canonical() == named.to_canonical(),
                Hosts::Exactly(Host::Domain(name)) => {
                    name == "localhost" && url.domain() == Some(name) && address.is_loopback()
                }
                _ => false,
            }
    }

    /// Returns whether some request falls under both rules.
    pub fn overlaps(&self, other: &Self) -> bool {
        let methods = [self, other].iter().any(|rule| rule.methods.is_empty())
            || self.methods.iter().any(|method| other.methods.contains(method));
        let ports = self.port.zip(other.port).is_none_or(|(left, right)| left == right);
        methods && ports && (self.hosts.cover(&other.hosts) || other.hosts.cover(&self.hosts))
    }

    /// Returns the rule for just the requests that fall under both, if any do.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        if !self.overlaps(other) {
            return None;
        }
        let mut methods = if self.methods.is_empty() { other } else { self }.methods.clone();
        methods.retain(|method| other.methods.is_empty() || other.methods.contains(method));
        let hosts = if self.hosts.cover(&other.hosts) { other } else { self }.hosts.clone();
        Some(Self { methods, hosts, port: self.port.or(other.port) })
    }

    /// Returns the part of the rule that a call can use without the effect `external`.
    pub fn reading_only(&self) -> Option<Self> {
        let method = ["GET", "HEAD"]
            .into_iter()
            .find(|method| self.methods.is_empty() || self.methods.iter().any(|it| it == method))?;
        Some(Self { methods: vec![method.into()], ..self.clone() })
    }

    fn allows_use(&self, method: &str, url: &Url) -> bool {
        let listed = |method: &str| self.methods.iter().any(|listed| listed == method);
        (self.methods.is_empty() || listed(method) || (method == "HEAD" && listed("GET")))
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

impl Hosts {
    fn cover(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::Any, _) => true,
            (Self::Under(parent), Self::Under(name) | Self::Exactly(Host::Domain(name))) => {
                name.strip_suffix(parent.as_str()).is_some_and(|rest| rest.ends_with('.'))
            }
            _ => false,
        }
    }
}

fn normal(host: Host) -> Host {
    match host {
        Host::Domain(name) => Host::Domain(name.trim_end_matches('.').into()),
        address => address,
    }
}

impl FromStr for HostRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || {
            format!(
                "{text:?} is not a host: write example.com, *.example.com, 127.0.0.1:8080 or 'GET example.com'"
            )
        };
        let (methods, place) = text.trim().rsplit_once(' ').unwrap_or(("", text.trim()));
        let methods: Vec<_> =
            methods.split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_uppercase).collect();
        if !methods.iter().all(|method| method.bytes().all(|byte| byte.is_ascii_uppercase())) {
            return Err(invalid());
        }
        // People paste origins. The scheme then stands for its port.
        let (place, scheme_port) = match place.split_once("://") {
            Some(("https", rest)) => (rest.trim_end_matches('/'), Some(443)),
            Some(("http", rest)) => (rest.trim_end_matches('/'), Some(80)),
            _ => (place, None),
        };
        let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| invalid())?)),
            None => (place, scheme_port),
        };
        // A grant is stored as text, and must mean the same when it is read back.
        let is_stable = |host: &Host| {
            let text = host.to_string();
            !text.contains('*') && Host::parse(&text).as_ref() == Ok(host)
        };
        let parse = |name: &str| Host::parse(name).ok().map(normal).filter(is_stable);
        let hosts = match (host, host.strip_prefix("*.").map(parse)) {
            ("*", _) => Hosts::Any,
            (_, Some(Some(Host::Domain(parent)))) => Hosts::Under(parent),
            _ => Hosts::Exactly(parse(host).ok_or_else(invalid)?),
        };
        Ok(Self { methods, hosts, port })
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.methods.is_empty() {
            write!(formatter, "{} ", self.methods.join(","))?;
        }
        match &self.hosts {
            Hosts::Any => write!(formatter, "*"),
            Hosts::Under(parent) => write!(formatter, "*.{parent}"),
            Hosts::Exactly(host) => write!(formatter, "{host}"),
        }?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

impl TryFrom<String> for HostRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<HostRule> for String {
    fn from(rule: HostRule) -> Self {
        rule.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(rule: &str, request: &str) -> bool {
        let (method, url) = request.split_once(' ').unwrap();
        let rule: HostRule = rule.parse().unwrap();
        assert_eq!(rule.to_string().parse(), Ok(rule.clone()));
        rule.allows(method, &url.parse().unwrap())
    }

    #[test]
    fn rule_covers_its_host_port_and_methods_only() {
        for (rule, request, expected) in [
            ("example.com", "POST https://EXAMPLE.com.:8443/a", true),
            ("example.com", "GET https://api.example.com/", false),
            ("example.com", "GET https://example.com@other.test/", false),
            ("*.example.com", "GET https://a.b.example.com/", true),
            ("*.example.com", "GET https://example.com/", false),
            ("*.example.com", "GET https://badexample.com/", false),
            ("https://example.com/", "GET https://example.com/", true),
            ("https://example.com/", "GET http://example.com/", false),
            ("get,put example.com", "HEAD https://example.com/", true),
            ("get,put example.com", "POST https://example.com/", false),
            ("bücher.example", "GET https://xn--bcher-kva.example/", true),
            ("127.0.0.1:81", "GET http://0x7f.1:81/", true),
            ("[::1]:81", "GET http://[::1]:82/", false),
        ] {
            assert_eq!(allows(rule, request), expected, "{rule} and {request}");
        }
        for rule in ["", "a*.com", "example.com/path", "example.com:http", "G3T example.com"] {
            assert!(rule.parse::<HostRule>().is_err(), "{rule}");
        }
    }

    #[test]
    fn only_a_literal_or_localhost_names_a_private_address() {
        let names = |rule: &str, url: &str, address: &str| {
            rule.parse::<HostRule>().unwrap().names_address(
                "GET",
                &url.parse().unwrap(),
                address.parse().unwrap(),
            )
        };
        assert!(names("192.168.1.5", "http://nas.test/", "::ffff:192.168.1.5"));
        assert!(names("localhost", "http://localhost/", "::1"));
        assert!(!names("localhost", "http://rebound.test/", "127.0.0.1"));
        assert!(!names("nas.test", "http://nas.test/", "192.168.1.5"));
        assert!(!names("127.0.0.1:81", "http://127.0.0.1:82/", "127.0.0.1"));
        assert!(!names("*", "http://127.0.0.1/", "127.0.0.1"));
    }
}
