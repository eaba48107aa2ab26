//! `@path` in a message.

use std::path::{Path, PathBuf};

use agentos_protocol::{AgentName, Failure};

use super::{Chat, agent_names};
use crate::output::{DIM, Stream::Stderr};

/// These end a sentence or a bracket more often than they end a name.
const PUNCTUATION: [char; 9] = ['.', ',', ';', ':', '!', '?', ')', '"', '\''];

/// A word of a line. A backslash keeps a space in it, and so do quotes straight after `@`.
#[derive(Debug, PartialEq)]
pub(super) struct Word {
    /// The word's offset in the line.
    pub(super) start: usize,
    /// The word without those backslashes and quotes.
    pub(super) text: String,
}

pub(super) fn words(line: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut letters = line.char_indices().peekable();
    while let Some((start, first)) = letters.find(|(_, letter)| !letter.is_whitespace()) {
        let mut text = first.to_string();
        let mut quote =
            letters.next_if(|(_, it)| first == '@' && matches!(it, '"' | '\'')).map(|it| it.1);
        while let Some((_, letter)) =
            letters.next_if(|(_, it)| quote.is_some() || !it.is_whitespace())
        {
            match letter {
                _ if Some(letter) == quote => quote = None,
                '\\' => text.push(
                    letters.next_if(|(_, it)| !it.is_alphanumeric()).map_or(letter, |it| it.1),
                ),
                _ => text.push(letter),
            }
        }
        words.push(Word { start, text });
    }
    words
}

pub(super) fn resolve(folder: &Path, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

struct Mentions {
    /// The message, in which no file can be taken for an agent.
    text: String,
    found: Vec<PathBuf>,
    /// The mentions that look like paths, and lead nowhere.
    missing: Vec<String>,
}

fn find(line: &str, folder: &Path, agents: &[AgentName]) -> Mentions {
    let mut mentions = Mentions { text: line.to_owned(), found: Vec::new(), missing: Vec::new() };
    let mut is_leading = true;
    for Word { start, text } in words(line) {
        let Some(name) = text.trim_start_matches('(').strip_prefix('@') else {
            is_leading = false;
            continue;
        };
        let bare = name.trim_end_matches(PUNCTUATION);
        if is_leading && agents.iter().any(|agent| agent.as_str() == bare) {
            continue;
        }
        let paths = [name, bare].into_iter().filter(|it| !it.trim_matches(PUNCTUATION).is_empty());
        match paths.map(|it| resolve(folder, it)).find(|path| path.exists()) {
            Some(path) => {
                if is_leading
                    && text.starts_with('@')
                    && line[start + 1..].starts_with(bare)
                    && bare.parse::<AgentName>().is_ok()
                {
                    mentions.text.insert_str(start + 1, "./");
                }
                if !mentions.found.contains(&path) {
                    mentions.found.push(path);
                }
                is_leading = false;
            }
            None if bare.contains(['.', '/']) => mentions.missing.push(bare.to_owned()),
            None => {}
        }
    }
    mentions
}

impl Chat<'_> {
    /// Attaches the files that a line names, and returns the text to send.
    pub(super) async fn attach_mentions(&mut self, line: &str) -> Result<String, Failure> {
        if !line.contains('@') {
            return Ok(line.to_owned());
        }
        let folder = self.conversation.options.folder.clone();
        let Mentions { text, found, missing } = find(line, &folder, &agent_names(self.app).await?);
        // Pasted or piped text may hold a mention that the person has not read.
        self.conversation.attach(self.app, &found, false).await?;
        for path in &found {
            Stderr.println(
                DIM,
                &format!("attached {}", path.strip_prefix(&folder).unwrap_or(path).display()),
            );
        }
        for name in missing {
            Stderr.println(DIM, &format!("@{name} is no file here, so it is sent as text"));
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_name_files_but_for_the_agents_that_a_line_starts_with() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a b.txt", "critic", "notes", "c.txt"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        for (line, text, found) in [
            (r"see @a\ b.txt, and (@c.txt)?", None, &["a b.txt", "c.txt"][..]),
            (r#"@"a b.txt" or @'a b.txt'"#, None, &["a b.txt"]),
            ("@critic @notes @notes", Some("@critic @./notes @notes"), &["notes"]),
            ("ask @critic", None, &["critic"]),
            ("me@c.txt @ @. @@ @Override", None, &[]),
        ] {
            let mentions = find(line, folder.path(), &["critic".parse().unwrap()]);
            assert_eq!(mentions.text, text.unwrap_or(line));
            assert_eq!(
                mentions.found,
                Vec::from_iter(found.iter().map(|it| folder.path().join(it))),
                "{line}"
            );
        }
    }
}
