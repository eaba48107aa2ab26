//! Replaces the matches of a regular expression line by line, so exactly those that grep shows.

use agentos_sdk::Result;
use regex::{Captures, Regex};

use crate::{search::invalid_pattern, text::LineEndingVariants};

pub(crate) struct Substitution {
    regex: Regex,
    template: LineEndingVariants,
}

impl Substitution {
    pub(crate) fn new(pattern: &str, new: &str) -> Result<Self> {
        let regex = Regex::new(pattern).map_err(invalid_pattern)?;
        Ok(Self { template: LineEndingVariants::new(&template(new, &regex)), regex })
    }

    /// Returns the new text and the number of replacements.
    pub(crate) fn apply(&self, text: &str) -> (String, usize) {
        let mut result = String::with_capacity(text.len());
        let mut count = 0;
        let mut crlf = false;
        for line in text.split_inclusive('\n') {
            if line.ends_with('\n') {
                crlf = line.ends_with("\r\n");
            }
            let content = line.strip_suffix(if crlf { "\r\n" } else { "\n" }).unwrap_or(line);
            result.push_str(&self.regex.replace_all(content, |groups: &Captures| {
                count += 1;
                let mut new = String::new();
                groups.expand(self.template.get(crlf), &mut new);
                new
            }));
            result.push_str(&line[content.len()..]);
        }
        (result, count)
    }
}

/// Rewrites `new` for the regex crate, which would expand `$HOME` and `$1_old` to nothing.
fn template(new: &str, regex: &Regex) -> String {
    let mut template = String::new();
    let mut rest = new;
    while let Some((before, after)) = rest.split_once('$') {
        template.push_str(before);
        match reference(after).filter(|(group, _)| has_group(regex, group)) {
            Some((group, after)) => {
                template.extend(["${", group, "}"]);
                rest = after;
            }
            None => {
                template.push_str("$$");
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
    }
    template + rest
}

/// Splits what follows a `$` into a group's number or name, and the rest.
fn reference(text: &str) -> Option<(&str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}');
    }
    let end = if text.starts_with(|first: char| first.is_ascii_digit()) {
        text.find(|letter: char| !letter.is_ascii_digit())
    } else {
        text.find(|letter: char| !letter.is_alphanumeric() && letter != '_')
    };
    Some(text.split_at(end.unwrap_or(text.len())))
}

fn has_group(regex: &Regex, group: &str) -> bool {
    group.parse().is_ok_and(|number: usize| number < regex.captures_len())
        || regex.capture_names().flatten().any(|name| name == group)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(text: &str, pattern: &str, new: &str) -> String {
        Substitution::new(pattern, new).unwrap().apply(text).0
    }

    #[test]
    fn groups_expand_by_number_and_name() {
        assert_eq!(replaced("ab", "(a)(?<last>b)", "$last ${last}c $1_x $0"), "b bc a_x ab");
    }

    #[test]
    fn dollar_that_names_no_group_stays() {
        assert_eq!(replaced("a", "(a)", "$HOME ${x} $5 $$1 ${ $"), "$HOME ${x} $5 $1 ${ $");
    }

    #[test]
    fn match_never_takes_a_line_ending() {
        assert_eq!(replaced("a \r\n\r\nb\t\nc ", r"\s+$", ""), "a\r\n\r\nb\nc");
    }

    #[test]
    fn new_lines_take_the_ending_of_the_line() {
        assert_eq!(replaced("a,b\r\nc,d", ",", "\n"), "a\r\nb\r\nc\r\nd");
    }
}
