//! Each refusal, beside the case that is allowed.

use super::support::*;
use crate::{error::Result, *};

fn refusal<T>(result: Result<T>) -> Refusal {
    match result {
        Err(Error::Refused { refusal, .. }) => refusal,
        Err(error) => panic!("failed instead: {error}"),
        Ok(_) => panic!("it was allowed"),
    }
}

#[test]
fn read_effect_changes_nothing_but_its_scratch() {
    let fixture = Fixture::new(&["a=1", "d/"]);
    let scratch = fixture.home.join("scratch");
    let mut permissions = fixture.permissions(fixture.path_set(&[], &["."]), false);
    permissions.set_scratch(scratch.clone());
    let mut call = fixture.call_with(permissions);
    assert_eq!(call.read("a").unwrap(), "1");
    let truncate = OpenOptions { truncate: true, ..OpenOptions::default() };
    for outcome in [
        call.write("a", "2"),
        call.write("new", "2"),
        call.open("a", truncate).map(drop),
        call.rename("a", "b"),
        call.remove("a"),
        call.create_folder("e"),
        call.remove_folder("d"),
    ] {
        assert_eq!(refusal(outcome), Refusal::ReadEffect);
    }
    assert_eq!(call.open("a", OpenOptions::default()).unwrap().resize(0), Err(Errno::BADF.into()));
    call.folder = &scratch;
    call.write("note", "kept for now").unwrap();
    assert_eq!(call.read("note").unwrap(), "kept for now");
    assert_eq!(call.overlay.finish().unwrap().paths().count(), 0);
}

#[test]
fn grant_bounds_reads_and_writes() {
    let fixture = Fixture::new(&["in/", "in/a=1", "out/", "inside=2"]);
    let mut call =
        fixture.call_with(fixture.permissions(fixture.path_set(&["in"], &["out"]), true));
    assert_eq!(call.read("in/a").unwrap(), "1");
    call.write("out/a", "1").unwrap();
    assert_eq!(refusal(call.write("in/a", "2")), Refusal::NoWriteGrant);
    assert_eq!(refusal(call.rename("in/a", "out/b")), Refusal::NoWriteGrant);
    for name in ["inside", "absent", "in/../inside", "../work/in/a", "/etc/passwd"] {
        assert_eq!(refusal(call.read(name)), Refusal::NoReadGrant, "{name}");
    }
    assert_eq!(refusal(call.list(".")), Refusal::NoReadGrant);
}

#[test]
fn link_is_judged_by_where_it_leads() {
    let fixture = Fixture::new(&[
        "../secret=no",
        "a=yes",
        ".env=no",
        "up->..",
        "out->../secret",
        "back->../work/a",
        "env->.env",
    ]);
    std::os::unix::fs::symlink(fixture.folder.join("a"), fixture.folder.join("absolute")).unwrap();
    let mut call = fixture.call();
    assert_eq!([call.read("back").unwrap(), call.read("absolute").unwrap()], ["yes", "yes"]);
    assert_eq!(refusal(call.read("out")), Refusal::NoReadGrant);
    assert_eq!(refusal(call.read("up/secret")), Refusal::NoReadGrant);
    assert_eq!(refusal(call.list("up")), Refusal::NoReadGrant);
    assert_eq!(refusal(call.write("up/new", "")), Refusal::NoWriteGrant);
    assert_eq!(refusal(call.read("env")), Refusal::Hidden(".env*".into()));
}

#[test]
fn secrets_are_hidden_in_any_spelling() {
    let fixture = Fixture::new(&[
        ".env=s",
        ".env.example=e",
        ".ssh/",
        "id_rsa.pub=p",
        "inner-home/",
        "site.PEM=s",
    ]);
    let mut call = fixture.call();
    assert_eq!(call.list(".").unwrap(), [".env.example", "id_rsa.pub"]);
    for name in
        [".env", ".ENV.local", ".ssh/config", ".\u{17f}sh/config", ".e\u{200c}nv", "site.PEM"]
    {
        assert!(matches!(refusal(call.read(name)), Refusal::Hidden(_)), "{name}");
        assert!(matches!(refusal(call.write(name, "")), Refusal::Hidden(_)), "{name}");
    }
    assert_eq!(refusal(call.list("inner-home")), Refusal::Reserved);
    assert_eq!(refusal(call.write("INNER-home/config.yaml", "")), Refusal::Reserved);
}

