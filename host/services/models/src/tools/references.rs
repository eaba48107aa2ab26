//! Rewrites a JSON Schema without references, which providers refuse or drop.
//!
//! The result may allow more than the original, which arguments are still checked against.

use serde_json::{Map, Value, json};

/// References that double at each level would otherwise fill the memory.
const MAX_EXPANSIONS: usize = 256;
/// The limit is deeper than any model can follow, and shallow enough for the stack.
const MAX_DEPTH: usize = 32;

pub(super) fn inline(root: &Value) -> Map<String, Value> {
    Inliner { root, open: vec!["#"], expansions: 0 }.schema(root, 0)
}

struct Inliner<'a> {
    root: &'a Value,
    /// The references being expanded, to find cycles.
    open: Vec<&'a str>,
    expansions: usize,
}

impl<'a> Inliner<'a> {
    /// Always returns an object, since Ollama refuses `true` as a schema.
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Map<String, Value> {
        let Some(keywords) = schema.as_object().filter(|_| depth < MAX_DEPTH) else {
            return Map::new();
        };
        let depth = depth + 1;
        let mut result = match (schema["$ref"].as_str(), schema["allOf"].as_array()) {
            (Some(reference), _) => self.expand(reference, depth),
            // Older generators wrap a reference like this to give it a description.
            (None, Some(all)) if all.len() == 1 => self.schema(&all[0], depth),
            _ => Map::new(),
        };
        for (keyword, value) in keywords {
            let value = match (keyword.as_str(), value) {
                (keyword, _) if keyword.starts_with('$') || keyword == "definitions" => continue,
                ("allOf", Value::Array(all)) if all.len() == 1 => continue,
                ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
                    let named = named.iter().map(|(name, it)| (name, self.schema(it, depth)));
                    named.collect()
                }
                ("allOf" | "anyOf" | "oneOf" | "items" | "prefixItems", Value::Array(schemas)) => {
                    schemas.iter().map(|it| self.schema(it, depth)).collect()
                }
                ("items" | "contains" | "not" | "if" | "then" | "else" | "propertyNames", _)
                | ("additionalProperties" | "unevaluatedProperties", Value::Object(_)) => {
                    self.schema(value, depth).into()
                }
                _ => value.clone(),
            };
            // Ollama shows a model `anyOf` and `enum`, but neither `oneOf` nor `const`.
            match (keyword.as_str(), value, result.get_mut(keyword)) {
                ("properties", Value::Object(more), Some(Value::Object(inherited))) => {
                    inherited.extend(more);
                }
                ("oneOf", value, _) => drop(result.insert("anyOf".to_owned(), value)),
                ("const", value, _) => drop(result.insert("enum".to_owned(), json!([value]))),
                (_, value, _) => drop(result.insert(keyword.clone(), value)),
            }
        }
        result
    }

    fn expand(&mut self, reference: &'a str, depth: usize) -> Map<String, Value> {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target) = target else { return Map::new() };
        if self.open.contains(&reference) || self.expansions >= MAX_EXPANSIONS {
            let kind = target.get("type").map(|kind| ("type".to_owned(), kind.clone()));
            return kind.into_iter().collect();
        }
        self.expansions += 1;
        self.open.push(reference);
        let schema = self.schema(target, depth);
        self.open.pop();
        schema
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simplify(schema: &Value) -> Value {
        inline(schema).into()
    }

    #[test]
    fn cycle_ends_in_a_bare_type() {
        let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}});
        assert_eq!(
            simplify(&json!({"$ref": "#/$defs/Node", "$defs": {"Node": node}})),
            json!({"type": "object", "properties": {"next": {"type": "object"}}})
        );
    }

    #[test]
    fn names_and_values_that_look_like_keywords_are_kept() {
        let schema = json!({"type": "object", "properties": {
            "$ref": {"type": "string"},
            "definitions": {"default": {"$schema": 1, "const": 2}},
        }});
        assert_eq!(simplify(&schema), schema);
    }

    #[test]
    fn references_that_double_stay_small() {
        let level = |level: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
            (level.to_string(), json!({"properties": {"left": next, "right": next}}))
        };
        let schema = json!({"$ref": "#/$defs/0", "$defs": (0..500).map(level).collect::<Value>()});
        assert!(simplify(&schema).to_string().len() < 20_000);
    }

    #[test]
    fn anything_unusable_becomes_an_open_schema() {
        let schema = json!({"properties": {"a": true, "b": {"$ref": "other.json"}}});
        assert_eq!(simplify(&schema), json!({"properties": {"a": {}, "b": {}}}));
    }
}
