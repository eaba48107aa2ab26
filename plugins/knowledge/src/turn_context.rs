//! The entries that go with a message, within a budget of tokens: the standing ones, and then those
//! that the message is about. A thread is given none twice.

use agentos_sdk::{Output, Result, data};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    citation::Citation,
    passages::{Granularity, own_heading},
    paths,
    search::Search,
    settings::Settings,
    standing::{Profile, Standing},
    text,
};

/// More would bury the few that matter.
const MAX_MATCHES: usize = 40;
const TITLE: &str = "From the user's saved notes:";

#[data]
#[derive(Default)]
pub(crate) struct TurnContext {
    items: Vec<Citation>,
    /// One for each item. The host passes them back as `known`.
    keys: Vec<String>,
    truncated: bool,
}

pub(crate) fn for_message(
    message: &str,
    known: Vec<String>,
    budget: usize,
    settings: &Settings,
) -> Result<Output<TurnContext>> {
    let mut context = TurnContext::default();
    let Some(mut tokens_left) = budget.checked_sub(text::tokens(TITLE)) else {
        return Ok(Output::new("", context));
    };
    let profile = Profile::read()?;
    // They are chosen whatever is known, or each message would bring the next best.
    let Standing { key: mut entries, spare } =
        profile.standing(tokens_left / 2, |entry| text::tokens(&line(entry)));
    if message.contains(char::is_alphanumeric) {
        let search = Search {
            root: &paths::knowledge(),
            query: message,
            granularity: Granularity::Entries,
            offset: 0,
            limit: MAX_MATCHES,
            is_automatic: true,
            personal: &profile.personal,
        };
        let results = search.run(settings)?;
        context.truncated =
            results.more > 0 || results.unindexed > 0 || !results.skipped.is_empty();
        entries.extend(results.citations);
    }

    entries.extend(spare);

    let mut seen: FxHashSet<_> = known.into_iter().collect();
    let mut lines = String::new();
    let mut may_cut = true;
    for mut entry in entries {
        let mut line = line(&entry);
        let key = format!("{:012x}", xxh3_64(line.as_bytes()) >> 16);
        if !seen.insert(key.clone()) {
            continue;
        }
        if text::tokens(&line) > tokens_left {
            context.truncated = true;
            // The start of an entry that could never fit tells the agent to search for the rest.
            let is_huge = text::tokens(&line) > budget / 2;
            if !(std::mem::take(&mut may_cut) && is_huge && tokens_left >= text::tokens(TITLE) * 2)
            {
                continue;
            }
            line = text::truncate(&line, tokens_left);
            entry.text = text::truncate(&entry.text, tokens_left);
        }
        tokens_left = tokens_left.saturating_sub(text::tokens(&line));
        lines.push_str(&line);
        context.items.push(entry);
        context.keys.push(key);
    }
    Ok(Output::new(if lines.is_empty() { lines } else { format!("{TITLE}{lines}") }, context))
}

fn line(entry: &Citation) -> String {
    let heading = own_heading(entry.heading.as_deref().unwrap_or_default());
    format!("\n{}", Citation::new(&entry.path, heading, &entry.text))
}
