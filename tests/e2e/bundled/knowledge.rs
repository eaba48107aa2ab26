//! The `knowledge` plugin's tools.

mod commands;
mod recall;
mod standing;
mod turns;

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use serde_json::json;

use crate::support::{Running, World, assert_contains, hosted::shared_cache};

fn notes(world: &World, name: &str) -> PathBuf {
    world.home.join("knowledge").join(name)
}

fn call(world: &World, tool: &str, key: &str, value: &str) -> String {
    world.call_tool(&format!("knowledge_{tool}"), json!({key: value})).text().to_owned()
}

/// Writes a file with an old modification time, so that its index is cached.
fn write_old(world: &World, path: impl AsRef<Path>, text: &str) {
    world.write(&path, text);
    let file = File::open(world.folder.join(path)).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000)).unwrap();
}

fn segments(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { segments(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|it| it == "segment")).collect()
}

/// A cache that shares only the compiled plugins with other tests.
fn own_cache(world: &World) -> PathBuf {
    let cache = world.folder.with_file_name("cache");
    let compiled = shared_cache().join("compiled");
    fs::create_dir_all(&compiled).and(fs::create_dir(&cache)).unwrap();
    symlink(compiled, cache.join("compiled")).unwrap();
    cache
}

#[test]
fn fact_told_twice_is_one_entry_and_a_hand_edit_is_kept() {
    let world = World::new();
    let facts = notes(&world, "facts.md");
    assert_eq!(call(&world, "remember", "text", "I live in Oslo."), "Remembered in facts.md.");
    let edited = "\u{feff}# Mine\r\n\r\nA  line of prose.\r\n\r\n* I live in Oslo.\r\n* Tom purrs";
    world.write(&facts, edited);

    assert_contains(&call(&world, "remember", "text", "i live in oslo"), "Already in facts.md");
    assert_eq!(world.read(&facts), edited);
    assert_eq!(call(&world, "search", "query", "PURR"), "facts.md (Mine): Tom purrs");
    world.call_tool("knowledge_update", json!({"entry": "oslo", "text": "I live in Rome."})).text();
    call(&world, "remember", "text", "Tom is a cat");
    let expected = format!("{}\r\n- Tom is a cat", edited.replace("Oslo", "Rome"));
    assert_eq!(world.read(&facts), expected);

    world.call_tool("knowledge_forget", json!({"entry": "Tom"})).fails("ambiguous", "Tom purrs");
    call(&world, "forget", "entry", "cat");
    world.run(&["undo"]).ok();
    assert_eq!(world.read(&facts), expected);
}

#[test]
fn processes_that_remember_at_once_lose_nothing_and_repeat_nothing() {
    let world = World::new();
    call(&world, "remember", "text", "first");
    let texts = [1, 2, 3, 1, 2, 3].map(|number| format!("text=fact {number}"));
    for running in texts.map(|text| world.spawn(&["call", "knowledge_remember", &text])) {
        running.finish().ok();
    }
    assert_eq!(world.read(notes(&world, "facts.md")).matches("\n- ").count(), 4);
}

#[test]
fn procedure_needs_approval() {
    let world = World::new();
    let arguments = ["call", "knowledge_remember", "text=Test first", "kind=procedure", "--yes"];
    world.run(&arguments[..4]).fails("--yes");
    assert!(!world.exists(notes(&world, "procedures.md")));
    world.run(&arguments).ok();
    assert_eq!(world.read(notes(&world, "procedures.md")), "# Procedures\n\n- Test first\n");
}

#[test]
fn subscriber_hears_of_each_change() {
    let world = World::new();
    world.add_listener("reach", json!({"subscribe": ["plugin.knowledge_updated"]}), json!([]));
    call(&world, "remember", "text", "Tom purrs");
    let payload = json!({"change": "remembered", "file": "facts.md", "text": "Tom purrs"});
    assert_eq!(world.heard("reach"), [format!("knowledge plugin.knowledge_updated {payload}")]);
}

