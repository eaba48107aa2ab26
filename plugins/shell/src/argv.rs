//! Decides whether a command needs a shell.
//!
//! A grant covers the first words of an argument list. So only text that is nothing but words
//! becomes one, and all else starts with `sh -c`, which a grant such as `cargo test` does not cover.

/// Keywords and built-ins that no program can stand in for.
const SHELL_WORDS: &str = "! . : alias builtin case cd command declare dirs eval exec exit export for \
    function getopts hash if jobs let local mapfile popd pushd read readonly return select set shift \
    shopt source time times trap type typeset ulimit umask unalias unset until wait while";

pub(crate) fn parse(command: &str) -> Vec<String> {
    let needs_no_shell = |words: &Vec<String>| {
        words.first().is_some_and(|first| {
            !first.contains('=') && SHELL_WORDS.split(' ').all(|it| it != first)
        })
    };
    // Models often end a command as they would a line.
    split(command.trim_end_matches(['\n', '\r', ' ', '\t']))
        .filter(needs_no_shell)
        .unwrap_or_else(|| ["sh", "-c", command].map(String::from).into())
}

/// Returns the words as a shell would pass them, or `None` if it might do anything more.
fn split(command: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    for character in command.chars() {
        match (quote, character) {
            (_, '\n' | '\r') | (None | Some('"'), '$' | '`' | '\\') => return None,
            (Some(open), _) if character == open => quote = None,
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '*' | '?' | '[' | '{') => return None,
            (None, '~' | '#') if word.is_none() => return None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simple_command_is_split_as_a_shell_would() {
        for (command, words) in [
            ("  cargo\ttest  --jobs=2 ", &["cargo", "test", "--jobs=2"][..]),
            ("cargo test\n", &["cargo", "test"]),
            ("cargo test \r\n\n", &["cargo", "test"]),
            ("git show HEAD~1 a#b", &["git", "show", "HEAD~1", "a#b"]),
            (r#"echo 'a; $b \' "it's *" '' é"x"y"#, &["echo", r"a; $b \", "it's *", "", "éxy"]),
        ] {
            assert_eq!(parse(command), words);
        }
    }

    #[test]
    fn all_else_goes_whole_to_the_shell() {
        let endings = [
            "; b",
            " && b",
            " || b",
            " | b",
            " & b",
            " > b",
            " < b",
            " 2>&1",
            " $(b)",
            " `b`",
            " \"$(b)\"",
            " \"`b`\"",
            " $B",
            " *.rs",
            " a?",
            " [ab]",
            " {a,b}",
            " ~/b",
            " # b",
            "\nb",
            "\rb",
            " 'a\nb'",
            " a\\ b",
            " 'open",
            " \"open",
            " <(b)",
        ];
        let whole = ["A=1 cargo test", "cd src", "(cargo test)", "! cargo test"].map(String::from);
        for command in endings.map(|ending| format!("cargo test{ending}")).iter().chain(&whole) {
            assert_eq!(parse(command), ["sh", "-c", command]);
        }
    }
}
