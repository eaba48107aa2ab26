//! From bytes to text, and back to the bytes of a file that is edited.

use std::borrow::Cow;

pub use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs::{UTF_16BE, UTF_16LE};

/// The result of [`decode`].
#[derive(Debug, PartialEq, Eq)]
pub struct Decoded<'a> {
    /// The text, without any byte order mark.
    pub text: Cow<'a, str>,
    /// The encoding that was used.
    pub encoding: &'static Encoding,
    /// True if invalid bytes became U+FFFD. Such text must never be written back.
    pub had_errors: bool,
}

/// Decodes by the byte order mark, or else as `declared`. Bytes with neither are UTF-8 if they are
/// valid as that, and otherwise Windows-1252, which covers Latin-1.
pub fn decode<'a>(bytes: &'a [u8], declared: Option<&'static Encoding>) -> Decoded<'a> {
    let default = || if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let (text, encoding, had_errors) = declared.unwrap_or_else(default).decode(bytes);
    Decoded { text, encoding, had_errors }
}

/// The encodings in which a file can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileEncoding {
    /// UTF-8 with no byte order mark.
    Utf8,
    /// UTF-8 with a byte order mark.
    Utf8Bom,
    /// Little-endian UTF-16 with a byte order mark.
    Utf16Le,
    /// Big-endian UTF-16 with a byte order mark.
    Utf16Be,
}

impl FileEncoding {
    /// Returns the encoding that the byte order mark at the start of a file names.
    pub fn from_bom(start: &[u8]) -> Self {
        match Encoding::for_bom(start) {
            None => Self::Utf8,
            Some((encoding, _)) if encoding == UTF_16LE => Self::Utf16Le,
            Some((encoding, _)) if encoding == UTF_16BE => Self::Utf16Be,
            Some(_) => Self::Utf8Bom,
        }
    }

    /// Returns true for either byte order of UTF-16.
    pub fn is_utf16(self) -> bool {
        matches!(self, Self::Utf16Le | Self::Utf16Be)
    }

    /// Encodes a whole file, with its byte order mark. `encoding_rs` cannot write UTF-16.
    pub fn encode(self, text: &str) -> Cow<'_, [u8]> {
        let utf16 = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.as_bytes().into(),
            Self::Utf8Bom => ["\u{feff}", text].concat().into_bytes().into(),
            Self::Utf16Le => utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::KOI8_R;

    use super::*;

    #[test]
    fn bom_beats_the_declared_encoding_which_beats_the_default() {
        for (bytes, declared, text, encoding, had_errors) in [
            (&b"\xff\xfe\xe9\0"[..], Some(KOI8_R), "é", UTF_16LE, false),
            (b"\xd1", Some(KOI8_R), "я", KOI8_R, false),
            (b"\xc3\xa9", None, "é", UTF_8, false),
            (b"\xe9", None, "é", WINDOWS_1252, false),
            (b"\xe9", Some(UTF_8), "\u{fffd}", UTF_8, true),
            (b"\xfe\xff\xd8\0", None, "\u{fffd}", UTF_16BE, true),
        ] {
            let expected = Decoded { text: text.into(), encoding, had_errors };
            assert_eq!(decode(bytes, declared), expected);
        }
    }

    #[test]
    fn decoded_file_encodes_to_the_same_bytes() {
        for bytes in
            [&b"\xc3\xa9"[..], b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"]
        {
            let text = decode(bytes, Some(UTF_8)).text;
            assert_eq!(text, "é");
            assert_eq!(FileEncoding::from_bom(bytes).encode(&text), bytes);
        }
    }
}
