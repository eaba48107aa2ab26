//! Changes one line of `config.yaml`, and leaves the person's other lines and comments alone.

use std::{fs, path::Path};

use agentos_protocol::Failure;
use agentos_storage::files::{self, PathContext};
use agentos_text as text;
use serde_json::{Map, Value};

use crate::{Home, yaml};

/// Sets `model`, for every process that starts later.
pub fn set_model(home: &Home, model: &str) -> Result<(), Failure> {
    // A link into someone's dotfiles stays a link.
    let path = fs::canonicalize(home.config_file()).path_context("read", &home.config_file())?;
    let edited = with_model(&text::read(&path)?, model, &path).ok_or_else(|| {
        Failure::failed(format!("{} is laid out in a way that cannot be edited", path.display()))
            .hint(format!("Set it there yourself: model: {model}"))
    })?;
    files::write(&path, edited.as_bytes())
}

/// Returns `None` unless the result means just what the old text did, with the model changed.
fn with_model(text: &str, model: &str, path: &Path) -> Option<String> {
    let parse_value = |text: &str| yaml::parse::<Option<Map<String, Value>>>(text, path).ok();
    let mut expected = parse_value(text)?.unwrap_or_default();
    expected.insert("model".into(), model.into());

    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let lines: Vec<&str> = text.lines().collect();
    let starting = |start| lines.iter().position(|line| line.starts_with(start));
    let index = starting("model:").or(starting("# model:")).unwrap_or(lines.len());
    let old = lines.get(index).copied().unwrap_or_default();
    let comment = old.find(" #").map_or("", |start| &old[old[..start].trim_end().len()..]);
    [model.to_owned(), Value::from(model).to_string()].into_iter().find_map(|value| {
        let line = format!("model: {value}{comment}");
        let rest = lines.get(index + 1..).unwrap_or_default();
        let edited = [&lines[..index], &[line.as_str()], rest].concat().join(ending) + ending;
        (parse_value(&edited)?? == expected).then_some(edited)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_models_line_changes() {
        for (before, after) in [
            ("", Some("model: a/b\n")),
            ("format: 1", Some("format: 1\nmodel: a/b\n")),
            ("# Why.\r\n# model: x/y\r\n\r\n", Some("# Why.\r\nmodel: a/b\r\n\r\n")),
            ("# model: x/y\nmodel: 'c/d'  # mine\n", Some("# model: x/y\nmodel: a/b  # mine\n")),
            ("{model: c/d}\n", None),
            ("model:\n  c/d\n", None),
        ] {
            assert_eq!(with_model(before, "a/b", Path::new("")).as_deref(), after, "{before:?}");
        }
    }

    #[test]
    fn name_that_looks_like_yaml_stays_a_name() {
        let edited = with_model("", "a/b\nformat: 9", Path::new(""));
        assert_eq!(edited.as_deref(), Some("model: \"a/b\\nformat: 9\"\n"));
    }
}
