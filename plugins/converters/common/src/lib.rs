//! What the document converters share.
//!
//! A converter is a WASI program that the host runs for the `documents` import, with one file on its
//! standard input and no other rights. `host/sandbox/src/converter.rs` describes the calling convention.

mod error;
mod request;
mod table;
mod text;

use std::{
    env,
    io::{self, Read, Write},
};

pub use error::{Error, Result};
pub use request::{Images, Request};
use serde::Serialize;
pub use table::Table;
pub use text::Text;

/// What a converter gives back.
pub struct Reply {
    data: Vec<u8>,
    files: Vec<Vec<u8>>,
}

impl Reply {
    /// Creates a reply whose data is sent as JSON.
    pub fn new(data: &impl Serialize, files: Vec<Vec<u8>>) -> Result<Self> {
        Ok(Self { data: serde_json::to_vec(data)?, files })
    }
}

/// Reads the operation, the request and the input, and prints what `convert` makes of them.
pub fn serve(convert: impl FnOnce(&str, &Request, Vec<u8>) -> Result<Reply>) -> io::Result<()> {
    let arguments: Vec<String> = env::args().collect();
    let [_, operation, request, length] = &arguments[..] else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let mut input = vec![0; length.parse().map_err(io::Error::other)?];
    io::stdin().read_exact(&mut input)?;
    let request = serde_json::from_str(request)
        .map_err(|error| Error::invalid(format!("the request is wrong: {error}")));
    let frames = match request.and_then(|request| convert(operation, &request, input)) {
        Ok(Reply { data, files }) => [Vec::new(), data].into_iter().chain(files).collect(),
        Err(Error { code, message }) => vec![code.into(), message.into_bytes()],
    };
    let mut output = io::stdout().lock();
    for frame in frames {
        output.write_all(&(frame.len() as u32).to_le_bytes())?;
        output.write_all(&frame)?;
    }
    output.flush()
}
