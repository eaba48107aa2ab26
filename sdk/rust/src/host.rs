//! The host's imports, with one set of signatures for the sandbox and for native tests.

#[cfg(not(target_arch = "wasm32"))]
mod native;
#[cfg(not(target_arch = "wasm32"))]
mod native_files;
#[cfg(target_arch = "wasm32")]
mod wasi;
#[cfg(target_arch = "wasm32")]
mod wasi_files;
#[cfg(target_arch = "wasm32")]
mod wasi_http;

use serde::{Serialize, de::DeserializeOwned};

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use self::{native::*, native_files::*};
#[cfg(target_arch = "wasm32")]
pub(crate) use self::{wasi::*, wasi_files::*, wasi_http::fetch};
use crate::{Error, Result};

pub(crate) fn to_json(what: &str, value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Error::new(format!("{what} cannot be sent as JSON: {error}")))
}

pub(crate) fn from_json<T: DeserializeOwned>(what: &str, json: impl AsRef<[u8]>) -> Result<T> {
    serde_json::from_slice(json.as_ref())
        .map_err(|error| Error::new(format!("{what} is not the JSON that was expected: {error}")))
}
