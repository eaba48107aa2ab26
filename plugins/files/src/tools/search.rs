//! The tools that work over a tree of files.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use agentos_sdk::{Error, Result, tool};

use crate::{
    glob_filter::GlobFilter,
    regex_replace::Substitution,
    report::{Report, pluralize, quote_if_multiline},
    search::{Pattern, Search},
    text_file::TextFile,
    walk::walk,
};

const IGNORED_FILES_HINT: &str = "Ignored and hidden files are left out unless `path` names them.";

/// Find files by name.
#[tool(read)]
pub(crate) fn glob(
    /// Such as *.rs or src/**/*.ts
    pattern: String,
    /// Folder to search. Default: the working folder.
    #[path(read)]
    path: Option<PathBuf>,
) -> Result<String> {
    let mut report = Report::default();
    walk(root(&path), &GlobFilter::new(Some(&pattern))?, &mut report, |entry, report| {
        Ok(report.add(quote_if_multiline(entry.path)))
    })?;
    let empty = format!("No files match. {IGNORED_FILES_HINT}");
    Ok(report.finish(&empty, "Narrow `pattern` or `path` to get the rest."))
}

/// Find text in files. Prints path:line:text for each matching line.
#[tool(read)]
pub(crate) fn grep(
    /// Regular expression. Start with (?i) to ignore case.
    pattern: String,
    /// File or folder to search. Default: the working folder.
    #[path(read)]
    path: Option<PathBuf>,
    /// Only files with such a name, like *.rs
    glob: Option<String>,
) -> Result<String> {
    let pattern = Pattern::new(&pattern)?;
    let mut search = Search::new(&pattern);
    let mut report = Report::default();
    walk(root(&path), &GlobFilter::new(glob.as_deref())?, &mut report, |entry, report| {
        let outcome = search.lines(entry, |number, line| {
            report.add(format_args!(
                "{}:{number}:{}",
                quote_if_multiline(entry.path),
                pattern.excerpt(line)
            ))
        });
        entry.or_skip(outcome, report).map(|flow| flow.unwrap_or(ControlFlow::Continue(())))
    })?;
    let empty = format!("No matches. {IGNORED_FILES_HINT}");
    Ok(report.finish(&empty, "Narrow `pattern`, `path` or `glob` to get the rest."))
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
    glob: Option<String>,
) -> Result<String> {
    let finder = Pattern::new(&pattern)?;
    let substitution = Substitution::new(&pattern, &new)?;
    let mut search = Search::new(&finder);
    let mut report = Report::default();
    let mut files = 0;
    let mut total = 0;
    walk(root(&path), &GlobFilter::new(glob.as_deref())?, &mut report, |entry, report| {
        let path = Path::new(entry.path);
        // Most files have no match, and a search rules those out without loading them.
        let loaded = search
            .lines(entry, |_, _| ControlFlow::Break(()))
            .and_then(|flow| flow.is_break().then(|| TextFile::load(path)).transpose());
        if let Some(mut file) = entry.or_skip(loaded, report)?.flatten() {
            let (text, count) = substitution.apply(&file.text);
            if text != file.text {
                file.text = text;
                file.save(path)?;
                files += 1;
                total += count;
                // A full report ends the list of files, never the work.
                let _full = report.add(format_args!("{}: {count}", quote_if_multiline(entry.path)));
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    let details = report.finish(IGNORED_FILES_HINT, "The other files were changed too.");
    if files == 0 {
        return Err(Error::new(format!("nothing to replace in {}", root(&path).display()))
            .hint("No line matches, or the matches already equal `new`. Check with files_grep.")
            .hint(details));
    }
    Ok(format!(
        "Made {} in {}.\n{details}",
        pluralize(total, "replacement"),
        pluralize(files, "file")
    ))
}

fn root(path: &Option<PathBuf>) -> &Path {
    path.as_deref().unwrap_or(Path::new("."))
}
