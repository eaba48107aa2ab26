//! Mends the forms in a tool's schema that one provider or another refuses.
//!
//! The result may allow more than the original, which arguments are still checked against.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{references, wire_parameter};

type Schema = Map<String, Value>;

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
/// What authors and generators write for the standard types.
const TYPE_ALIASES: [[&str; 2]; 8] = [
    ["dict", "object"],
    ["list", "array"],
    ["str", "string"],
    ["float", "number"],
    ["double", "number"],
    ["int", "integer"],
    ["long", "integer"],
    ["bool", "boolean"],
];
/// OpenAI refuses these at the top of a schema, and Anthropic the first two.
const NOT_AT_TOP: [&str; 7] = ["anyOf", "allOf", "enum", "not", "if", "then", "else"];

/// Returns `None` for a schema in which two parameters would get the same name.
pub(crate) fn mend(original: &Value) -> Option<Value> {
    let mut root = as_one_object(original);
    root.retain(|keyword, _| !NOT_AT_TOP.contains(&keyword.as_str()) && keyword != "items");
    root.insert("type".into(), json!("object"));

    let Value::Object(properties) = root.entry("properties").or_insert(json!({})) else {
        return None;
    };
    let mut names = HashSet::new();
    for (name, mut schema) in std::mem::take(properties) {
        let sent = wire_parameter(&name);
        if sent != name {
            let about = schema["description"].as_str().unwrap_or_default();
            schema["description"] = json!(format!("Stands for `{name}`. {about}").trim_end());
        }
        names.insert(sent.clone()).then(|| properties.insert(sent, schema))?;
    }
    for name in root.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        *name = json!(wire_parameter(name.as_str()?));
    }
    Some(root.into())
}

/// Lists the parameters under their own names.
pub(super) fn parameter_names(original: &Value) -> Vec<String> {
    match as_one_object(original).shift_remove("properties") {
        Some(Value::Object(properties)) => properties.into_iter().map(|(name, _)| name).collect(),
        _ => Vec::new(),
    }
}

fn as_one_object(original: &Value) -> Schema {
    let mut root = references::inline(original);
    mend_all(&mut root);
    merge_branches(&mut root);
    root
}

fn mend_all(schema: &mut Schema) {
    schema.retain(|keyword, value| is_well_formed(keyword, value));
    mend_required(schema);
    mend_type(schema);
    mend_bounds(schema);
    mend_items(schema);
    for (keyword, value) in schema {
        let children: Vec<_> = match (keyword.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(named)) => {
                named.values_mut().collect()
            }
            ("anyOf" | "allOf", Value::Array(all)) => all.iter_mut().collect(),
            ("items" | "additionalProperties" | "not", child) => vec![child],
            _ => Vec::new(),
        };
        children.into_iter().filter_map(Value::as_object_mut).for_each(mend_all);
    }
}

fn is_well_formed(keyword: &str, value: &Value) -> bool {
    match keyword {
        "description" | "title" | "format" => value.is_string(),
        // OpenAI compiles a pattern in Python, which has neither of these forms.
        "pattern" => value.as_str().is_some_and(|it| !it.contains(r"\p{") && !it.contains("(?<")),
        "properties" | "patternProperties" => value.is_object(),
        "enum" | "anyOf" | "allOf" | "examples" => {
            value.as_array().is_some_and(|it| !it.is_empty())
        }
        "required" => value.is_array(),
        "minimum" | "maximum" | "multipleOf" => value.is_number(),
        "minLength" | "maxLength" | "minItems" | "maxItems" => value.is_u64(),
        _ => true,
    }
}

/// Draft 3 has `required: true` in the property. Gemini refuses a name that is no property.
fn mend_required(schema: &mut Schema) {
    let listed = schema.get("required").and_then(Value::as_array);
    let Some(properties) = schema.get("properties").and_then(Value::as_object) else { return };
    let mut required = Vec::new();
    let marked =
        properties.iter().filter(|(_, it)| it["required"] == true).map(|(name, _)| &**name);
    for name in listed.into_iter().flatten().filter_map(Value::as_str).chain(marked) {
        if properties.contains_key(name) && !required.contains(&name) {
            required.push(name);
        }
    }
    if listed.is_some() || !required.is_empty() {
        let required = json!(required);
        schema.insert("required".into(), required);
    }
}

fn mend_type(schema: &mut Schema) {
    let Some(written) = schema.get("type") else { return };
    let standard = |name: &Value| {
        let name = name.as_str()?.to_lowercase();
        let alias = TYPE_ALIASES.iter().find(|[alias, _]| *alias == name).map(|[_, it]| it);
        TYPES.iter().find(|known| **known == name).or(alias).copied()
    };
    let mended = match written {
        Value::Array(names) if !names.is_empty() => names.iter().map(standard).collect(),
        name => standard(name).map(Value::from),
    };
    match mended {
        Some(mended) => schema.insert("type".into(), mended),
        None => schema.shift_remove("type"),
    };
}

