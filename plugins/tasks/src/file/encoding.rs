//! The file goes back in the encoding that its editor chose.

use super::ParseError;

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Utf8,
    MarkedUtf8,
    Utf16 { is_little: bool },
}

impl Encoding {
    pub(super) fn decode(bytes: &[u8]) -> Result<(Self, String), ParseError> {
        let (encoding, body) = match bytes {
            [0xef, 0xbb, 0xbf, body @ ..] => (Self::MarkedUtf8, body),
            [0xff, 0xfe, body @ ..] => (Self::Utf16 { is_little: true }, body),
            [0xfe, 0xff, body @ ..] => (Self::Utf16 { is_little: false }, body),
            body => (Self::Utf8, body),
        };
        let (text, is_complete) = match encoding {
            Self::Utf16 { is_little } => {
                let (pairs, odd) = body.as_chunks();
                let unit = if is_little { u16::from_le_bytes } else { u16::from_be_bytes };
                let letters = char::decode_utf16(pairs.iter().copied().map(unit));
                let text: String = letters.map_while(Result::ok).collect();
                let is_complete = odd.is_empty() && text.encode_utf16().count() == pairs.len();
                (text, is_complete)
            }
            _ => {
                let text = body.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                (text.to_owned(), text.len() == body.len())
            }
        };
        match text.find('\0').or((!is_complete).then_some(text.len())) {
            Some(end) => {
                let line = text[..end].matches('\n').count() + 1;
                Err(ParseError::at(line, "this is not UTF-8 text. Save the file as UTF-8"))
            }
            None => Ok((encoding, text)),
        }
    }

    pub(super) fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::MarkedUtf8 => format!("\u{feff}{text}").into(),
            Self::Utf16 { is_little } => {
                let bytes = if is_little { u16::to_le_bytes } else { u16::to_be_bytes };
                std::iter::once(0xfeff).chain(text.encode_utf16()).flat_map(bytes).collect()
            }
        }
    }
}
