//! The data of every bundled tool. The host fails a call whose data does not match its schema.

mod files;
mod git;
mod knowledge;
mod tasks;
mod web;

use std::{collections::BTreeSet, env};

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Running, World, batch_of};

/// Calls one plugin's tools, and remembers which.
struct Plugin<'a> {
    world: &'a World,
    name: &'static str,
    called: BTreeSet<String>,
}

impl Plugin<'_> {
    #[track_caller]
    fn data(&mut self, tool: &str, arguments: Value) -> Value {
        let tool = format!("{}_{tool}", self.name);
        let mut command =
            self.world.command(&["call", &tool, &arguments.to_string(), "--json", "--yes"]);
        command.env("PATH", env::var_os("PATH").unwrap()).env("TZ", "UTC");
        let mut line = Running::start(command).finish().ok().json().pop().unwrap();
        self.called.insert(tool);
        line["data"].take()
    }

    #[track_caller]
    fn check(&mut self, tool: &str, arguments: Value, expected: Value) {
        assert_eq!(self.data(tool, arguments), expected);
    }

    /// Follows `next` from the first page to the last, and returns each page's data.
    #[track_caller]
    fn pages(&mut self, tool: &str, mut arguments: Value) -> Vec<Value> {
        let mut pages = Vec::new();
        loop {
            let page = self.data(tool, arguments.clone());
            let next = page.get("next").map(|next| next.as_object().unwrap().clone());
            assert_eq!(page["truncated"], next.is_some());
            pages.push(page);
            let Some(next) = next else { return pages };
            arguments.as_object_mut().unwrap().extend(next);
        }
    }
}

/// Returns each tool's name, and checks that it has an output schema.
fn tool_names(world: &World) -> impl Iterator<Item = String> {
    world.run(&["tools", "--json"]).ok().json().into_iter().map(|tool| {
        assert_eq!(tool["output"]["type"], "object", "{tool}");
        tool["name"].as_str().unwrap().to_owned()
    })
}

fn check_plugin(name: &'static str, check: fn(&mut Plugin)) {
    let world = World::new();
    let mut plugin = Plugin { world: &world, name, called: BTreeSet::new() };
    check(&mut plugin);
    let tools = tool_names(&world).filter(|tool| tool.starts_with(&format!("{name}_")));
    assert_eq!(plugin.called, tools.collect::<BTreeSet<_>>(), "every tool has to be called");
}

/// Defines a test for each plugin, and one that fails if a bundled plugin has none.
macro_rules! plugin_tests {
    ($($test:ident: $name:literal => $check:path,)*) => {
        $(
            #[test]
            fn $test() {
                check_plugin($name, $check);
            }
        )*

        #[test]
        fn every_bundled_plugin_is_checked() {
            let world = World::new();
            let plugin = |tool: String| tool.split_once('_').unwrap().0.to_owned();
            let plugins: BTreeSet<_> = tool_names(&world).map(plugin).collect();
            assert_eq!(plugins, BTreeSet::from([$($name.to_owned()),*]));
        }
    };
}

plugin_tests! {
    calculator_returns_data: "calculator" => check_calculator,
    files_returns_data: "files" => files::check,
    git_returns_data: "git" => git::check,
    knowledge_returns_data: "knowledge" => knowledge::check,
    llm_returns_data: "llm" => check_llm,
    shell_returns_data: "shell" => check_shell,
    tasks_returns_data: "tasks" => tasks::check,
    web_returns_data: "web" => web::check,
}

fn check_calculator(plugin: &mut Plugin) {
    plugin.check("eval", json!({"expression": "6*7"}), json!({"result": "42", "truncated": false}));
    let zeros = "0".repeat(49);
    let warning = "The answer has 10001 characters, and its middle is left out. \
                   Use floor and mod to get other digits.";
    plugin.check(
        "eval",
        json!({"expression": "10^10000 + 7"}),
        json!({"result": format!("1{zeros}…{zeros}7"), "truncated": true, "warnings": [warning]}),
    );
}

fn check_llm(plugin: &mut Plugin) {
    plugin.world.model.extend([Reply::text("Paris.")]);
    let expected = json!({"text": "Paris.", "model": "ollama/mock"});
    plugin.check("ask", json!({"prompt": "The capital of France?"}), expected);
}

fn check_shell(plugin: &mut Plugin) {
    plugin.check(
        "run",
        json!({"command": "echo out; echo err >&2; exit 3"}),
        json!({
            "success": false,
            "exit_code": 3,
            "stdout": "out\n",
            "stderr": "err\n",
            "truncated": false,
        }),
    );
    let numbers =
        |first: u32| String::from_iter((first..=9999).map(|number| format!("{number}\n")));
    let long = plugin.data("run", json!({"command": "seq 9999"}));
    let id = long["output"].as_str().unwrap();
    let warning =
        format!("Earlier output is left out. To read or search it all: shell_output id={id}");
    assert_eq!(
        long,
        json!({
            "success": true,
            "exit_code": 0,
            "stdout": numbers(8800),
            "stderr": "",
            "truncated": true,
            "output": id,
            "warnings": [warning],
        }),
    );
    let pages = plugin.pages("output", json!({"id": id}));
    assert_eq!(String::from_iter(pages.iter().map(|it| it["text"].as_str().unwrap())), numbers(1));

    // A job lasts only as long as its process.
    let batch = batch_of(&[
        ("shell_run", json!({"command": "/bin/cat", "background": true, "outside": true})),
        ("shell_job", json!({"id": 1, "input": "hello", "wait_seconds": 120})),
    ]);
    let results = plugin.world.pipe(&["batch", "-", "--json", "--yes"], batch).ok().json();
    assert_eq!(
        results[1]["data"],
        json!({"success": true, "stdout": "hello\n", "stderr": "", "truncated": false, "job": 1})
    );
    plugin.called.insert("shell_job".into());
}
