//! The JSON Schemas of a tool's arguments and output, in the plainest form, which small models
//! follow best.

use schemars::{
    JsonSchema, Schema, SchemaGenerator,
    generate::SchemaSettings,
    json_schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Map, Value};

use crate::plugin::Parameter;

#[doc(hidden)]
pub fn schema_of<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<T>()
}

pub(crate) fn parameters_schema(parameters: &[Parameter]) -> Value {
    let mut generator = settings().into_generator();
    let mut properties = Map::new();
    for parameter in parameters {
        let mut schema = (parameter.schema)(&mut generator);
        // Some providers refuse `true` as a schema.
        let keywords = schema.ensure_object();
        if !parameter.description.is_empty() {
            keywords.insert("description".to_owned(), parameter.description.into());
        }
        properties.insert(parameter.name.to_owned(), schema.into());
    }
    let mut schema = json_schema!({"type": "object", "properties": properties});
    let required = parameters.iter().filter(|parameter| parameter.required);
    let required: Vec<_> = required.map(|parameter| parameter.name).collect();
    if !required.is_empty() {
        schema.insert("required".to_owned(), required.into());
    }
    schema.insert("additionalProperties".to_owned(), false.into());
    finish(schema, generator, simplify_parameter)
}

/// Describes how `T` serializes, where an `Option` is a field that is always there and may be null.
pub(crate) fn output_schema<T: JsonSchema>() -> Value {
    let mut generator = settings().for_serialize().into_generator();
    let mut schema = generator.subschema_for::<T>();
    schema.ensure_object();
    finish(schema, generator, simplify)
}

#[doc(hidden)]
pub fn settings_schema<T: JsonSchema>() -> Value {
    let mut generator = settings().into_generator();
    let mut schema = generator.subschema_for::<T>();
    schema.ensure_object();
    finish(schema, generator, simplify)
}

fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|all| all.inline_subschemas = true)
}

fn finish(mut schema: Schema, mut generator: SchemaGenerator, simplify: fn(&mut Schema)) -> Value {
    // Only a type that contains itself is not inlined.
    let definitions = generator.take_definitions(false);
    if !definitions.is_empty() {
        schema.insert("$defs".to_owned(), definitions.into());
    }
    RecursiveTransform(simplify).transform(&mut schema);
    schema.into()
}

fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.shift_remove("title");
    // Formats such as `uint32` are Rust's own, and some providers refuse them.
    let is_number = |name: &Value| name == "integer" || name == "number";
    let is_numeric = match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(is_number),
        name => name.is_some_and(is_number),
    };
    if is_numeric {
        schema.shift_remove("format");
    }
    flatten_string_enum(schema);
}

fn simplify_parameter(schema: &mut Schema) {
    simplify(schema);
    let Some(schema) = schema.as_object_mut() else { return };
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, property) in properties {
        if let Value::Object(property) = property
            && !required.iter().any(|required| required == name)
        {
            remove_null_type(property);
        }
    }
}

/// An optional property is left out rather than set to null, so it can have a plain type.
fn remove_null_type(schema: &mut Map<String, Value>) {
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_slice() {
            schema["type"] = only.clone();
        }
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = choices.as_slice() {
            for (keyword, value) in only.clone() {
                schema.entry(keyword).or_insert(value);
            }
            schema.shift_remove("anyOf");
        }
    }
}

/// Documented variants come as a `oneOf` of constants. A list of words says the same.
fn flatten_string_enum(schema: &mut Map<String, Value>) {
    let Some(Value::Array(choices)) = schema.get("oneOf") else { return };
    let mut words = Vec::new();
    let description = schema.get("description").and_then(Value::as_str);
    let mut lines = Vec::from_iter(description.map(str::to_owned));
    for choice in choices {
        match (&choice["const"], &choice["enum"]) {
            (Value::String(word), _) => {
                words.push(word.as_str().into());
                lines.extend(choice["description"].as_str().map(|text| format!("{word}: {text}")));
            }
            (_, Value::Array(plain)) if plain.iter().all(Value::is_string) => {
                words.extend_from_slice(plain);
            }
            _ => return,
        }
    }
    schema.shift_remove("oneOf");
    schema.insert("type".to_owned(), "string".into());
    schema.insert("enum".to_owned(), words.into());
    if !lines.is_empty() {
        schema.insert("description".to_owned(), lines.join("\n").into());
    }
}
