//! Splits a `SKILL.md` into its YAML front matter and its instructions.

use std::path::Path;

use agentos_home::yaml;
use agentos_protocol::Failure;
use serde::Deserialize;

/// The format's own limit.
const MAX_DESCRIPTION_BYTES: usize = 1024;
const EXAMPLE: &str = "Start it with these lines:\n---\nname: NAME\ndescription: What it does, and when to use it\n---";

/// Every other key is ignored. `allowed-tools` is one, since a skill cannot grant itself a right.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
    disable_model_invocation: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct SkillFile {
    pub(crate) name: Option<String>,
    /// On one line, and safe to print.
    pub(crate) description: String,
    pub(crate) manual: bool,
    pub(crate) body: String,
}

/// `path` is for errors.
pub(crate) fn parse(text: &str, path: &Path) -> Result<SkillFile, Failure> {
    let problem = |problem: &str| Failure::failed(format!("{}: {problem}", path.display()));
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<_> = text.split('\n').collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let start = lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(0);
    if !is_fence(&lines[start]) {
        return Err(problem("it has no front matter").hint(EXAMPLE));
    }
    let length = lines[start + 1..].iter().position(is_fence).ok_or_else(|| {
        problem("its front matter has no end").hint("Put a line of `---` after the last key.")
    })?;
    let (keys, body) = lines[start + 1..].split_at(length);
    // Empty lines in place of the fence keep the numbers in an error right.
    let entries = keys.chunk_by(|_, next| next.starts_with([' ', '\t']));
    let yaml: String = entries.map(|lines| quote_prose(&lines.join("\n")) + "\n").collect();
    let front: Option<FrontMatter> = yaml::parse(&("\n".repeat(start + 1) + &yaml), path)?;
    let FrontMatter { name, description, disable_model_invocation } = front.unwrap_or_default();

    let description = description.unwrap_or_default();
    let words = description.split(|it: char| it.is_whitespace() || agentos_text::is_unsafe(it));
    let mut description = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if description.is_empty() {
        return Err(problem("it has no `description`").hint(EXAMPLE));
    }
    agentos_text::shorten(&mut description, MAX_DESCRIPTION_BYTES);
    let body = body[1..].join("\n").trim().to_owned();
    Ok(SkillFile { name, description, manual: disable_model_invocation, body })
}

/// People write `description: Use when: ...` and `argument-hint: [file] [page]`, which other agents
/// take as text and YAML does not.
fn quote_prose(entry: &str) -> String {
    let is_text = |key: &str, value: &str| match key {
        "description" => {
            value.starts_with(char::is_alphanumeric)
                && (value.contains(": ") || value.contains(" #"))
        }
        "argument-hint" => value.starts_with('['),
        _ => false,
    };
    match entry.split_once(": ").map(|(key, value)| (key, value.trim_start_matches(' '))) {
        Some((key, value)) if is_text(key, value) => {
            format!("{key}: '{}'", value.replace('\'', "''"))
        }
        _ => entry.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<SkillFile, String> {
        parse(text, Path::new("SKILL.md")).map_err(|failure| failure.message)
    }

    #[test]
    fn file_reads_the_same_however_it_was_typed() {
        let expected = SkillFile {
            name: Some("pdf".into()),
            description: "Use when: a form #1 needs filling".into(),
            manual: false,
            body: "One\n---\nTwo".into(),
        };
        let clean = "---\nname: pdf\ndescription: 'Use when: a form #1 needs filling'\n---\nOne\n---\nTwo\n";
        for text in [
            clean.to_owned(),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\'', ""),
            clean.replace('\'', "").replace("#1 ", "#1\n  "),
            clean.replace("'Use when: ", "|\n  Use when:\n  ").replace('\'', ""),
            clean.replace("name:", "argument-hint: [file] [page]\nmetadata: {a: 1}\nname:"),
            format!("\n{}", clean.replacen("---", "--- ", 2)),
        ] {
            assert_eq!(parsed(&text).as_ref(), Ok(&expected), "{text:?}");
        }
    }

    #[test]
    fn broken_file_is_named_with_its_cause() {
        for (text, start) in [
            ("", "SKILL.md: it has no front matter"),
            ("# Title\n---\n", "SKILL.md: it has no front matter"),
            ("---\nname: a\n", "SKILL.md: its front matter has no end"),
            ("---\n---\n", "SKILL.md: it has no `description`"),
            ("---\nname: a\ndescription:\n---", "SKILL.md: it has no `description`"),
            ("---\ndescription: a\nname: [a, b]\n---", "SKILL.md, line 3: "),
            ("---\ndescription: Use: it\nname: [a, b]\n---", "SKILL.md, line 3: "),
        ] {
            let message = parsed(text).unwrap_err();
            assert!(message.starts_with(start), "{text:?}: {message}");
        }
    }

    #[test]
    fn fuzz_skill_files() {
        let seeds =
            ["---\nname: a\ndescription: >\n  Use: it\n---\nBody", "---\ndescription: a: b\n---"];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Ok(text) = str::from_utf8(bytes) else { return };
            let Ok(skill) = parse(text, Path::new("SKILL.md")) else { return };
            assert!(!skill.description.contains(char::is_control), "{skill:?}");
        });
    }
}
