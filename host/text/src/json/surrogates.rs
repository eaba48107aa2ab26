//! Halves of characters in JSON. JavaScript makes them whenever it cuts a text inside an emoji.

use std::borrow::Cow;

use serde_json::Value;

const ESCAPE_BYTES: usize = r"\ud83d".len();

#[derive(PartialEq)]
enum Half {
    High,
    Low,
}

fn half_at(json: &[u8], position: usize) -> Option<Half> {
    let digits = json.get(position..position + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    match u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()? {
        0xd800..=0xdbff => Some(Half::High),
        0xdc00..=0xdfff => Some(Half::Low),
        _ => None,
    }
}

/// Returns the position of each escape that is half of a character and lacks its other half.
fn lone_halves(json: &[u8]) -> impl Iterator<Item = (usize, Half)> {
    let mut next = 0;
    memchr::memchr_iter(b'\\', json).filter_map(move |position| {
        if position < next {
            return None;
        }
        next = position + 2;
        let half = half_at(json, position)?;
        if half == Half::High && half_at(json, position + ESCAPE_BYTES) == Some(Half::Low) {
            next = position + 2 * ESCAPE_BYTES;
            return None;
        }
        Some((position, half))
    })
}

/// Replaces each lone half of a character with U+FFFD. The parser would refuse the whole document.
pub fn mend(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    for (position, _) in lone_halves(json) {
        mended.to_mut()[position..position + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
    }
    mended
}

/// Parses JSON in which half of a character may stand alone.
pub fn parse(json: impl AsRef<[u8]>) -> serde_json::Result<Value> {
    serde_json::from_slice(&mend(json.as_ref()))
}

/// Works like [`mend`] for the chunks of a stream, where a character may be split between two.
#[derive(Default)]
pub struct SurrogateJoiner {
    /// The escape that ended a string, and waits for its other half to start one.
    high: Option<Vec<u8>>,
}

impl SurrogateJoiner {
    /// Returns a chunk that can be parsed. A half whose other half never comes is left out.
    pub fn mend<'a>(&mut self, json: &'a [u8]) -> Cow<'a, [u8]> {
        let mut mended = Vec::new();
        let mut copied = 0;
        for (position, half) in lone_halves(json) {
            mended.extend(&json[copied..position]);
            copied = position + ESCAPE_BYTES;
            let escape = &json[position..copied];
            match half {
                Half::High if json.get(copied) == Some(&b'"') => self.high = Some(escape.into()),
                Half::Low
                    if mended.ends_with(b"\"")
                        && let Some(high) = self.high.take() =>
                {
                    mended.extend(high.iter().chain(escape));
                }
                _ => mended.extend(br"\ufffd"),
            }
        }
        if copied == 0 { json.into() } else { [&mended, &json[copied..]].concat().into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_halves_are_replaced() {
        let json = br#""\ud83d\ude00 \\ud83d \uD83D\ud83d\ude00 \ude00\\\ud83d""#;
        let text: String = serde_json::from_slice(&mend(json)).unwrap();
        assert_eq!(text, "😀 \\ud83d \u{fffd}😀 \u{fffd}\\\u{fffd}");
    }

    #[test]
    fn character_that_is_split_between_chunks_is_joined() {
        let mut joiner = SurrogateJoiner::default();
        let texts = [r#""a\ud83d""#, r#""""#, r#""\ude00b""#, r#""\ude00""#]
            .map(|chunk| serde_json::from_slice::<String>(&joiner.mend(chunk.as_bytes())).unwrap());
        assert_eq!(texts, ["a", "", "😀b", "\u{fffd}"]);
    }
}
