//! A whole text file, loaded so that saving it gives back every byte that was not edited.

use std::{fs, io::Read, path::Path};

use agentos_sdk::Result;

use crate::{
    errors::{IoContext, binary_file_error, path_error},
    text,
};

/// An edit holds several copies of the text, and they must fit in the sandbox's memory.
const MAX_FILE_MIB: u64 = 64;

pub(crate) struct TextFile {
    /// Without the byte order mark.
    pub(crate) text: String,
    encoding: Encoding,
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8 { mark: &'static str },
    Utf16 { encode: fn(u16) -> [u8; 2] },
}

impl TextFile {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let mut file = fs::File::open(path).context("edit", path)?;
        if file.metadata().context("edit", path)?.len() > MAX_FILE_MIB << 20 {
            return Err(path_error("edit", path, format_args!("it is over {MAX_FILE_MIB} MiB"))
                .hint("Split it, or ask the user to edit it.")
                .with_code("limit"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).context("edit", path)?;
        if text::is_binary(&bytes) {
            return Err(binary_file_error("edit", path));
        }
        match Self::decode(bytes) {
            // UTF-32 starts with the mark of UTF-16.
            Ok(file) if file.text.contains('\0') => Err(binary_file_error("edit", path)),
            Ok(file) => Ok(file),
            Err(cause) => Err(path_error("edit", path, cause)
                .hint("An edit could garble it. Convert the file to UTF-8 first.")),
        }
    }

    /// Returns `text` in the form of the file that it is to replace, which a reader never saw.
    pub(crate) fn replacing(path: &Path, mut text: String) -> Self {
        let mut start = Vec::new();
        // Whatever is wrong with the path, saving will say.
        fs::File::open(path).and_then(|file| file.take(4).read_to_end(&mut start)).ok();
        let encoding = match start[..] {
            // UTF-32 starts with the mark of UTF-16.
            [0xff, 0xfe, 0, 0] => None,
            [0xff, 0xfe, ..] => Some(Encoding::Utf16 { encode: u16::to_le_bytes }),
            [0xfe, 0xff, ..] => Some(Encoding::Utf16 { encode: u16::to_be_bytes }),
            [0xef, 0xbb, 0xbf, ..] => Some(Encoding::Utf8 { mark: "\u{feff}" }),
            _ => None,
        };
        if encoding.is_some() && text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Self { text, encoding: encoding.unwrap_or(Encoding::Utf8 { mark: "" }) }
    }

    pub(crate) fn save(&self, path: &Path) -> Result {
        let bytes = match self.encoding {
            Encoding::Utf8 { mark: "" } => {
                return fs::write(path, &self.text).context("write", path);
            }
            Encoding::Utf8 { mark } => [mark.as_bytes(), self.text.as_bytes()].concat(),
            Encoding::Utf16 { encode } => {
                "\u{feff}".encode_utf16().chain(self.text.encode_utf16()).flat_map(encode).collect()
            }
        };
        fs::write(path, bytes).context("write", path)
    }

    fn decode(bytes: Vec<u8>) -> Result<Self, String> {
        match bytes.as_slice() {
            [0xff, 0xfe, rest @ ..] => Self::utf16(rest, u16::from_le_bytes, u16::to_le_bytes),
            [0xfe, 0xff, rest @ ..] => Self::utf16(rest, u16::from_be_bytes, u16::to_be_bytes),
            _ => {
                let mut text = String::from_utf8(bytes).map_err(|error| {
                    let position = error.utf8_error().valid_up_to();
                    let line = text::line_number(error.as_bytes(), position);
                    format!("line {line} is not UTF-8 (it may be Latin-1)")
                })?;
                let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
                text.drain(..mark.len());
                Ok(Self { text, encoding: Encoding::Utf8 { mark } })
            }
        }
    }

    fn utf16(
        bytes: &[u8],
        decode: fn([u8; 2]) -> u16,
        encode: fn(u16) -> [u8; 2],
    ) -> Result<Self, String> {
        let (pairs, odd) = bytes.as_chunks();
        match char::decode_utf16(pairs.iter().copied().map(decode)).collect() {
            Ok(text) if odd.is_empty() => Ok(Self { text, encoding: Encoding::Utf16 { encode } }),
            _ => Err("it is damaged UTF-16".to_owned()),
        }
    }
}
