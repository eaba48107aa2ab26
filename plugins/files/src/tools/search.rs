//! The tools that work over a tree of files.

use std::{
    fmt,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use agentos_lookalike::{fold, reveal};
use agentos_sdk::{Error, Output, Result, data, tool};
use text_util::encoding::decode;

use crate::{
    glob_filter::GlobFilter,
    listing::{List, ListBuilder, SkippedFiles},
    regex_replace::Substitution,
    search::{DocumentCache, FoundLine, Pattern, Search, walk_candidates},
    text::{pluralize, quote_if_multiline},
    text_file::TextFile,
    tools::write::EditedFile,
    walk::walk,
};

const IGNORED_FILES_HINT: &str = "Ignored and hidden files are left out unless `path` names them.";

#[data]
pub(crate) struct FileMatch {
    path: String,
}

impl fmt::Display for FileMatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&quote_if_multiline(&self.path))
    }
}

#[data]
pub(crate) struct LineMatch {
    path: String,
    line: u64,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<String>,
}

impl LineMatch {
    fn new(path: &str, line: &FoundLine<'_>, text: String) -> Self {
        Self {
            path: path.to_owned(),
            line: line.number,
            text,
            context: line.is_context.then_some(true),
            entry: line.entry.map(String::from),
            part: line.part.map(String::from),
        }
    }
}

impl fmt::Display for LineMatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.context.is_some() { '-' } else { ':' };
        write!(out, "{}{mark}{}{mark}", quote_if_multiline(&self.path), self.line)?;
        self.entry.iter().chain(&self.part).try_for_each(|place| write!(out, "[{place}] "))?;
        out.write_str(&self.text)
    }
}

/// Find files by name.
#[tool(read)]
pub(crate) fn glob(
    /// Such as *.rs or src/**/*.ts
    #[glob(path)]
    pattern: String,
    /// Folder to search. Default: the working folder.
    #[path(read)]
    path: Option<PathBuf>,
) -> Result<Output<List<FileMatch>>> {
    let mut list = ListBuilder::new();
    let mut skipped = SkippedFiles::default();
    walk(root(&path), &GlobFilter::new(Some(&pattern))?, &mut skipped, |entry, _| {
        Ok(list.push(FileMatch { path: entry.path.to_owned() }))
    })?;
    let empty = format!("No files match. {IGNORED_FILES_HINT}");
    let warnings = skipped.into_warnings(list.is_empty());
    Ok(list.finish(&empty, "Narrow `pattern` or `path` to get the rest.", warnings))
}

/// Find text in files and documents. Prints path:line:text for each matching line.
#[tool(read)]
pub(crate) fn grep(
    /// Regular expression. Start with (?i) to ignore case.
    pattern: String,
    /// File or folder to search. Default: the working folder.
    #[path(read)]
    path: Option<PathBuf>,
    /// Only files with such a name, like *.rs
    #[glob(path)]
    glob: Option<String>,
    /// Lines to show around each match.
    context: Option<u8>,
) -> Result<Output<List<LineMatch>>> {
    let filter = GlobFilter::new(glob.as_deref())?;
    let exact = Pattern::new(&pattern)?;
    let mut list = ListBuilder::new();
    let mut has_cut_line = false;
    let mut documents = DocumentCache::default();
    let search = Search::new(&exact, context.unwrap_or(0).into(), &mut documents);
    let skipped = each_line(root(&path), &filter, search, &mut |path, line| {
        let excerpt = exact.excerpt(line.bytes);
        has_cut_line |= excerpt.is_cut;
        list.push(LineMatch::new(path, &line, excerpt.text))
    })?;
    let mut lookalike = None;
    if list.is_empty()
        && let Some((candidates, folded)) = lookalike_patterns(&pattern)
    {
        let search = Search::new(&candidates, 0, &mut documents);
        each_line(root(&path), &filter, search, &mut |path, line| {
            if !folded.is_match(&fold(&decode(line.bytes, None).text)) {
                return ControlFlow::Continue(());
            }
            let excerpt = candidates.excerpt(line.bytes);
            has_cut_line |= excerpt.is_cut;
            lookalike.get_or_insert_with(|| reveal(&excerpt.text));
            list.push(LineMatch::new(path, &line, excerpt.text))
        })?;
    }
    let mut warnings = skipped.into_warnings(list.is_empty());
    warnings.extend(lookalike.map(|line| {
        format!("Nothing matches exactly. These lines only look the same. The first is: {line}")
    }));
    let empty = format!("No matches. {IGNORED_FILES_HINT}");
    let mut output =
        list.finish(&empty, "Narrow `pattern`, `path` or `glob` to get the rest.", warnings);
    output.data.truncated |= has_cut_line;
    Ok(output)
}

