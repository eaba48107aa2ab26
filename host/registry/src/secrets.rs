//! Which plugin a secret is for, and keeping secrets out of what is shown.

use std::borrow::Cow;

use agentos_home::secrets::{self, SHORTEST, StoredSecret};
use agentos_protocol::{Code, Failure, PluginName, manifest::Secret};
use url::{Url, form_urlencoded};

use crate::{Registry, net};

const MASKED: &str = "[secret]";

/// The normal form of an origin that a secret may be sent to.
pub(crate) fn origin(text: &str) -> Result<String, Failure> {
    let url = Url::parse(text).ok().filter(|url| {
        // `https://bank.example@other.test` is shown to people, and is not what it seems.
        net::is_secure(url)
            && url.path() == "/"
            && text.is_ascii()
            && !text.contains(['@', '?', '#', '%', '\\'])
    });
    url.map(|url| url.origin().ascii_serialization()).ok_or_else(|| {
        let rule = "a secret's origin must be HTTPS, or HTTP on loopback, with no path";
        Failure::new(
            Code::INVALID_ARGUMENTS,
            format!("{rule}, such as https://api.example.com, not {text:?}"),
        )
    })
}

impl Registry {
    /// Every plugin's, and providers' keys too, read afresh.
    pub fn secrets(&self) -> Result<Vec<StoredSecret>, Failure> {
        secrets::read(&self.home)
    }

    /// The secret that `name` means, with no value yet. `plugin` may be left out if only one asks for it.
    pub fn find_secret(
        &self,
        name: &str,
        plugin: Option<&PluginName>,
        to: Option<&str>,
    ) -> Result<StoredSecret, Failure> {
        let plugins = match plugin {
            Some(plugin) => vec![self.get(plugin)?],
            None => self.names()?.iter().filter_map(|name| self.get(name).ok()).collect(),
        };
        let asked: Vec<(&PluginName, &Secret)> = plugins
            .iter()
            .flat_map(|plugin| {
                plugin.manifest.capabilities.secrets.iter().map(|secret| (&plugin.name, secret))
            })
            .collect();
        let listed = |found: &[(&PluginName, &Secret)]| {
            found
                .iter()
                .map(|(plugin, secret)| {
                    format!("agentos secrets set {} --plugin {plugin}\n", secret.name)
                })
                .collect::<String>()
        };
        match asked.iter().copied().filter(|(_, secret)| secret.name == name).collect::<Vec<_>>()[..]
        {
            [(plugin, secret)] => {
                let origin = origin(to.unwrap_or(&secret.origin))?;
                Ok(StoredSecret {
                    plugin: Some(plugin.clone()),
                    name: name.into(),
                    origin: Some(origin),
                    value: String::new(),
                })
            }
            [] => {
                let who = plugin
                    .map_or("no plugin asks".into(), |plugin| format!("{plugin} does not ask"));
                Err(Failure::new(Code::NOT_FOUND, format!("{who} for a secret called {name}"))
                    .hint(listed(&asked)))
            }
            ref several => {
                Err(Failure::failed(format!("several plugins ask for {name}, so name one"))
                    .hint(listed(several)))
            }
        }
    }

    pub(crate) fn remove_secrets_of(&self, plugin: &PluginName) -> Result<(), Failure> {
        if !self.home.secrets().exists() {
            return Ok(());
        }
        secrets::edit(&self.home, |secrets| {
            secrets.retain(|secret| secret.plugin.as_ref() != Some(plugin));
            Ok(())
        })
    }
}

/// Hides secrets in the forms that a server is likely to echo them in.
#[derive(Clone, Default)]
pub struct Mask {
    /// Longest first, so that no part of a long one is left.
    forms: Vec<String>,
}

impl Mask {
    /// For the values of all these, whoever they belong to.
    pub fn new(secrets: &[StoredSecret]) -> Self {
        let mut mask = Self::default();
        secrets.iter().for_each(|secret| mask.add(&secret.value));
        mask
    }

    /// Hides this too: as it is, and as JSON, a query and base64 spell it.
    pub fn add(&mut self, value: &str) {
        let json = serde_json::Value::from(value).to_string();
        let json = json[1..json.len() - 1].to_owned();
        let query = form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let base64 = data_encoding::BASE64_NOPAD.encode(value.as_bytes());
        self.forms.extend([value.into(), json.replace('/', "\\/"), json, query, base64]);
        self.forms.retain(|form| form.len() >= SHORTEST);
        self.forms.sort_by(|left, right| (right.len(), right).cmp(&(left.len(), left)));
        self.forms.dedup();
    }

    /// Puts `[secret]` in the place of each.
    pub fn text(&self, text: &mut String) {
        for form in &self.forms {
            if text.contains(form) {
                *text = text.replace(form, MASKED);
            }
        }
    }

    /// A binary patch cannot be masked, so it goes if its diff has a secret.
    pub fn change(&self, change: &mut agentos_protocol::history::FileChange) {
        if self.forms.iter().any(|form| change.diff.contains(form)) {
            self.text(&mut change.diff);
            change.patch = None;
        }
    }

    /// Masks every string and every key, at any depth.
    pub fn json(&self, value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => self.text(text),
            serde_json::Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            serde_json::Value::Object(fields) if !self.forms.is_empty() => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.json(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }

    /// A secret is UTF-8, so it lies within one valid stretch of the bytes.
    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.forms.is_empty() {
            return bytes.into();
        }
        let mut masked = Vec::with_capacity(bytes.len());
        for stretch in bytes.utf8_chunks() {
            let mut text = stretch.valid().to_owned();
            self.text(&mut text);
            masked.extend_from_slice(text.as_bytes());
            masked.extend_from_slice(stretch.invalid());
        }
        masked.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_is_masked_in_each_form() {
        let mut mask = Mask::default();
        mask.add("a/b c\"d");
        let echoed = b"\xff a/b c\"d a%2Fb+c%22d a\\/b c\\\"d YS9iIGMiZA== rest";
        assert_eq!(*mask.bytes(echoed), *b"\xff [secret] [secret] [secret] [secret]== rest");
    }
}
