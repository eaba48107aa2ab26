//! Editors render what they are sent as Markdown. These keep a file's or a tool's text as text.

use agentos_text::is_unsafe;

/// Returns a fenced block that nothing in the text can end.
pub(super) fn block(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", printable(text.trim_end_matches('\n')))
}

/// Returns the text as a code span on one line.
pub(super) fn span(text: &str) -> String {
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    let padding = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{padding}{}{padding}{ticks}", printable(text).replace('\n', "\\n"))
}

/// Spells out the characters that would act on a terminal, or reorder what is shown.
pub(super) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_unsafe(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_block_or_its_span() {
        assert_eq!(block("diff", "```\n![](x)\x1b\n"), "````diff\n```\n![](x)\\u{1b}\n````");
        assert_eq!(span("a`b\n\n# c"), "`` a`b\\n\\n# c ``");
    }
}