#[test]
fn folder_with_protected_entries_stays_put() {
    let fixture = Fixture::new(&[
        "app/",
        "app/.env=s",
        "repo/",
        "repo/.git/",
        "repo/.git/HEAD=h",
        "plain/",
        "plain/config.json=c",
    ]);
    let mut call = fixture.call();
    assert_eq!(call.read("repo/.git/HEAD").unwrap(), "h");
    assert_eq!(refusal(call.write("repo/.GIT", "")), Refusal::ReadOnly(".git".into()));
    assert_eq!(refusal(call.write("repo/.git/HEAD", "")), Refusal::ReadOnly(".git".into()));
    assert_eq!(refusal(call.rename("repo", "other")), Refusal::ReadOnly(".git".into()));
    assert_eq!(refusal(call.rename("app", "other")), Refusal::Hidden(".env*".into()));
    assert_eq!(refusal(call.remove_folder("app")), Refusal::Hidden(".env*".into()));
    assert_eq!(
        refusal(call.rename("plain", ".docker")),
        Refusal::Hidden(".docker/config.json".into())
    );
    assert_eq!(call.overlay.finish().unwrap().paths().count(), 0);
}

#[test]
fn pipe_is_refused_without_waiting() {
    let fixture = Fixture::new(&[]);
    assert!(
        std::process::Command::new("mkfifo")
            .arg(fixture.folder.join("pipe"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(refusal(fixture.call().read("pipe")), Refusal::Special);
}

fn narrowed<'a>(fixture: &'a Fixture, written: &str) -> TestCall<'a> {
    let mut permissions = fixture.all_permissions();
    permissions.narrow(fixture.path_set(&[], &[written]));
    fixture.call_with(permissions)
}

#[test]
fn narrowed_call_touches_only_its_paths() {
    let fixture = Fixture::new(&["d/", "d/a=1", "d/b=2", "c=3", ".gitignore=x"]);
    let mut call = narrowed(&fixture, "d/a");
    call.write("d/a", "new").unwrap();
    assert_eq!(call.read(".gitignore").unwrap(), "x");
    assert_eq!(call.overlay.stat(call.at(".git"), true), Err(Errno::NOENT.into()));
    for outcome in [
        call.read("d/b").map(drop),
        call.list("d").map(drop),
        call.write("d/b", ""),
        call.write("c", ""),
        call.write("absent", ""),
        call.write(".gitignore", ""),
        call.rename("d/a", "d/b"),
        call.rename("d", "e"),
    ] {
        assert_eq!(refusal(outcome), Refusal::NotInArguments);
    }
}

#[test]
fn narrowed_call_makes_parents_and_saves_by_rename() {
    let fixture = Fixture::new(&[]);
    let mut call = narrowed(&fixture, "x/y/a");
    call.create_folder("x").unwrap();
    call.create_folder("x/y").unwrap();
    call.write("x/y/a.tmp", "text").unwrap();
    call.rename("x/y/a.tmp", "x/y/a").unwrap();
    fixture.commit(call).unwrap();
    assert_eq!(fixture.snapshot(), Fixture::new(&["x/", "x/y/", "x/y/a=text"]).snapshot());
}

#[test]
fn temporary_file_left_behind_refuses_the_whole_call() {
    let fixture = Fixture::new(&["a=1"]);
    let mut call = narrowed(&fixture, "a");
    call.write("other", "smuggled").unwrap();
    assert_eq!(refusal(call.overlay.finish()), Refusal::NotInArguments);
}
