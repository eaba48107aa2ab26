//! Adds and removes entries of `mcpServers`, and leaves the rest of `config.yaml` as it is.
//!
//! There is one way to edit for each layout. A result counts only if it parses to the old settings
//! with that one change.

use std::{fs, ops::Range, path::Path};

use agentos_protocol::{Code, Failure};
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
use agentos_text as text;
use serde_json::{Map, Value, json};

use super::McpServer;
use crate::{Home, yaml};

const SECTION_KEYS: [&str; 2] = ["mcpServers", "mcp_servers"];

/// Adds a server, for every process that starts later. It fails if the name is taken.
pub fn add_mcp_server(home: &Home, name: &str, server: &McpServer) -> Result<(), Failure> {
    edit(home, name, Some(serde_json::to_value(server).map_err(Failure::failed)?))
}

/// Removes a server's entry. Comments on lines of their own stay.
pub fn remove_mcp_server(home: &Home, name: &str) -> Result<(), Failure> {
    edit(home, name, None)
}

fn edit(home: &Home, name: &str, entry: Option<Value>) -> Result<(), Failure> {
    let _lock = Lock::acquire(&home.config_file().with_extension("lock"))?;
    // A link into someone's dotfiles stays a link.
    let path = fs::canonicalize(home.config_file()).path_context("read", &home.config_file())?;
    files::write(&path, edited(&text::read(&path)?, name, entry.as_ref(), &path)?.as_bytes())
}

fn edited(old: &str, name: &str, entry: Option<&Value>, path: &Path) -> Result<String, Failure> {
    let unix = old.replace("\r\n", "\n");
    let before = settings(&unix, path)?;
    let key = SECTION_KEYS.into_iter().find(|it| before.contains_key(*it)).unwrap_or("mcpServers");
    let mut servers = before.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
    match (entry, servers.shift_remove(name)) {
        (Some(entry), None) => _ = servers.insert(name.into(), entry.clone()),
        (None, Some(_)) => {}
        (Some(_), Some(_)) => {
            return Err(Failure::new(Code::CONFLICT, format!("there is a server {name} already"))
                .hint(format!("To replace it, first run: agentos mcp remove {name}")));
        }
        (None, None) => {
            let problem = format!("{} has no server {name}", path.display());
            return Err(Failure::new(Code::NOT_FOUND, problem));
        }
    }
    let mut after = before.clone();
    after.insert(key.into(), servers.into());

    let is_json = serde_json::from_str::<Value>(&unix).is_ok();
    let candidates = [
        is_json.then(|| format!("{:#}\n", json!(after))),
        entry
            .map_or_else(|| without_block(&unix, key, name), |it| with_block(&unix, key, name, it)),
        entry.and_then(|entry| with_flow_entry(&unix, key, name, entry)),
        yaml::edit::edited(&unix, &json!(before), &json!(after)),
    ];
    let is_right = |text: &String| settings(text, path).is_ok_and(|it| it == after);
    let Some(new) = candidates.into_iter().flatten().find(is_right) else {
        let problem = format!("{} is laid out in a way that cannot be edited", path.display());
        return Err(Failure::failed(problem).hint(format!("Change {key}.{name} there yourself.")));
    };
    Ok(if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new })
}

/// Parses the file, with a section that has no entries as an empty one.
fn settings(text: &str, path: &Path) -> Result<Map<String, Value>, Failure> {
    let mut settings = yaml::parse::<Option<Map<String, Value>>>(text, path)?.unwrap_or_default();
    for key in SECTION_KEYS {
        if let Some(section) = settings.get_mut(key).filter(|it| it.is_null()) {
            *section = json!({});
        }
    }
    Ok(settings)
}

/// Returns how far a line is indented, unless it is blank or a comment.
fn indent(line: &str) -> Option<usize> {
    line.find(|it| it != ' ').filter(|start| !line[*start..].starts_with('#'))
}

/// Returns the lines of a key that is indented by `depth`, up to the last one of its value.
fn block(lines: &[&str], key: &str, depth: usize) -> Option<Range<usize>> {
    let spellings = [format!("{key}:"), format!("\"{key}\":"), format!("'{key}':")];
    let start = lines.iter().position(|line| {
        indent(line) == Some(depth) && spellings.iter().any(|it| line[depth..].starts_with(it))
    })?;
    let later = (start + 1..lines.len()).filter_map(|index| Some((index, indent(lines[index])?)));
    let last = later.take_while(|(_, indent)| *indent > depth).last();
    Some(start..last.map_or(start, |(index, _)| index) + 1)
}

fn entry_depth(section: &[&str]) -> usize {
    section.iter().skip(1).find_map(|line| indent(line)).unwrap_or(2)
}

