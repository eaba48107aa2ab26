//! Long texts, a page at a time.

use agentos_sdk::{Error, Result};

/// About 4,000 tokens.
const PAGE_BYTES: usize = 16_000;

/// The first page and the rest. Only a line that is longer than a page is cut, after a word if
/// that does not halve the page.
pub fn split(text: &str) -> (&str, &str) {
    if text.len() <= PAGE_BYTES {
        return (text, "");
    }
    let most = &text[..text.floor_char_boundary(PAGE_BYTES)];
    let after = |gap: &str| Some(most.rfind(gap).filter(|at| *at > PAGE_BYTES / 2)? + gap.len());
    let fits = |start: &usize| {
        text[*start..].bytes().take_while(|it| *it != b'\n').nth(PAGE_BYTES - 1).is_none()
    };
    let before_last_line = || most.rfind('\n').map(|end| end + 1).filter(fits);
    let end =
        after("\n\n").or_else(|| after("\n")).or_else(before_last_line).or_else(|| after(" "));
    text.split_at(end.unwrap_or(most.len()))
}

/// Pages count from 1. Each but the last ends by saying how to get the next.
pub fn select(text: &str, page: Option<usize>) -> Result<String> {
    let mut pages = vec![split(text)];
    while let Some((_, rest)) = pages.last().copied().filter(|(_, rest)| !rest.is_empty()) {
        pages.push(split(rest));
    }
    let number = page.unwrap_or(1).max(1);
    let count = pages.len();
    match pages.get(number - 1) {
        Some((page, "")) => Ok((*page).to_owned()),
        Some((page, _)) => Ok(format!(
            "{page}\n[Page {number} of {count}. Get the next with page={}.]\n",
            number + 1
        )),
        None => Err(Error::new(format!("there is no page {number}: the last is {count}"))
            .with_code("invalid-arguments")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_is_cut_only_if_no_page_could_hold_it() {
        let text = |words| format!("{}\n+{}\n", "-".repeat(5000), "word ".repeat(words));
        assert_eq!(split(&text(3000)).0.len(), 5001);
        assert!(split(&text(4000)).0.ends_with("word "));
    }

    #[test]
    fn pages_add_up_to_the_text() {
        for text in ["€".repeat(12_000), "A paragraph.\n\n".repeat(2500)] {
            let pages = (1..=3).map(|number| select(&text, Some(number)).unwrap());
            let bare = |page: String| page.split("\n[Page").next().unwrap().to_owned();
            assert_eq!(pages.map(bare).collect::<String>(), text);
            assert_eq!(select(&text, Some(4)).unwrap_err().code(), "invalid-arguments");
        }
    }
}
