//! Refuses what fend would crash on, or would read otherwise than it was meant.

use agentos_sdk::{Error, Result};

// The parser recurses without consulting the budget, so its input is bounded instead.
const MAX_SYMBOLS: usize = 400;
const MAX_NESTING_DEPTH: usize = 100;

pub(crate) fn check(expression: &str) -> Result {
    if count_symbols(expression) > MAX_SYMBOLS || nesting_depth(expression) > MAX_NESTING_DEPTH {
        return Err(Error::new("the expression is too long, or nests too deeply")
            .hint(format_args!(
                "The limit is {MAX_SYMBOLS} terms and signs, in brackets {MAX_NESTING_DEPTH} deep."
            ))
            .hint("Calculate it in parts.")
            .with_code("limit"));
    }
    let invalid = |cause, fix| Err(Error::new(cause).hint(fix).with_code("invalid-arguments"));
    // It would divide by a reciprocal, and so multiply.
    if expression.contains("//") {
        return invalid("`//` is not an operator".to_owned(), "Write floor(a / b).");
    }
    if let Some((base, sign, share)) = added_percentage(expression) {
        return Err(Error::new(format!(
            "`{sign} {share}%` does not say what it is a percentage of"
        ))
        .hint(format!(
            "Write ({base}) * (1 {sign} {share}%) for a share of it, or {base} {sign} {share}/100."
        ))
        .with_code("invalid-arguments"));
    }
    let mut numbers = expression.split(|it: char| !it.is_ascii_digit() && !",.".contains(it));
    match numbers.find(|number| has_stray_comma(number)) {
        Some(number) => invalid(
            format!("the comma in {number} does not mark thousands"),
            "Write decimals with a point, as in 1.5. A function takes one argument.",
        ),
        None => Ok(()),
    }
}

/// Returns the parts of `100 - 20%`, which people read as 80 and fend as 99.8.
fn added_percentage(expression: &str) -> Option<(&str, char, &str)> {
    expression.match_indices('%').find_map(|(index, _)| {
        let before = expression[..index].trim_end();
        let after = expression[index + 1..].trim();
        let rest = before.trim_end_matches(|it: char| it.is_ascii_digit() || ",.".contains(it));
        let share = &before[rest.len()..];
        let rest = rest.trim_end();
        let sign = rest.chars().next_back().filter(|sign| "+-−".contains(*sign))?;
        let base = innermost(rest.strip_suffix(sign)?).trim();
        let ends_term = after.is_empty()
            || after.starts_with([')', '+', '-', '−', '='])
            || after.starts_with("to ");
        // After a percentage, or after 1, both readings agree.
        let is_amount = base != "1" && base.ends_with(|it: char| it.is_alphanumeric() || it == ')');
        (ends_term && is_amount && !share.is_empty()).then_some((base, sign, share))
    })
}

/// Returns what follows the last bracket that is still open.
fn innermost(text: &str) -> &str {
    let mut starts = Vec::new();
    for (index, character) in text.char_indices() {
        match character {
            '(' => starts.push(index + 1),
            ')' => _ = starts.pop(),
            _ => {}
        }
    }
    &text[starts.pop().unwrap_or(0)..]
}

/// Counts a number or a word once, however long it is.
fn count_symbols(expression: &str) -> usize {
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || it == '.';
    let words = expression.split(|it| !is_in_word(it)).filter(|word| !word.is_empty());
    words.count() + expression.matches(|it: char| !is_in_word(it) && !it.is_whitespace()).count()
}

fn nesting_depth(expression: &str) -> usize {
    let depths = expression.chars().scan(0_usize, |depth, character| {
        *depth = (*depth + usize::from(character == '(')).saturating_sub((character == ')').into());
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// fend skips every comma, so that 1,5 would be fifteen.
fn has_stray_comma(number: &str) -> bool {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let is_grouped = |(first, rest): (&str, &str)| {
        !first.starts_with('0') && rest.split(',').all(|group| group.len() == 3)
    };
    fraction.contains(',') || !whole.split_once(',').is_none_or(is_grouped)
}
