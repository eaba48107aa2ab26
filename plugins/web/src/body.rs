//! From a response's bytes to text.

use agentos_sdk::http::Response;
use text_util::encoding::{Encoding, UTF_8, decode};

/// Browsers look at 1,024 bytes at first, but also honour a declaration that comes later.
const MAX_PRESCAN_BYTES: usize = 16 << 10;
#[rustfmt::skip]
const TEXT_SUBTYPES: [&str; 11] = [
    "json", "ndjson", "jsonl", "xml", "yaml", "toml", "javascript", "sh", "sql", "csv",
    "urlencoded",
];

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Body {
    Text {
        text: String,
        is_html: bool,
        /// True if invalid bytes became U+FFFD.
        had_errors: bool,
    },
    /// The body's type and size, in words.
    Binary(String),
}

impl Body {
    pub(crate) fn from_response(response: &Response) -> Self {
        match response.header("content-encoding").filter(|it| !matches!(*it, "" | "identity")) {
            Some(coding) => Self::Binary(format!("{coding} data, {} bytes", response.body.len())),
            None => Self::decode(response.header("content-type").unwrap_or(""), &response.body),
        }
    }

    fn decode(content_type: &str, bytes: &[u8]) -> Self {
        let content_type = content_type.to_ascii_lowercase();
        let kind = content_type.split(';').next().unwrap_or_default().trim();
        let start = decode(&bytes[..bytes.len().min(MAX_PRESCAN_BYTES)], Some(UTF_8)).text;
        let start = start.trim_start_matches([' ', '\t', '\r', '\n']);
        let start = start.to_ascii_lowercase();
        // Servers give this type to any file whose ending they do not know.
        let is_unknown = matches!(kind, "" | "application/octet-stream");
        let is_html = matches!(kind, "text/html" | "application/xhtml+xml")
            || (is_unknown && ["<!doctype html", "<html"].iter().any(|it| start.starts_with(it)));
        let subtype = kind.rsplit(['/', '+', '-']).next().unwrap_or_default();
        let binary = || {
            let kind = if kind.is_empty() { "binary data" } else { kind };
            Self::Binary(format!("{kind}, {} bytes", bytes.len()))
        };
        if !(is_unknown || kind.starts_with("text/") || TEXT_SUBTYPES.contains(&subtype)) {
            return binary();
        }
        let declared = encoding_parameter(&content_type, "charset")
            .or_else(|| declared_encoding(&start, is_html));
        let decoded = decode(bytes, declared);
        if !is_html && decoded.text.contains('\0') {
            return binary();
        }
        Self::Text { text: decoded.text.into_owned(), is_html, had_errors: decoded.had_errors }
    }
}

/// Returns the encoding that a `<meta>` or an XML declaration names.
fn declared_encoding(start: &str, is_html: bool) -> Option<&'static Encoding> {
    let uncommented: String = (start.split("<!--").enumerate())
        .filter_map(|(index, part)| if index == 0 { Some(part) } else { part.split("-->").nth(1) })
        .collect();
    let in_tag = |tag: &str, key| encoding_parameter(tag.split('>').next()?, key);
    let mut metas = uncommented.split("<meta").skip(1).filter(|_| is_html);
    let found = metas.find_map(|tag| in_tag(tag, "charset"));
    // Whatever could be read this far is not UTF-16, though it may say so.
    found
        .or_else(|| in_tag(start.strip_prefix("<?xml")?, "encoding"))
        .map(Encoding::output_encoding)
}

fn encoding_parameter(text: &str, key: &str) -> Option<&'static Encoding> {
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let label = value.split(['"', '\'', ';', ' ', '/']).find(|part| !part.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mark_beats_header_which_beats_meta() {
        for (content_type, bytes, ending) in [
            ("text/html; charset=koi8-r", &b"\xef\xbb\xbf\xc3\xa9"[..], "é"),
            ("text/html", b"\xff\xfe\xe9\0", "é"),
            ("Text/HTML; Charset=\"ISO-8859-1\"", b"<meta charset=koi8-r>\xe9", "é"),
            ("text/html", b"<META CHARSET = 'Shift_JIS'/>\x93\xfa", "日"),
            ("text/html", b"<meta content=\"text/html; charset=windows-1251\">\xff", "я"),
            ("text/html", b"<!-- <meta charset=koi8-r> --><meta charset=utf-16>\xc3\xa9", "é"),
            ("text/html; charset=unheard-of", b"\xc3\xa9", "é"),
            ("", b"\n<!DOCTYPE html>\xe9", "é"),
        ] {
            let body = Body::decode(content_type, bytes);
            assert!(
                matches!(&body, Body::Text { text, is_html: true, .. } if text.ends_with(ending)),
                "{body:?}"
            );
        }
    }

    #[test]
    fn type_tells_text_from_binary() {
        for kind in ["text/csv", "application/ld+json", "application/x-yaml", ""] {
            let expected = Body::Text { text: "<b>".into(), is_html: false, had_errors: false };
            assert_eq!(Body::decode(kind, b"<b>"), expected);
        }
        assert_eq!(Body::decode("image/png", b"abc"), Body::Binary("image/png, 3 bytes".into()));
        assert_eq!(Body::decode("", b"a\0"), Body::Binary("binary data, 2 bytes".into()));
    }
}
