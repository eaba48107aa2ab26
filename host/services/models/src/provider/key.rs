//! Finds a provider's API key, and explains one that is missing or refused.

use std::collections::BTreeMap;

use agentos_home::{Home, config::Config, secrets, variables};
use agentos_protocol::{Code, Failure};

use super::{Environment, Provider, builtin, names, read, setting};

/// An API key is a secret, so the type is not `Debug`.
pub(crate) struct ApiKey {
    pub(crate) value: String,
    /// True if the key came from `agentos secrets`, rather than from the environment.
    pub(crate) stored: bool,
}

/// Maps the name of each variable that holds a key to the provider that gets that key.
pub fn key_variables(config: &Config) -> BTreeMap<String, String> {
    let entries = |name: &str| {
        let mut used = Vec::from_iter(variable(name, config));
        for value in config.providers.get(name).iter().flat_map(|it| it.headers.values()) {
            used.extend(variables::names(value));
        }
        let name = name.to_owned();
        used.into_iter().filter(|it| is_name(it)).map(move |it| (it, name.clone()))
    };
    // Where providers share a variable, the first one names it.
    names(config).into_iter().rev().flat_map(entries).collect()
}

pub(super) fn variable(provider: &str, config: &Config) -> Option<String> {
    let configured = config.providers.get(provider).and_then(|it| it.key_variable.clone());
    configured.or_else(|| Some(builtin(provider)?.key_variable?.to_owned()))
}

pub(super) fn find(
    variable: &str,
    home: &Home,
    environment: &Environment,
) -> Result<Option<ApiKey>, Failure> {
    Ok(match read(environment, variable) {
        Some(value) => Some(ApiKey { value: value.to_owned(), stored: false }),
        None => secrets::provider_key(home, variable)?
            .map(|value| ApiKey { value: value.trim().to_owned(), stored: true }),
    })
}

/// Keys have lower-case letters and variables do not, so a pasted key is never repeated.
fn is_name(variable: &str) -> bool {
    !variable.is_empty() && variable.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'))
}

impl Provider {
    pub(crate) fn check_key(&self) -> Result<(), Failure> {
        match (&self.key, &self.key_variable) {
            (Some(key), Some(variable)) if !key.value.chars().all(|c| c.is_ascii_graphic()) => {
                Err(Failure::failed(format!("{variable} has a character that no key has"))
                    .hint("Set it again, with no spaces or line breaks."))
            }
            (None, _) if self.needs_key => {
                Err(Failure::new(Code::KEY_MISSING, format!("{} needs a key", self.name))
                    .hint(self.key_hint()))
            }
            _ => Ok(()),
        }
    }

    /// Returns the key's variable, or `None` when the setting seems to hold the key itself.
    pub(crate) fn shown_key_variable(&self) -> Option<&str> {
        self.key_variable.as_deref().filter(|variable| self.key.is_some() || is_name(variable))
    }

    pub(crate) fn key_hint(&self) -> String {
        let setting = setting(&self.name, "key_variable");
        match (self.shown_key_variable(), &self.key) {
            // The environment comes first, so storing another key would change nothing.
            (Some(name), Some(ApiKey { stored: false, .. })) => {
                format!(
                    "Set {name} to a valid key, or unset it and run: agentos secrets set {name}"
                )
            }
            (Some(name), _) => format!("Set {name}, or run: agentos secrets set {name}"),
            (None, _) if self.key_variable.is_some() => format!(
                "Set the variable that {setting} names. That setting is a name, not the key itself."
            ),
            (None, _) => format!(
                "Name a variable in {setting}. Then set it, or run: agentos secrets set VARIABLE"
            ),
        }
    }
}
