//! fend rounds to ten decimal places, which leaves little or nothing of a small number.

const APPROXIMATE: &str = "approx. ";

pub(crate) fn are_lost(answer: &str) -> bool {
    split_rounded(answer).is_some_and(|(_, number, _)| number == "0" || number.starts_with("0.000"))
}

/// Rewrites a rounded answer with an exponent, since nobody can count thirty zeros.
pub(crate) fn to_scientific(answer: &str) -> Option<String> {
    let (sign, number, unit) = split_rounded(answer)?;
    let fraction = number.strip_prefix("0.")?;
    let figures = fraction.trim_start_matches('0');
    let exponent = fraction.len() - figures.len() + 1;
    let (first, rest) = figures.split_at_checked(1)?;
    let point = if rest.is_empty() { "" } else { "." };
    Some(format!("{APPROXIMATE}{sign}{first}{point}{rest}e-{exponent}{unit}"))
}

/// Returns the sign, the number and the unit of a rounded answer.
fn split_rounded(answer: &str) -> Option<(&str, &str, &str)> {
    let signed = answer.strip_prefix(APPROXIMATE)?;
    let (sign, rest) = signed.split_at(usize::from(signed.starts_with('-')));
    let end = rest.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(rest.len());
    Some((sign, &rest[..end], &rest[end..]))
}
