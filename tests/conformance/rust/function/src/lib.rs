//! The function plugin that `tests/conformance/README.md` specifies.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use agentos_sdk::{
    Error, Event, Media, Output, Result, Value,
    commands::{self, Command},
    context::{self, Level},
    data, events, http, json,
    models::{self, Prompt},
    on, timers, tool, tools,
};

/// Say the text back.
#[tool(read)]
fn echo(
    /// What to say.
    text: String,
) -> String {
    text
}

#[data]
#[serde(rename_all = "lowercase")]
enum Size {
    Small,
    Large,
}

#[data]
struct Address {
    city: String,
    floor: Option<i64>,
}

/// Give the arguments back.
#[tool(read)]
fn order(
    item: String,
    count: Option<i64>,
    price: Option<f64>,
    gift: Option<bool>,
    tags: Option<Vec<String>>,
    size: Option<Size>,
    address: Option<Address>,
) -> Value {
    json!({
        "item": item,
        "count": count.unwrap_or(1),
        "price": price,
        "gift": gift.unwrap_or(false),
        "tags": tags.unwrap_or_default(),
        "size": size.unwrap_or(Size::Small),
        "city": address.as_ref().map(|address| &address.city),
        "floor": address.as_ref().and_then(|address| address.floor),
    })
}

#[data]
struct Summary {
    words: usize,
    first: Option<String>,
}

/// Count the words.
#[tool(read)]
fn summary(text: String) -> Output<Summary> {
    let words = text.split_whitespace().count();
    let first = text.split_whitespace().next().map(str::to_owned);
    Output::new(format!("{words} words"), Summary { words, first })
}

/// Give an image.
#[tool(read)]
fn picture() -> Media {
    Media::new("image/png", [0x89, 0x50, 0x00, 0xff])
}

/// Log and report progress, and give nothing.
#[tool(read)]
fn note(text: String) {
    context::log(Level::Warn, &text);
    context::progress(1, Some(2), &text);
}

/// Fail.
#[tool(read)]
fn fail(message: String, code: Option<String>) -> Result {
    let error = Error::new(message);
    Err(match code {
        Some(code) => error.with_code(code),
        None => error,
    })
}

/// Panic.
#[tool(read)]
fn crash(message: String) {
    panic!("{message}"); // the crash line
}

/// Read a file.
#[tool(read)]
fn load(#[path(read)] path: PathBuf) -> Result<String> {
    Ok(fs::read_to_string(path)?)
}

/// Write a file.
#[tool]
fn save(#[path(write)] path: PathBuf, text: String, fail: Option<bool>) -> Result {
    fs::write(path, text)?;
    if fail == Some(true) { Err(Error::new("told to fail")) } else { Ok(()) }
}

/// Read a file that is not the declared one.
#[tool(read)]
fn stray(#[path(read)] path: PathBuf, other: String) -> Result<String> {
    load(path)?;
    load(other.into())
}

/// Write, though it is a read tool.
#[tool(read)]
fn scribble(#[path(read)] path: PathBuf) -> Result {
    Ok(fs::write(path, "scribble")?)
}

fn write_and_list(root: &str, name: &str, text: &str) -> Result<Value> {
    let folder = PathBuf::from(root).join("shelf");
    let mut found = json!({});
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(name), text)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        found[&*entry.file_name().to_string_lossy()] = fs::read_to_string(entry.path())?.into();
    }
    Ok(found)
}

/// Write in the cache.
#[tool(read)]
fn stash(name: String, text: String) -> Result<Value> {
    write_and_list("/.agentos/cache", &name, &text)
}

/// Write in the user's notes.
#[tool]
fn jot(text: String, #[confirm] name: Option<String>) -> Result<Value> {
    write_and_list("/.agentos/knowledge", name.as_deref().unwrap_or("note.md"), &text)
}

/// Give context for a message.
#[tool(read, context)]
fn recall(message: String) -> String {
    format!("Recalled for {message}")
}

fn describe_response(response: http::Response) -> Value {
    let kind = response.header("Content-Type");
    json!({"status": response.status, "type": kind, "body": response.text()})
}

/// Send a GET.
#[tool(read, category = "network")]
fn get(url: String) -> Result<Value> {
    http::get(url).header("x-test", "yes").send().map(describe_response)
}

/// Send a POST.
#[tool(external)]
fn post(url: String, text: String) -> Result<Value> {
    http::post(url).json(json!({"text": text})).send().map(describe_response)
}

/// Publish an event.
#[tool]
fn announce(text: String) -> Result {
    events::publish("plugin.announced", json!({"text": text}))
}

/// Set a timer.
#[tool]
fn remind(id: String, seconds: u64) -> Result {
    timers::schedule(&id, SystemTime::now() + Duration::from_secs(seconds))
}

/// Cancel a timer.
#[tool]
fn forget(id: String) -> Result {
    timers::cancel(&id)
}

#[on("plugin.ping")]
fn on_ping(event: Event) -> Result {
    if event.payload["fail"] == true {
        return Err(Error::new("told to fail"));
    }
    let heard = json!({"topic": event.topic, "source": event.source, "payload": event.payload});
    Ok(fs::write("/.agentos/data/heard.json", heard.to_string())?)
}

#[on("timer")]
fn on_timer(event: Event) -> Result {
    on_ping(event)
}

/// Give the settings and some of the context.
#[tool(read)]
fn settings() -> Result<Value> {
    let settings: Value = context::settings()?;
    let current = context::current();
    let workspace = &current["workspace"];
    let timers_fire = &current["timers_fire"];
    Ok(json!({"settings": settings, "workspace": workspace, "timers_fire": timers_fire}))
}

/// Ask the model.
#[tool(read)]
fn complete(prompt: String) -> Result<Value> {
    let reply = models::complete(Prompt::new(prompt).instructions("Be brief.").temperature(0.5))?;
    Ok(json!({"model": reply.model, "text": reply.text}))
}

/// Embed texts.
#[tool(read)]
fn embed(texts: Vec<String>) -> Result<Value> {
    let embeddings = models::embed(texts)?;
    Ok(json!({"model": embeddings.model, "vectors": embeddings.vectors}))
}

/// Run a command.
#[tool(external)]
fn run(argv: Vec<String>, stdin: Option<String>, stream: Option<bool>) -> Result<Value> {
    let command = Command::new(argv).stdin(stdin.unwrap_or_default());
    let output = commands::run(if stream == Some(true) { command.stream() } else { command })?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    Ok(json!({"status": output.status, "stdout": stdout, "stderr": stderr}))
}

/// Call another tool.
#[tool]
fn relay(name: String, path: String) -> Result<Value> {
    let result = tools::call(&name, json!({"path": path}))?;
    let names: Vec<_> = tools::available()?.into_iter().map(|tool| tool.name).collect();
    Ok(json!({"text": result.text, "data": result.data, "available": names}))
}

agentos_sdk::plugin! {
    tools: [
        echo, order, picture, note, fail, crash, load, save, stray, scribble, stash, jot, recall,
        get, post, announce, remind, forget, settings, complete, embed, run, summary, relay,
    ],
    handlers: [on_ping, on_timer],
    data: true,
    cache: true,
    knowledge: true,
    net: ["*"],
    secrets: [{ name: "KEY", origin: "https://api.example.com", send: bearer }],
    publish: ["plugin.announced"],
    models: true,
    commands: ["sh -c"],
    calls: ["files"],
}
