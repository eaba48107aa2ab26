//! Helpers for the bytes and lines of text files.

use std::{borrow::Cow, fmt::Display};

use text_util::encoding::FileEncoding;

/// Judges by the start of a file. Text holds no zero byte, unless it is UTF-16.
pub(crate) fn is_binary(start: &[u8]) -> bool {
    !FileEncoding::from_bom(start).is_utf16() && memchr::memchr(0, start).is_some()
}

/// Returns the nearest position at or before `position` that splits no UTF-8 character.
pub(crate) fn floor_char_boundary(bytes: &[u8], position: usize) -> usize {
    let starts = |at: &usize| bytes.get(*at).is_none_or(|byte| !matches!(byte, 0x80..=0xbf));
    let position = position.min(bytes.len());
    (position.saturating_sub(3)..=position).rev().find(starts).unwrap_or(position)
}

/// Returns the number of the line that holds `position`, from 1.
pub(crate) fn line_number(bytes: &[u8], position: usize) -> usize {
    memchr::memchr_iter(b'\n', &bytes[..position]).count() + 1
}

/// Checks the ending of the line at `position`. A last line with none follows the one before.
pub(crate) fn is_crlf_at(text: &str, position: usize) -> bool {
    let newline = text[position..].find('\n').map(|distance| position + distance);
    newline.or_else(|| text.rfind('\n')).is_some_and(|end| text[..end].ends_with('\r'))
}

/// One text with each kind of line ending.
pub(crate) struct LineEndingVariants {
    lf: String,
    crlf: String,
}

impl LineEndingVariants {
    pub(crate) fn new(text: &str) -> Self {
        let lf = text.replace("\r\n", "\n");
        Self { crlf: lf.replace('\n', "\r\n"), lf }
    }

    pub(crate) fn get(&self, crlf: bool) -> &str {
        if crlf { &self.crlf } else { &self.lf }
    }
}

/// Quotes a name that would otherwise pass for several lines of a result.
pub(crate) fn quote_if_multiline(name: &str) -> Cow<'_, str> {
    if name.contains(['\n', '\r']) { format!("{name:?}").into() } else { name.into() }
}

pub(crate) fn pluralize(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
