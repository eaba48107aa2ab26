//! What a plugin asks of a converter.

use serde::Deserialize;

use crate::{Error, Result};

/// The keys of every operation's request.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The pages or slides to read, such as `1,3-5`.
    pub pages: Option<String>,
    /// The name or the number of the sheet to read.
    pub sheet: Option<String>,
    /// The images to give with the text.
    pub images: Images,
    /// The reader skips this many lines, and then wants no more than this many bytes.
    pub window: Option<(u64, usize)>,
    /// The entry of an archive to unpack.
    pub entry: Option<String>,
    /// The format to write.
    pub format: String,
}

/// Which images come with a document's text.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Images {
    /// No images.
    #[default]
    None,
    /// Those that stand in for text.
    Scans,
    /// All pages or pictures.
    All,
}

impl Request {
    /// Returns the numbers of the wanted pages, from 1 and in order, of a document with `count`.
    pub fn page_numbers(&self, count: usize) -> Result<Vec<usize>> {
        let Some(pages) = &self.pages else { return Ok((1..=count).collect()) };
        let invalid = || {
            Error::invalid(format!("`{pages}` does not name pages"))
                .hint("Use a form such as 3, 2-5 or 1,7-")
        };
        let mut ranges = Vec::new();
        for range in pages.split(',') {
            let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
            let first: usize = first.trim().parse().map_err(|_| invalid())?;
            let last = match last.trim() {
                "" => usize::MAX,
                last => last.parse().map_err(|_| invalid())?,
            };
            if first == 0 || last < first {
                return Err(invalid());
            }
            if first > count {
                return Err(Error::invalid(format!("it has no page {first}: the last is {count}")));
            }
            ranges.push(first..=last);
        }
        Ok((1..=count).filter(|page| ranges.iter().any(|range| range.contains(page))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(pages: &str) -> Result<Vec<usize>> {
        Request { pages: Some(pages.into()), ..Request::default() }.page_numbers(5)
    }

    #[test]
    fn ranges_are_joined_and_end_at_the_last_page() {
        assert_eq!(numbers("4-, 1,1-2").unwrap(), [1, 2, 4, 5]);
        assert_eq!(numbers("5-90").unwrap(), [5]);
    }

    #[test]
    fn page_that_cannot_exist_is_refused() {
        for pages in ["0", "6", "3-2", "two", "-1", "1,"] {
            assert_eq!(numbers(pages).unwrap_err().code, "invalid-arguments", "{pages}");
        }
    }
}
