//! Finds threads by any text in them: messages, replies, calls and results.

use agentos_bus::Context;
use agentos_protocol::{
    Failure,
    message::{Message, Part},
    thread::ThreadEntry,
    thread_actions::ThreadMatch,
    tool::text_of,
};
use serde_json::Value;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::threads::ThreadRepository;

const CHARS_BEFORE_MATCH: usize = 30;
const MAX_EXCERPT_CHARS: usize = 160;

/// A damaged thread is reported, and hides no other.
pub(crate) fn find(
    threads: &ThreadRepository,
    terms: &[String],
    context: &Context,
) -> Result<Vec<ThreadMatch>, Failure> {
    let terms: Vec<_> = terms.iter().map(|term| fold(term.trim())).collect();
    let mut found = Vec::new();
    for thread in threads.list()? {
        if context.cancellation().is_cancelled() {
            return Err(Failure::cancelled());
        }
        let lines = threads.thread(thread.id.clone()).read().unwrap_or_else(|failure| {
            context.notify(failure.message);
            Vec::new()
        });
        let mut texts: Vec<_> = lines.iter().flat_map(|line| texts_of(&line.entry)).collect();
        texts.push(thread.title.clone());
        found.extend(excerpt(&texts, &terms).map(|excerpt| ThreadMatch { thread, excerpt }));
    }
    Ok(found)
}

/// Returns the text around the first term, if every term is in some text.
fn excerpt(texts: &[String], terms: &[String]) -> Option<String> {
    let folded: Vec<_> = texts.iter().map(|text| fold(text)).collect();
    if !terms.iter().all(|term| folded.iter().any(|text| text.contains(term))) {
        return None;
    }
    let first = terms.first()?;
    let (text, offset) =
        texts.iter().zip(&folded).find_map(|(text, it)| Some((text, it.find(first)?)))?;
    let mut length = 0;
    let before = text.chars().take_while(|letter| {
        length += fold_letter(*letter).map(char::len_utf8).sum::<usize>();
        length <= offset
    });
    let skipped = before.count().saturating_sub(CHARS_BEFORE_MATCH);
    let shown: String = text.chars().skip(skipped).take(MAX_EXCERPT_CHARS).collect();
    Some(format!("{}{shown}", if skipped > 0 { "…" } else { "" }))
}

/// Drops case and accents, and makes every space a plain one.
fn fold(text: &str) -> String {
    text.chars().flat_map(fold_letter).collect()
}

fn fold_letter(letter: char) -> impl Iterator<Item = char> {
    let letter = if letter.is_whitespace() { ' ' } else { letter };
    // Through upper case, so that ß is ss and both sigmas are one.
    let caseless = letter.to_uppercase().flat_map(char::to_lowercase);
    caseless.nfkd().filter(|it| !is_combining_mark(*it))
}

fn texts_of(entry: &ThreadEntry) -> Vec<String> {
    let (ThreadEntry::Message(message) | ThreadEntry::Worker { message, .. }) = entry else {
        return Vec::new();
    };
    match message {
        Message::User { text, attachments, .. } => vec![text.clone(), text_of(attachments)],
        Message::Tool { error: Some(failure), .. } => vec![failure.message.clone()],
        Message::Tool { content, .. } => vec![text_of(content)],
        Message::Assistant { parts, .. } => {
            let mut texts = Vec::new();
            for part in parts {
                match part {
                    Part::Text { text } | Part::Reasoning { text, .. } => texts.push(text.clone()),
                    Part::Call { call, .. } => {
                        texts.push(call.tool.to_string());
                        collect_strings(&call.arguments, &mut texts);
                    }
                }
            }
            texts
        }
    }
}

fn collect_strings(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|it| collect_strings(it, texts)),
        Value::Object(fields) => fields.values().for_each(|it| collect_strings(it, texts)),
        other => texts.push(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_match_parts_of_words_in_any_case_and_across_messages() {
        let texts = [format!("{} the Café in the Straße", "é".repeat(50)), "東京の天気".to_owned()];
        let search =
            |terms: &[&str]| excerpt(&texts, &terms.iter().map(|it| fold(it)).collect::<Vec<_>>());
        assert_eq!(
            search(&["CAFE", "strasse", "天気"]),
            Some(format!("…{} the Café in the Straße", "é".repeat(25)))
        );
        assert_eq!(search(&["cafe", "tea"]), None);
    }
}
