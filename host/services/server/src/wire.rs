//! Reading the JSON that clients send.

use agentos_protocol::{Code, Failure};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) fn invalid(problem: impl std::fmt::Display) -> Failure {
    Failure::new(Code::INVALID_ARGUMENTS, problem)
}

pub(crate) fn not_json(error: &serde_json::Error) -> Failure {
    invalid(format!("the body is not JSON: {}", agentos_text::json::describe_error(error)))
}

/// Parses a request's JSON object. Null stands for `{}`.
pub(crate) fn parse<T: DeserializeOwned>(request: Value) -> Result<T, Failure> {
    let request = match request {
        Value::Null => json!({}),
        Value::Object(_) => request,
        _ => return Err(invalid("the request must be a JSON object")),
    };
    serde_path_to_error::deserialize(request).map_err(|error| {
        // The parser names Rust's types.
        let whole = "expected a whole number";
        let problem =
            error.to_string().replace("expected u64", whole).replace("expected usize", whole);
        invalid(format!("wrong request: {problem}"))
    })
}
