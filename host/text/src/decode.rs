//! Text as people save it: UTF-8, or UTF-16 with a byte order mark.

use std::{borrow::Cow, fs::File, io::Read, path::Path};

use agentos_protocol::{Code, Failure};
use agentos_storage::files::PathContext;
use encoding_rs::UTF_8;

use crate::size;

/// Room for a batch with a few of the largest calls, and a bound for a file that never ends.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Reads a file that a person wrote. See [`decode`].
pub fn read(path: &Path) -> Result<String, Failure> {
    let file = File::open(path).path_context("read", path)?;
    let mut length = file.metadata().path_context("read", path)?.len();
    let mut bytes = Vec::new();
    if length <= MAX_FILE_BYTES {
        bytes.reserve_exact(length as usize);
        length = file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).path_context("read", path)?
            as u64;
    }
    if length > MAX_FILE_BYTES {
        let problem = format!("{} is over the limit of {}", path.display(), size(MAX_FILE_BYTES));
        return Err(Failure::new(Code::LIMIT, problem));
    }
    decode(&bytes, &path.display().to_string())
}

/// Like [`decode`], for what is worth reading even with a few stray bytes. Those become U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and drops the mark. `source` is for errors.
pub fn decode(bytes: &[u8], source: &str) -> Result<String, Failure> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    let problem = if is_malformed && encoding != UTF_8 {
        " is damaged UTF-16".to_owned()
    } else if is_malformed {
        let line = bytes.split(|byte| *byte == b'\n').take_while(|it| str::from_utf8(it).is_ok());
        format!(", line {}: this is not UTF-8 text", line.count() + 1)
    } else if text.contains('\0') {
        " is binary, or UTF-16 with no byte order mark".to_owned()
    } else {
        return Ok(text.into_owned());
    };
    Err(Failure::failed(format!("{source}{problem}")).hint("Save it as UTF-8."))
}
