//! Finds the secrets that are not stored as such. A component has none but its settings.

use agentos_confine::environment::is_secret_name;
use agentos_protocol::secret::Mask;
use serde_json::{Map, Value};
use url::Url;

/// Adds to `mask` the values that look like secrets, except under the names in `unmasked`.
pub(super) fn add(mask: &mut Mask, fields: &Map<String, Value>, unmasked: &[String]) {
    add_fields(mask, fields, false, unmasked);
}

fn add_fields(mask: &mut Mask, fields: &Map<String, Value>, is_secret: bool, unmasked: &[String]) {
    for (name, value) in fields.iter().filter(|(name, _)| !unmasked.contains(name)) {
        add_value(mask, value, is_secret || names_secret(name, value), unmasked);
    }
}

fn add_value(mask: &mut Mask, value: &Value, is_secret: bool, unmasked: &[String]) {
    match value {
        Value::String(text) if is_secret => {
            mask.add(text);
            // A server may echo a token without its scheme, such as `Bearer`.
            text.split_once(' ').into_iter().for_each(|(_, token)| mask.add(token));
        }
        Value::String(text) => {
            Url::parse(text).iter().filter_map(Url::password).for_each(|it| mask.add(it));
        }
        Value::Number(number) if is_secret => mask.add(&number.to_string()),
        Value::Object(fields) => add_fields(mask, fields, is_secret, unmasked),
        Value::Array(items) => items.iter().for_each(|it| add_value(mask, it, is_secret, unmasked)),
        _ => {}
    }
}

fn names_secret(name: &str, value: &Value) -> bool {
    let name = name.to_lowercase();
    let is_number = value.is_number() || value.as_str().is_some_and(|it| it.parse::<u32>().is_ok());
    let is_count = name.ends_with("tokens") && is_number;
    name == "cookie" || (is_secret_name(&name) && !is_count)
}
