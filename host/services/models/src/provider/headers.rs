//! The extra headers that config gives a provider.

use std::collections::BTreeMap;

use agentos_home::{Home, variables};
use agentos_protocol::Failure;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::{Environment, key, setting};

/// Headers may hold secrets, so the type is not `Debug`.
#[derive(Default)]
pub(crate) struct ExtraHeaders {
    /// An empty value removes the header that would have been sent.
    values: HeaderMap,
    /// The values that came from variables, which no message may repeat.
    pub(crate) secrets: Vec<String>,
}

impl ExtraHeaders {
    pub(super) fn resolve(
        provider: &str,
        written: &BTreeMap<String, String>,
        home: &Home,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        let mut headers = Self::default();
        for (name, text) in written {
            let wrong = |problem: &str| {
                let place = setting(provider, "headers");
                Failure::failed(format!("the header {name:?} under {place} {problem}"))
            };
            let value = variables::expand(text, |variable| {
                let value = key::find(variable, home, environment).ok()??.value;
                headers.secrets.push(value.clone());
                Some(value)
            });
            let value = value.map_err(|variable| {
                wrong(&format!("uses {variable}, which is not set"))
                    .hint(format!("Set it, or run: agentos secrets set {variable}"))
            })?;
            let name = HeaderName::try_from(name).map_err(|_| wrong("has no valid name"))?;
            let mut value = HeaderValue::try_from(value.trim())
                .map_err(|_| wrong("has a line break, or a character outside ASCII"))?;
            value.set_sensitive(true);
            headers.values.insert(name, value);
        }
        Ok(headers)
    }

    pub(crate) fn apply(&self, headers: &mut HeaderMap) {
        for (name, value) in &self.values {
            match value.is_empty() {
                true => headers.remove(name),
                false => headers.insert(name, value.clone()),
            };
        }
    }
}
