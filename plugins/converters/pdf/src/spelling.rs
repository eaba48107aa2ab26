//! From the characters that a PDF draws to those that a person would type.

use unicode_bidi::{BidiClass, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

/// Returns the combining form of an accent that TeX draws as a glyph of its own.
pub(crate) fn combining_accent(spacing: char) -> Option<char> {
    Some(match spacing {
        '`' => '\u{300}',
        '´' => '\u{301}',
        'ˆ' => '\u{302}',
        '˜' => '\u{303}',
        '¯' => '\u{304}',
        '˘' => '\u{306}',
        '˙' => '\u{307}',
        '¨' => '\u{308}',
        '˚' => '\u{30a}',
        '˝' => '\u{30b}',
        'ˇ' => '\u{30c}',
        '¸' => '\u{327}',
        '˛' => '\u{328}',
        _ => return None,
    })
}

pub(crate) fn is_right_to_left(letter: char) -> bool {
    !letter.is_ascii() && matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)
}

/// Takes text in the order that it has on the page, from left to right.
pub(crate) fn normalize(text: String) -> String {
    if text.is_ascii() {
        return text;
    }
    let ordered = match text.contains(is_right_to_left) {
        true => ParagraphBidiInfo::new(&text, None).reorder_line(0..text.len()).into_owned(),
        false => text,
    };
    let mut plain = String::with_capacity(ordered.len());
    for letter in ordered.chars() {
        match letter {
            // Ligatures, the joined forms of Arabic letters, and radicals that stand in for ideographs.
            '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fd5}' => {
                plain.extend([letter].into_iter().nfkc());
            }
            // The bullet of the Symbol font, as Word and LibreOffice export it.
            '\u{f0b7}' => plain.push('•'),
            _ => plain.push(letter),
        }
    }
    plain.nfc().collect()
}
