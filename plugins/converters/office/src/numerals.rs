//! The numbers of a list's items, in the forms that documents refer to them by.

const ROMAN: [(u32, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];
/// Past this, letters and Roman numerals only grow longer.
const MAX_SPELLED: u32 = 3999;

/// `style` is Word's name for the form, or OpenDocument's.
pub(crate) fn numeral(number: u32, style: &str) -> String {
    match style {
        _ if !(1..=MAX_SPELLED).contains(&number) => number.to_string(),
        "lowerLetter" | "a" => letters(number),
        "upperLetter" | "A" => letters(number).to_uppercase(),
        "lowerRoman" | "i" => roman(number),
        "upperRoman" | "I" => roman(number).to_uppercase(),
        _ => number.to_string(),
    }
}

fn letters(number: u32) -> String {
    let index = number as usize - 1;
    char::from(b'a' + (index % 26) as u8).to_string().repeat(index / 26 + 1)
}

fn roman(mut number: u32) -> String {
    let mut text = String::new();
    for (value, letters) in ROMAN {
        text.push_str(&letters.repeat((number / value) as usize));
        number %= value;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_counts_its_own_way() {
        let numerals = [(28, "a"), (49, "upperRoman"), (0, "i"), (7, "decimal")];
        assert_eq!(
            numerals.map(|(number, style)| numeral(number, style)),
            ["bb", "XLIX", "0", "7"]
        );
    }
}
