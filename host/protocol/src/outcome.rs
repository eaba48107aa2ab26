//! The one JSON shape of a result: `"ok": true` beside the value's own keys, or `"ok": false` and
//! an `error`. Use it as `#[serde(flatten, with = "outcome")]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Failure;

pub(crate) fn serialize<T: Serialize, S: Serializer>(
    outcome: &Result<T, Failure>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Outcome<'a, T> {
        ok: bool,
        #[serde(flatten)]
        value: Option<&'a T>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a Failure>,
    }

    Outcome { ok: outcome.is_ok(), value: outcome.as_ref().ok(), error: outcome.as_ref().err() }
        .serialize(serializer)
}

pub(crate) fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Result<T, Failure>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Outcome<T> {
        Failed { error: Failure },
        Succeeded(T),
    }

    Ok(match Outcome::deserialize(deserializer)? {
        Outcome::Failed { error } => Err(error),
        Outcome::Succeeded(value) => Ok(value),
    })
}
