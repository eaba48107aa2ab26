//! The tools. Their doc comments go into every prompt.

use std::path::PathBuf;

use agentos_sdk::{Error, Result, tool};

use crate::{
    memory::{self, EntryKind},
    passages::{Granularity, citation},
    paths, recent,
    search::{Search, SearchResults},
    settings::Settings,
    text,
    tokenizer::Tokenizer,
};

const ENTRIES_PER_PAGE: usize = 10;
const SECTIONS_PER_PAGE: usize = 5;
const MAX_SKIPS_LISTED: usize = 3;
const MAX_CONTEXT_ENTRIES: usize = 50;
const CONTEXT_TITLE: &str = "From the user's saved notes:";

fn tokenizer() -> Result<Tokenizer> {
    Ok(Tokenizer::new(Settings::load()?.language))
}

/// Save one thing to memory for later conversations.
#[tool]
pub(crate) fn remember(
    /// A sentence that makes sense alone.
    text: String,
    /// Default: fact.
    kind: Option<EntryKind>,
) -> Result<String> {
    let mut tokenizer = tokenizer()?;
    let report = memory::remember(&text, kind.unwrap_or(EntryKind::Fact), &mut tokenizer)?;
    recent::record(&text, &mut tokenizer);
    Ok(report)
}

/// Replace one entry in memory.
#[tool]
pub(crate) fn update(
    /// Words from the old entry.
    entry: String,
    /// The whole new entry.
    text: String,
) -> Result<String> {
    let mut tokenizer = tokenizer()?;
    let (file, old) = memory::update(&entry, &text, &mut tokenizer)?;
    [&old, &text].into_iter().for_each(|text| recent::record(text, &mut tokenizer));
    Ok(citation(&format!("Updated in {file}. It was"), "", &old))
}

/// Delete one entry from memory.
#[tool(category = "destructive")]
pub(crate) fn forget(
    /// Words from the entry.
    entry: String,
) -> Result<String> {
    let mut tokenizer = tokenizer()?;
    let (file, old) = memory::forget(&entry, &mut tokenizer)?;
    recent::record(&old, &mut tokenizer);
    Ok(citation(&format!("Removed from {file}"), "", &old))
}

/// Search memory: saved facts, contacts, procedures and the journal.
#[tool(read)]
pub(crate) fn search(
    query: String,
    /// Results to skip.
    offset: Option<usize>,
) -> Result<String> {
    run_search(&paths::knowledge(), &query, Granularity::Entries, offset, ENTRIES_PER_PAGE)
}

/// Find the passages about a topic in a folder of text or Markdown files.
#[tool(read)]
pub(crate) fn documents(
    query: String,
    /// Default: the working folder.
    #[path(read)]
    path: Option<PathBuf>,
    /// Results to skip.
    offset: Option<usize>,
) -> Result<String> {
    let root = path.unwrap_or_else(|| ".".into());
    run_search(&root.to_string_lossy(), &query, Granularity::Sections, offset, SECTIONS_PER_PAGE)
}

/// The entries in memory that matter for a message.
#[tool(read, context)]
pub(crate) fn context(message: String) -> Result<String> {
    let settings = Settings::load()?;
    let Some(mut left) = settings.context_tokens.checked_sub(text::tokens(CONTEXT_TITLE)) else {
        return Ok(String::new());
    };
    if !message.contains(char::is_alphanumeric) {
        return Ok(String::new());
    }
    let root = &paths::knowledge();
    let query = &message;
    let granularity = Granularity::Entries;
    let search = Search {
        root,
        query,
        granularity,
        offset: 0,
        limit: MAX_CONTEXT_ENTRIES,
        is_automatic: true,
    };
    let mut lines = String::new();
    for citation in search.run(&settings)?.citations {
        let mut line = format!("\n{citation}");
        // The start of the best one tells the agent that there is more to search for.
        if lines.is_empty() && left >= text::tokens(CONTEXT_TITLE) * 2 {
            line = text::truncate(&line, left);
        }
        if let Some(rest) = left.checked_sub(text::tokens(&line)) {
            lines.push_str(&line);
            left = rest;
        }
    }
    Ok(if lines.is_empty() { lines } else { format!("{CONTEXT_TITLE}{lines}") })
}

fn run_search(
    root: &str,
    query: &str,
    granularity: Granularity,
    offset: Option<usize>,
    limit: usize,
) -> Result<String> {
    if !query.contains(char::is_alphanumeric) {
        let error = Error::new("the query has no words").hint("Give the words to look for.");
        return Err(error.with_code("invalid-arguments"));
    }
    let offset = offset.unwrap_or(0);
    let search = Search { root, query, granularity, offset, limit, is_automatic: false };
    let SearchResults { citations: mut lines, more, skipped, unindexed } =
        search.run(&Settings::load()?)?;
    if lines.is_empty() {
        lines.push(if offset == 0 { "No matches." } else { "No more matches." }.to_owned());
    }
    if more > 0 {
        lines.push(format!("[{more} more. Continue with offset={}.]", offset + limit));
    }
    if unindexed > 0 {
        lines.push(format!("[{unindexed} files are not indexed yet. Search again to cover them.]"));
    }
    lines.extend(skipped.iter().take(MAX_SKIPS_LISTED).map(|reason| format!("[Skipped {reason}]")));
    if skipped.len() > MAX_SKIPS_LISTED {
        lines.push(format!("[Skipped {} more.]", skipped.len() - MAX_SKIPS_LISTED));
    }
    Ok(lines.join("\n"))
}
