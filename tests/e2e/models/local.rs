//! The embedded engine, with tiny models from a hub on loopback.

use std::{fs, io::Write, ops::Deref, os::unix::fs::symlink, path::PathBuf, process::Command};

use agentos_test_models::{InjectedFault, MockHub, TinyModel, peers};
use serde_json::json;

use crate::support::{Output, Running, World, assert_contains, eventually, hosted::shared_cache};

pub(super) const QWEN: [&str; 2] = ["Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf"];

/// A world with no key, no model in its Ollama, and downloads of its own.
pub(super) struct OfflineWorld {
    world: World,
    pub(super) hub: MockHub,
    cache: PathBuf,
}

impl Deref for OfflineWorld {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl OfflineWorld {
    pub(super) fn new() -> Self {
        let world = World::new();
        world.model.install([]);
        world.write(world.home.join("agents/assistant.yaml"), "instructions: Help.\ntools: []");
        let cache = world.home.with_file_name("cache");
        let compiled = shared_cache().join("compiled");
        [&cache, &compiled].iter().try_for_each(fs::create_dir_all).unwrap();
        symlink(compiled, cache.join("compiled")).unwrap();
        Self { world, hub: MockHub::start(), cache }
    }

    pub(super) fn with_qwen(self) -> Self {
        self.hub.publish(QWEN[0], QWEN[1], TinyModel::GREETER.gguf(true));
        self
    }

