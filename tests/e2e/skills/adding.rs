//! `skills add` and `skills remove`.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    process::Command,
};

use crate::support::{Running, World, assert_contains};

#[test]
fn added_skill_is_a_copy_without_hidden_files_that_only_replace_overwrites() {
    let world = World::new();
    let source = world.write_skill(&world.folder, "forms", "Fill in forms");
    world.write(source.join("run.sh"), "#!/bin/sh");
    world.write(source.join(".env"), "KEY=1");
    fs::set_permissions(source.join("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    let added = world.run(&["skills", "add", "forms"]).ok();
    assert_contains(&added.stdout, "added forms, with 2 files");
    assert_contains(&added.stderr, "hidden files of forms are left out: .env");
    let copy = world.home.join("skills/forms");
    assert!(!copy.join(".env").exists());
    assert_eq!(copy.join("run.sh").metadata().unwrap().permissions().mode() & 0o100, 0o100);

    world.write(source.join("run.sh"), "new");
    world.run(&["skills", "add", "forms/SKILL.md"]).fails("--replace");
    assert_eq!(world.read(copy.join("run.sh")), "#!/bin/sh");
    world.run(&["skills", "add", "forms/SKILL.md", "--replace"]).ok();
    assert_eq!(world.read(copy.join("run.sh")), "new");

    world.run(&["skills", "remove", "form"]).fails("Did you mean forms?");
    world.run(&["skills", "remove", "forms"]).ok();
    assert_eq!(fs::read_dir(world.home.join("skills")).unwrap().count(), 0);
    assert!(source.join("SKILL.md").exists());
}

#[test]
fn replace_goes_by_the_skills_name_and_deletes_no_other() {
    let world = World::new();
    let mine = world.home.join("skills/pdf");
    world.write(mine.join("SKILL.md"), "---\nname: forms\ndescription: Mine\n---\nMine.");
    world.write_skill(&world.folder, "pdf", "Theirs");
    world.run(&["skills", "add", "pdf", "--replace"]).fails("something other than the skill pdf");
    world.run(&["skills", "add", mine.to_str().unwrap(), "--replace"]).fails("the home's own");
    assert_contains(&world.read(mine.join("SKILL.md")), "Mine.");

    world.write_skill(&world.folder, "forms", "Newer");
    world.run(&["skills", "add", "forms"]).fails("--replace");
    world.run(&["skills", "add", "forms", "--replace"]).ok();
    assert_contains(&world.read(mine.join("SKILL.md")), "Newer");
    assert_eq!(world.skill_names(), ["forms"]);
}

#[test]
fn repository_gives_all_its_skills_or_those_that_are_named() {
    let world = World::new();
    for name in ["one", "two"] {
        world.write_skill(&world.folder.join("skills"), name, "Helps");
    }
    world.write("skills/bad/SKILL.md", "no front matter");
    let path = std::env::var_os("PATH").unwrap();
    let script =
        "git init -q && git add . && git -c user.name=T -c user.email=t@t.test commit -qm a";
    let mut git = Command::new("sh");
    git.args(["-c", script]).current_dir(&world.folder).env_clear().env("PATH", &path);
    Running::start(git).finish().ok();
    let add = |address: &str, flags: &[&str]| {
        let mut command = world.command(&[&["skills", "add", address], flags].concat());
        command.env("PATH", &path);
        Running::start(command).finish()
    };

    let address = format!("file://{}", world.folder.display());
    add(&format!("{address}/missing"), &[]).fails("git could not clone");
    add(&address, &["--skill", "three"]).fails("It has: one, two");
    add(&address, &["--skill", "bad"]).fails("it has no front matter");
    add(&address, &["--skill", "two"]).ok();
    add(&address, &[]).fails("already has a skill called two");
    assert_eq!(world.skill_names(), ["two"]);
    assert_contains(&add(&address, &["--replace"]).ok().stderr, "one skill was left out");
    assert_eq!(world.skill_names(), ["one", "two"]);
}

#[test]
fn skill_with_a_link_out_of_itself_is_not_added() {
    let world = World::with_files(&["private.txt=PRIVATE"]);
    let source = world.write_skill(&world.folder, "forms", "Fill in forms");
    symlink("../private.txt", source.join("notes.txt")).unwrap();
    world.run(&["skills", "add", "forms"]).fails("notes.txt leads out of its skill");
    world.run(&["skills", "add", "private.txt"]).fails("has no skill");
    assert_eq!(fs::read_dir(world.home.join("skills")).unwrap().count(), 0);
}

#[test]
fn remove_deletes_nothing_outside_the_home() {
    let world = World::new();
    let [project, home, user] = world.skill_places();
    let shared = world.write_skill(&user, "slides", "Make slides");
    world.run(&["skills", "remove", "slides"]).fails("is not in the AgentOS home");
    world.write(home.join("bad/SKILL.md"), "");
    symlink(&shared, home.join("slides")).unwrap();
    world.write_skill(&project, "slides", "Make slides");
    for name in ["slides", "bad"] {
        world.run(&["skills", "remove", name]).ok();
    }
    assert_eq!(fs::read_dir(home).unwrap().count(), 0);
    assert!(shared.join("SKILL.md").exists() && project.join("slides/SKILL.md").exists());
}
