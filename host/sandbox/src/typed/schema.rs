//! WIT types as JSON Schemas.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;

use super::{docs::Docs, value::SOME};

/// A schema spells a named type out at each use, so a few lines of WIT can ask for millions of parts.
const MAX_PARTS: usize = 2000;
/// Each level takes up to four of the 128 that a JSON parser follows.
const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Input,
    Output,
}

/// Builds one schema. Each error is a phrase that says why the function can be no tool.
pub(super) struct SchemaBuilder<'a> {
    docs: &'a Docs,
    direction: Direction,
    parts: usize,
    depth: usize,
}

type Schema = Result<Value, &'static str>;

impl<'a> SchemaBuilder<'a> {
    pub(super) fn new(docs: &'a Docs, direction: Direction) -> Self {
        Self { docs, direction, parts: 0, depth: 0 }
    }

    /// Returns the schema of an object with these fields. An option among them may be left out.
    pub(super) fn object<'b>(
        &mut self,
        fields: impl Iterator<Item = (&'b str, Type)>,
        field_docs: &Value,
    ) -> Schema {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for (name, kind) in fields {
            if self.direction == Direction::Output || !matches!(kind, Type::Option(_)) {
                required.push(name);
            }
            properties.insert(name.into(), described(self.of(&kind)?, &field_docs[name]));
        }
        Ok(
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
        )
    }

    pub(super) fn of(&mut self, kind: &Type) -> Schema {
        self.parts += 1;
        if self.parts > MAX_PARTS || self.depth == MAX_DEPTH {
            return Err("its types are too large to describe");
        }
        let docs = self.docs.of_type(kind);
        self.depth += 1;
        let schema = self.bare(kind, &docs["items"]);
        self.depth -= 1;
        Ok(described(schema?, &docs["docs"]))
    }

    fn bare(&mut self, kind: &Type, item_docs: &Value) -> Schema {
        let is_input = self.direction == Direction::Input;
        Ok(match kind {
            Type::Bool => json!({"type": "boolean"}),
            Type::S8 => integer(i8::MIN, i8::MAX),
            Type::U8 => integer(u8::MIN, u8::MAX),
            Type::S16 => integer(i16::MIN, i16::MAX),
            Type::U16 => integer(u16::MIN, u16::MAX),
            Type::S32 => integer(i32::MIN, i32::MAX),
            Type::U32 => integer(u32::MIN, u32::MAX),
            // A JavaScript client cannot send every such number, except as text.
            Type::S64 if is_input => {
                json!({"type": ["integer", "string"], "pattern": "^-?[0-9]+$"})
            }
            Type::U64 if is_input => {
                json!({"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$"})
            }
            Type::S64 | Type::U64 => json!({"type": "integer"}),
            Type::Float32 | Type::Float64 if is_input => json!({"type": "number"}),
            Type::Float32 | Type::Float64 => {
                json!({"type": ["number", "string"], "pattern": "^(NaN|-?Infinity)$"})
            }
            Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Type::String => json!({"type": "string"}),
            Type::List(list) => json!({"type": "array", "items": self.of(&list.ty())?}),
            Type::Tuple(tuple) => {
                let parts: Vec<_> =
                    tuple.types().map(|it| self.of(&it)).collect::<Result<_, _>>()?;
                let count = parts.len();
                json!({"type": "array", "prefixItems": parts, "minItems": count, "maxItems": count})
            }
            Type::Record(record) => {
                self.object(record.fields().map(|field| (field.name, field.ty)), item_docs)?
            }
            Type::Variant(variant) => {
                self.cases(variant.cases().map(|case| (case.name, case.ty)), item_docs)?
            }
            Type::Result(result) => {
                self.cases([("ok", result.ok()), ("err", result.err())].into_iter(), item_docs)?
            }
            Type::Enum(cases) => choice(cases.names().collect(), item_docs),
            Type::Flags(flags) => {
                let items = choice(flags.names().collect(), item_docs);
                json!({"type": "array", "items": items, "uniqueItems": true})
            }
            Type::Option(option) => {
                let inner = match option.ty() {
                    inner @ Type::Option(_) => self.case(SOME, &inner)?,
                    inner => self.of(&inner)?,
                };
                json!({"anyOf": [inner, {"type": "null"}]})
            }
            Type::Own(_) | Type::Borrow(_) => return Err("it takes or gives a resource"),
            Type::Future(_) | Type::Stream(_) | Type::ErrorContext => {
                return Err("it takes or gives a stream or a future");
            }
            Type::Map(_) | Type::FixedLengthList(_) => {
                return Err("it has a type that WASI 0.2 lacks");
            }
        })
    }

    fn cases<'b>(
        &mut self,
        cases: impl Iterator<Item = (&'b str, Option<Type>)>,
        case_docs: &Value,
    ) -> Schema {
        let mut plain = Vec::new();
        let mut alternatives = Vec::new();
        for (name, kind) in cases {
            match kind {
                Some(kind) => {
                    alternatives.push(described(self.case(name, &kind)?, &case_docs[name]))
                }
                None => plain.push(name),
            }
        }
        alternatives.extend((!plain.is_empty()).then(|| choice(plain, case_docs)));
        Ok(json!({"anyOf": alternatives}))
    }

    fn case(&mut self, name: &str, kind: &Type) -> Schema {
        let properties = json!({name: self.of(kind)?});
        Ok(
            json!({"type": "object", "properties": properties, "required": [name], "additionalProperties": false}),
        )
    }
}

fn integer<T: Into<i64>>(minimum: T, maximum: T) -> Value {
    json!({"type": "integer", "minimum": minimum.into(), "maximum": maximum.into()})
}

fn choice(names: Vec<&str>, docs: &Value) -> Value {
    let meaning = |name: &&str| Some(format!("{name}: {}", docs[*name].as_str()?.trim()));
    let meanings: Vec<_> = names.iter().filter_map(meaning).collect();
    described(json!({"type": "string", "enum": names}), &meanings.join("\n").into())
}

/// Puts `docs`, if it is text, before any description that the schema has.
fn described(mut schema: Value, docs: &Value) -> Value {
    if let Some(text) = docs.as_str().map(str::trim).filter(|text| !text.is_empty()) {
        schema["description"] = match schema["description"].as_str() {
            Some(own) => format!("{text}\n{own}").into(),
            None => text.into(),
        };
    }
    schema
}
