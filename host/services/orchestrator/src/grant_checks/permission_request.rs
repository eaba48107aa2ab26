//! A host or a command that no grant covers, and that the person may allow.

use std::path::PathBuf;

use agentos_protocol::host_rule::HostRule;
use agentos_registry::Grants;
use agentos_text::quote;

const LAUNCHERS: &str = "bash dash doas env nice node nohup perl python python3 ruby sh ssh sudo \
    time timeout xargs zsh";
/// Programs whose second word says what they are to do.
const WITH_SUBCOMMANDS: &str = "apt apt-get aws az brew bun cargo docker dotnet gcloud gh git go gradle \
    helm kubectl make mvn npm npx pip pip3 pnpm podman poetry rustup systemctl terraform uv uvx yarn";
/// After one of these, it is the next word that does.
const GROUPS: &str = "-m compose exec issue pr release repo run s3 tool";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PermissionRequest {
    /// The call's first act outside, for a tool that was not approved before it ran.
    External,
    Host(HostRule),
    Command(Vec<String>),
    /// A command that a model chose, in this working folder.
    ShellCommand {
        argv: Vec<String>,
        folder: PathBuf,
    },
}

impl PermissionRequest {
    /// Returns a phrase that follows the tool's name.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::External => "acts outside the sandbox, which cannot be undone".into(),
            Self::Host(rule) => format!("would reach {rule}, which it is not granted"),
            Self::Command(words) | Self::ShellCommand { argv: words, .. } => {
                let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
                format!("would run, outside the sandbox: {}", words.join(" "))
            }
        }
    }

    /// Returns the grant that covers this, if one can be written.
    pub(crate) fn grant(&self) -> Option<Grants> {
        Some(match self {
            Self::External => return None,
            Self::Host(rule) => Grants { net: vec![rule.clone()], ..Grants::default() },
            Self::Command(_) => Grants { commands: vec![self.prefix()?], ..Grants::default() },
            Self::ShellCommand { folder, .. } => Grants {
                commands_by_folder: [(folder.clone(), vec![self.prefix()?])].into(),
                ..Grants::default()
            },
        })
    }

    /// Returns the words that "always" would grant. There are none for a command that cannot be
    /// written as a prefix, or that as one would cover all.
    pub(crate) fn prefix(&self) -> Option<String> {
        let words = match self {
            Self::External | Self::Host(_) => return None,
            Self::Command(argv) => argv,
            Self::ShellCommand { argv, .. } => {
                &argv[..subcommand_length(argv).unwrap_or(argv.len())]
            }
        };
        let is_word = |word: &String| word.split_whitespace().eq([word]) && word != "*";
        (words.iter().all(is_word) && !runs_anything(words)).then(|| words.join(" "))
    }
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// Returns how many words name what a command does, as in `git push` or `npm run build`.
fn subcommand_length(argv: &[String]) -> Option<usize> {
    let [program, second, ..] = argv else { return None };
    let is_module = program.starts_with("python") && second == "-m";
    let length = if is_among(GROUPS, second) { 3 } else { 2 };
    let is_name = !argv.get(length - 1)?.starts_with('-');
    (is_name && (is_module || is_among(WITH_SUBCOMMANDS, program))).then_some(length)
}

/// A program that runs whatever follows it, with nothing after it but options.
fn runs_anything(words: &[String]) -> bool {
    let mut plain = words.iter().filter(|word| !word.starts_with('-'));
    let program = plain.next().and_then(|path| path.rsplit('/').next());
    plain.next().is_none() && program.is_some_and(|program| is_among(LAUNCHERS, program))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn always_is_not_offered_where_it_would_cover_every_command() {
        let offered = |line: &str| {
            PermissionRequest::Command(line.split(' ').map(String::from).collect())
                .grant()
                .is_some()
        };
        assert_eq!(["env", "/bin/sh -x", "ls *"].map(offered), [false; 3]);
        assert_eq!(["make", "python3 -m pytest"].map(offered), [true; 2]);
    }

    #[test]
    fn prefix_for_a_shell_command_ends_with_its_subcommand() {
        for (line, prefix) in [
            ("git push origin main", "git push"),
            ("npm run build -- --watch", "npm run build"),
            ("python3 -m pytest -q", "python3 -m pytest"),
            ("git -c a=b push", "git -c a=b push"),
            ("docker run --rm a", "docker run --rm a"),
            ("rm -rf build", "rm -rf build"),
        ] {
            let argv = line.split(' ').map(String::from).collect();
            let request = PermissionRequest::ShellCommand { argv, folder: PathBuf::new() };
            assert_eq!(request.prefix().as_deref(), Some(prefix));
        }
    }
}
