//! Turns what a caller typed into commit ids, which are all that other commands get.
//!
//! An id cannot be an option. And it is never a blob or a tree, whose files would be shown without
//! the names that hide them.

use agentos_sdk::{Error, Result};
use text_util::encoding::{UTF_8, decode};

use crate::repository::Repository;

pub(crate) enum Revision {
    Commit(String),
    /// `from..to`, or `from...to`.
    Range {
        from: String,
        dots: &'static str,
        to: String,
    },
}

impl Revision {
    /// Small models fill in an optional argument with empty text.
    pub(crate) fn parse(repository: &Repository, text: Option<&str>) -> Result<Option<Self>> {
        let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let resolve = |name: &str| {
            commit(repository, if name.is_empty() { "HEAD" } else { name })?.ok_or_else(|| {
                Error::new(format!("{name:?} is not a commit of this repository"))
                    .hint("Give an id from git_log, a branch, or a range such as main..HEAD.")
                    .with_code("invalid-arguments")
            })
        };
        let range = ["...", ".."].into_iter().find_map(|dots| Some((text.split_once(dots)?, dots)));
        Ok(Some(match range {
            Some(((from, to), dots)) => {
                Self::Range { from: resolve(from)?, dots, to: resolve(to)? }
            }
            None => Self::Commit(resolve(text)?),
        }))
    }

    pub(crate) fn argument(&self) -> String {
        match self {
            Self::Commit(id) => id.clone(),
            Self::Range { from, dots, to } => format!("{from}{dots}{to}"),
        }
    }
}

pub(crate) fn commit(repository: &Repository, name: &str) -> Result<Option<String>> {
    if name.starts_with('-') || name.contains([':', '\0']) {
        return Ok(None);
    }
    let output = repository.run("rev-parse --quiet --verify", &[format!("{name}^{{commit}}")])?;
    let id = decode(&output.stdout, Some(UTF_8)).text.trim().to_owned();
    let is_id = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    Ok((output.status == 0 && is_id).then_some(id))
}

/// Returns what to compare with, which before the first commit is the empty tree.
pub(crate) fn base(repository: &Repository, name: &str) -> Result<String> {
    match commit(repository, name)? {
        Some(id) => Ok(id),
        None => Ok(repository.stdout("hash-object -t tree --stdin", &[])?.trim().to_owned()),
    }
}
