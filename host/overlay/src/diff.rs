//! Changes as a unified diff, in the form that `git apply` and `patch -p1` take.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_os::files::OsStrExt;
use agentos_protocol::change::{ChangeKind, FileChange, FileTexts};
use similar::TextDiff;

use crate::{
    binary_patch,
    build_output::root_of,
    change::{Change, Role, same_body},
    disk::{Disk, Kind},
    git,
    layer::{Node, NodeBody},
    move_detection::{self, Candidate},
    paths::relative,
    signature::ContentSignature,
    summary::Summaries,
};

/// Nobody reads a longer diff, and every one is held in memory.
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_TOTAL_BYTES: usize = 32 << 20;
/// The limit on all the files' whole texts. The official ACP client takes 32 MiB of JSON at once.
const MAX_TOTAL_TEXT_BYTES: usize = 4 << 20;
/// A diff that runs past this is still right, only not the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// `output` has changes to build output that are not among `changes`.
pub(crate) fn describe(
    changes: &[Change],
    output: &[Change],
    output_roots: &BTreeSet<PathBuf>,
    from_commands: bool,
    folder: &Path,
) -> Vec<FileChange> {
    let is_ordinary = |it: &&Change| {
        root_of(&it.path, output_roots).is_none() && !git::is_repository_data(&it.path)
    };
    let by_commands = changes.iter().take_while(|_| from_commands);
    let by_commands = by_commands.filter(is_ordinary).map(Change::kinds);
    let mut summaries = Summaries::new(folder, output_roots, by_commands);
    output.iter().for_each(|change| _ = summaries.add(&change.path, change.kinds()));
    let mut disk = Disk::default();
    let sources = changes.iter().filter_map(|change| renamed_from(change, changes));
    let renamed: HashSet<&Path> = sources.collect();
    let mut budget = MAX_TOTAL_BYTES;
    let mut text_budget = MAX_TOTAL_TEXT_BYTES;
    let undoable = changes.iter().enumerate().filter(|(_, change)| !change.transient);
    let listed = undoable.filter(|(_, change)| !summaries.add(&change.path, change.kinds()));
    let listed: Vec<_> = listed.collect();
    let described = listed.iter().map(|&(index, change)| {
        let Change { path, before, after, .. } = change;
        let name = relative(path, folder);
        let mut described = summary(path, change.kinds(), folder);
        described.plugin_file = change.role != Role::File;
        let holds_changes = changes.get(index + 1).is_some_and(|next| next.path.starts_with(path));
        let [old, new] =
            [before, after].map(|node| node.as_ref().filter(|it| it.stat.kind != Kind::Folder));
        described.diff = match (renamed_from(change, changes), old, new) {
            (Some(source), ..) => rename(relative(source, folder), name),
            _ if renamed.contains(path.as_path()) => String::new(),
            (_, Some(old), Some(new)) if has_same_contents(old, new, &mut disk) => {
                let action = if new.has_given_times { "Set the times of" } else { "Relinked" };
                format!("{action} {}\n", quoted("", name))
            }
            (_, None, None) if holds_changes => String::new(),
            (_, None, None) => format!("{:?} folder {}\n", described.kind, quoted("", name)),
            (_, Some(old), Some(new)) if old.stat.kind != new.stat.kind => {
                let removal = patch(name, Some(old), None, budget, &mut disk).0;
                removal + &patch(name, None, Some(new), budget, &mut disk).0
            }
            _ => {
                let (diff, texts) = patch(name, old, new, budget, &mut disk);
                if let Some(texts) = texts
                    && old.into_iter().chain(new).all(|node| node.stat.kind == Kind::File)
                    && let Some(left) = text_budget.checked_sub(texts.old.len() + texts.new.len())
                {
                    text_budget = left;
                    described.texts = Some(Arc::new(texts));
                }
                diff
            }
        };
        budget = budget.saturating_sub(described.diff.len());
        described.patch =
            old.zip(new).and_then(|nodes| patch_for_decoded(name, nodes, budget, &mut disk));
        described
    });
    let mut described: Vec<_> = described.collect();
    let listed: Vec<_> = listed.into_iter().map(|(_, change)| change).collect();
    move_detection::mark(&mut described, &move_candidates(&listed, changes, &renamed, &mut disk));
    described.extend(summaries.finish());
    described
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    /// The path that a renamed file had, which spares reading it.
    Source(&'a Path),
    Contents(ContentSignature, &'static str),
}

fn move_candidates<'a>(
    listed: &[&'a Change],
    changes: &'a [Change],
    renamed: &HashSet<&Path>,
    disk: &mut Disk,
) -> Vec<Candidate<'a, Identity<'a>>> {
    let [deleted_sizes, created_sizes] = [0, 1].map(|side| {
        let one_sided = listed.iter().filter(|it| it.kinds()[1 - side].is_none());
        let nodes = one_sided.filter_map(|it| it.before.as_ref().or(it.after.as_ref()));
        nodes.map(|node| node.stat.size).collect::<HashSet<_>>()
    });
    let mut identity = |change: &'a Change| {
        let node = change.before.as_ref().xor(change.after.as_ref())?;
        let own = Some(change.path.as_path()).filter(|path| renamed.contains(path));
        if let Some(source) = renamed_from(change, changes).or(own) {
            return Some(Identity::Source(source));
        }
        let size = node.stat.size;
        let may_match = node.stat.kind != Kind::File
            || (deleted_sizes.contains(&size) && created_sizes.contains(&size));
        let signature = may_match.then(|| ContentSignature::of(node, disk))?.ok()?;
        let mode = if node.stat.kind == Kind::File { git_mode(node) } else { "" };
        Some(Identity::Contents(signature, mode))
    };
    listed.iter().map(|change| (change.path.as_path(), identity(change))).collect()
}

/// Returns a change with no diff, from the kinds before and after.
pub(crate) fn summary(path: &Path, kinds: [Option<Kind>; 2], folder: &Path) -> FileChange {
    let kind = match kinds {
        [None, _] => ChangeKind::Created,
        [_, None] => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    };
    let slash = if kinds[1].or(kinds[0]) == Some(Kind::Folder) { "/" } else { "" };
    let path = format!("{}{slash}", relative(path, folder).display());
    FileChange {
        path,
        kind,
        diff: String::new(),
        diff_cut: false,
        patch: None,
        timer: false,
        plugin_file: false,
        moved_from: None,
        part_of_move: false,
        texts: None,
    }
}

fn renamed_from<'a>(change: &Change, changes: &'a [Change]) -> Option<&'a Path> {
    let source = change.moved_from(changes)?;
    let modes = [&source.before, &change.after].map(|node| node.as_ref().map(git_mode));
    (change.before.is_none() && source.after.is_none() && modes[0] == modes[1])
        .then_some(&source.path)
}

