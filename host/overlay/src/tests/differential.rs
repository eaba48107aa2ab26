//! The overlay against the real file system: same results, same error codes, same final tree.

use std::{fs, io, os::unix::fs::FileExt, path::Path};

use proptest::{collection::vec, prelude::*, sample::select};

use super::support::*;
use crate::{error::Result, *};

const START: &[&str] = &[
    "a=alpha",
    "b=beta@755",
    "d/@750",
    "d/a=delta@600",
    "d/e/",
    "d/e/b=echo",
    "e/",
    "l->d",
    "m->a",
    "d/l->e/b",
    "n->c",
    "o->o",
];

#[derive(Clone, Debug)]
enum Operation {
    Read(String),
    List(String),
    Stat(String, bool),
    ReadLink(String),
    Open(String, OpenOptions),
    WriteHandle(usize, u64, String),
    ReadHandle(usize),
    ResizeHandle(usize, u64),
    Write(String, String),
    CreateFolder(String),
    RemoveFile(String),
    RemoveFolder(String),
    Rename(String, String),
}

/// `changed` names never end in dots or a slash, where systems disagree on which error comes first.
fn name(changed: bool) -> impl Strategy<Value = String> {
    let folder = select(vec![
        "", "", "", "./", "d/", "d/", "e/", "l/", "c/", "a/", "d/e/", "d//", "d/../", "l/e/../",
        "o/",
    ]);
    let last = select(vec!["a", "b", "c", "d", "e", "l", "m", "n", "o"]);
    let end = select(if changed { vec![""] } else { vec!["", "", "", "/", "/."] });
    (folder, last, end).prop_map(|(folder, last, end)| format!("{folder}{last}{end}"))
}

fn operation() -> impl Strategy<Value = Operation> {
    let options = any::<[bool; 4]>().prop_map(|[write, create, exclusive, truncate]| OpenOptions {
        write,
        create: create && write,
        exclusive: exclusive && create && write,
        truncate: truncate && write,
        ..OpenOptions::default()
    });
    prop_oneof![
        1 => name(false).prop_map(Operation::Read),
        1 => name(false).prop_map(Operation::List),
        1 => (name(false), any::<bool>()).prop_map(|(name, follow)| Operation::Stat(name, follow)),
        1 => name(false).prop_map(Operation::ReadLink),
        2 => (name(true), options).prop_map(|(name, options)| Operation::Open(name, options)),
        2 => (0..3usize, 0..12u64, "[x-z]{0,4}").prop_map(|(handle, at, text)| Operation::WriteHandle(handle, at, text)),
        1 => (0..3usize).prop_map(Operation::ReadHandle),
        1 => (0..3usize, 0..12u64).prop_map(|(handle, size)| Operation::ResizeHandle(handle, size)),
        2 => (name(true), "[p-r]{0,5}").prop_map(|(name, text)| Operation::Write(name, text)),
        2 => name(true).prop_map(Operation::CreateFolder),
        2 => name(true).prop_map(Operation::RemoveFile),
        2 => name(true).prop_map(Operation::RemoveFolder),
        5 => (name(true), name(true)).prop_map(|(from, to)| Operation::Rename(from, to)),
    ]
}

fn describe(kind: Kind, size: u64) -> String {
    format!("{kind:?} {}", if kind == Kind::Folder { 0 } else { size })
}

