//! What Tab offers: commands, agents and paths.

use std::{fs, path::PathBuf};

use agentos_protocol::AgentName;
use reedline::{Completer, CompletionResult, Span, Suggestion};

use super::mentions::{self, Word};

pub(super) struct ChatCompleter {
    pub(super) folder: PathBuf,
    /// Each with its slash.
    pub(super) commands: Vec<String>,
    pub(super) agents: Vec<AgentName>,
}

impl ChatCompleter {
    /// Returns where the last word of `line` starts, and what it could become.
    fn candidates(&self, line: &str) -> (usize, Vec<String>) {
        // The extra letter makes a word even where none has been begun.
        let mut words = mentions::words(&format!("{line}x"));
        let Some(Word { start, mut text }) = words.pop() else { return (0, Vec::new()) };
        text.pop();
        let named = |prefix: &str| {
            let names = self.agents.iter().map(|name| format!("{prefix}{name}"));
            names.filter(|name| name.starts_with(&text)).collect::<Vec<_>>()
        };
        let commands: Vec<_> =
            self.commands.iter().filter(|name| name.starts_with(&text)).cloned().collect();
        let candidates = match (&words[..], text.strip_prefix('@')) {
            ([], None) if start == 0 && !commands.is_empty() => commands,
            ([command], None) if command.text == "/agent" => named(""),
            (earlier, Some(path)) if earlier.iter().all(|word| word.text.starts_with('@')) => {
                [named("@"), self.paths("@", path)].concat()
            }
            (_, Some(path)) => self.paths("@", path),
            ([], None) if let Some(path) = text.strip_prefix('!') => self.paths("!", path),
            _ => self.paths("", &text),
        };
        (start, candidates)
    }

    fn paths(&self, prefix: &str, typed: &str) -> Vec<String> {
        let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let entries =
            fs::read_dir(mentions::resolve(&self.folder, folder)).into_iter().flatten().flatten();
        let paths = entries.filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let is_offered = name.to_lowercase().starts_with(&start.to_lowercase())
                && (!name.starts_with('.') || start.starts_with('.'))
                && !name.contains(|it: char| it.is_control() || agentos_text::is_unsafe(it));
            let slash = if entry.path().is_dir() { "/" } else { "" };
            is_offered.then(|| format!("{prefix}{}{slash}", escape(&format!("{folder}{name}"))))
        });
        let mut paths: Vec<_> = paths.collect();
        paths.sort();
        paths
    }
}

/// Escapes what would end a mention, or mean something to the shell behind `!`.
fn escape(path: &str) -> String {
    let is_special = |it: char| it.is_whitespace() || r#"\'"`$&|;<>()*?[]{}#!"#.contains(it);
    path.chars().flat_map(|it| is_special(it).then_some('\\').into_iter().chain([it])).collect()
}

impl Completer for ChatCompleter {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let (start, candidates) = self.candidates(line.get(..cursor).unwrap_or(line));
        let suggestion = |value: String| Suggestion {
            append_whitespace: !value.ends_with('/'),
            value,
            span: Span::new(start.min(cursor), cursor),
            ..Suggestion::default()
        };
        CompletionResult::fresh(candidates.into_iter().map(suggestion).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_word_is_completed_by_what_it_starts_with_and_where_it_stands() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("Re ports")).unwrap();
        for name in ["Re ports/é.txt", ".hidden", "re\x1b[2J"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let completer = ChatCompleter {
            folder: folder.path().into(),
            commands: super::super::slash::names().collect(),
            agents: vec!["reader".parse().unwrap()],
        };
        for (line, start, expected) in [
            ("/rew", 0, &["/rewind"][..]),
            ("/agent ", 7, &["reader"]),
            ("@re", 0, &["@reader", r"@Re\ ports/"]),
            ("see @", 4, &[r"@Re\ ports/"]),
            (r"see @Re\ ports/", 4, &[r"@Re\ ports/é.txt"]),
            ("!cat .h", 5, &[".hidden"]),
        ] {
            let (at, candidates) = completer.candidates(line);
            assert_eq!(
                (at, candidates),
                (start, expected.iter().map(|it| it.to_string()).collect()),
                "{line}"
            );
        }
    }
}