/// Returns whether only the times or the inode differ, which no patch can say.
fn has_same_contents(old: &Node, new: &Node, disk: &mut Disk) -> bool {
    (new.has_given_times || new.is_hard_linked)
        && git_mode(old) == git_mode(new)
        && same_body(old, new, disk).unwrap_or(false)
}

fn rename(from: &Path, to: &Path) -> String {
    let header = format!("diff --git {} {}\n", quoted("a/", from), quoted("b/", to));
    let from = quoted("", from);
    let to = quoted("", to);
    format!("{header}similarity index 100%\nrename from {from}\nrename to {to}\n")
}

fn header(name: &Path, old: Option<&Node>, new: Option<&Node>) -> String {
    let names = format!("diff --git {} {}\n", quoted("a/", name), quoted("b/", name));
    let modes = match (old.map(git_mode), new.map(git_mode)) {
        (None, Some(mode)) => format!("new file mode {mode}\n"),
        (Some(mode), None) => format!("deleted file mode {mode}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    names + &modes
}

/// Returns the diff, and the texts that it was made from if it shows any lines.
fn patch(
    name: &Path,
    old: Option<&Node>,
    new: Option<&Node>,
    budget: usize,
    disk: &mut Disk,
) -> (String, Option<FileTexts>) {
    let patch = header(name, old, new);
    let label =
        |prefix, node: Option<&Node>| node.map_or("/dev/null".into(), |_| quoted(prefix, name));
    let old_label = label("a/", old);
    let new_label = label("b/", new);
    // With an index line, git refuses a patch that it cannot apply instead of passing over it.
    let unshown = |why| {
        format!(
            "{patch}index 0000000..0000000\nBinary files {old_label} and {new_label} differ\n{why}"
        )
    };
    let too_large = |node: &Node| node.stat.size > MAX_FILE_BYTES.min(budget as u64);
    if old.into_iter().chain(new).any(too_large) {
        return (unshown("(too large to show)\n"), None);
    }
    // A decoded edit cannot be applied by mistake, since its old lines are not the file's bytes.
    let decode = old.is_some() && new.is_some();
    let texts = text(old, decode, disk).zip(text(new, decode, disk));
    let Some((old, new)) = texts.filter(|(old_text, new_text)| old_text != new_text || !decode)
    else {
        let mode_changed = old.zip(new).is_some_and(|(old, new)| git_mode(old) != git_mode(new));
        return (if mode_changed { patch } else { unshown("") }, None);
    };
    // `patch` reads a name up to a tab, or failing that up to a space.
    let ended = |label: &str| format!("{label}{}", if label.contains(' ') { "\t" } else { "" });
    match hunks(&old, &new) {
        hunks if hunks.is_empty() => (patch, None),
        hunks => {
            let labels = format!("--- {}\n+++ {}\n", ended(&old_label), ended(&new_label));
            (patch + &labels + &hunks, Some(FileTexts { old, new }))
        }
    }
}

/// Returns a patch that applies, for an edit whose diff is decoded and so does not.
fn patch_for_decoded(
    name: &Path,
    nodes: (&Node, &Node),
    budget: usize,
    disk: &mut Disk,
) -> Option<String> {
    let max_bytes = MAX_FILE_BYTES.min(budget as u64);
    let old = nodes.0.bytes(max_bytes, disk).ok()??;
    let new = nodes.1.bytes(max_bytes, disk).ok()??;
    if [&old, &new].iter().all(|bytes| str::from_utf8(bytes).is_ok()) {
        return None;
    }
    text(Some(nodes.0), true, disk).zip(text(Some(nodes.1), true, disk))?;
    let patch = binary_patch::between(&old, &new, Instant::now() + DIFF_TIMEOUT);
    Some(header(name, Some(nodes.0), Some(nodes.1)) + &patch)
}

/// Only a line feed ends a line, as for git. The library's own printer also takes a carriage return.
fn hunks(old: &str, new: &str) -> String {
    let lines = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&lines[0], &lines[1]);
    let mut hunks = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        hunks += &format!("{}\n", hunk.header());
        for line in hunk.iter_changes() {
            let end =
                if line.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            hunks += &format!("{}{}{end}", line.tag(), line.value());
        }
    }
    hunks
}

