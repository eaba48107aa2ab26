//! Decoding, measuring and cutting text.

use text_util::encoding;

/// Returns a file's text, or `None` if the file is binary.
pub(crate) fn decode(bytes: &[u8]) -> Option<String> {
    let text = encoding::decode(bytes, None).text;
    // One stray zero must not hide the text around it.
    (text.matches('\0').count() * 32 <= text.len()).then(|| text.into_owned())
}

/// Returns how the text's first line ends.
pub(crate) fn line_ending(text: &str) -> &'static str {
    match text.find('\n') {
        Some(end) if text[..end].ends_with('\r') => "\r\n",
        None if text.contains('\r') => "\r",
        _ => "\n",
    }
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns a letter's cost in quarters of a token. Little comes as cheap as English words.
fn cost(letter: char) -> usize {
    match letter {
        'a'..='z' | 'A'..='Z' | ' ' => 1,
        '\u{80}'..='\u{7ff}' => 2,
        _ => 4,
    }
}

/// Estimates the tokens, since the plugin does not know the model.
pub(crate) fn tokens(text: &str) -> usize {
    text.chars().map(cost).sum::<usize>().div_ceil(4)
}

/// Returns as much of the start as fits in about so many tokens.
pub(crate) fn prefix(text: &str, tokens: usize) -> &str {
    let mut spent = 0;
    let over = text.char_indices().find(|(_, letter)| {
        spent += cost(*letter);
        spent > tokens.saturating_mul(4)
    });
    over.map_or(text, |(end, _)| &text[..end])
}

/// Cuts a text as [`prefix`] does, and marks the cut.
pub(crate) fn truncate(text: &str, max_tokens: usize) -> String {
    if tokens(text) <= max_tokens {
        return text.to_owned();
    }
    format!("{}…", prefix(text, max_tokens.saturating_sub(1)))
}