    pub(super) fn with_smollm2(self) -> Self {
        let folder = self.cache.with_file_name("smollm2");
        TinyModel { family: "llama", ..TinyModel::GREETER }.save(&folder);
        self.hub.publish_folder("HuggingFaceTB/SmolLM2-135M-Instruct", &folder);
        self
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.world.command(arguments);
        command.env("AGENTOS_CACHE", &self.cache).env("HF_ENDPOINT", &self.hub.url);
        command.env_remove("OPENAI_API_KEY").env_remove("ANTHROPIC_API_KEY");
        command
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Output {
        Running::start(self.command(arguments)).finish()
    }
}

const HELLO: &[&str] = &["run", "Hello", "--model", "local/qwen3-4b"];

#[test]
fn pull_is_listed_and_then_needs_no_hub() {
    let world = OfflineWorld::new().with_qwen();
    let first = || world.run(&["models", "list", "local", "--json"]).ok().json().remove(0);
    assert_eq!((&first()["model"], &first()["ready"]), (&json!("local/qwen3-4b"), &json!(false)));
    let pulled = world.run(&["models", "pull", "local/qwen3-4b"]).ok();
    assert_contains(&pulled.stderr, "note: downloading local/qwen3-4b (");
    assert_eq!((first()["ready"].take(), world.hub.take_requests().len()), (json!(true), 1));

    let mut command = world.command(HELLO);
    command.env("HF_ENDPOINT", world.model.url());
    assert_eq!(Running::start(command).finish().ok().stdout, "Hi\n");
}

#[test]
fn killed_download_goes_on_where_it_stopped() {
    let world = OfflineWorld::new().with_qwen();
    world.hub.inject_faults([InjectedFault::StallAfter(4096)]);
    let mut running = Running::start(world.command(HELLO));
    running.close_input();
    let files = || fs::read_dir(world.cache.join("models").join(QWEN[0])).into_iter().flatten();
    eventually(|| files().any(|it| it.unwrap().metadata().unwrap().len() == 4096));
    running.kill();
    assert_eq!(world.run(HELLO).ok().stdout, "Hi\n");
    assert_eq!(world.hub.take_requests().iter().map(|it| it.offset).collect::<Vec<_>>(), [0, 4096]);
}

#[test]
fn broken_download_says_how_far_it_came() {
    let world = OfflineWorld::new().with_qwen();
    world.hub.inject_faults([
        InjectedFault::DisconnectAfter(1024),
        InjectedFault::DisconnectAfter(0),
        InjectedFault::DisconnectAfter(0),
    ]);
    // Whoever asks for a local model does not want their text sent away for lack of a download.
    world.configure("fallback_model: openai/mock");
    let output = world.run(HELLO).fails("the download of Qwen3-4B-Q4_K_M.gguf broke off at 1 KiB");
    assert_contains(&output.stderr, "Try again, and it goes on from there.");
}

#[test]
fn damaged_download_is_named_and_pull_mends_it() {
    let world = OfflineWorld::new().with_qwen();
    world.run(HELLO).ok();
    let file = world.cache.join("models").join(QWEN.join("/"));
    let mut bytes = fs::read(&file).unwrap();
    bytes[100_000] ^= 1;
    fs::write(&file, bytes).unwrap();
    world.run(HELLO).fails(
        "Qwen3-4B-Q4_K_M.gguf is damaged: its checksum is wrong\n  \
        To download it again: agentos models pull local/qwen3-4b",
    );
    world.run(&["models", "pull", "qwen3-4b"]).ok();
    assert_eq!(world.run(HELLO).ok().stdout, "Hi\n");
}

#[test]
fn config_names_a_file_in_place_of_any_download() {
    let world = OfflineWorld::new();
    world.configure("local_models: {qwen3-4b: ~/work/mine.gguf}");
    world.run(HELLO).fails("mine.gguf, which is not there\n  Correct `local_models`");
    world.write("mine.gguf", "<html>Sign in</html>");
    world.run(HELLO).fails("mine.gguf is damaged, or is not a model");
    world.write("mine.gguf", TinyModel::GREETER.gguf(false));
    assert_eq!(world.run(&["run", "Hello"]).ok().stdout, "Hi\n");
}

#[test]
fn model_too_large_for_memory_is_refused_before_it_is_read() {
    let world = OfflineWorld::new();
    TinyModel::GREETER.save(&world.folder.join("huge"));
    let size = 1_u64 << 39;
    let index = json!({"more": {"dtype": "BF16", "shape": [size / 2], "data_offsets": [0, size]}});
    let index = index.to_string().into_bytes();
    // The file is sparse, so it takes no room.
    let mut file = fs::File::create(world.folder.join("huge/more.safetensors")).unwrap();
    file.write_all(&[&(index.len() as u64).to_le_bytes()[..], &index].concat()).unwrap();
    file.set_len(size + 4096).unwrap();
    world.configure("local_models: {huge: ~/work/huge}");
    let output = world.run(&["run", "Hi", "--model", "local/huge"]).fails("too little memory: ");
    assert_contains(&output.stderr, "huge needs 1024.3 GiB, which is ");
}

#[test]
fn embedded_call_runs_a_real_plugin() {
    let world = OfflineWorld::new();
    world.write("caller.gguf", TinyModel::CALLER.gguf(false));
    world.configure("local_models: {caller: ~/work/caller.gguf}");
    world.install("steady", &[]);
    let agent = "instructions: Help.\ntools: [steady_about]\nmax_steps: 1\ntemperature: 0";
    world.write(world.home.join("agents/assistant.yaml"), agent);
    world.run(&["run", "Go", "--model", "local/caller"]).fails("reached its limit of 1 step\n");
    assert_contains(&world.read(world.thread_file()), "build-000000");
}

#[test]
fn ctrl_c_stops_the_engine_and_the_chat_goes_on() {
    let world = OfflineWorld::new();
    let endless = TinyModel { bigrams: &[["Ċ", "Hi"], ["Hi", "Hi"]], ..TinyModel::RANDOM };
    world.write("endless.gguf", endless.gguf(false));
    world.write(
        world.home.join("agents/assistant.yaml"),
        "instructions: Go.\ntools: []\ntemperature: 0",
    );
    world.configure("local_models: {endless: ~/work/endless.gguf}");
    let mut chat = Running::start(world.command(&["chat", "--model", "local/endless"]));
    chat.send("Go\n");
    chat.wait_for("HiHi");
    chat.interrupt();
    chat.wait_for("stopped");
    // This needs the model, so it would wait for a reply that was still being written.
    chat.send("/tools\n");
    let output = chat.finish().ok();
    assert!(output.stdout.len() < 4096 && !output.stderr.contains("length limit"), "{output:?}");
}

#[test]
#[ignore = "needs MiniLM: make test-full"]
fn plugin_gets_local_embeddings_that_put_like_with_like() {
    let world = World::with_reach(&["--allow-models"]);
    let files = json!({"all-minilm": peers().join("minilm")});
    world.configure(&format!("embedding_model: local/all-minilm\nlocal_models: {files}"));
    let texts = ["My dog is ill", "The puppy needs a vet", "Tax returns are due in April"];
    let reply = world.call_tool("reach_embed", json!({"texts": texts}));
    let mut reply: serde_json::Value = reply.text().parse().unwrap();
    let [dog, puppy, tax]: [Vec<f32>; 3] = serde_json::from_value(reply["vectors"].take()).unwrap();
    let similarity = |other: &[f32]| dog.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
    assert!(dog.len() == 384 && similarity(&puppy) > 0.5 && similarity(&tax) < 0.2);
}
