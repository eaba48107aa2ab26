//! Whether speech was addressed to the assistant.

/// Lets "hey agent OS" be written as "Hey, AgentOS" or "Hay Agent O.S.".
const LEAST_LIKENESS: f64 = 0.8;

#[derive(Debug, PartialEq)]
pub(crate) enum Woken {
    No,
    /// The phrase, and nothing after it.
    Waiting,
    WithMessage,
}

/// Only the start counts. Further on, the assistant is being talked about.
pub(crate) fn by(transcript: &str, phrase: &str) -> Woken {
    let words = transcript.split(|c: char| c.is_whitespace() || c == ',').map(letters);
    let (words, phrase): (Vec<_>, _) =
        (words.filter(|it| !it.is_empty()).collect(), letters(phrase));
    // Some languages are written without spaces.
    if !phrase.is_ascii() && words.concat().strip_prefix(&phrase).is_some_and(|it| !it.is_empty()) {
        return Woken::WithMessage;
    }
    let likeness =
        |count| (strsim::normalized_levenshtein(&words[..count].concat(), &phrase), count);
    let best = (1..=words.len().min(phrase.len())).map(likeness).max_by(|a, b| a.0.total_cmp(&b.0));
    match best.filter(|(likeness, _)| *likeness >= LEAST_LIKENESS) {
        None => Woken::No,
        Some((_, count)) if count == words.len() => Woken::Waiting,
        Some(_) => Woken::WithMessage,
    }
}

pub(crate) fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrase_wakes_however_it_is_spelt_but_only_at_the_start() {
        for (transcript, phrase, expected) in [
            ("Hey, AgentOS, what time is it?", "hey agent os", Woken::WithMessage),
            ("Hay Agent O.S.", "hey agent os", Woken::Waiting),
            ("I said hey agent os to it.", "hey agent os", Woken::No),
            ("Hey, are you hungry?", "hey agent os", Woken::No),
            ("Computers are slow.", "hey computer", Woken::No),
            ("", "hey computer", Woken::No),
            ("你好电脑现在几点", "你好电脑", Woken::WithMessage),
        ] {
            assert_eq!(by(transcript, phrase), expected, "{transcript}");
        }
    }
}
