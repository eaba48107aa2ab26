//! The YAML files that people edit.

pub(crate) mod edit;

use std::path::Path;

use agentos_protocol::Failure;
use agentos_storage::files;
use agentos_text as text;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_saphyr::{
    Error, ExternalMessageSource, UserMessageFormatter, budget::BudgetBreach,
    granit_parser::ErrorKind,
};

/// Reads a YAML file. An error names the line, and for a misspelt key the likely one.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Failure> {
    parse(&text::read(path)?, path)
}

/// Works like [`read`], for text that came from `path`.
pub fn parse<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, Failure> {
    // Otherwise an exception such as `- !.env.test` would be taken for a tag, and dropped.
    let options = serde_saphyr::options! { reject_unsupported_tags: true };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| explain(error.without_snippet(), text, path))
}

/// Deserializes a section or a list. One whose lines are all deleted or commented out is null, and
/// so empty.
pub fn or_empty<'a, D: Deserializer<'a>, T: Default + Deserialize<'a>>(
    source: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(source)?.unwrap_or_default())
}

/// Makes the file hold `value`, and keeps the comments in it. A link stays a link.
pub fn write<T: Serialize + DeserializeOwned>(path: &Path, value: &T) -> Result<(), Failure> {
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    let rendered = render(value, path)?;
    let edited =
        text::read(path).ok().and_then(|old| edit::update_keeping_comments(&old, value, &rendered));
    files::write(path, edited.unwrap_or(rendered).as_bytes())
}

/// Returns the text of a new file at `path`.
pub fn render<T: Serialize>(value: &T, path: &Path) -> Result<String, Failure> {
    serde_saphyr::to_string(value)
        .map_err(|error| Failure::failed(format!("cannot write {}: {error}", path.display())))
}

fn explain(error: &Error, source: &str, path: &Path) -> Failure {
    let position = match error.location() {
        Some(location) => format!("{}, line {}", path.display(), location.line()),
        None => path.display().to_string(),
    };
    if let Error::SerdeUnknownField { field, expected, .. } = error {
        let hint = match text::closest(field, expected.iter().copied()) {
            Some(likely) => format!("Did you mean `{likely}`?"),
            None => format!("The keys here are: {}", expected.join(", ")),
        };
        return Failure::failed(format!("{position}: unknown key `{field}`")).hint(hint);
    }
    let cause = error.render_with_formatter(&UserMessageFormatter);
    let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
    let cause = plain_message(error).unwrap_or(cause);
    let failure = Failure::failed(format!("{position}: {cause}"));
    let line =
        error.location().and_then(|at| source.lines().nth((at.line() as usize).checked_sub(1)?));
    match line {
        Some(line) if line.contains('\u{a0}') => {
            failure.hint("That line has a no-break space. Type an ordinary one.")
        }
        Some(line) if let Some(value) = unquoted_pattern(line) => failure.hint(format!(
            "YAML gives `{}` a meaning. Put the value in quotes: \"{value}\"",
            &value[..1]
        )),
        Some(line) if line.starts_with('\t') => failure.hint("Indent with spaces."),
        _ if source.lines().skip(1).any(|line| line.starts_with('{')) => {
            failure.hint("To paste JSON beside other keys, leave out its outer braces.")
        }
        _ => failure,
    }
}

/// Rewords the errors in which the parser names Rust's types or its own internals.
fn plain_message(error: &Error) -> Option<&'static str> {
    const TOO_DEEP: &str = "it nests deeper than the limit of 64 levels";
    Some(match error.original_error() {
        Error::InvalidScalar { ty: "u16" | "u32" | "u64" | "usize", .. } => {
            "expected a whole number, with no quotes"
        }
        Error::InvalidScalar { ty: "floating point" | "f64", .. } => {
            "expected a number, with no quotes"
        }
        // Serde describes what it expected only in words.
        Error::SerdeInvalidValue { expected, .. } | Error::SerdeInvalidType { expected, .. }
            if expected.starts_with("a nonzero") =>
        {
            "expected a whole number above 0"
        }
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => TOO_DEEP,
        Error::ExternalMessage { source, .. }
            if let ExternalMessageSource::Parser(error) = &**source
                && matches!(error.kind(), ErrorKind::RecursionLimitExceeded) =>
        {
            TOO_DEEP
        }
        Error::Unexpected { expected: "sequence start", .. } => {
            "expected a list, such as [one, two]"
        }
        Error::Unexpected { expected: "mapping start", .. } => {
            "expected indented lines of `key: value`"
        }
        _ => return None,
    })
}

/// Returns the first value on a line that starts as an alias or a tag does, such as `*.db`.
fn unquoted_pattern(line: &str) -> Option<&str> {
    let line = line.split(" #").next()?.trim();
    let values = line.strip_prefix("- ").or_else(|| Some(line.split_once(": ")?.1))?.trim();
    match values.strip_prefix('[') {
        Some(list) => list
            .trim_end_matches(']')
            .split(',')
            .map(str::trim)
            .find(|it| it.starts_with(['*', '!'])),
        None => values.starts_with(['*', '!']).then_some(values),
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Agent {
        instructions: String,
        tools: Vec<String>,
    }

    fn from_bytes(bytes: Vec<u8>) -> Result<Agent, Failure> {
        parse(&text::decode(&bytes, "a.yaml")?, Path::new("a.yaml"))
    }

    #[test]
    fn file_saved_on_windows_reads_the_same() {
        let clean = "instructions: |\n  Café.\n  Be brief.\ntools: [files]\n";
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let expected = from_bytes(clean.into()).unwrap();
        for bytes in [
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            windows.into_bytes(),
        ] {
            assert_eq!(from_bytes(bytes).unwrap(), expected);
        }
    }

    #[test]
    fn errors_name_the_line_and_the_fix() {
        let message = |bytes: &[u8]| from_bytes(bytes.to_vec()).unwrap_err().message;
        assert_eq!(
            message(b"instructions: x\ntoosl: []\n"),
            "a.yaml, line 2: unknown key `toosl`\n  Did you mean `tools`?"
        );
        assert_eq!(
            message(b"tools: files\n"),
            "a.yaml, line 1: expected a list, such as [one, two]"
        );
        assert!(message(b"instructions: x\n{\n  \"tools\": []\n}\n").contains("outer braces"));
        assert!(message("instructions:\u{a0}x\n".as_bytes()).contains("no-break space"));
        assert_eq!(
            message(b"tools: []\ninstructions: caf\xe9\n"),
            "a.yaml, line 2: this is not UTF-8 text\n  Save it as UTF-8."
        );
    }

    #[test]
    fn errors_do_not_name_rust_types() {
        fn message<T: DeserializeOwned>(text: &str) -> String {
            parse::<T>(text, Path::new("a.yaml")).err().unwrap().message
        }
        for (message, expected) in [
            (message::<u32>("x"), "expected a whole number, with no quotes"),
            (message::<f64>("x"), "expected a number, with no quotes"),
            (message::<Agent>("x"), "expected indented lines of `key: value`"),
        ] {
            assert_eq!(message, format!("a.yaml, line 1: {expected}"));
        }
        assert_eq!(
            message::<crate::config::Config>("max_parallel: 0"),
            "a.yaml, line 1: expected a whole number above 0"
        );
    }
}
