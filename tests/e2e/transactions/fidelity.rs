//! What a file has beside its text survives edits, moves and undo.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::{self, File},
    os::unix::{
        ffi::OsStrExt,
        fs::{FileExt, MetadataExt},
    },
    process::Command,
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::support::{Running, World, assert_contains};

const ACCESS_ACL: &str = "system.posix_acl_access";

/// What `setfacl -m u:USER:rw` leaves on a file whose group and others have no access.
fn acl(owner: u16, user: u32) -> Vec<u8> {
    let entries = [
        (1u16, owner, u32::MAX),
        (2, 6, user),
        (4, 0, u32::MAX),
        (16, 6, u32::MAX),
        (32, 0, u32::MAX),
    ];
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    [2u32.to_le_bytes().to_vec(), entries.map(entry).concat()].concat()
}

fn access(world: &World, path: &str) -> (u32, BTreeMap<OsString, Vec<u8>>) {
    let path = world.folder.join(path);
    let with_value = |name: OsString| (name.clone(), xattr::get(&path, name).unwrap().unwrap());
    (fs::metadata(&path).unwrap().mode(), xattr::list(&path).unwrap().map(with_value).collect())
}

fn edit(world: &World, path: &str) -> String {
    world.call_tool("files_edit", json!({"path": path, "old": "old", "new": "new"})).text().into()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "sets ACLs as Linux stores them")]
fn edits_moves_and_undo_keep_acls_and_attributes_and_add_none() {
    let world = World::with_files(&["d/@700", "d/shared=old@600", "d/plain=old@640", "d/inner/"]);
    let set = |path, name, value: &[u8]| xattr::set(world.folder.join(path), name, value).unwrap();
    set("d/shared", ACCESS_ACL, &acl(6, 1234));
    set("d/shared", "user.origin", b"mail");
    set("d", ACCESS_ACL, &acl(7, 1234));
    set("d", "user.colour", b"red");
    // Whatever is made from now on inherits an ACL.
    set("d", "system.posix_acl_default", &acl(7, 4321));
    set(".", "system.posix_acl_default", &acl(7, 5678));
    let all = |top: &str| {
        ["", "/shared", "/plain", "/inner"].map(|it| access(&world, &format!("{top}{it}")))
    };
    let before = all("d");

    edit(&world, "d/shared");
    edit(&world, "d/plain");
    assert_eq!(all("d"), before);
    world.call_tool("files_move", json!({"from": "d", "to": "e"})).text();
    assert_eq!(all("e"), before);
    world.call_tool("files_delete", json!({"path": "e"})).text();
    for top in ["e", "d", "d", "d"] {
        world.run(&["undo"]).ok();
        assert_eq!(all(top), before);
    }
    assert_eq!(world.read("d/shared"), "old");
}

#[test]
fn undo_opens_no_folder_that_was_made_private_since() {
    let world = World::with_files(&["deleted/@755", "deleted/a=1", "moved/@755", "moved/a=1"]);
    world.call_tool("files_delete", json!({"path": "deleted"})).text();
    agentos_test_trees::populate(&world.folder, &["deleted/@700"]);
    world.run(&["undo"]).ok();
    assert_eq!(access(&world, "deleted").0 & 0o777, 0o700);

    world.call_tool("files_move", json!({"from": "moved", "to": "archive"})).text();
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    fs::set_permissions(world.folder.join("archive"), private).unwrap();
    world.run(&["undo"]).fails("would overwrite a later edit to archive");
}

#[test]
fn edit_that_parts_a_file_from_its_hard_links_says_so() {
    let world = World::with_files(&["a=old", "alone=old"]);
    fs::hard_link(world.folder.join("a"), world.folder.join("b")).unwrap();
    assert_contains(&edit(&world, "a"), "The old contents stay in its 1 other hard link.");
    assert_eq!([world.read("a"), world.read("b")], ["new", "old"]);
    assert_eq!(edit(&world, "alone"), "Made 1 replacement in alone.");
}

#[test]
fn undo_gives_a_deleted_file_its_time_and_a_changed_one_a_new_time() {
    let world = World::with_files(&["photo=old", "source=old"]);
    let taken = SystemTime::UNIX_EPOCH + Duration::new(1_500_000_000, 123);
    let file = |name| File::open(world.folder.join(name)).unwrap();
    ["photo", "source"].into_iter().for_each(|name| file(name).set_modified(taken).unwrap());
    let edit = |path| ("files_edit", json!({"path": path, "old": "old", "new": "new"}));
    world.run_batch(&[edit("source"), edit("photo"), ("files_delete", json!({"path": "photo"}))]);
    let built = file("source").metadata().unwrap().modified().unwrap();
    world.run(&["undo"]).ok();
    assert_eq!(file("photo").metadata().unwrap().modified().unwrap(), taken);
    assert!(file("source").metadata().unwrap().modified().unwrap() > built);
}

#[test]
fn sparse_file_stays_sparse() {
    let world = World::new();
    let image = File::create(world.folder.join("image")).unwrap();
    image.set_len(32 << 20).and_then(|()| image.write_all_at(b"middle", 16 << 20)).unwrap();
    let before = fs::read(world.folder.join("image")).unwrap();
    world.install("misfit", &["--allow-write", "."]);
    world.call_tool("misfit_writer", json!({"action": "append", "name": "image"})).text();
    world.call_tool("files_delete", json!({"path": "image"})).text();
    for _ in 0..2 {
        world.run(&["undo"]).ok();
        assert!(fs::metadata(world.folder.join("image")).unwrap().blocks() < 1024);
    }
    assert!(fs::read(world.folder.join("image")).unwrap() == before);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "other systems refuse such names")]
fn folder_that_holds_a_name_that_is_not_utf8_can_be_moved_and_deleted() {
    let world = World::new();
    world.write(OsStr::from_bytes(b"d/caf\xe9/men\xfa.txt"), "1");
    let before = world.snapshot();
    assert_eq!(
        world.call_tool("files_move", json!({"from": "d", "to": "e"})).text(),
        "Moved d to e."
    );
    assert_eq!(world.call_tool("files_delete", json!({"path": "e"})).text(), "Deleted e.");
    assert!(world.snapshot().is_empty());
    (0..2).for_each(|_| drop(world.run(&["undo"]).ok()));
    assert_eq!(world.snapshot(), before);
}

#[test]
fn write_keeps_a_files_encoding_and_the_dry_runs_diff_applies() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let old = "name\ncafé\n".repeat(50);
    let new = format!("{old}{}\n", "tea ".repeat(100)).replacen("café", "thé", 2);
    for encode in encodings {
        let world = World::new();
        let file = world.folder.join("a.csv");
        world.write(&file, encode(&old));
        let arguments = json!({"path": "a.csv", "content": new});
        let dry_run =
            world.run(&["call", "files_write", &arguments.to_string(), "--dry-run", "--json"]).ok();
        let mut git = Command::new("git");
        git.arg("apply").current_dir(&world.folder);
        let mut git = Running::start(git);
        git.send(dry_run.json()[0]["diff"].as_str().unwrap());
        git.finish().ok();
        assert_eq!(fs::read(&file).unwrap(), encode(&new));

        world.write(&file, encode(&old));
        world.call_tool("files_write", arguments).text();
        assert_eq!(fs::read(&file).unwrap(), encode(&new));
    }
}
