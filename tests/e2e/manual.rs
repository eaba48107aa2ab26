//! Runs the commands of the README and the manual, page by page, and checks their links.
//! The tutorials' commands have their own test.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use agentos_mock_model::Reply;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::{
    devkit::workshop::repository,
    support::{Running, World, assert_contains, fixture},
};

/// A line with one of these is only checked for its commands and flags. Other tests run its like.
const NOT_RUN: [(&str, &[&str]); 5] = [
    ("it needs a system that can confine commands", &["agentos exec", "agentos call shell_run"]),
    ("it runs until it is stopped", &["agentos serve", "agentos monitor", "plugins dev"]),
    (
        "it needs another host, a real model or a download",
        &[
            "https://",
            "oci://",
            "mcp login",
            "models pull",
            "agentos voice",
            "--voice",
            "--attach",
            "secrets set WEATHER",
            "remove WEATHER",
            "./release-notes",
        ],
    ),
    (
        "it needs a compiler",
        &[
            "plugins build",
            "install python",
            "python_run",
            "mirror",
            "tally",
            "words/",
            "words_count",
        ],
    ),
    (
        "it needs a program or a yes",
        &[
            "everything",
            "shell_run",
            "git_diff",
            "--agent assistant",
            "inspect weather",
            "project accept",
        ],
    ),
];

/// Returns every Markdown file under `docs/`, at any depth.
fn manual_pages() -> Vec<PathBuf> {
    let mut pages = Vec::new();
    let mut pending = vec![repository().join("docs")];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages.sort();
    pages
}

/// Returns the target of each link and image in a page, except those on the web.
fn local_links(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let mut links = Vec::new();
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            && !dest_url.contains("://")
        {
            links.push(dest_url.to_string());
        }
    }
    links
}

/// Returns the anchor that GitHub gives each heading of a page.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let mut anchors = Vec::new();
    let mut heading = String::new();
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(words) | Event::Code(words) => heading.push_str(&words),
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = heading.to_lowercase().replace(' ', "-");
                anchor.retain(|it| it.is_alphanumeric() || it == '-' || it == '_');
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}

/// Returns each line that runs `agentos` or prepares for it, with the output that the page shows.
fn commands(page: &str) -> Vec<(String, Vec<&str>)> {
    let mut commands = Vec::<(String, Vec<_>)>::new();
    for (kind, block) in page.split("\n```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'))
    {
        for line in block.lines() {
            match (kind, commands.last_mut()) {
                ("console", Some((_, printed))) if !line.starts_with("$ ") => printed.push(line),
                ("sh" | "console", _) => commands.push((line.to_owned(), Vec::new())),
                _ => {}
            }
        }
    }
    let is_ours = |line: &str| line.contains("agentos ") && !line.starts_with("make ");
    commands.retain(|(line, _)| {
        is_ours(line) || ["$ echo ", "mkdir "].iter().any(|it| line.starts_with(it))
    });
    commands
}

/// Returns a world with the files that the pages take for granted.
fn readers_world() -> World {
    let world = World::new();
    world.write("README.md", "The colour of magic\n");
    world.write("src/parser.rs", "fn old_name_test() {}\n");
    world.write("trips/oslo.md", "The hotel in Oslo\n");
    world.write("critic.yaml", "instructions: Be brief.\n");
    world.write(world.home.with_file_name("writing/novel/one.md"), "");
    world.write("words.wasm", fs::read(fixture("steady")).unwrap());
    world.write("typed.wasm", fs::read(fixture("typed")).unwrap());
    world.write("wit/world.wit", "package example:typed;\nworld typed { export load: func(); }");
    world
}

fn first_id(world: &World, kind: &str) -> String {
    let listed = world.run(&[kind, "list", "--json"]).ok().json();
    listed.iter().find(|it| it["status"] != "done").unwrap()["id"].as_str().unwrap().to_owned()
}

fn fill_in(world: &World, line: &str) -> String {
    let mut line = line.trim_start_matches("$ ").replace("NAME...", "assistant");
    line = line.replace(" [ID]", "").replace("[--shell bash|zsh|fish] [--model PROVIDER/NAME]", "");
    line = line.replace("git diff |", "cat README.md |");
    if line.starts_with("agentos undo ") {
        world.call_tool("files_write", json!({"path": "new.txt", "content": line})).text();
        let id = &world.run(&["history", "--json"]).ok().json()[0]["id"];
        line = line.replace("undo 12", &format!("undo {id}"));
    }
    for (placeholder, kind) in [(" ID ", "thread"), (" k7mq2xbd ", "goals")] {
        if line.contains(placeholder) {
            line = line.replace(placeholder, &format!(" {} ", first_id(world, kind)));
        }
    }
    line
}

fn script_for(line: &str) -> Vec<Reply> {
    let steps = json!({"steps": [{"tool": "files_list", "arguments": {"path": "."}}]});
    let plan = Reply::call("submit_plan", steps);
    let verdict = Reply::call("submit_verdict", json!({"met": true, "text": "Done."}));
    match () {
        () if line.contains("--plan-only") => vec![plan],
        () if line.contains("--plan") => vec![plan, verdict],
        () if line.contains("goals resume") => vec![verdict],
        () if line.contains("agentos run") || line.contains("agentos suggest") => {
            vec![Reply::text("ls")]
        }
        () => Vec::new(),
    }
}

fn shell(world: &World, line: &str, status: i32) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_agentos")).parent().unwrap();
    let mut command =
        world.wrapped(&["/bin/bash", "-o", "pipefail", "-c", &format!("exec 2>&1\n{line}")], &[]);
    command.env("PATH", env::join_paths([binaries, "/usr/bin".as_ref(), "/bin".as_ref()]).unwrap());
    let mut running = Running::start(command);
    running.send(if line.contains("secrets set") { "an-example-key\n" } else { "" });
    let output = running.finish();
    assert_eq!(output.status, Some(status), "{line}\n{}", output.stdout);
    output.stdout
}

