//! The entries that go with a message, within a budget of tokens.

use agentos_sdk::{Output, Result, data};

use crate::{
    citation::Citation, passages::Granularity, paths, search::Search, settings::Settings, text,
};

const MAX_ENTRIES: usize = 50;
const TITLE: &str = "From the user's saved notes:";

#[data]
#[derive(Default)]
pub(crate) struct TurnContext {
    items: Vec<Citation>,
    truncated: bool,
}

pub(crate) fn for_message(message: &str, settings: &Settings) -> Result<Output<TurnContext>> {
    let mut context = TurnContext::default();
    let budget = settings.context_tokens.checked_sub(text::tokens(TITLE));
    let Some(mut tokens_left) = budget.filter(|_| message.contains(char::is_alphanumeric)) else {
        return Ok(Output::new("", context));
    };
    let search = Search {
        root: &paths::knowledge(),
        query: message,
        granularity: Granularity::Entries,
        offset: 0,
        limit: MAX_ENTRIES,
        is_automatic: true,
    };
    let results = search.run(settings)?;
    context.truncated = results.more > 0 || results.unindexed > 0 || !results.skipped.is_empty();
    let mut lines = String::new();
    for mut citation in results.citations {
        let mut line = format!("\n{citation}");
        context.truncated |= text::tokens(&line) > tokens_left;
        // The start of the best one tells the agent that there is more to search for.
        if lines.is_empty() && tokens_left >= text::tokens(TITLE) * 2 {
            line = text::truncate(&line, tokens_left);
            citation.text = text::truncate(&citation.text, tokens_left);
        }
        if let Some(rest) = tokens_left.checked_sub(text::tokens(&line)) {
            lines.push_str(&line);
            context.items.push(citation);
            tokens_left = rest;
        }
    }
    Ok(Output::new(if lines.is_empty() { lines } else { format!("{TITLE}{lines}") }, context))
}
