//! Text as the bundled plugins show it to a model.

pub mod page;

use std::borrow::Cow;

use encoding_rs::WINDOWS_1252;

/// Bytes that are not UTF-8 are read as Windows-1252, which covers Latin-1. One stray byte does not
/// garble the UTF-8 around it.
pub fn for_display(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    text.into()
}