fn on_disk(
    operation: &Operation,
    root: &Path,
    handles: &mut Vec<(fs::File, bool)>,
) -> io::Result<String> {
    // `Path::join` keeps a final slash or dot.
    let real = |name: &String| root.join(name);
    let done = |()| String::new();
    match operation {
        Operation::Read(name) => fs::read_to_string(real(name)),
        Operation::List(name) => {
            let entries =
                fs::read_dir(real(name))?.map(|it| it.unwrap().file_name().into_string().unwrap());
            Ok(entries.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
        }
        Operation::Stat(name, follow) => {
            let found =
                if *follow { fs::metadata(real(name)) } else { fs::symlink_metadata(real(name)) };
            let stat = Stat::from(cap_std::fs::Metadata::from_just_metadata(found?));
            Ok(describe(stat.kind, stat.size))
        }
        Operation::ReadLink(name) => Ok(fs::read_link(real(name))?.display().to_string()),
        Operation::Open(name, options) => {
            let mut open = fs::File::options();
            open.read(true).write(options.write).truncate(options.truncate);
            let file =
                open.create(options.create).create_new(options.exclusive).open(real(name))?;
            if file.metadata()?.is_dir() {
                return Err(Errno::ISDIR.into());
            }
            handles.insert(0, (file, options.write));
            Ok(String::new())
        }
        Operation::WriteHandle(index, ..)
        | Operation::ResizeHandle(index, _)
        | Operation::ReadHandle(index) => match (operation, handles.get(*index)) {
            (Operation::WriteHandle(_, at, text), Some((file, true))) => {
                file.write_all_at(text.as_bytes(), *at).map(done)
            }
            (Operation::ResizeHandle(_, size), Some((file, true))) => file.set_len(*size).map(done),
            (Operation::ReadHandle(_), Some((file, _))) => {
                let mut bytes = [0; 64];
                file.read_at(&mut bytes, 0).map(|count| format!("{:?}", &bytes[..count]))
            }
            _ => Err(Errno::BADF.into()),
        },
        Operation::Write(name, text) => fs::write(real(name), text).map(done),
        Operation::CreateFolder(name) => fs::create_dir(real(name)).map(done),
        Operation::RemoveFile(name) => fs::remove_file(real(name)).map(done),
        Operation::RemoveFolder(name) => fs::remove_dir(real(name)).map(done),
        Operation::Rename(from, to) => fs::rename(real(from), real(to)).map(done),
    }
}

fn on_overlay(
    operation: &Operation,
    call: &mut TestCall<'_>,
    handles: &mut Vec<OpenFile>,
) -> Result<String> {
    let done = |()| String::new();
    let handle = |index: &usize| handles.get(*index).ok_or(Errno::BADF);
    match operation {
        Operation::Read(name) => call.read(name),
        Operation::List(name) => Ok(call.list(name)?.concat()),
        Operation::Stat(name, follow) => {
            call.overlay.stat(call.at(name), *follow).map(|it| describe(it.kind, it.size))
        }
        Operation::ReadLink(name) => {
            Ok(call.overlay.read_link(call.at(name))?.display().to_string())
        }
        Operation::Open(name, options) => {
            call.open(name, *options).map(|file| handles.insert(0, file)).map(done)
        }
        Operation::WriteHandle(index, at, text) => {
            handle(index)?.write_at(text.as_bytes(), Some(*at)).map(done)
        }
        Operation::ResizeHandle(index, size) => handle(index)?.resize(*size).map(done),
        Operation::ReadHandle(index) => {
            let mut bytes = [0; 64];
            handle(index)?.read_at(&mut bytes, 0).map(|count| format!("{:?}", &bytes[..count]))
        }
        Operation::Write(name, text) => call.write(name, text).map(done),
        Operation::CreateFolder(name) => call.create_folder(name).map(done),
        Operation::RemoveFile(name) => call.remove(name).map(done),
        Operation::RemoveFolder(name) => call.remove_folder(name).map(done),
        Operation::Rename(from, to) => call.rename(from, to).map(done),
    }
}

/// Runs one call on both sides.
fn compare(
    operations: &[Operation],
    call: &mut TestCall<'_>,
    reference: &Path,
) -> Result<(), TestCaseError> {
    let mut real_handles = Vec::new();
    let mut handles = Vec::new();
    for operation in operations {
        let expected = on_disk(operation, reference, &mut real_handles).map_err(Error::from);
        prop_assert_eq!(on_overlay(operation, call, &mut handles), expected, "{:?}", operation);
    }
    Ok(())
}

/// A new entry that takes an old one's name within a call keeps the old mode, on purpose.
fn without_modes(tree: Snapshot) -> Vec<(std::path::PathBuf, String)> {
    tree.into_iter().map(|(path, (contents, _))| (path, contents)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "the overlay gives Linux's error codes")]
    fn commits_match_the_real_file_system_and_undo_restores_it(calls in vec(vec(operation(), 1..25), 1..4)) {
        let fixture = Fixture::new(START);
        let reference = Fixture::new(START);
        let original = fixture.snapshot();
        let mut info = fixture.info();
        for operations in &calls {
            let before = fixture.snapshot();
            let mut call = fixture.call();
            compare(operations, &mut call, &reference.folder)?;
            prop_assert_eq!(fixture.snapshot(), before);
            info.entry = fixture.commit_as(call, &info).unwrap();
            prop_assert_eq!(without_modes(fixture.snapshot()), without_modes(reference.snapshot()));
        }
        if info.entry.is_some() {
            let changed = fixture.snapshot();
            let undone = fixture.undo(None, false).unwrap();
            prop_assert_eq!(fixture.snapshot(), original);
            fixture.undo(undone.id, false).unwrap();
            prop_assert_eq!(fixture.snapshot(), changed);
        }
    }

    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "the overlay gives Linux's error codes")]
    fn dry_run_matches_the_real_file_system_and_changes_nothing(calls in vec(vec(operation(), 1..15), 1..5)) {
        let fixture = Fixture::new(START);
        let reference = Fixture::new(START);
        let original = fixture.snapshot();
        let dry_run = DryRun::new(fixture.quota());
        for operations in &calls {
            let mut call = TestCall { folder: &fixture.folder, overlay: Overlay::above(&dry_run, fixture.all_permissions()) };
            compare(operations, &mut call, &reference.folder)?;
            dry_run.absorb(call.overlay.finish().unwrap());
        }
        prop_assert_eq!(fixture.snapshot(), original);
    }
}
