//! Which files a glob selects.

use agentos_lookalike::fold;
use agentos_sdk::Result;
use globset::{ErrorKind, Glob, GlobBuilder, GlobSet};

use crate::errors::invalid_argument;

#[derive(Default)]
pub(crate) struct GlobFilter {
    /// `None` selects every file.
    glob: Option<GlobSet>,
    is_negated: bool,
    start: Start,
    /// The parts of the glob that start with a dot, and so ask for hidden names.
    hidden: GlobSet,
}

/// The folder that a glob is written from.
#[derive(Clone, Copy, Default, PartialEq)]
enum Start {
    #[default]
    Either,
    Searched,
    Working,
}

impl GlobFilter {
    pub(crate) fn new(glob: Option<&str>) -> Result<Self> {
        // Models often fill an optional argument with empty text.
        let Some(given) = glob.filter(|glob| !glob.is_empty()) else { return Ok(Self::default()) };
        Self::parse(given).map_err(|error| {
            invalid_argument(format_args!("{given} is not a valid glob: {}", error.kind()))
                .hint("Use a form such as *.rs, *.{js,ts} or src/**/test_*.py")
        })
    }

    fn parse(given: &str) -> Result<Self, globset::Error> {
        let (is_negated, glob) = given.strip_prefix('!').map_or((false, given), |it| (true, it));
        let marks = [("./", Start::Searched), ("//", Start::Working), ("/", Start::Either)];
        let marked =
            marks.iter().find_map(|(mark, start)| Some((glob.strip_prefix(mark)?, *start)));
        let start = marked.map(|it| it.1).unwrap_or_default();
        let mut whole = match marked.map(|it| it.0) {
            Some(anchored) => anchored.to_owned(),
            None if glob.trim_end_matches('/').contains('/') => glob.to_owned(),
            None => format!("**/{glob}"),
        };
        if whole.ends_with('/') {
            whole.push_str("**");
        }
        let whole = fold(&whole);
        let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build();
        // Names such as `[id]` and `{{name}}` are real, so brackets also stand for themselves.
        let literal = ["[]", "[]{}"].map(|signs| {
            let escape = |it: char| if signs.contains(it) { format!("[{it}]") } else { it.into() };
            whole.chars().map(escape).collect::<String>()
        });
        let literal = literal.iter().filter(|it| **it != whole).filter_map(|it| build(it).ok());
        let mut readings: Vec<_> = literal.collect();
        match build(&whole) {
            Ok(glob) => readings.push(glob),
            Err(error) if matches!(error.kind(), ErrorKind::InvalidRange(..)) => {}
            Err(error) => return Err(error),
        }
        let parts = glob.split(['/', '{', ',', '}']);
        let dotted = parts.filter(|part| !is_negated && part.starts_with('.'));
        // A part that was cut out of a bracket is no glob, and names nothing.
        let hidden = GlobSet::new(dotted.filter_map(|part| Glob::new(part).ok()))?;
        Ok(Self { glob: Some(GlobSet::new(readings)?), is_negated, start, hidden })
    }

    /// A glob may be written from the working folder (`path`) or the searched one (`inside`).
    pub(crate) fn selects(&self, path: &str, inside: &str) -> bool {
        self.glob.as_ref().is_none_or(|glob| {
            let path = path.trim_start_matches('/');
            let matches = |path| glob.is_match(&*fold(path));
            let is_match = match self.start {
                Start::Either => matches(inside) || (path != inside && matches(path)),
                Start::Searched => matches(inside),
                Start::Working => matches(path),
            };
            is_match != self.is_negated
        })
    }

    pub(crate) fn asks_for_hidden(&self, name: &str) -> bool {
        self.hidden.is_match(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(glob: &str) -> Vec<&'static str> {
        let filter = GlobFilter::new(Some(glob)).unwrap();
        let files = ["a.rs", "b.md", "deep/c.rs"].into_iter();
        files.filter(|inside| filter.selects(&format!("src/{inside}"), inside)).collect()
    }

    #[test]
    fn glob_without_a_slash_matches_at_any_depth() {
        assert_eq!(selected("*.rs"), ["a.rs", "deep/c.rs"]);
        assert_eq!(selected("!*.rs"), ["b.md"]);
        assert_eq!(selected("deep/"), ["deep/c.rs"]);
        assert_eq!(selected(""), ["a.rs", "b.md", "deep/c.rs"]);
    }

    #[test]
    fn glob_with_a_slash_starts_at_either_folder() {
        assert_eq!(selected("./*.rs"), ["a.rs"]);
        assert_eq!(selected("src/*.{rs,md}"), ["a.rs", "b.md"]);
        assert_eq!(selected("deep/*"), ["deep/c.rs"]);
    }

    #[test]
    fn broken_glob_is_an_invalid_argument() {
        assert_eq!(GlobFilter::new(Some("*.{rs")).err().unwrap().code(), "invalid-arguments");
    }
}
