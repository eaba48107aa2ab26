//! Cuts Markdown into sentences to be spoken, as it streams in.

use pulldown_cmark::{Event, Options, Parser};

/// A full stop after one of these ends no sentence.
const ABBREVIATIONS: [&str; 8] = ["mr", "mrs", "ms", "dr", "st", "vs", "e.g", "i.e"];

#[derive(Default)]
pub(crate) struct SentenceSplitter {
    /// The part of the current line that has not been spoken.
    rest: String,
    is_in_code: bool,
}

impl SentenceSplitter {
    /// Returns the sentences that this text completes. Code blocks are left to the screen.
    pub(crate) fn push(&mut self, text: &str) -> Vec<String> {
        let mut sentences = Vec::new();
        for character in text.chars() {
            let is_fence = ["```", "~~~"].iter().any(|it| self.rest.trim_start().starts_with(it));
            let is_prose = !is_fence && !self.is_in_code;
            if character == '\n' || (is_prose && ends_before(&self.rest, character)) {
                let sentence = std::mem::take(&mut self.rest);
                sentences.extend(is_prose.then(|| speakable(&sentence)).flatten());
                self.is_in_code ^= is_fence;
            }
            self.rest.extend(Some(character).filter(|it| *it != '\n'));
        }
        sentences
    }

    pub(crate) fn finish(&mut self) -> Vec<String> {
        std::mem::take(self).push("\n")
    }
}

fn ends_before(text: &str, next: char) -> bool {
    if text.ends_with(['。', '！', '？']) {
        return true;
    }
    if !next.is_whitespace() {
        return false;
    }
    let text = text.trim_end_matches(['"', '”', ')', '*', '_']);
    let Some(stopped) = text.strip_suffix('.') else { return text.ends_with(['!', '?']) };
    let word = stopped.rsplit([' ', '(']).next().unwrap_or_default().to_lowercase();
    let is_list_number = stopped.trim().bytes().all(|byte| byte.is_ascii_digit());
    !is_list_number && !ABBREVIATIONS.contains(&word.as_str())
}

/// Returns a sentence's words without the markup. Speech programs take `[[...]]` as a command, so
/// no bracket stays.
fn speakable(markdown: &str) -> Option<String> {
    let text = |event| match event {
        Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) | Event::Html(text) => {
            Some(text.to_string())
        }
        _ => None,
    };
    let events = Parser::new_ext(markdown.trim(), Options::ENABLE_STRIKETHROUGH);
    let text: String = events.filter_map(text).collect();
    let text = text.replace("**", "").replace(|c: char| c.is_control() || "[]|".contains(c), " ");
    let words: Vec<_> = text.split_whitespace().collect();
    Some(words.join(" ")).filter(|text| text.contains(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = "# Today\nAsk Dr. Lee, e.g. at 9.30. **Really?** Yes!\n\n\
        1. Read [the plan](https://example.com/a).\n```sh\nrm -r a. b\n```\n---\n[[h@l'oU]] 你好。再见";

    #[test]
    fn reply_is_spoken_as_plain_sentences_however_it_streams() {
        let expected = [
            "Today",
            "Ask Dr. Lee, e.g. at 9.30.",
            "Really?",
            "Yes!",
            "Read the plan.",
            "h@l'oU 你好。",
            "再见",
        ];
        let by_character: Vec<_> = REPLY.chars().map(String::from).collect();
        for chunks in [vec![REPLY.to_owned()], by_character] {
            let mut sentences = SentenceSplitter::default();
            let early: Vec<_> = chunks.iter().flat_map(|chunk| sentences.push(chunk)).collect();
            assert_eq!([early, sentences.finish()].concat(), expected);
        }
    }

    #[test]
    fn sentence_is_ready_before_the_next_has_ended() {
        assert_eq!(SentenceSplitter::default().push("One. Tw"), ["One."]);
    }
}
