//! Secrets, and keeping them out of what is shown.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use crate::{PluginName, change::FileChange};

/// The length of the shortest secret. Masking anything shorter would garble ordinary text.
pub const MIN_SECRET_BYTES: usize = 4;
const MASKED: &str = "[secret]";
const LOGIN_PREFIX: &str = "mcp:";

/// One entry of the secrets file. It has no `Debug`, so that it cannot be logged by mistake.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredSecret {
    /// The plugin that owns the secret. `None` for a provider's key, which is named after its
    /// variable, and for an MCP server's token. No plugin gets those.
    pub plugin: Option<PluginName>,
    /// The name in the plugin's manifest, or the name of the provider's variable.
    pub name: String,
    /// The only place that a plugin's secret is ever sent, or the MCP server that a token is for.
    pub origin: Option<String>,
    /// The secret, in the clear. Only the file's mode protects it.
    pub value: String,
}

impl StoredSecret {
    /// Returns the name of one part of the login to an MCP server.
    pub fn login_name(server: &str, part: &str) -> String {
        format!("{LOGIN_PREFIX}{server}:{part}")
    }

    /// Returns the MCP server whose login this is a part of, if it is one.
    pub fn mcp_server(&self) -> Option<&str> {
        let name = self.name.strip_prefix(LOGIN_PREFIX).filter(|_| self.plugin.is_none())?;
        name.rsplit_once(':').map(|(server, _)| server)
    }
}

/// Hides secrets in the forms that a server is likely to echo them in.
#[derive(Clone, Default)]
pub struct Mask {
    /// The spellings to hide, longest first, so that no part of a long one is left.
    forms: Vec<String>,
}

impl Mask {
    /// Creates a mask for all these secrets, whoever they belong to.
    pub fn new(secrets: &[StoredSecret]) -> Self {
        let mut mask = Self::default();
        secrets.iter().for_each(|secret| mask.add(&secret.value));
        mask
    }

    /// Hides `value` too: as it is, and as JSON, a query and base64 spell it.
    pub fn add(&mut self, value: &str) {
        let json = serde_json::Value::from(value).to_string();
        let json = json[1..json.len() - 1].to_owned();
        let query = form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let base64 = data_encoding::BASE64_NOPAD.encode(value.as_bytes());
        self.forms.extend([value.into(), json.replace('/', "\\/"), json, query, base64]);
        self.forms.retain(|form| form.len() >= MIN_SECRET_BYTES);
        self.forms.sort_by(|left, right| (right.len(), right).cmp(&(left.len(), left)));
        self.forms.dedup();
    }

    /// Replaces each secret in `text` with `[secret]`.
    pub fn text(&self, text: &mut String) {
        for form in &self.forms {
            if text.contains(form) {
                *text = text.replace(form, MASKED);
            }
        }
    }

    /// Masks a change's diff and texts. A binary patch cannot be masked, so it goes if the diff has a
    /// secret.
    pub fn change(&self, change: &mut FileChange) {
        if self.forms.iter().any(|form| change.diff.contains(form)) {
            self.text(&mut change.diff);
            change.patch = None;
        }
        if let Some(texts) = change.texts.as_mut().map(Arc::make_mut) {
            self.text(&mut texts.old);
            self.text(&mut texts.new);
        }
    }

    /// Whether any string or key in `value` would be masked.
    pub fn matches(&self, value: &serde_json::Value) -> bool {
        let has_secret = |text: &str| self.forms.iter().any(|form| text.contains(form));
        match value {
            serde_json::Value::String(text) => has_secret(text),
            serde_json::Value::Number(number) => self.is_number(number),
            serde_json::Value::Array(items) => items.iter().any(|item| self.matches(item)),
            serde_json::Value::Object(fields) => {
                fields.iter().any(|(key, field)| has_secret(key) || self.matches(field))
            }
            _ => false,
        }
    }

    fn is_number(&self, number: &serde_json::Number) -> bool {
        !self.forms.is_empty() && self.forms.contains(&number.to_string())
    }

    /// Masks every string and every key, at any depth, and any number that is a secret.
    pub fn json(&self, value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => self.text(text),
            serde_json::Value::Number(number) if self.is_number(number) => *value = MASKED.into(),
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

    /// Masks bytes that need not be UTF-8. A secret is UTF-8, so it lies within one valid stretch
    /// of them.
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
