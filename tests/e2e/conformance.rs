//! One suite for every SDK, over the plugins that `tests/conformance/README.md` specifies.

mod calls;
mod notes;
mod reach;

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Mutex};

use calls::*;
use notes::*;
use reach::*;
use serde_json::{Value, json};

use crate::{
    devkit::workshop::{Workshop, in_each_language, kept, repository, sources},
    support::{Called, World, eventually},
};

in_each_language!(
    manifest_comes_from_the_source,
    arguments_arrive_typed_with_their_defaults,
    unfit_arguments_are_refused,
    results_are_text_data_media_or_nothing,
    return_type_gives_the_output_schema_and_the_model_gets_only_the_text,
    errors_keep_their_code_and_message,
    crash_names_its_message_and_line,
    files_land_on_success_only,
    files_beyond_the_grant_the_arguments_or_the_effect_are_denied,
    settings_and_context_arrive,
    cache_lasts_between_read_calls,
    notes_change_once_granted_and_can_be_undone,
    marked_argument_is_confirmed,
    context_tool_adds_to_the_message,
    http_gets_and_posts_where_it_is_granted,
    secret_reaches_the_server_and_not_the_result,
    events_are_published_and_handled,
    timers_fire_unless_cancelled,
    models_answer_once_granted,
    commands_run_once_granted,
    other_tools_are_called_once_granted,
    command_is_streamed_only_on_request,
    service_keeps_its_state_until_a_write_is_discarded,
    service_hears_that_a_chat_started_it,
);

fn project(language: &str, kind: &str) -> PathBuf {
    repository().join("tests/conformance").join(language).join(kind)
}

/// Builds each project once, and remembers a failure too.
fn built(language: &str, kind: &str) -> String {
    static BUILT: Mutex<BTreeMap<PathBuf, Result<String, String>>> = Mutex::new(BTreeMap::new());
    let source = project(language, kind);
    let copy = kept("conformance").join(language).join(kind);
    let files = sources(&source);
    let build = || {
        let workshop = Workshop::new();
        agentos_storage::files::if_present(fs::remove_dir_all(&copy)).unwrap();
        for file in files {
            workshop.world.write(copy.join(&file), fs::read(source.join(&file)).unwrap());
        }
        let output = workshop.run(&copy, "agentos plugins build --json", "");
        let line = output.json().pop().ok_or(output.stderr)?;
        Ok(line["file"].as_str().unwrap().into())
    };
    let outcome = BUILT.lock().unwrap().entry(copy.clone()).or_insert_with(build).clone();
    outcome.unwrap_or_else(|log| panic!("{log}"))
}

/// A world with the function plugin installed.
fn installed(language: &str, grants: &[&str]) -> World {
    let world = World::new();
    world.run(&[&["plugins", "install", &built(language, "function")], grants].concat()).ok();
    world
}

#[track_caller]
fn call(world: &World, tool: &str, arguments: Value) -> Called {
    world.call_tool(&format!("conformance_{tool}"), arguments)
}

#[track_caller]
fn data(called: &Called) -> Value {
    let text = called.text();
    text.parse().expect(text)
}

fn service_keeps_its_state_until_a_write_is_discarded(language: &str) {
    let world = World::new();
    world.run(&["plugins", "install", &built(language, "service")]).ok();
    let add = || ("tally_add", json!({}));
    let results = world.run_batch(&[add(), add(), ("tally_add", json!({"fail": true})), add()]);
    results[2].fails("failed", "told to fail");
    let expected = [(1, 1), (2, 2), (3, 1)].map(|it| json!({"count": it.0, "calls": it.1}));
    assert_eq!([0, 1, 3].map(|index| data(&results[index])), expected);
}

fn service_hears_that_a_chat_started_it(language: &str) {
    let world = World::new();
    let service = built(language, "service");
    world.run(&["plugins", "install", &service, "--allow-subscribe", "service.started"]).ok();
    world.call_tool("tally_add", json!({})).text();
    let started = world.home.join("plugins/tally/data/started");
    assert!(!world.exists(&started));
    let chat = world.idle_chat();
    eventually(|| world.exists(&started));
    chat.finish().ok();
    assert_eq!(world.read(&started), "_host 1");
}
