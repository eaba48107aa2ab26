//! Texts that look the same and are not. The host and the bundled plugins share this definition.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Returns the character that a keyboard gives for this one, or `None` if it is invisible.
fn typed(character: char) -> Option<char> {
    match character {
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' => None,
        '\u{2066}'..='\u{2069}' | '\u{fe0e}' | '\u{fe0f}' | '\u{feff}' => None,
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => Some(' '),
        '\u{2018}' | '\u{2019}' | '\u{2bc}' => Some('\''),
        '\u{201c}' | '\u{201d}' => Some('"'),
        '\u{2010}'..='\u{2013}' | '\u{2212}' => Some('-'),
        other => Some(other),
    }
}

/// Returns a text as a person would type it: with composed accents, plain spaces, quotes and
/// hyphens, and nothing invisible. Texts that look the same fold to the same.
pub fn fold(text: &str) -> Cow<'_, str> {
    match text.is_ascii() {
        true => text.into(),
        false => text.chars().filter_map(typed).nfc().collect::<String>().into(),
    }
}

/// Works like [`fold`] for a file's name, where spaces at either end cannot be seen either.
pub fn fold_name(name: &str) -> String {
    fold(name).trim_matches(' ').into()
}

/// Returns whether nobody could mean two things by these texts. A dash is not quite a hyphen, and
/// a space at the end may have been typed on purpose.
pub fn is_indistinguishable(one: &str, other: &str) -> bool {
    let dashes = |text: &str| text.matches('\u{2013}').count();
    fold(one) == fold(other) && dashes(one) == dashes(other)
}

/// Returns a text in which each character that is not what it seems is written as in JSON.
pub fn reveal(text: &str) -> String {
    let shown = |character: char| match character {
        '\t' => "\\t".into(),
        _ if typed(character) != Some(character) || is_combining_mark(character) => {
            format!("\\u{:04x}", u32::from(character))
        }
        _ => character.to_string(),
    };
    text.chars().map(shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_look_the_same_fold_to_what_is_typed() {
        let odd = "\u{200e}Capture d\u{2019}e\u{301}cran \u{2013} 9.41\u{202f}AM";
        assert_eq!(fold(odd), "Capture d'écran - 9.41 AM");
        assert_eq!(reveal(odd), r"\u200eCapture d\u2019e\u0301cran \u2013 9.41\u202fAM");
    }

    #[test]
    fn texts_that_look_different_stay_different() {
        for text in ["x²", "é", "É", "a—b", "ﬁ"] {
            assert_eq!([fold(text), reveal(text).into()], [text; 2]);
        }
    }
}
