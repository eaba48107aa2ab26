//! Decides a cell's type. A text is typed only if nothing of it is lost, and is never a formula.

use jiff::civil::{Date, DateTime};

/// A spreadsheet keeps no more, so a longer number is a card's or an account's.
const MAX_DIGITS: usize = 15;
/// Excel and LibreOffice disagree about the days before March 1900.
const FIRST_DATE: Date = Date::constant(1900, 3, 1);

#[derive(Debug, PartialEq)]
pub(crate) enum Cell {
    Text(String),
    Number { value: f64, format: String },
    Date { value: DateTime, format: &'static str },
    Bool(bool),
}

impl Cell {
    /// With `has_decimal_comma`, `1,5` is a number and `1.500` is not.
    pub(crate) fn infer(text: &str, has_decimal_comma: bool) -> Self {
        let separator = if has_decimal_comma { ',' } else { '.' };
        number(text.trim(), separator).unwrap_or_else(|| Self::date_or_text(text))
    }

    pub(crate) fn date_or_text(text: &str) -> Self {
        date(text.trim()).unwrap_or_else(|| Self::Text(text.into()))
    }

    /// Returns a text that a person may take for a number or a date, such as `1,234` or `03/04/2026`.
    /// Digits alone, or after a plus, are a code or a telephone number.
    pub(crate) fn ambiguous_text(&self) -> Option<&str> {
        let Self::Text(text) = self else { return None };
        let is_digit = |it: char| it.is_ascii_digit();
        let is_code = text.trim().chars().all(is_digit) || text.starts_with(['+', '=']);
        (text.contains(is_digit) && !text.contains(char::is_alphabetic) && !is_code).then_some(text)
    }
}

/// The format keeps the number looking as it was written.
fn number(text: &str, separator: char) -> Option<Cell> {
    let (text, percent) = text.strip_suffix('%').map_or((text, ""), |text| (text, "%"));
    let (sign, unsigned) = text.strip_prefix(['-', '−']).map_or(("", text), |text| ("-", text));
    let (whole, fraction) =
        unsigned.split_once(separator).map_or((unsigned, None), |it| (it.0, Some(it.1)));
    // `1,234` is one and a bit in much of the world, so groups count only before a fraction.
    let groups: Vec<_> = whole
        .split([if separator == '.' { ',' } else { '.' }, '\u{a0}', '\u{202f}', '\''])
        .collect();
    let is_grouped = groups.len() > 1;
    let has_even_groups = groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
    let whole = groups.concat();
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let decimals = fraction.map_or(0, str::len);
    let is_plain = is_digits(&whole)
        && fraction.is_none_or(is_digits)
        && (whole == "0" || !whole.starts_with('0'))
        && (!is_grouped || (has_even_groups && fraction.is_some()))
        && (whole.len() + decimals <= MAX_DIGITS
            || (fraction.is_some() && whole.len() < MAX_DIGITS));
    let exponent = if percent.is_empty() { 0 } else { -2 };
    let value = format!("{sign}{whole}.{}e{exponent}", fraction.unwrap_or("0")).parse().ok();
    let start = if is_grouped { "#,##0" } else { "0" };
    let point = if decimals > 0 { "." } else { "" };
    let format = match whole.len() + decimals {
        0..=MAX_DIGITS => format!("{start}{point}{}{percent}", "0".repeat(decimals)),
        _ => "General".into(),
    };
    Some(Cell::Number { value: value.filter(|_| is_plain)?, format })
}

fn date(text: &str) -> Option<Cell> {
    let shape: String =
        text.chars().take(20).map(|it| if it.is_ascii_digit() { '9' } else { it }).collect();
    let format = match &*shape {
        "9999-99-99" => "yyyy-mm-dd",
        "9999-99-99 99:99" | "9999-99-99T99:99" => "yyyy-mm-dd hh:mm",
        "9999-99-99 99:99:99" | "9999-99-99T99:99:99" => "yyyy-mm-dd hh:mm:ss",
        _ => return None,
    };
    let value = text.parse::<DateTime>().ok().filter(|it| it.date() >= FIRST_DATE)?;
    Some(Cell::Date { value, format })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_numbers_are_typed_and_keep_their_look() {
        for (text, has_decimal_comma, value, format) in [
            ("-12", false, -12.0, "0"),
            (" 1.10", false, 1.1, "0.00"),
            ("1,234.50", false, 1234.5, "#,##0.00"),
            ("1.234,50", true, 1234.5, "#,##0.00"),
            ("−1\u{a0}234,50", true, -1234.5, "#,##0.00"),
            ("7.5%", false, 0.075, "0.0%"),
        ] {
            assert_eq!(
                Cell::infer(text, has_decimal_comma),
                Cell::Number { value, format: format.into() }
            );
        }
    }

    #[test]
    fn whatever_a_type_would_change_stays_text() {
        let texts = "=1+1 +4915 -A1 @x 007 1e5 1,234 1.2.3 4111111111111111 2023-02-30 1850-01-01 03/04/2024 2024-01-01T10:00Z NaN 5. TRUE";
        for text in texts.split(' ') {
            assert_eq!(Cell::infer(text, false), Cell::Text(text.into()));
        }
    }
}
