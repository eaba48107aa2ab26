//! Random batches against two references: the same calls made one at a time, and a model of the
//! tools on `std::fs` that shares no code with the overlay.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use agentos_protocol::{history::Undo, tool::ToolResult};
use agentos_runtime::ServiceLevel;
use agentos_test_trees::{populate, quick_folder, snapshot};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::support::{Hosted, hosted};

const BATCHES: u32 = 2000;
const START: &[&str] = &[
    "a=p\n@755",
    "b=q\n",
    "d/@750",
    "d/a=r\n@600",
    "d/e/",
    "d/e/b=p\n",
    "l->d",
    "m->a",
    "d/m->e/b",
    "n->c",
];

type BatchCall = (&'static str, Value);

fn path() -> impl Strategy<Value = String> {
    let folder = select(vec![
        "", "", "", "", "./", "d/", "d/", "l/", "d/e/", "d/../", "l/e/../", "c/", "c/c/", "a/",
    ]);
    let name =
        select(vec!["a", "a", "a", "a", "b", "b", "b", "c", "c", "c", "d", "e", "l", "m", "n"]);
    (folder, name).prop_map(|(folder, name)| format!("{folder}{name}"))
}

fn call() -> impl Strategy<Value = BatchCall> {
    prop_oneof![
        3 => path().prop_map(|path| ("files_read", json!({"path": path}))),
        4 => (path(), "[pqr]\n").prop_map(|(path, content)| ("files_write", json!({"path": path, "content": content}))),
        3 => (path(), "[pqr]", "[pqr]s").prop_map(|(path, old, new)| ("files_edit", json!({"path": path, "old": old, "new": new}))),
        2 => (path(), path()).prop_map(|(from, to)| ("files_move", json!({"from": from, "to": to}))),
        2 => path().prop_map(|path| ("files_delete", json!({"path": path}))),
        2 => (select(vec![".", "d", "c", "l/e"]), "[pqr]").prop_map(|(path, pattern)| ("files_grep", json!({"pattern": pattern, "path": path}))),
    ]
}

/// As `realpath -m` does: links are followed, and what is missing is taken as written.
fn resolve(mut folder: PathBuf, path: &Path, follow_last: bool, depth: u32) -> io::Result<PathBuf> {
    let mut parts = path.components().peekable();
    while let Some(part) = parts.next() {
        match (part, fs::read_link(folder.join(part))) {
            (Component::ParentDir, _) => drop(folder.pop()),
            (Component::CurDir, _) => {}
            (_, Ok(_)) if depth > 40 => return Err(io::Error::other("a loop")),
            (_, Ok(target)) if follow_last || parts.peek().is_some() => {
                folder = resolve(folder, &target, true, depth + 1)?
            }
            _ => folder.push(part),
        }
    }
    Ok(folder)
}

fn grep(root: &Path, path: &Path, pattern: &str, found: &mut String) -> io::Result<()> {
    if !path.is_dir() {
        let text = fs::read_to_string(path)?;
        found.extend(
            text.contains(pattern)
                .then(|| format!("{}:1:{text}", path.strip_prefix(root).unwrap().display())),
        );
        return Ok(());
    }
    let mut entries: Vec<_> = fs::read_dir(path)?.map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
        .iter()
        .filter(|entry| !entry.is_symlink())
        .try_for_each(|entry| grep(root, entry, pattern, found))
}

/// Gives the text of a read or a search. A change gives none.
fn on_plain_folder(root: &Path, (tool, arguments): &BatchCall) -> io::Result<String> {
    let text = |name: &str| arguments[name].as_str().unwrap();
    let path = |name: &str| resolve(root.into(), text(name).as_ref(), false, 0);
    let refuse = |holds: bool| if holds { Err(io::Error::other("refused")) } else { Ok(()) };
    let mut found = String::new();
    match *tool {
        "files_read" => found = fs::read_to_string(path("path")?)?,
        "files_grep" => grep(root, &path("path")?, text("pattern"), &mut found)?,
        "files_write" => {
            fs::create_dir_all(path("path")?.parent().unwrap())?;
            fs::write(path("path")?, text("content"))?;
        }
        "files_edit" => {
            let old = fs::read_to_string(path("path")?)?;
            refuse(!old.contains(text("old")))?;
            fs::write(path("path")?, old.replace(text("old"), text("new")))?;
        }
        "files_move" => {
            let from = path("from")?;
            let to = path("to")?;
            from.symlink_metadata()?;
            refuse(to.symlink_metadata().is_ok() || to.starts_with(&from))?;
            fs::create_dir_all(to.parent().unwrap())?;
            fs::rename(from, to)?;
        }
        _ if path("path")?.symlink_metadata()?.is_dir() => fs::remove_dir_all(path("path")?)?,
        _ => fs::remove_file(path("path")?)?,
    }
    Ok(found)
}

/// In the model's terms.
fn plain(result: &ToolResult) -> Option<String> {
    let text = result.outcome.as_ref().ok()?.text();
    let is_answer = matches!(result.tool.as_str(), "files_read" | "files_grep")
        && !text.starts_with("No matches");
    Some(if is_answer { text } else { String::new() })
}

#[test]
fn batch_matches_running_it_in_order_and_undo_restores_every_byte() {
    let home = quick_folder();
    // A short journal keeps each undo quick.
    fs::write(home.path().join("config.yaml"), "limits: {undo_mib: 1}").unwrap();
    let host = Hosted::start(home.path(), &hosted::shared_cache(), ServiceLevel::Tools);
    let config =
        ProptestConfig { cases: BATCHES, failure_persistence: None, ..ProptestConfig::default() };
    let outcome = TestRunner::new(config).run(&vec(call(), 2..11), |calls| {
        let folders = [(); 3].map(|()| quick_folder());
        let [together, one_by_one, model] =
            [0, 1, 2].map(|index| folders[index].path().canonicalize().unwrap());
        [&together, &one_by_one, &model].iter().for_each(|folder| populate(folder, START));
        let original = snapshot(&together);

        let results = host.run(&together, &calls);
        for (call, result) in calls.iter().zip(&results) {
            let alone = host.run(&one_by_one, std::slice::from_ref(call)).remove(0);
            prop_assert_eq!(
                (&result.outcome, &result.changes),
                (&alone.outcome, &alone.changes),
                "{:?}",
                call
            );
            prop_assert_eq!(
                plain(result),
                on_plain_folder(&model, call).ok(),
                "{:?} gave {:?}",
                call,
                result.outcome
            );
        }
        prop_assert_eq!(snapshot(&together), snapshot(&model));

        let undone = host.request(Undo::new(together.clone(), None));
        prop_assert_eq!(
            undone.is_ok(),
            results.iter().any(|result| !result.changes.is_empty()),
            "{:?}",
            undone
        );
        prop_assert_eq!(snapshot(&together), original);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
