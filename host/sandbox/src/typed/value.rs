//! WIT values as JSON, and back. `schema` describes the same forms.

use std::str::FromStr;

use serde_json::{Map, Value, json};
use wasmtime::component::{Type, Val};

/// The key that tells an option which holds an empty option from an empty one.
pub(super) const SOME: &str = "some";

pub(super) fn to_json(value: Val) -> Value {
    let case = |name: String, payload: Option<Box<Val>>| match payload {
        Some(payload) => json!({name: to_json(*payload)}),
        None => name.into(),
    };
    match value {
        Val::Bool(flag) => flag.into(),
        Val::S8(number) => number.into(),
        Val::U8(number) => number.into(),
        Val::S16(number) => number.into(),
        Val::U16(number) => number.into(),
        Val::S32(number) => number.into(),
        Val::U32(number) => number.into(),
        Val::S64(number) => number.into(),
        Val::U64(number) => number.into(),
        // By way of its digits, or 0.1 would come out as 0.10000000149011612.
        Val::Float32(number) => float(number.to_string().parse().unwrap_or(number.into())),
        Val::Float64(number) => float(number),
        Val::Char(letter) => letter.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::List(items) | Val::Tuple(items) => items.into_iter().map(to_json).collect(),
        Val::Record(fields) => fields.into_iter().map(|(name, it)| (name, to_json(it))).collect(),
        Val::Variant(name, payload) => case(name, payload),
        Val::Result(Ok(payload)) => case("ok".into(), payload),
        Val::Result(Err(payload)) => case("err".into(), payload),
        Val::Option(Some(inner)) if matches!(*inner, Val::Option(_)) => {
            case(SOME.into(), Some(inner))
        }
        Val::Option(Some(inner)) => to_json(*inner),
        Val::Flags(names) => names.into(),
        // A function with any other type is no tool.
        _ => Value::Null,
    }
}

fn float(number: f64) -> Value {
    match number {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if number.is_nan() => "NaN".into(),
        _ => number.into(),
    }
}

/// The schema has been checked, so this fails only for what a schema cannot say exactly.
pub(super) fn from_json(json: &Value, kind: &Type) -> Result<Val, String> {
    let mismatch = || "it has the wrong type".to_owned();
    let text = || json.as_str().map(String::from).ok_or_else(mismatch);
    let items = || json.as_array().ok_or_else(mismatch);
    Ok(match kind {
        Type::Bool => Val::Bool(json.as_bool().ok_or_else(mismatch)?),
        Type::S8 => Val::S8(number(json)?),
        Type::U8 => Val::U8(number(json)?),
        Type::S16 => Val::S16(number(json)?),
        Type::U16 => Val::U16(number(json)?),
        Type::S32 => Val::S32(number(json)?),
        Type::U32 => Val::U32(number(json)?),
        Type::S64 => Val::S64(number(json)?),
        Type::U64 => Val::U64(number(json)?),
        Type::Float32 => match number::<f32>(json)? {
            number if number.is_infinite() && json.is_number() => return Err(out_of_range(json)),
            number => Val::Float32(number),
        },
        Type::Float64 => Val::Float64(number(json)?),
        Type::Char => Val::Char(text()?.parse().map_err(|_| "it must be one character")?),
        Type::String => Val::String(text()?),
        Type::Enum(_) => Val::Enum(text()?),
        Type::List(list) => {
            let kind = list.ty();
            Val::List(items()?.iter().map(|it| from_json(it, &kind)).collect::<Result<_, _>>()?)
        }
        Type::Tuple(tuple) => {
            let parts = items()?.iter().zip(tuple.types());
            Val::Tuple(parts.map(|(it, kind)| from_json(it, &kind)).collect::<Result<_, _>>()?)
        }
        Type::Record(record) => {
            let fields = record.fields();
            let fields = fields.map(|it| Ok((it.name.into(), from_json(&json[it.name], &it.ty)?)));
            Val::Record(fields.collect::<Result<_, String>>()?)
        }
        Type::Variant(variant) => {
            let (name, given) = case(json).ok_or_else(mismatch)?;
            let case = variant.cases().find(|case| case.name == name).ok_or_else(mismatch)?;
            Val::Variant(name.into(), payload(given, case.ty)?)
        }
        Type::Result(result) => Val::Result(match case(json).ok_or_else(mismatch)? {
            ("ok", given) => Ok(payload(given, result.ok())?),
            (_, given) => Err(payload(given, result.err())?),
        }),
        Type::Option(_) if json.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(match option.ty() {
            inner @ Type::Option(_) => payload(&json[SOME], Some(inner))?,
            inner => payload(json, Some(inner))?,
        }),
        Type::Flags(_) => {
            Val::Flags(items()?.iter().filter_map(Value::as_str).map(String::from).collect())
        }
        _ => return Err(mismatch()),
    })
}

fn case(json: &Value) -> Option<(&str, &Value)> {
    let with_payload = json.as_object().and_then(|it: &Map<_, _>| it.iter().next());
    match with_payload {
        Some((name, payload)) => Some((name, payload)),
        None => Some((json.as_str()?, &Value::Null)),
    }
}

fn payload(json: &Value, kind: Option<Type>) -> Result<Option<Box<Val>>, String> {
    kind.map(|kind| from_json(json, &kind).map(Box::new)).transpose()
}

/// Reads the digits, so that nothing is rounded on the way. A whole number that JSON has made a
/// float counts only while a float holds it exactly.
fn number<T: FromStr>(json: &Value) -> Result<T, String> {
    let digits = match json.as_f64().filter(|_| json.is_f64()) {
        Some(float) if float.abs() < 2f64.powi(53) => float.to_string(),
        _ => json.as_str().map_or_else(|| json.to_string(), String::from),
    };
    digits.parse().map_err(|_| out_of_range(json))
}

fn out_of_range(json: &Value) -> String {
    let mut shown = json.to_string();
    agentos_text::shorten(&mut shown, 40);
    format!("its type cannot hold {shown} exactly")
}
