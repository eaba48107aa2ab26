//! Detects the wake phrase in a transcript.

/// Lets "hey agent OS" be written as "Hey, AgentOS" or "Hay Agent O.S.".
const MIN_SIMILARITY: f64 = 0.8;

#[derive(Debug, PartialEq)]
pub(crate) enum WakeMatch {
    Absent,
    /// The phrase, and nothing after it.
    PhraseOnly,
    WithMessage,
}

/// Looks for the phrase at the start of a transcript. Further on, the assistant is being talked
/// about.
pub(crate) fn detect(transcript: &str, phrase: &str) -> WakeMatch {
    let words = transcript.split(|c: char| c.is_whitespace() || c == ',').map(normalize);
    let words: Vec<_> = words.filter(|it| !it.is_empty()).collect();
    let phrase = normalize(phrase);
    // Some languages are written without spaces.
    if !phrase.is_ascii() && words.concat().strip_prefix(&phrase).is_some_and(|it| !it.is_empty()) {
        return WakeMatch::WithMessage;
    }
    let similarity =
        |count| (strsim::normalized_levenshtein(&words[..count].concat(), &phrase), count);
    let best =
        (1..=words.len().min(phrase.len())).map(similarity).max_by(|a, b| a.0.total_cmp(&b.0));
    match best.filter(|(similarity, _)| *similarity >= MIN_SIMILARITY) {
        None => WakeMatch::Absent,
        Some((_, count)) if count == words.len() => WakeMatch::PhraseOnly,
        Some(_) => WakeMatch::WithMessage,
    }
}

pub(crate) fn normalize(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrase_wakes_however_it_is_spelt_but_only_at_the_start() {
        for (transcript, phrase, expected) in [
            ("Hey, AgentOS, what time is it?", "hey agent os", WakeMatch::WithMessage),
            ("Hay Agent O.S.", "hey agent os", WakeMatch::PhraseOnly),
            ("I said hey agent os to it.", "hey agent os", WakeMatch::Absent),
            ("Hey, are you hungry?", "hey agent os", WakeMatch::Absent),
            ("Computers are slow.", "hey computer", WakeMatch::Absent),
            ("", "hey computer", WakeMatch::Absent),
            ("你好电脑现在几点", "你好电脑", WakeMatch::WithMessage),
        ] {
            assert_eq!(detect(transcript, phrase), expected, "{transcript}");
        }
    }
}
