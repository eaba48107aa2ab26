//! Decides whether a message is worth a request.
//!
//! A needless request costs a little, and a lost fact is never noticed. So a message is passed over
//! only if every clause is recognised as English that asks, orders or talks of code. Whatever is not
//! recognised, as in any other language, goes to the model.

mod words;

use words::{
    AUXILIARIES, ENGLISH, FOREIGN, LASTING, OPENERS, PASSING, REMARKS, SELF, TECHNICAL, WordList,
};

/// A message with fewer bytes is a "yes" or a "go on", in any language. "Buy milk" has 8.
const MIN_MESSAGE_BYTES: usize = 8;
/// Stands for a path, a name from a program or a span of code.
const CODE: &str = "`";

/// Returns whether the message may hold a lasting fact or a task.
pub(crate) fn may_teach(message: &str) -> bool {
    let prose = without_code(message);
    message.len() >= MIN_MESSAGE_BYTES && sentences(&prose).iter().any(|it| sentence_may_teach(it))
}

/// A clause's words, in lower case.
type Clause = Vec<String>;

fn sentence_may_teach(clauses: &[Clause]) -> bool {
    let words = clauses.concat();
    if LASTING.occurs_in(&words) || names_a_time(&words) || clauses.iter().any(|it| !is_english(it))
    {
        return true;
    }
    let Some(first) = words.iter().find(|word| !REMARKS.has(word)) else { return false };
    // "Sam owns the API" starts with someone, and "The API is down" does not.
    let is_about_code = TECHNICAL.occurs_in(&words) && (ENGLISH.has(first) || TECHNICAL.has(first));
    speaks_of_self(&words) || !(is_about_code || OPENERS.has(first))
}

fn is_english(clause: &Clause) -> bool {
    let is_known = |word: &String| {
        [&ENGLISH, &OPENERS, &REMARKS, &AUXILIARIES].iter().any(|list: &&WordList| list.has(word))
    };
    let is_foreign = |word: &String| !word.is_ascii() || FOREIGN.has(word);
    let unknown = clause.iter().filter(|word| !is_known(word) && !TECHNICAL.has(word)).count();
    // Other languages borrow a word or two, as in "fix karo, kal dentist jaana hai".
    // And they have many of the shortest ones themselves.
    let known = clause.iter().filter(|word| is_known(word));
    let evidence: usize = known.map(|word| if word.len() > 2 { 2 } else { 1 }).sum();
    !clause.iter().any(is_foreign) && unknown <= evidence + 1
}

/// "How do I" only asks, and "I get" or "my script" is about the work in hand.
fn speaks_of_self(words: &[String]) -> bool {
    let is_technical = TECHNICAL.occurs_in(words);
    words.iter().enumerate().filter(|(_, word)| SELF.has(word)).any(|(index, word)| {
        let previous = index.checked_sub(1).map_or("", |index| &words[index]);
        let next = words.get(index + 1).map_or("", String::as_str);
        match word.as_str() {
            "i" | "we" => !(AUXILIARIES.has(previous) || is_technical && PASSING.has(next)),
            "my" | "our" => !TECHNICAL.has(next),
            _ => true,
        }
    })
}

/// Finds "5pm", "14:30", "the 3rd" and "in 20 minutes".
fn names_a_time(words: &[String]) -> bool {
    words.iter().enumerate().any(|(index, word)| {
        let ending = word.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let next = words.get(index + 1).map_or("", String::as_str);
        let is_unit =
            matches!(next.trim_end_matches('s'), "minute" | "min" | "hour" | "day" | "week");
        let follows = |first: &str| index > 0 && words[index - 1] == first;
        let is_number = ending.len() < word.len();
        (follows("in") && is_unit)
            || is_number
                && (matches!(ending, "am" | "pm" | "st" | "nd" | "rd" | "th")
                    || matches!(next, "am" | "pm")
                    || follows("at")
                    || follows("by"))
    })
}

/// Drops fenced blocks, and puts a name from a program in the place of each span in backticks.
fn without_code(message: &str) -> String {
    let outside = |text: &str, mark: &str, filler: &str| {
        let parts: Vec<_> = text.split(mark).collect();
        // A mark that is never closed opens nothing.
        let kept = parts.iter().enumerate().filter(|(at, _)| at % 2 == 0 || at + 1 == parts.len());
        kept.map(|(_, part)| *part).collect::<Vec<_>>().join(filler)
    };
    let prose = outside(&message.replace('’', "'"), "```", "\n");
    // Some keyboards give a backtick for an apostrophe.
    let apostrophes = ["m", "s", "t", "ve", "ll", "d", "re"];
    let prose = apostrophes
        .iter()
        .fold(prose, |it, end| it.replace(&format!("`{end} "), &format!("'{end} ")));
    outside(&prose, "`", " a_span ")
}

fn sentences(prose: &str) -> Vec<Vec<Clause>> {
    let mut sentences = Vec::new();
    for line in prose.lines() {
        let mut clauses = vec![Clause::new()];
        for token in line.split_whitespace() {
            let word = token.trim_matches(|letter: char| !letter.is_alphanumeric());
            if let Some(clause) = clauses.last_mut().filter(|_| !word.is_empty()) {
                clause.push(if is_code(token, word) { CODE.into() } else { word.to_lowercase() });
            }
            if token.ends_with(['.', '?', '!', ';']) {
                sentences.push(std::mem::replace(&mut clauses, vec![Clause::new()]));
            } else if token.ends_with([',', ':']) || word.is_empty() {
                clauses.push(Clause::new());
            }
        }
        sentences.push(clauses);
    }
    sentences
}

/// Recognises `src/main.rs`, `snake_case`, `camelCase`, `call()` and `--flag`, but no address.
fn is_code(token: &str, word: &str) -> bool {
    let pairs = || word.as_bytes().windows(2);
    let is_camel_case = word.len() > 7
        && word.starts_with(|letter: char| letter.is_ascii_lowercase())
        && pairs().any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let has_extension =
        word.rsplit_once('.').is_some_and(|(_, extension)| words::EXTENSIONS.has(extension));
    let is_path = word.contains('/') && (token.ends_with('/') || word.matches('/').count() > 1);
    let has_symbols = ["_", "::", "()", "=", "--"].iter().any(|symbol| token.contains(symbol));
    word.is_ascii()
        && word.contains(char::is_alphabetic)
        && !word.contains('@')
        && !word.contains("://")
        && (is_camel_case || has_extension || is_path || has_symbols)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_labelled_message_is_judged_as_labelled() {
        let labelled = include_str!("gate/labelled.txt").lines().filter(|it| !it.starts_with('#'));
        let wrong: Vec<_> = labelled
            .filter(|line| may_teach(&line[2..].replace("\\n", "\n")) != line.starts_with('+'))
            .collect();
        assert_eq!(wrong, [""; 0]);
    }
}