#[test]
fn index_survives_being_shared_cut_and_deleted_and_sees_an_edit_at_once() {
    let world = World::new();
    write_old(&world, "trips/oslo.md", "# Oslo\n\n## Hotels\n\nThe Bristol.\n");
    let expected = "trips/oslo.md:5 (Oslo > Hotels): The Bristol.";
    let cache = own_cache(&world);
    let start = |query: &str| {
        let mut command =
            world.command(&["call", "knowledge_documents", &format!("query={query}")]);
        command.env("AGENTOS_CACHE", &cache);
        Running::start(command)
    };
    for running in ["bristol"; 4].map(start) {
        assert_eq!(running.finish().ok().stdout, expected);
    }
    let [segment] = &segments(&cache.join("plugins"))[..] else { panic!("expected one segment") };
    let intact = fs::read(segment).unwrap();
    for damage in [Some(&intact[..intact.len() - 1]), Some(&intact[..9]), None] {
        damage.map_or_else(|| fs::remove_file(segment), |cut| fs::write(segment, cut)).unwrap();
        assert_eq!(start("bristol").finish().ok().stdout, expected);
        assert_eq!(fs::read(segment).unwrap(), intact);
    }
    for name in ["Astoria", "Belmond"] {
        world.write("trips/oslo.md", format!("# Oslo\n\n## Hotels\n\nThe {name}.\n"));
        assert_eq!(start(name).finish().ok().stdout, expected.replace("Bristol", name));
    }
    assert!(!segment.exists());
}

#[test]
fn search_never_cites_what_the_call_may_not_read() {
    let world = World::new();
    write_old(&world, "one/plan.md", "kiwi alpha");
    write_old(&world, "two/plan.md", "plum gamma");
    write_old(&world, "one/pay.md", "kiwi salary");
    let search = |folder, query| {
        world.run(&["-C", folder, "call", "knowledge_documents", query]).ok().stdout
    };
    assert_eq!(search("one", "query=kiwi"), "pay.md:1: kiwi salary\nplan.md:1: kiwi alpha");
    assert_eq!(search("two", "query=kiwi plum"), "plan.md:1: plum gamma");
    world.configure("files: {hidden: [pay.md]}");
    assert_eq!(search("one", "query=kiwi"), "plan.md:1: kiwi alpha");
}

#[test]
fn folder_elsewhere_needs_its_grant() {
    let world = World::new();
    let elsewhere = world.folder.with_file_name("elsewhere");
    write_old(&world, elsewhere.join("a.md"), "kiwi");
    let search =
        || world.call_tool("knowledge_documents", json!({"query": "kiwi", "path": elsewhere}));
    search().fails("denied", "--allow-read");
    world.grant("knowledge", &["--allow-read", elsewhere.to_str().unwrap()]);
    assert_contains(search().text(), "elsewhere/a.md:1: kiwi");
    world
        .run(&["plugins", "revoke", "knowledge", "--allow-read", elsewhere.to_str().unwrap()])
        .ok();
    search().fails("denied", "--allow-read");
}

#[test]
fn each_text_is_embedded_once_for_each_model() {
    let world = World::new();
    world.write(notes(&world, "facts.md"), "- Tom purrs\n- Rex barks\n");
    let embedded = || {
        assert_contains(&call(&world, "search", "query", "Tom"), "Tom purrs");
        let requests = world.model.embedding_requests();
        requests.iter().filter(|request| request.body.to_string().contains("Rex barks")).count()
    };
    assert_eq!(embedded(), 0);
    world.configure("embedding_model: ollama/mock");
    assert_eq!([embedded(), embedded()], [1, 1]);
    world.configure("embedding_model: openai/mock");
    assert_eq!(embedded(), 2);

    world.model.override_embeddings([agentos_mock_model::Reply::status(400, "no")]);
    assert_eq!(call(&world, "search", "query", "Rex"), "facts.md: Rex barks");
}
