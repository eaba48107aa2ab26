use std::collections::BTreeMap;

use agentos_protocol::Code;
use agentos_test_models::{InjectedFault, MockHub};

use super::*;
use crate::ModelStore;

const NAME: &str = "maker/tiny/q4.gguf";

struct Fixture {
    hub: MockHub,
    store: ModelStore,
    bytes: Vec<u8>,
    home: TempDir,
}

impl Fixture {
    fn new(faults: impl IntoIterator<Item = InjectedFault>) -> Self {
        let hub = MockHub::start();
        let home = TempDir::new().unwrap();
        let bytes = TinyModel::GREETER.gguf(true);
        hub.publish("maker/tiny", "q4.gguf", bytes.clone());
        hub.inject_faults(faults);
        let variables = [("HF_ENDPOINT", hub.url.as_str()), ("HF_TOKEN", "hf_private")];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let cache = home.path().join("models");
        let store = ModelStore::new(&cache, home.path(), &BTreeMap::new(), &variables);
        Self { hub, store, bytes, home }
    }

    async fn pull(&self) -> Result<Vec<u8>, Failure> {
        Ok(fs::read(self.store.find(NAME).await?.run(|_| {}).await?).unwrap())
    }

    fn offsets(&self) -> Vec<usize> {
        self.hub.take_requests().into_iter().map(|request| request.offset).collect()
    }
}

#[tokio::test]
async fn folder_arrives_whole_and_the_token_stays_with_the_hub() {
    let fixture = Fixture::new([]);
    let mut progress = Vec::new();
    TinyModel::GREETER.save(&fixture.home.path().join("source"));
    fixture.hub.publish_folder("maker/plain", &fixture.home.path().join("source"));
    assert_eq!(fixture.store.open("maker/plain").await, Ok(None));

    let download = fixture.store.find("maker/plain").await.unwrap();
    let path = download.run(|bytes| progress.push(bytes)).await.unwrap();
    assert!(progress.len() > 4 && progress.is_sorted(), "{progress:?}");
    assert_eq!(generate(&mut load(&path, None).unwrap(), &user_prompt("Who?")).0, "Hi");
    assert_eq!(fixture.store.open("maker/plain").await, Ok(Some(path)));
    assert!(fixture.store.list().iter().any(|entry| entry.name == "maker/plain" && entry.stored));
    let with_token = fixture.hub.take_requests().into_iter().map(|request| request.has_token);
    assert_eq!(with_token.collect::<Vec<_>>(), [false, true, true, true]);
}

#[tokio::test]
async fn broken_connection_resumes_or_starts_again() {
    let fixture = Fixture::new([
        InjectedFault::DisconnectAfter(1000),
        InjectedFault::DisconnectAfter(500),
        InjectedFault::IgnoreRange,
    ]);
    assert!(fixture.pull().await.unwrap() == fixture.bytes);
    assert_eq!(fixture.offsets(), [0, 1000, 1500]);
}

#[tokio::test]
async fn download_that_keeps_breaking_says_so_and_goes_on_next_time() {
    let fixture = Fixture::new([
        InjectedFault::DisconnectAfter(2048),
        InjectedFault::DisconnectAfter(0),
        InjectedFault::DisconnectAfter(0),
    ]);
    let message = fixture.pull().await.unwrap_err().message;
    assert!(message.starts_with("the download of q4.gguf broke off at 2 KiB of "), "{message}");
    assert_eq!(fixture.store.open(NAME).await, Ok(None));
    assert!(fixture.pull().await.unwrap() == fixture.bytes);
    assert_eq!(fixture.offsets(), [0, 2048, 2048, 2048]);
}

#[tokio::test]
async fn wrong_bytes_are_deleted_and_never_used() {
    let fixture = Fixture::new([InjectedFault::CorruptByte]);
    let message = fixture.pull().await.unwrap_err().message;
    assert!(message.starts_with("q4.gguf arrived damaged"), "{message}");
    assert_eq!(fixture.store.open(NAME).await, Ok(None));
    assert!(fixture.pull().await.unwrap() == fixture.bytes);
}

#[tokio::test]
async fn two_downloads_of_one_model_fetch_it_once() {
    let fixture = Fixture::new([]);
    let (first, second) = tokio::join!(fixture.pull(), fixture.pull());
    assert!(first.unwrap() == fixture.bytes && second.unwrap() == fixture.bytes);
    assert_eq!(fixture.offsets(), [0]);
}

#[tokio::test]
async fn name_cannot_leave_the_cache() {
    let fixture = Fixture::new([]);
    for name in ["../x", "a/..", "a/b/../c.gguf", "/a/b", "a/b/c.txt", "a/b?c", "a//c.gguf", "qwen"]
    {
        let failure = fixture.store.open(name).await.unwrap_err();
        assert_eq!(failure.code, Code::NOT_FOUND, "{name}");
    }
}

#[tokio::test]
async fn sharded_weights_arrive_and_load() {
    let fixture = Fixture::new([]);
    let source = fixture.home.path().join("source");
    TinyModel::GREETER.save(&source);
    let whole = source.join("model.safetensors");
    let tensors = candle_core::safetensors::load(&whole, &candle_core::Device::Cpu).unwrap();
    fs::remove_file(whole).unwrap();
    let shard = |name: &String| format!("model-0000{}.safetensors", name.len() % 2);
    for file in tensors.keys().map(shard) {
        let part = tensors.clone().into_iter().filter(|(name, _)| shard(name) == file);
        candle_core::safetensors::save(&part.collect(), source.join(&file)).unwrap();
    }
    let files: Value = tensors.keys().map(|name| (name, shard(name))).collect();
    let index = "model.safetensors.index.json";
    fs::write(source.join(index), json!({"weight_map": files}).to_string()).unwrap();
    fixture.hub.publish_folder("maker/sharded", &source);

    let path = fixture.store.find("maker/sharded").await.unwrap().run(|_| {}).await.unwrap();
    assert_eq!(generate(&mut load(&path, None).unwrap(), &user_prompt("Who?")).0, "Hi");

    let outside = json!({"weight_map": {"a": "../a.safetensors"}}).to_string();
    fixture.hub.publish("maker/sharded", index, outside.into());
    let refusal = fixture.store.find("maker/sharded").await.err().unwrap();
    assert!(refusal.message.ends_with("lists no usable files"), "{refusal}");
}

#[tokio::test]
async fn token_is_read_from_the_file_of_hugging_faces_tools() {
    let Fixture { hub, home, .. } = Fixture::new([]);
    let user = home.path().to_str().unwrap();
    TinyModel::GREETER.save(&home.path().join("source"));
    hub.publish_folder("maker/plain", &home.path().join("source"));
    let variables = [("HF_ENDPOINT", hub.url.as_str()), ("HOME", user)];
    let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
    for (cache, has_token) in [("first", false), ("second", true)] {
        let store = ModelStore::new(&home.path().join(cache), home.path(), &[].into(), &variables);
        store.find("maker/plain").await.unwrap().run(|_| {}).await.unwrap();
        assert_eq!(hub.take_requests().iter().any(|it| it.has_token), has_token);
        fs::create_dir_all(home.path().join(".cache/huggingface")).unwrap();
        fs::write(home.path().join(".cache/huggingface/token"), "hf_private\n").unwrap();
    }
}
