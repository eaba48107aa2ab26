//! Changes the values in a YAML file, and leaves its comments and layout alone.

use std::{path::Path, str::FromStr};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use yaml_edit::{Document, Mapping, SyntaxKind, YamlFile, YamlNode, lex};

/// Returns `old` changed to mean `value`, or `None` if it has no comments or is no such file.
/// `rendered` is `value` as a new file would have it.
pub(super) fn update_keeping_comments<T: Serialize + DeserializeOwned>(
    old: &str,
    value: &T,
    rendered: &str,
) -> Option<String> {
    let unix = old.replace("\r\n", "\n");
    let mut lost = comments(&unix);
    if lost.is_empty() {
        return None;
    }
    // Through `T`, so that a key which is left out equals its default.
    let parse_value = |text: &str| match super::parse::<Option<T>>(text, Path::new("")).ok()? {
        Some(value) => serde_json::to_value(value).ok(),
        None => Some(Value::Null),
    };
    let before = parse_value(&unix)?;
    let after = serde_json::to_value(value).ok()?;
    let edited =
        edited(&unix, &before, &after).filter(|it| parse_value(it).as_ref() == Some(&after));
    let mut text = edited.unwrap_or_else(|| rendered.to_owned());
    // Those on a line that has gone, and all of them if the layout could not be edited.
    for kept in comments(&text) {
        lost.iter().position(|comment| *comment == kept).map(|index| lost.remove(index));
    }
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(lost.iter().flat_map(|comment| [comment, "\n"]));
    Some(if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
}

fn comments(text: &str) -> Vec<&str> {
    let comments = lex(text).into_iter().filter(|(kind, _)| *kind == SyntaxKind::COMMENT);
    comments.map(|(_, comment)| comment.trim_end()).collect()
}

/// Returns `text`, which means `before`, changed towards `after`. The caller must check the result.
pub(crate) fn edited(text: &str, before: &Value, after: &Value) -> Option<String> {
    let file = YamlFile::from_str(text).ok()?;
    update(&file.document()?.as_mapping()?, before.as_object()?, after.as_object()?)?;
    Some(file.to_string())
}

fn update(
    mapping: &Mapping,
    before: &Map<String, Value>,
    after: &Map<String, Value>,
) -> Option<()> {
    for key in before.keys().filter(|key| !after.contains_key(*key)) {
        mapping.remove(key.as_str());
    }
    for (key, value) in after.iter().filter(|(key, value)| before.get(*key) != Some(value)) {
        match (mapping.get(key.as_str()), before.get(key), value) {
            (Some(YamlNode::Mapping(inner)), Some(Value::Object(old)), Value::Object(new)) => {
                update(&inner, old, new)?;
            }
            (Some(YamlNode::Sequence(list)), Some(Value::Array(old)), Value::Array(new)) => {
                for index in (0..old.len()).rev().filter(|index| !new.contains(&old[*index])) {
                    list.remove(index);
                }
                for item in new.iter().filter(|item| !old.contains(item)) {
                    list.push(node(item)?);
                }
            }
            _ => mapping.set(key.as_str(), node(value)?),
        }
    }
    Some(())
}

fn node(value: &Value) -> Option<YamlNode> {
    let text = serde_saphyr::to_string(&serde_json::json!({"key": value})).ok()?;
    Document::from_str(&text).ok()?.get("key")
}
