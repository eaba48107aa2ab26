//! The keys in a server's entry, which the server may echo.

use std::collections::BTreeMap;

use agentos_confine::environment::is_secret_name;
use agentos_home::{config::McpServer, variables};

use crate::config::{Target, target};

/// A shorter value, such as the password `postgres`, is also a word in ordinary files.
const MIN_KEY_BYTES: usize = 16;

/// Returns the values that go by a secret's name, once their variables are filled in.
pub(crate) fn keys(entry: &McpServer, variable: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let named = |values: BTreeMap<String, String>| {
        values.into_iter().filter(|(name, _)| is_secret_name(name)).map(|(_, value)| value)
    };
    let texts = entry.args.iter().chain(&entry.url).chain(entry.env.values());
    let used = texts.chain(entry.headers.values()).flat_map(|text| variables::names(text));
    let mut keys: Vec<_> =
        used.filter(|name| is_secret_name(name)).filter_map(|name| variable(&name)).collect();
    match target(entry, variable) {
        Ok(Target::Stdio { env, .. }) => keys.extend(named(env)),
        Ok(Target::Http { url, headers, oauth }) => {
            // The last word leaves out a scheme such as `Bearer`.
            keys.extend(named(headers).filter_map(|it| it.rsplit(' ').next().map(String::from)));
            keys.extend(named(url.query_pairs().into_owned().collect()));
            keys.extend(url.password().map(String::from).into_iter().chain(oauth.client_secret));
        }
        Err(_) => {}
    }
    let is_place = |value: &str| value.starts_with(['/', '~', '.']) || value.contains("://");
    keys.retain(|key| key.len() >= MIN_KEY_BYTES && !is_place(key));
    keys.sort();
    keys.dedup();
    keys
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn long_values_with_a_secrets_name_are_keys() {
        let long = |letter: &str| letter.repeat(MIN_KEY_BYTES);
        let of = |entry| keys(&serde_json::from_value(entry).unwrap(), |_| Some(long("v")));
        let url =
            format!("https://bob:{}@a.test/?api_key={}&x={}", long("a"), long("b"), long("x"));
        let headers = json!({"Authorization": "Bearer ${T}", "Accept": long("y")});
        assert_eq!(of(json!({"url": url, "headers": headers})), ["a", "b", "v"].map(long));
        let env = json!({"A_TOKEN": long("c"), "PGPASSWORD": "postgres", "KEY_FILE": long("/z")});
        let entry = json!({"command": "run", "args": ["${MY_KEY}"], "env": env});
        assert_eq!(of(entry), ["c", "v"].map(long));
    }
}
