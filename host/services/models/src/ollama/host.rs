//! `OLLAMA_HOST`, read as Ollama reads it.

use std::net::Ipv6Addr;

use url::Url;

const PORT: u16 = 11434;

/// Parses an address in which every part is optional. The port defaults to Ollama's, unless there
/// is a scheme to imply one.
pub(crate) fn host_url(value: &str) -> Option<Url> {
    let value = value.trim().trim_matches(['"', '\'']).trim();
    let (scheme, rest) =
        value.split_once("://").map_or((None, value), |(it, rest)| (Some(it), rest));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let mut authority = match authority {
        _ if authority.parse::<Ipv6Addr>().is_ok() => format!("[{authority}]"),
        _ if authority.is_empty() || authority.starts_with(':') => format!("127.0.0.1{authority}"),
        _ => authority.to_owned(),
    };
    let has_port = authority.rsplit_once(':').is_some_and(|(_, end)| !end.contains([']', '@']));
    if scheme.is_none() && !has_port {
        authority = format!("{authority}:{PORT}");
    }
    let mut url = Url::parse(&format!("{}://{authority}/{path}", scheme.unwrap_or("http"))).ok()?;
    // The server reads the same variable, and to it these mean every interface.
    match url.host_str() {
        Some("0.0.0.0") => url.set_host(Some("127.0.0.1")).ok()?,
        Some("[::]") => url.set_host(Some("[::1]")).ok()?,
        _ => {}
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_form_is_understood() {
        for (value, expected) in [
            ("", "http://127.0.0.1:11434/"),
            (":8080", "http://127.0.0.1:8080/"),
            ("0.0.0.0", "http://127.0.0.1:11434/"),
            ("0.0.0.0:80", "http://127.0.0.1/"),
            ("box", "http://box:11434/"),
            (" \"box:1\" ", "http://box:1/"),
            ("box/ollama", "http://box:11434/ollama"),
            ("http://box", "http://box/"),
            ("https://box:8443/a/", "https://box:8443/a/"),
            ("me:word@box", "http://me:word@box:11434/"),
            ("::1", "http://[::1]:11434/"),
            ("[::1]", "http://[::1]:11434/"),
            ("[::]:1", "http://[::1]:1/"),
        ] {
            assert_eq!(host_url(value).unwrap().as_str(), expected, "{value:?}");
        }
        assert_eq!([host_url("box:99999"), host_url("two words")], [None, None]);
    }
}