/// Passes each line that is found and its path to `visit`, until that breaks.
fn each_line(
    root: &Path,
    filter: &GlobFilter,
    mut search: Search<'_>,
    visit: &mut dyn FnMut(&str, FoundLine<'_>) -> ControlFlow<()>,
) -> Result<SkippedFiles> {
    let mut skipped = SkippedFiles::default();
    walk_candidates(root, filter, search.pattern, &mut skipped, |entry, skipped| {
        let outcome = search.lines(entry, skipped, &mut |line| visit(entry.path, line));
        entry.or_skip(outcome, skipped).map(|flow| flow.unwrap_or(ControlFlow::Continue(())))
    })?;
    Ok(skipped)
}

/// Returns a pattern for the lines that are worth folding, and one for those lines once folded.
/// `None` if `pattern` has no character that another can be taken for.
fn lookalike_patterns(pattern: &str) -> Option<(Pattern, Pattern)> {
    if pattern.is_ascii() && !pattern.contains([' ', '\'', '"', '-']) {
        return None;
    }
    let folded = fold(pattern);
    let or_plain = if folded == pattern { String::new() } else { format!("|{folded}") };
    Pattern::new(&format!(r"[^\x00-\x7f]{or_plain}")).ok().zip(Pattern::new(&folded).ok())
}

#[data]
pub(crate) struct ReplaceSummary {
    replacements: usize,
    files: usize,
    #[serde(flatten)]
    list: List<EditedFile>,
}

/// Replace every match of a regular expression in many files at once.
#[tool]
pub(crate) fn replace(
    /// Regular expression, matched within one line.
    pattern: String,
    /// Text to put in its place. $1 is the first group.
    new: String,
    /// File or folder to change. Default: the working folder.
    #[path(write)]
    path: Option<PathBuf>,
    /// Only files with such a name, like *.rs
    #[glob(path)]
    glob: Option<String>,
) -> Result<Output<ReplaceSummary>> {
    let finder = Pattern::new(&pattern)?;
    let substitution = Substitution::new(&pattern, &new)?;
    let mut documents = DocumentCache::default();
    let mut search = Search::new(&finder, 0, &mut documents);
    let mut list = ListBuilder::new();
    let mut skipped = SkippedFiles::default();
    let mut files = 0;
    let mut total = 0;
    let filter = GlobFilter::new(glob.as_deref())?;
    walk_candidates(root(&path), &filter, &finder, &mut skipped, |entry, skipped| {
        let path = Path::new(entry.path);
        // Most files have no match, and a search rules those out without loading them.
        let loaded = search
            .lines(entry, skipped, &mut |_| ControlFlow::Break(()))
            .and_then(|flow| flow.is_break().then(|| TextFile::load(path)).transpose());
        if let Some(mut file) = entry.or_skip(loaded, skipped)?.flatten() {
            let (text, count) = substitution.apply(&file.text);
            if text != file.text {
                file.text = text;
                file.save(path)?;
                files += 1;
                total += count;
                // A full list ends the listing of files, never the work.
                let _full =
                    list.push(EditedFile { path: entry.path.to_owned(), replacements: count });
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    let details = list.finish(
        IGNORED_FILES_HINT,
        "The other files were changed too.",
        skipped.into_warnings(files == 0),
    );
    if files == 0 {
        return Err(Error::new(format!("nothing to replace in {}", root(&path).display()))
            .hint("No line matches, or the matches already equal `new`. Check with files_grep.")
            .hint(details.text));
    }
    let counts = format!("{} in {}", pluralize(total, "replacement"), pluralize(files, "file"));
    let data = ReplaceSummary { replacements: total, files, list: details.data };
    Ok(Output::new(format!("Made {counts}.\n{}", details.text), data))
}

fn root(path: &Option<PathBuf>) -> &Path {
    path.as_deref().unwrap_or(Path::new("."))
}
