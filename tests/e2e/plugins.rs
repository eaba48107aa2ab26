//! Installing, granting and removing plugins.

mod programs;
mod reload;
mod succession;
mod wasi;

use std::{
    fs,
    io::{Read, Write},
    net::TcpListener,
    thread,
};

use agentos_registry::Digest;
use serde_json::{Value, json};

use crate::support::{World, assert_contains, fixture};

fn inspect(world: &World, name: &str) -> Value {
    world.run(&["plugins", "inspect", name, "--json"]).ok().json().remove(0)
}

#[test]
fn file_that_is_no_plugin_is_refused_with_the_cause() {
    let world = World::new();
    let whole = fs::read(fixture("steady")).unwrap();
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "truncated or damaged"),
        (b"#!/bin/sh\n", "not a WebAssembly file"),
        (b"", "it is empty"),
        (b"\0asm\x0d\0\x01\0", "a component that exports no function"),
        (b"\0asm\x01\0\0\0", "a core module with no main function"),
    ] {
        world.write("bad.wasm", bytes);
        world.run(&["plugins", "install", "bad.wasm"]).fails(cause);
    }
    world
        .run(&["plugins", "install", "absent.wasm"])
        .fails("cannot install absent.wasm: No such file");
    let list = |world: &World| world.run(&["plugins", "list"]).ok().stdout;
    assert_eq!(list(&world), list(&World::new()));
}

#[test]
fn install_shows_what_it_asks_for_and_stores_only_the_grants_named() {
    let world = World::with_files(&["a=text"]);
    let output =
        world.run(&["plugins", "install", fixture("steady").to_str().unwrap(), "--yes"]).ok();
    assert_contains(&output.stderr, "read, change and delete files  not granted: --allow-write .");
    let read = || world.call_tool("steady_read", json!({"path": "a", "millis": 0}));
    read().fails("denied", "agentos plugins grant steady --allow-read .");

    let granted =
        world.run(&["plugins", "grant", "steady", "--allow-read", "./", "--allow-timers"]).ok();
    assert_contains(&granted.stderr, "does not ask for it: --allow-timers");
    assert_eq!(read().text(), "text");
    world
        .run(&["plugins", "revoke", "steady", "--allow-read", "a"])
        .fails("It has: --allow-read . --allow-timers");
    world.run(&["plugins", "revoke", "steady"]).ok();
    read().fails("denied", "It is granted: nothing");
}

#[test]
fn disabled_or_removed_plugin_does_not_run_and_a_bundled_one_can_come_back() {
    let world = World::new();
    let list = || world.call_tool("files_list", json!({"path": "."}));
    world.run(&["plugins", "disable", "files"]).ok();
    list().fails("denied", "agentos plugins enable files");
    assert!(!world.run(&["tools"]).ok().stdout.contains("files_"));
    world.run(&["plugins", "enable", "files"]).ok();
    list().text();
    world.run(&["plugins", "remove", "files"]).ok();
    list().fails("not-found", "no tool is called files_list");
    world.run(&["plugins", "install", "files"]).ok();
    list().text();
}

#[test]
fn download_is_checked_against_its_checksum() {
    let world = World::new();
    let bytes = fs::read(fixture("steady")).unwrap();
    let right = Digest::of(&bytes).to_string();
    let wrong = Digest::of(b"").to_string();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/steady.wasm", server.local_addr().unwrap());
    let replies = [
        ("404 Not Found", bytes.len()),
        ("200 OK", bytes.len() + 1),
        ("200 OK", bytes.len()),
        ("200 OK", bytes.len()),
    ];
    thread::spawn(move || {
        for ((status, length), mut client) in replies.into_iter().zip(server.incoming().flatten()) {
            assert!(client.read(&mut [0; 4096]).unwrap() > 0);
            let head = format!("HTTP/1.1 {status}\r\ncontent-length: {length}\r\n\r\n");
            client.write_all(&[head.as_bytes(), &bytes].concat()).ok();
        }
    });
    world.run(&["plugins", "install", &url]).fails("the server answered 404");
    world.run(&["plugins", "install", &url]).fails("the download failed");
    world
        .run(&["plugins", "install", &url, "--sha256", &wrong])
        .fails(&format!("its SHA-256 is {right}"));
    world.run(&["plugins", "install", &url, "--sha256", &right]).ok();
    assert_eq!(inspect(&world, "steady")["source"], url);
    world.run(&["plugins", "install", &url.replace("http:", "ftp:")]).fails("not HTTPS");
}

#[test]
fn damaged_cache_costs_only_a_compile() {
    let world = World::new();
    let cache = world.folder.with_file_name("cache");
    let run = |arguments: &[&str]| {
        let mut command = world.command(arguments);
        command.env("AGENTOS_CACHE", &cache);
        crate::support::Running::start(command).finish().ok().stdout
    };
    run(&["plugins", "install", fixture("steady").to_str().unwrap()]);
    for compiled in fs::read_dir(cache.join("compiled")).unwrap() {
        fs::write(compiled.unwrap().path(), "damaged").unwrap();
    }
    assert_eq!(run(&["call", "steady_echo", "text=one"]), "one");
    fs::remove_dir_all(&cache).unwrap();
    fs::remove_dir_all(world.home.join("plugins/steady/builds")).unwrap();
    assert_eq!(run(&["call", "steady_echo", "text=two"]), "two");
}
