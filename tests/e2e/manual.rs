//! Runs the commands of the README and the manual, page by page. The tutorials have their own test.

use std::{env, fs, path::Path};

use agentos_mock_model::Reply;
use serde_json::json;

use crate::{
    devkit::workshop::repository,
    support::{Running, World, assert_contains, fixture},
};

/// A line with one of these is only checked for its commands and flags. Other tests run its like.
const NOT_RUN: [(&str, &[&str]); 4] = [
    ("it runs until it is stopped", &["agentos serve", "agentos monitor", "plugins dev"]),
    (
        "it needs another host or a real model",
        &[
            "https://",
            "models pull",
            "agentos voice",
            "--voice",
            "secrets set WEATHER",
            "remove WEATHER",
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
        &["everything_echo", "shell_run", "agent=assistant", "inspect weather"],
    ),
];

/// Each line that runs `agentos` or prepares for it, with what the page says that it prints.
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

/// With all that the pages take for granted.
fn readers_world() -> World {
    let world = World::new();
    world.write("README.md", "The colour of magic\n");
    world.write("src/parser.rs", "fn old_name_test() {}\n");
    world.write("trips/oslo.md", "The hotel in Oslo\n");
    world.write("critic.yaml", "instructions: Be brief.\n");
    world.write(world.home.with_file_name("writing/novel/one.md"), "");
    world.write("words.wasm", fs::read(fixture("steady")).unwrap());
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
    let pages = fs::read_dir(repository().join("docs")).unwrap().flatten().map(|it| it.path());
    let is_page = |name: &str| name.ends_with(".md") && !name.starts_with("tutorial-");
    let pages = pages.filter(|it| is_page(&it.file_name().unwrap().to_string_lossy()));
    let mut counts = [0, 0];
    for page in pages.chain([repository().join("README.md")]) {
        let text = fs::read_to_string(page).unwrap();
        let world = std::cell::LazyCell::new(readers_world);
        for (line, printed) in commands(&text) {
            if !line.contains("--print-")
                && NOT_RUN.iter().any(|(_, marks)| marks.iter().any(|mark| line.contains(mark)))
            {
                let command =
                    line[line.find("agentos ").unwrap()..].replace("9f2c…", &"0".repeat(64));
                assert_contains(
                    &shell(&world, &format!("{} --help", command.split(" #").next().unwrap()), 0),
                    "Usage:",
                );
                counts[1] += 1;
                continue;
            }
            let fails = printed.iter().any(|it| it.starts_with("error:"));
            world.model.extend(script_for(&line));
            let output = shell(&world, &fill_in(&world, &line), fails.into());
            let is_exact = |it: &&&str| !it.contains('…') && !it.contains("/home/you");
            printed.iter().filter(is_exact).for_each(|expected| assert_contains(&output, expected));
            counts[0] += 1;
        }
    }
    println!("{} were run, and {} only parsed", counts[0], counts[1]);
    assert!(counts[0] > counts[1]);
}

#[test]
fn only_one_crate_names_the_systems_own_api() {
    let mut pending = vec![repository().join("host")];
    while let Some(path) = pending.pop() {
        if path.ends_with("host/os") || path.ends_with("tests") {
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