#[test]
fn every_command_in_the_docs_works_and_prints_what_they_say() {
    let mut pages = manual_pages();
    pages.retain(|page| !page.file_name().unwrap().to_string_lossy().starts_with("tutorial-"));
    pages.push(repository().join("README.md"));
    let mut run = 0;
    let mut only_parsed = 0;
    for page in pages {
        let text = fs::read_to_string(page).unwrap();
        let world = std::cell::LazyCell::new(readers_world);
        for (line, printed) in commands(&text) {
            if !line.contains("--print-")
                && NOT_RUN.iter().any(|(_, marks)| marks.iter().any(|mark| line.contains(mark)))
            {
                let command =
                    line[line.find("agentos ").unwrap()..].replace("9f2c…", &"0".repeat(64));
                // Help for a tool needs the tool, which another program may have to serve.
                let command =
                    if command.starts_with("agentos call ") { "agentos call" } else { &command };
                assert_contains(
                    &shell(
                        &world,
                        &format!(
                            "{} --help",
                            command.split(" #").next().unwrap().split(" -- ").next().unwrap()
                        ),
                        0,
                    ),
                    "Usage:",
                );
                only_parsed += 1;
                continue;
            }
            let fails = printed.iter().any(|it| it.starts_with("error:"));
            world.model.extend(script_for(&line));
            let output = shell(&world, &fill_in(&world, &line), fails.into());
            let is_exact = |it: &&&str| !it.contains('…') && !it.contains("/home/you");
            printed.iter().filter(is_exact).for_each(|expected| assert_contains(&output, expected));
            run += 1;
        }
    }
    println!("{run} were run, and {only_parsed} only parsed");
    assert!(run > only_parsed);
}

#[test]
fn every_link_in_the_docs_leads_to_a_file_and_a_heading() {
    let mut pages = manual_pages();
    pages.extend(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|it| repository().join(it)));
    let mut broken = Vec::new();
    for page in pages {
        for link in local_links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((link.as_str(), ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_found = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            if !is_found {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, Vec::<String>::new());
}

#[test]
fn index_lists_every_page() {
    let docs = repository().join("docs");
    let index = docs.join("README.md");
    let listed: Vec<_> = local_links(&index).iter().map(|link| docs.join(link)).collect();
    let mut unlisted = manual_pages();
    unlisted.retain(|page| *page != index && !listed.contains(page));
    assert_eq!(unlisted, Vec::<PathBuf>::new());
}

#[test]
fn only_one_crate_and_the_confinement_name_the_systems_own_api() {
    let mut pending = vec![repository().join("host")];
    while let Some(path) = pending.pop() {
        if ["host/os", "confine/src/linux", "confine/src/linux.rs", "tests"]
            .iter()
            .any(|it| path.ends_with(it))
        {
        } else if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().flatten().map(|entry| entry.path()));
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let source = fs::read_to_string(&path).unwrap();
            let product = source.split("mod tests {").next().unwrap();
            let names = ["::unix", "os::fd", "rustix", "libc::", "process_group"];
            assert!(names.iter().all(|name| !product.contains(name)), "{}", path.display());
        }
    }
}
