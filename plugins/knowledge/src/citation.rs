//! A passage with the place where it was found.

use std::fmt;

use agentos_sdk::data;

use crate::text;

#[data]
#[derive(Clone, PartialEq)]
pub(crate) struct Citation {
    pub(crate) path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<usize>,
    pub(crate) heading: Option<String>,
    pub(crate) text: String,
}

impl Citation {
    pub(crate) fn new(path: &str, heading: &str, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            line: None,
            heading: (!heading.is_empty()).then(|| heading.to_owned()),
            text: text.trim().to_owned(),
        }
    }
}

/// Writes `path:line (heading): text`.
impl fmt::Display for Citation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.path)?;
        if let Some(line) = self.line {
            write!(out, ":{line}")?;
        }
        if let Some(heading) = &self.heading {
            write!(out, " ({heading})")?;
        }
        write!(out, ": {}", hanging_indent(&self.text))
    }
}

/// Indents each line but the first, so that one result cannot pass for several.
pub(crate) fn hanging_indent(text: &str) -> String {
    let mut lines = text::lines(text.trim()).map(str::trim_end).filter(|line| !line.is_empty());
    let mut indented = lines.next().unwrap_or_default().to_owned();
    for line in lines {
        indented.push_str(if line.starts_with("  ") { "\n" } else { "\n  " });
        indented.push_str(line);
    }
    indented
}