fn git_mode(node: &Node) -> &'static str {
    match node.stat.mode {
        _ if node.stat.kind == Kind::Link => "120000",
        Some(mode) if mode & 0o100 != 0 => "100755",
        _ => "100644",
    }
}

/// Returns `None` for what cannot be shown as text. With `decode`, UTF-16 and Latin-1 can be.
fn text(node: Option<&Node>, decode: bool, disk: &mut Disk) -> Option<String> {
    let bytes = match node {
        Some(Node { body: NodeBody::Link(target), .. }) => target.as_os_str().as_bytes().to_vec(),
        Some(node) => node.bytes(MAX_FILE_BYTES, disk).ok()?.unwrap_or_default(),
        None => Vec::new(),
    };
    let text = match String::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) if decode => encoding_rs::WINDOWS_1252.decode(error.as_bytes()).0.into_owned(),
        Err(_) => return None,
    };
    (!text.contains('\0')).then_some(text)
}

/// Quotes as git does, so that no name can pass for a line of the diff.
fn quoted(prefix: &str, name: &Path) -> String {
    let name = name.strip_prefix("/").unwrap_or(name).as_os_str();
    let odd = |c: char| c.is_control() || matches!(c, '"' | '\\');
    if let Some(plain) = name.to_str().filter(|name| !name.contains(odd)) {
        return format!("{prefix}{plain}");
    }
    let escaped = name.as_bytes().iter().map(|&byte| match char::from(byte) {
        plain if byte.is_ascii() && !odd(plain) => plain.to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{prefix}{}\"", escaped.collect::<String>())
}
