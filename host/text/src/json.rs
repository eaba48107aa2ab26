//! Bounds JSON. It is measured before it is parsed, since a parsed value of two bytes
//! takes about a hundred.

mod lines;
mod surrogates;

use agentos_protocol::{Code, Failure};
use serde_json::Value;

pub use self::{
    lines::{Line, lines, member, request_id},
    surrogates::{SurrogateJoiner, mend, parse},
};
use crate::shorten;

/// The number of bytes that [`abridge`] keeps of a string.
pub const MAX_ABRIDGED_BYTES: usize = 300;
/// The number of items that [`abridge`] keeps of a list.
pub const MAX_ABRIDGED_ITEMS: usize = 50;

/// The limit on JSON values in one call's arguments, or one request. See [`JsonItem::values`].
pub const MAX_VALUES: usize = 250_000;

/// The parser stops here, and says so itself.
const MAX_DEPTH: usize = 128;

/// The start of an item of a list or an object.
pub struct JsonItem {
    /// The position in bytes.
    pub offset: usize,
    /// The nesting level, which is 1 for an item of the outermost list or object.
    pub depth: usize,
    /// The item's weight: 1, or 5 for the first in its list or object, which allocates for four.
    pub values: usize,
}

/// Returns the items of `json` at every depth. It allocates nothing, and does not check the syntax.
pub fn items(json: &[u8]) -> impl Iterator<Item = JsonItem> {
    let mut position = 0;
    let mut depth = 0usize;
    std::iter::from_fn(move || {
        loop {
            let byte = *json.get(position)?;
            position += 1;
            match byte {
                b'"' => loop {
                    position += memchr::memchr2(b'"', b'\\', json.get(position..)?)? + 1;
                    if json[position - 1] == b'"' {
                        break;
                    }
                    position += 1;
                },
                b']' | b'}' => depth = depth.saturating_sub(1),
                b'[' | b'{' | b',' => {
                    depth += usize::from(byte != b',');
                    if depth > MAX_DEPTH {
                        return None;
                    }
                    position = json.len() - json[position..].trim_ascii_start().len();
                    if !matches!(json.get(position), Some(b']' | b'}')) {
                        let values = if byte == b',' { 1 } else { 5 };
                        return Some(JsonItem { offset: position, depth, values });
                    }
                }
                _ => {}
            }
        }
    })
}

/// Fails if `json` has more than [`MAX_VALUES`]. `what` is the subject of the error.
pub fn check_values(what: &str, json: &[u8]) -> Result<(), Failure> {
    let add = |sum: usize, item: JsonItem| Some(sum + item.values).filter(|sum| *sum <= MAX_VALUES);
    match json.len() > MAX_VALUES / 5 && items(json).try_fold(0, add).is_none() {
        true => Err(too_many_values(what)),
        false => Ok(()),
    }
}

/// Returns the error for something that has more than [`MAX_VALUES`].
pub fn too_many_values(what: &str) -> Failure {
    Failure::new(Code::LIMIT, format!("{what} is over the limit of {MAX_VALUES} JSON values"))
        .hint("Send less at once, or put it in a file and give the path.")
}

/// Says what is wrong with some JSON. The parser has a limit on nesting, and does not say what it is.
pub fn describe_error(error: &serde_json::Error) -> String {
    error
        .to_string()
        .replace("recursion limit exceeded", "it nests deeper than the limit of 127 levels")
}

/// Puts `null` for each `NaN` and `Infinity`, which Python writes and JSON lacks.
pub fn without_non_finite_numbers(json: &[u8]) -> Vec<u8> {
    let mut mended = Vec::with_capacity(json.len());
    let mut rest = json;
    let mut is_in_string = false;
    while let Some(byte) = rest.first() {
        let mut words = ["NaN", "Infinity", "-Infinity"].iter().filter(|_| !is_in_string);
        if let Some(after) = words.find_map(|word| rest.strip_prefix(word.as_bytes())) {
            mended.extend(b"null");
            rest = after;
            continue;
        }
        is_in_string ^= *byte == b'"';
        let (piece, after) = rest.split_at(rest.len().min(if *byte == b'\\' { 2 } else { 1 }));
        mended.extend(piece);
        rest = after;
    }
    mended
}

/// Cuts long strings and lists short: enough to tell what was asked, without copying files into a log.
pub fn abridge(value: &mut Value) {
    match value {
        Value::String(text) => shorten(text, MAX_ABRIDGED_BYTES),
        Value::Array(items) => {
            items.truncate(MAX_ABRIDGED_ITEMS);
            items.iter_mut().for_each(abridge);
        }
        Value::Object(fields) => fields.values_mut().for_each(abridge),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_counted_at_their_depth_and_not_inside_strings() {
        let json = br#"[ 1, {"a,\"[": [], "b": [{ }, "\\"]}, 2]"#;
        let found: Vec<_> = items(json).map(|it| (char::from(json[it.offset]), it.depth)).collect();
        assert_eq!(found, [('1', 1), ('{', 1), ('"', 2), ('"', 2), ('{', 3), ('"', 3), ('2', 1)]);
    }

    #[test]
    fn limit_itself_is_allowed() {
        let list = |count| format!("[{}]", vec!["0"; count - 4].join(","));
        assert_eq!(check_values("it", list(MAX_VALUES).as_bytes()), Ok(()));
        assert_eq!(check_values("it", list(MAX_VALUES + 1).as_bytes()), Err(too_many_values("it")));
    }
}