/// In draft 4, `exclusiveMinimum` is a flag on `minimum`.
fn mend_bounds(schema: &mut Schema) {
    for [exclusive, bound] in [["exclusiveMinimum", "minimum"], ["exclusiveMaximum", "maximum"]] {
        if schema.get(exclusive).is_some_and(|it| !it.is_number())
            && schema.shift_remove(exclusive) == Some(Value::Bool(true))
            && let Some(limit) = schema.shift_remove(bound)
        {
            schema.insert(exclusive.into(), limit);
        }
    }
}

/// An array needs `items`, and that must be one schema. A tuple's become alternatives.
fn mend_items(schema: &mut Schema) {
    let tuple = ["prefixItems", "items"].into_iter().filter_map(|keyword| {
        schema.get(keyword)?.is_array().then(|| schema.shift_remove(keyword))?
    });
    if let Some(members) = tuple.last() {
        schema.insert("items".into(), json!({"anyOf": members}));
    }
    let kinds =
        schema.get("type").map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
    if kinds.is_some_and(|kinds| kinds.contains(&json!("array"))) {
        schema.entry("items").or_insert(json!({}));
    }
}

/// Gathers the properties of the schema's branches, so that the model still learns of them.
fn merge_branches(schema: &mut Schema) {
    for keyword in ["allOf", "anyOf"] {
        let Some(Value::Array(mut branches)) = schema.shift_remove(keyword) else { continue };
        branches.iter_mut().filter_map(Value::as_object_mut).for_each(merge_branches);
        let requires = |branch: &Value, name: &str| {
            branch["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
        };
        for branch in &branches {
            for (name, property) in branch["properties"].as_object().into_iter().flatten() {
                let known = &mut schema.entry("properties").or_insert(json!({}))[name];
                merge_property(known, property);
                let is_required = match keyword {
                    "allOf" => requires(branch, name),
                    _ => branches.iter().all(|branch| requires(branch, name)),
                };
                if is_required
                    && let Value::Array(names) = schema.entry("required").or_insert(json!([]))
                    && !names.contains(&json!(name))
                {
                    names.push(json!(name));
                }
            }
        }
    }
}

fn merge_property(known: &mut Value, other: &Value) {
    if let (Some(Value::Array(choices)), Some(more)) =
        (known.get_mut("enum"), other["enum"].as_array())
    {
        let new: Vec<_> = more.iter().filter(|it| !choices.contains(it)).cloned().collect();
        choices.extend(new);
    } else if known.is_null() {
        *known = other.clone();
    } else if known["type"] != other["type"] && !other["type"].is_null() {
        *known = json!({"anyOf": [known, other]});
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_odd_form_is_mended() {
        for (odd, mended) in [
            (json!({"type": "array"}), json!({"type": "array", "items": {}})),
            (json!({"type": ["List", "null"]}), json!({"type": ["array", "null"], "items": {}})),
            (
                json!({"type": "array", "items": [{"type": "int"}, {"type": "string"}]}),
                json!({"type": "array", "items": {"anyOf": [{"type": "integer"}, {"type": "string"}]}}),
            ),
            (
                json!({"minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false}),
                json!({"exclusiveMinimum": 0, "maximum": 9}),
            ),
            (json!({"type": "any", "description": null, "enum": [], "maxLength": "9"}), json!({})),
            (json!({"type": "string", "pattern": r"^\p{L}+$"}), json!({"type": "string"})),
            (
                json!({"properties": {"b": {"required": true}}, "required": ["gone"]}),
                json!({"properties": {"b": {}}, "required": ["b"]}),
            ),
        ] {
            let whole = |property| json!({"type": "object", "properties": {"a": property}});
            assert_eq!(mend(&whole(odd)), Some(whole(mended)));
        }
    }

    #[test]
    fn alternatives_at_the_top_become_one_object() {
        let branch = |kind: &str, own: &str| {
            let properties = json!({"kind": {"const": kind}, own: {"type": "string"}});
            json!({"type": "object", "properties": properties, "required": ["kind", own]})
        };
        let text = json!({"type": "string"});
        let properties = json!({"kind": {"enum": ["mail", "call"]}, "to": text, "number": text});
        assert_eq!(
            mend(&json!({"oneOf": [branch("mail", "to"), branch("call", "number")]})),
            Some(json!({"type": "object", "properties": properties, "required": ["kind"]}))
        );
    }

    #[test]
    fn parameters_get_names_that_providers_take_unless_two_would_share_one() {
        let schema =
            json!({"properties": {"$top": {"description": "Rows."}}, "required": ["$top"]});
        let renamed = json!({"_top": {"description": "Stands for `$top`. Rows."}});
        assert_eq!(
            mend(&schema),
            Some(json!({"type": "object", "properties": renamed, "required": ["_top"]}))
        );
        assert_eq!(mend(&json!({"properties": {"$top": {}, "_top": {}}})), None);
        let others = mend(&json!({"properties": {"名前": {}, "住所": {}, "": {}, "2fa": {}}}));
        assert_eq!(others.unwrap()["properties"].as_object().unwrap().len(), 4);
    }

    #[test]
    fn anything_unusable_becomes_an_open_schema() {
        for unusable in [json!(null), json!({"properties": 1, "type": "array"})] {
            assert_eq!(mend(&unusable), Some(json!({"type": "object", "properties": {}})));
        }
    }
}
