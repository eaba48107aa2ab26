//! The tools. Their doc comments go into every prompt.

use std::path::PathBuf;

use agentos_sdk::{Error, Output, Result, data, tool};

use crate::{
    citation::{Citation, hanging_indent},
    listing,
    memory::{self, EntryKind, ForgottenEntry, RememberedEntry, UpdatedEntry},
    passages::Granularity,
    paths, recent,
    search::{Search, SearchResults},
    selection::Selector,
    settings::Settings,
    tokenizer::Tokenizer,
    turn_context::{self, TurnContext},
};

const ENTRIES_PER_PAGE: usize = 10;
const LISTED_PER_PAGE: usize = 50;
const SECTIONS_PER_PAGE: usize = 5;
const MAX_SKIPS_LISTED: usize = 3;

#[data]
pub(crate) struct SearchPage {
    items: Vec<Citation>,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<NextOffset>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[data]
struct NextOffset {
    offset: usize,
}

fn tokenizer() -> Result<Tokenizer> {
    Ok(Tokenizer::new(Settings::load()?.language))
}

/// Save one thing to memory for later conversations.
#[tool]
pub(crate) fn remember(
    /// A sentence that makes sense alone.
    text: String,
    /// Default: fact. A preference goes with every conversation.
    kind: Option<EntryKind>,
) -> Result<Output<RememberedEntry>> {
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
    /// Its file. `entry` and `heading` must then be exact.
    path: Option<String>,
    heading: Option<String>,
    line: Option<usize>,
) -> Result<Output<UpdatedEntry>> {
    let mut tokenizer = tokenizer()?;
    let updated =
        memory::update(&Selector::new(entry, path, heading, line), &text, &mut tokenizer)?;
    [&updated.previous, &text].into_iter().for_each(|text| recent::record(text, &mut tokenizer));
    let report =
        format!("Updated in {}. It was: {}", updated.path, hanging_indent(&updated.previous));
    Ok(Output::new(report, updated))
}

/// Delete one entry from memory.
#[tool(category = "destructive")]
pub(crate) fn forget(
    /// Words from the entry.
    entry: String,
    /// Its file. `entry` and `heading` must then be exact.
    path: Option<String>,
    heading: Option<String>,
    line: Option<usize>,
) -> Result<Output<ForgottenEntry>> {
    let mut tokenizer = tokenizer()?;
    let forgotten = memory::forget(&Selector::new(entry, path, heading, line), &mut tokenizer)?;
    recent::record(&forgotten.text, &mut tokenizer);
    let report = format!("Removed from {}: {}", forgotten.path, hanging_indent(&forgotten.text));
    Ok(Output::new(report, forgotten))
}

/// Search memory: saved facts, contacts, procedures and the journal.
#[tool(read)]
pub(crate) fn search(
    query: String,
    /// Results to skip.
    offset: Option<usize>,
) -> Result<Output<SearchPage>> {
    run_search(&paths::knowledge(), &query, Granularity::Entries, offset, ENTRIES_PER_PAGE)
}

/// List all that is saved in memory.
#[tool(read)]
pub(crate) fn list(
    kind: Option<EntryKind>,
    /// Entries to skip.
    offset: Option<usize>,
    /// Default: 50.
    limit: Option<usize>,
) -> Result<Output<SearchPage>> {
    let offset = offset.unwrap_or(0);
    let limit = limit.unwrap_or(LISTED_PER_PAGE).max(1);
    Ok(page(listing::page(kind, offset, limit)?, offset, limit, "entries"))
}

/// Find the passages about a topic in a folder of text, PDF or Office files.
#[tool(read)]
pub(crate) fn documents(
    query: String,
    /// Default: the working folder.
    #[path(read)]
    path: Option<PathBuf>,
    /// Results to skip.
    offset: Option<usize>,
) -> Result<Output<SearchPage>> {
    let root = path.unwrap_or_else(|| ".".into());
    run_search(&root.to_string_lossy(), &query, Granularity::Sections, offset, SECTIONS_PER_PAGE)
}

/// The entries in memory that matter for a message.
#[tool(read, context)]
pub(crate) fn context(
    message: String,
    /// The `keys` of the entries that the thread already has.
    known: Option<Vec<String>>,
    small_model: Option<bool>,
) -> Result<Output<TurnContext>> {
    let settings = Settings::load()?;
    let budget = settings.context_tokens(small_model.unwrap_or(false));
    turn_context::for_message(&message, known.unwrap_or_default(), budget, &settings)
}

fn run_search(
    root: &str,
    query: &str,
    granularity: Granularity,
    offset: Option<usize>,
    limit: usize,
) -> Result<Output<SearchPage>> {
    if !query.contains(char::is_alphanumeric) {
        let error = Error::new("the query has no words").hint("Give the words to look for.");
        return Err(error.with_code("invalid-arguments"));
    }
    let offset = offset.unwrap_or(0);
    let personal = &Default::default();
    let search = Search { root, query, granularity, offset, limit, is_automatic: false, personal };
    Ok(page(search.run(&Settings::load()?)?, offset, limit, "matches"))
}

fn page(results: SearchResults, offset: usize, limit: usize, noun: &str) -> Output<SearchPage> {
    let SearchResults { citations, more, skipped, unindexed } = results;
    let mut warnings = Vec::new();
    if unindexed > 0 {
        warnings
            .push(format!("{unindexed} files are not indexed yet. Search again to cover them."));
    }
    warnings
        .extend(skipped.iter().take(MAX_SKIPS_LISTED).map(|reason| format!("Skipped {reason}")));
    if skipped.len() > MAX_SKIPS_LISTED {
        warnings.push(format!("Skipped {} more.", skipped.len() - MAX_SKIPS_LISTED));
    }
    let next = (more > 0).then(|| NextOffset { offset: offset + limit });

    let mut lines: Vec<_> = citations.iter().map(Citation::to_string).collect();
    if lines.is_empty() {
        lines.push(format!("No {}{noun}.", if offset == 0 { "" } else { "more " }));
    }
    lines.extend(
        next.iter().map(|next| format!("[{more} more. Continue with offset={}.]", next.offset)),
    );
    lines.extend(warnings.iter().map(|warning| format!("[{warning}]")));
    let truncated = next.is_some() || !warnings.is_empty();
    Output::new(lines.join("\n"), SearchPage { items: citations, truncated, next, warnings })
}
