//! What differs from one language to the next.

use std::{fmt, str::FromStr};

/// A language that has an SDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Marked by `Cargo.toml`.
    Rust,
    /// Marked by `pyproject.toml`.
    Python,
    /// Marked by `package.json`. It takes TypeScript too.
    JavaScript,
}

impl Language {
    pub(crate) const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::JavaScript];

    /// What users type, and the name of its folders in `sdk/`.
    fn word(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::JavaScript => "js",
        }
    }

    /// The file that marks a folder as a project, and names it.
    pub(crate) fn project_file(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::JavaScript => "package.json",
        }
    }

    pub(crate) fn source_extensions(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["rs", "toml"],
            Self::Python => &["py", "toml"],
            Self::JavaScript => &["js", "mjs", "cjs", "ts", "mts", "cts", "jsx", "tsx", "json"],
        }
    }

    /// Runs a new project's test, in its folder.
    pub fn test_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python => "python3 -m unittest",
            Self::JavaScript => "npm test",
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.word())
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|language| language.word() == word);
        known.ok_or("use rust, python or js (which takes TypeScript too)")
    }
}
