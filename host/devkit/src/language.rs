//! What differs from one language to the next.

use std::{fmt, str::FromStr};

/// A language that has an SDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Rust, in a project with `Cargo.toml`.
    Rust,
    /// Python, in a project with `pyproject.toml`.
    Python,
    /// JavaScript or TypeScript, in a project with `package.json`.
    JavaScript,
}

impl Language {
    pub(crate) const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::JavaScript];

    /// Returns the name that users type, which its folders in `sdk/` have too.
    fn as_str(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::JavaScript => "js",
        }
    }

    /// Returns the file that marks a folder as a project, and names it.
    pub(crate) fn project_file(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::JavaScript => "package.json",
        }
    }

    /// Returns the file that has a new project's tool.
    pub(crate) fn main_source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "plugin.py",
            Self::JavaScript => "plugin.js",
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
        formatter.write_str(self.as_str())
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|language| language.as_str() == word);
        known.ok_or("use rust, python or js (which takes TypeScript too)")
    }
}
