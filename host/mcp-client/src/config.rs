//! What a server's entry in the config means.

use std::{collections::BTreeMap, path::PathBuf};

use agentos_home::{
    config::{McpOAuth, McpServer},
    variables,
};
use agentos_protocol::Failure;
use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    Stdio { argv: Vec<String>, env: BTreeMap<String, String>, folder: Option<PathBuf> },
    Http { url: Url, headers: BTreeMap<String, String>, oauth: Box<McpOAuth> },
}

pub(crate) fn target(
    config: &McpServer,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Target, Failure> {
    let text = |text: &String| expand(text, &variable);
    let path = |given: &String| expand_path(given, &variable);
    let map = |map: &BTreeMap<String, String>| -> Result<_, Failure> {
        map.iter().map(|(key, value)| Ok((key.clone(), text(value)?))).collect()
    };
    match (&config.command, &config.url) {
        _ if config.transport.as_deref() == Some("sse") => Err(Failure::failed(
            "its type is sse, an older transport that is not supported",
        )
        .hint("Use its Streamable HTTP address, which usually ends in /mcp, and type: http.")),
        (Some(command), None) => Ok(Target::Stdio {
            argv: [command].into_iter().chain(&config.args).map(path).collect::<Result<_, _>>()?,
            env: map(&config.env)?,
            folder: config.cwd.as_ref().map(path).transpose()?.map(PathBuf::from),
        }),
        (None, Some(url)) => {
            let url = Url::parse(&text(url)?).ok();
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url
                .ok_or_else(|| Failure::failed("its url is not an http:// or https:// address"))?;
            let oauth = McpOAuth {
                client_id: config.oauth.client_id.as_ref().map(text).transpose()?,
                client_secret: config.oauth.client_secret.as_ref().map(text).transpose()?,
                ..config.oauth.clone()
            };
            Ok(Target::Http { url, headers: map(&config.headers)?, oauth: oauth.into() })
        }
        _ => Err(Failure::failed("its entry must have either `command` or `url`")),
    }
}

/// Fails for an entry that could never work, whatever its environment variables hold.
pub fn check_entry(entry: &McpServer) -> Result<(), Failure> {
    if entry.url.as_ref().is_some_and(|url| url.contains("${")) {
        return Ok(());
    }
    match target(entry, |_| Some(String::new()))? {
        Target::Http { headers, .. } => crate::http::parse_headers(&headers).map(drop),
        Target::Stdio { .. } => Ok(()),
    }
}

pub(crate) fn expand_path(
    given: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<String, Failure> {
    let home = variable("HOME").filter(|_| given == "~" || given.starts_with("~/"));
    expand(given, variable).map(|path| home.map_or(path.clone(), |home| home + &path[1..]))
}

fn expand(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, Failure> {
    variables::expand(text, variable).map_err(|name| {
        Failure::failed(format!("its entry uses the variable {name}, which is not set"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(name: &str) -> Option<String> {
        ["HOME", "KEY"].contains(&name).then(|| format!("/{}", name.to_lowercase()))
    }

    #[test]
    fn variables_and_the_home_folder_are_filled_in() {
        let args = ["${KEY}:${env:KEY}", "${PORT:-80}", "$KEY ${", "a~/"].map(String::from).into();
        let config = McpServer { command: Some("~/run".into()), args, ..McpServer::default() };
        let argv = ["/home/run", "/key:/key", "80", "$KEY ${", "a~/"].map(String::from).into();
        let expected = Target::Stdio { argv, env: BTreeMap::new(), folder: None };
        assert_eq!(target(&config, variable), Ok(expected));
        let unset = expand("${PORT}", variable).unwrap_err();
        assert_eq!(unset.message, "its entry uses the variable PORT, which is not set");
    }
}