fn with_block(text: &str, key: &str, name: &str, entry: &Value) -> Option<String> {
    let mut lines: Vec<&str> = text.lines().collect();
    let heading = format!("{key}:");
    if block(&lines, key, 0).is_none() {
        lines.extend(lines.last().is_some_and(|it| !it.is_empty()).then_some(""));
        lines.push(&heading);
    }
    let section = block(&lines, key, 0)?;
    let margin = " ".repeat(entry_depth(&lines[section.clone()]));
    let rendered = yaml::render(&json!({name: entry}), Path::new("")).ok()?;
    let added: Vec<_> = rendered.lines().map(|line| format!("{margin}{line}")).collect();
    lines.splice(section.end..section.end, added.iter().map(String::as_str));
    Some(lines.join("\n") + "\n")
}

fn without_block(text: &str, key: &str, name: &str) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();
    let range = block(&lines, key, 0)?;
    let section = &lines[range.clone()];
    let entry = block(section, name, entry_depth(section))?;
    let removed = range.start + entry.start..range.start + entry.end;
    let is_kept = |(index, line): &(usize, &&str)| {
        !removed.contains(index) || line.trim_start().starts_with('#')
    };
    Some(lines.iter().enumerate().filter(is_kept).map(|(_, line)| format!("{line}\n")).collect())
}

/// Adds to a section in braces, as one that was pasted from another program's JSON.
fn with_flow_entry(text: &str, key: &str, name: &str, entry: &Value) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();
    let start: usize = lines[..block(&lines, key, 0)?.start].iter().map(|it| it.len() + 1).sum();
    let (head, tail) = text.split_at(start + text[start..].find('{')? + 1);
    let gap = if tail.starts_with('\n') { "\n  " } else { "" };
    Some(format!("{head}{gap}{}: {entry},{tail}", json!(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(text: &str) -> Result<String, Failure> {
        edited(text, "new", Some(&json!({"url": "u"})), Path::new("config.yaml"))
    }

    fn remove(text: &str) -> Result<String, Failure> {
        edited(text, "old", None, Path::new("config.yaml"))
    }

    #[test]
    fn adding_changes_no_other_line() {
        for (before, after) in [
            ("", "mcpServers:\n  new:\n    url: u\n"),
            ("# mcpServers:\r\n", "# mcpServers:\r\n\r\nmcpServers:\r\n  new:\r\n    url: u\r\n"),
            (
                "mcp_servers: # Mine.\n    old: {url: o} # Why.\n\n# Next.\nmodel: a/b\n",
                "mcp_servers: # Mine.\n    old: {url: o} # Why.\n    new:\n      url: u\n\n# Next.\nmodel: a/b\n",
            ),
            (
                "# Pasted.\n\"mcpServers\": {\n  \"old\": {}\n}\n",
                "# Pasted.\n\"mcpServers\": {\n  \"new\": {\"url\":\"u\"},\n  \"old\": {}\n}\n",
            ),
        ] {
            assert_eq!(add(before).as_deref(), Ok(after));
        }
    }

    #[test]
    fn removing_keeps_comments_and_other_entries() {
        let before =
            "mcpServers:\n  # Above.\n  old:\n    # Inside.\n    args:\n    - a\n  other: {}\n";
        let after = "mcpServers:\n  # Above.\n    # Inside.\n  other: {}\n";
        assert_eq!(remove(before).as_deref(), Ok(after));
        assert_eq!(remove("mcpServers:\n  old: {}\n").as_deref(), Ok("mcpServers:\n"));
        let pasted = "# Pasted.\nmcpServers: {\n  \"old\": {\n    \"url\": \"o\"\n  },\n  \"other\": {}\n}\n";
        let left = remove(pasted).unwrap();
        assert!(left.starts_with("# Pasted.\n") && left.contains("other") && !left.contains("old"));
    }

    #[test]
    fn taken_or_missing_name_is_refused() {
        assert_eq!(add("mcpServers: {new: {}}").unwrap_err().code, Code::CONFLICT);
        assert_eq!(remove("model: a/b").unwrap_err().code, Code::NOT_FOUND);
    }

    #[test]
    fn text_that_looks_like_yaml_stays_text() {
        let entry = json!({"args": ["a\nmodel: x", "# b", "no", "1.0", ""]});
        let text = edited("format: 1\n", "x: y", Some(&entry), Path::new("")).unwrap();
        let expected = json!({"format": 1, "mcpServers": {"x: y": entry}});
        assert_eq!(json!(settings(&text, Path::new("")).unwrap()), expected);
    }

    #[test]
    fn fuzz_config_edits() {
        let seeds = ["mcpServers: # Mine.\n  old: {url: o}\nmodel: a/b\n", "{\"mcpServers\": {}}"];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Ok(text) = str::from_utf8(bytes) else { return };
            let Ok(added) = add(text) else { return };
            let mut settings = settings(&added, Path::new("config.yaml")).unwrap();
            settings.retain(|key, _| SECTION_KEYS.contains(&key.as_str()));
            assert!(settings.values().any(|servers| servers["new"]["url"] == "u"), "{added}");
            drop(remove(&added));
        });
    }
}
