//! Long texts, a page at a time.

use std::ops::Range;

use agentos_sdk::{Error, Result, data};

/// About 4,000 tokens.
const MAX_PAGE_BYTES: usize = 16_000;

/// The arguments that get the next page.
#[data]
#[derive(Debug, PartialEq, Eq)]
pub struct NextPage {
    page: usize,
}

impl NextPage {
    /// Creates the arguments for the page that follows this one.
    pub fn after(page: usize) -> Self {
        Self { page: page + 1 }
    }
}

/// One page of a text.
#[derive(Debug)]
pub struct Page {
    /// The page's bytes within the whole text.
    pub range: Range<usize>,
    /// The page for the model, which ends by saying how to get the next.
    pub rendered: String,
    /// The way to the next page, or `None` on the last.
    pub next: Option<NextPage>,
}

impl Page {
    /// Returns what this page has of `start`, with which the whole text starts.
    pub fn part_of<'a>(&self, start: &'a str) -> &'a str {
        start.get(self.range.start..self.range.end.min(start.len())).unwrap_or_default()
    }
}

/// Returns the first page and the rest. Only a line that is longer than a page is cut, after a word
/// if that does not halve the page.
pub fn split(text: &str) -> (&str, &str) {
    if text.len() <= MAX_PAGE_BYTES {
        return (text, "");
    }
    let fitting = &text[..text.floor_char_boundary(MAX_PAGE_BYTES)];
    let after =
        |gap: &str| Some(fitting.rfind(gap).filter(|at| *at > MAX_PAGE_BYTES / 2)? + gap.len());
    let fits = |start: &usize| {
        text[*start..].bytes().take_while(|it| *it != b'\n').nth(MAX_PAGE_BYTES - 1).is_none()
    };
    let before_last_line = || fitting.rfind('\n').map(|end| end + 1).filter(fits);
    let end =
        after("\n\n").or_else(|| after("\n")).or_else(before_last_line).or_else(|| after(" "));
    text.split_at(end.unwrap_or(fitting.len()))
}

/// Returns one page of `text`. Pages count from 1.
pub fn select(text: &str, page: Option<usize>) -> Result<Page> {
    let mut pages = vec![split(text)];
    while let Some((_, rest)) = pages.last().copied().filter(|(_, rest)| !rest.is_empty()) {
        pages.push(split(rest));
    }
    let number = page.unwrap_or(1).max(1);
    let count = pages.len();
    let Some((page, rest)) = pages.get(number - 1) else {
        return Err(Error::new(format!("there is no page {number}: the last is {count}"))
            .with_code("invalid-arguments"));
    };
    let end = text.len() - rest.len();
    let next = (number < count).then(|| NextPage::after(number));
    let rendered = match &next {
        Some(next) => {
            format!("{page}\n[Page {number} of {count}. Get the next with page={}.]\n", next.page)
        }
        None => (*page).to_owned(),
    };
    Ok(Page { range: end - page.len()..end, rendered, next })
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
            let pages = [1, 2, 3].map(|number| select(&text, Some(number)).unwrap());
            let bare = |page: &Page| page.rendered.split("\n[Page").next().unwrap().to_owned();
            assert_eq!(pages.iter().map(bare).collect::<String>(), text);
            assert_eq!(pages.iter().map(|page| page.part_of(&text)).collect::<String>(), text);
            assert_eq!(pages.map(|page| page.next.map(|next| next.page)), [Some(2), Some(3), None]);
            assert_eq!(select(&text, Some(4)).unwrap_err().code(), "invalid-arguments");
        }
    }
}
