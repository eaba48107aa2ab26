//! Lists and unpacks archives. One that could harm whoever unpacks it is refused whole.

mod entries;

use std::io::Read;

use converter::{Error, Reply, Request, Result, Text};
use serde_json::json;

pub(crate) use self::entries::is_zip;
use self::entries::{Entry, EntryKind};

/// Text shrinks about tenfold, and logs seldom over a hundredfold. Deflate's most is 1,032.
const MAX_EXPANSION: u64 = 250;
/// Less than this harms nobody, however small the archive is.
const MIN_BOMB_BYTES: u64 = 256 << 10;
/// The converter holds the archive and this much, within the default memory limit.
const MAX_UNPACKED_MIB: u64 = 256;
const MAX_ENTRIES: usize = 100_000;

pub(crate) fn list(file: &[u8], request: &Request) -> Result<Reply> {
    let mut text = Text::new(entries::format(file)?, request);
    visit_checked(file, |entry, _| match entry.kind {
        EntryKind::Folder => text.push(&format!("{}/", entry.name)),
        EntryKind::File => text.push(&format!("{}  ({} bytes)", entry.name, entry.size)),
        EntryKind::Other => text.push(&format!("{}  (a link or a device)", entry.name)),
    })?;
    if text.is_empty() {
        text.warn("The archive is empty.");
    }
    text.into_reply()
}

/// Returns the entry that is `wanted`, or all.
pub(crate) fn unpack(file: &[u8], wanted: Option<&str>) -> Result<Reply> {
    let wanted = wanted.map(|name| name.trim_start_matches("./").trim_end_matches('/'));
    let is_wanted = |entry: &Entry| wanted.is_none_or(|name| name == entry.name);
    let mut size = 0;
    visit_checked(file, |entry, _| {
        size += if is_wanted(entry) { entry.size } else { 0 };
        Ok(())
    })?;
    if size > MAX_UNPACKED_MIB << 20 {
        return Err(Error::limit(format!("it unpacks to more than {MAX_UNPACKED_MIB} MiB"))
            .hint("Unpack it with a command, such as unzip or tar."));
    }
    let mut entries = Vec::new();
    let mut files = Vec::new();
    let mut warnings = Vec::new();
    visit_checked(file, |entry, contents| {
        match entry.kind {
            _ if !is_wanted(entry) => {}
            EntryKind::Other => warnings.push(format!("{} is a link or a device.", entry.name)),
            EntryKind::File | EntryKind::Folder => {
                files.push(contents()?);
                entries.push(json!({
                    "name": entry.name,
                    "is_folder": entry.kind == EntryKind::Folder,
                    "is_executable": entry.mode & 0o100 != 0,
                    "modified": entry.modified,
                }));
            }
        }
        Ok(())
    })?;
    if let Some(name) = wanted.filter(|_| entries.is_empty()) {
        return Err(Error::not_found(format!("it has no file named {name}"))
            .hint("Read the archive itself for the names."));
    }
    Reply::new(&json!({"entries": entries, "warnings": warnings}), files)
}

fn visit_checked(
    file: &[u8],
    mut visit: impl FnMut(&Entry, &mut dyn FnMut() -> Result<Vec<u8>>) -> Result,
) -> Result {
    let mut size = 0_u64;
    let mut count = 0;
    entries::visit(file, &mut |entry, contents| {
        size = size.saturating_add(entry.size);
        count += 1;
        check_expansion(size, file.len())?;
        if count > MAX_ENTRIES {
            return Err(Error::limit(format!("it has more than {MAX_ENTRIES} entries")));
        }
        let name = relative_name(&entry.name)?;
        if name.is_empty() { Ok(()) } else { visit(&Entry { name, ..entry }, contents) }
    })
}

pub(crate) fn check_expansion(unpacked: u64, packed: usize) -> Result {
    if unpacked > MIN_BOMB_BYTES.max(packed as u64 * MAX_EXPANSION) {
        let cause =
            format!("it expands to more than {MAX_EXPANSION} times its size, as a zip bomb does");
        return Err(Error::limit(cause).hint("If you trust it, unpack it with a command."));
    }
    Ok(())
}

/// Reads an entry, and makes sure that it has the size which the checks were told.
pub(crate) fn read_exactly(entry: &mut dyn Read, size: u64) -> Result<Vec<u8>> {
    if size > MAX_UNPACKED_MIB << 20 {
        return Err(Error::limit(format!("a part of it is over {MAX_UNPACKED_MIB} MiB")));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    entry.take(size + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 != size {
        return Err(Error::damaged("an entry does not have the size that it claims"));
    }
    Ok(bytes)
}

/// Archives that are made on Windows may part their names with backslashes.
fn relative_name(name: &str) -> Result<String> {
    let parts: Vec<_> = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_absolute = name.starts_with(['/', '\\']) && !parts.is_empty();
    if is_absolute || parts.contains(&"..") {
        return Err(Error::failed(format!(
            "its entry {name:?} leads outside the archive's folder"
        ))
        .hint("Such an archive could overwrite other files. Ask its sender for another."));
    }
    if name.contains(['\0', '\n']) {
        return Err(Error::damaged(format!("{name:?} is no name for a file")));
    }
    Ok(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn name_stays_inside_its_folder() {
        assert_eq!(relative_name("./a\\b..c//..d/").unwrap(), "a/b..c/..d");
        for name in ["../a", "a/../../b", "a\\..\\b", "/etc/a", "\\a", ".."] {
            assert!(relative_name(name).is_err(), "{name}");
        }
    }
}
