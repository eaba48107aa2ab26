//! A mock of the host for native tests. Each thread, and so each test, has its own.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde_json::{Value, json};

use crate::{
    Error, Result,
    commands::Output,
    documents::Operation,
    http::{RequestParts, Response},
};

#[derive(Default)]
pub(crate) struct MockHost {
    pub(crate) settings: Option<Value>,
    pub(crate) published: Vec<(String, Value)>,
    pub(crate) timers: BTreeMap<String, SystemTime>,
    pub(crate) responses: VecDeque<Response>,
    pub(crate) completions: VecDeque<String>,
    pub(crate) embeddings: VecDeque<Vec<Vec<f32>>>,
    pub(crate) outputs: VecDeque<Output>,
    pub(crate) tool_results: VecDeque<Value>,
}

thread_local! {
    pub(crate) static MOCK_HOST: RefCell<MockHost> = RefCell::default();
}

fn take_queued<T>(
    what: &str,
    asked: &str,
    queue: fn(&mut MockHost) -> &mut VecDeque<T>,
) -> Result<T> {
    MOCK_HOST.with_borrow_mut(|host| queue(host).pop_front()).ok_or_else(|| {
        Error::new(format!("there is no host to answer {asked}"))
            .hint(format!("In a test, call agentos_sdk::testing::queue_{what} first."))
            .with_code("unavailable")
    })
}

pub(crate) fn current() -> String {
    let settings = MOCK_HOST.with_borrow(|host| host.settings.clone());
    json!({"settings": settings.unwrap_or(json!({}))}).to_string()
}

pub(crate) fn log(level: &str, message: &str) {
    eprintln!("{level}: {message}");
}

pub(crate) fn progress(done: u64, total: Option<u64>, message: &str) {
    let total = total.map(|total| format!("/{total}")).unwrap_or_default();
    eprintln!("{done}{total}: {message}");
}

/// A native test has no other instances, so each task is done where it is spawned.
pub(crate) fn spawn(_: &str) -> Option<u32> {
    None
}

pub(crate) fn join(task: u32) -> Result<String> {
    Err(Error::new(format!("there is no open task {task}")))
}

pub(crate) fn cancel_task(_: u32) {}

pub(crate) fn convert(_: Operation, _: &str, _: &[u8]) -> Result<(String, Vec<Vec<u8>>)> {
    Err(Error::new("there is no host to convert documents")
        .hint("Try this tool with `agentos call`.")
        .with_code("unavailable"))
}

pub(crate) fn publish(topic: &str, payload: &str) -> Result {
    let event = (topic.to_owned(), serde_json::from_str(payload)?);
    MOCK_HOST.with_borrow_mut(|host| host.published.push(event));
    Ok(())
}

pub(crate) fn schedule(id: &str, unix_millis: u64) -> Result {
    let due = UNIX_EPOCH + Duration::from_millis(unix_millis);
    MOCK_HOST.with_borrow_mut(|host| host.timers.insert(id.to_owned(), due));
    Ok(())
}

pub(crate) fn cancel(id: &str) -> Result {
    MOCK_HOST.with_borrow_mut(|host| host.timers.remove(id));
    Ok(())
}

pub(crate) fn complete(request: &str) -> Result<String> {
    let text = take_queued("completion", request, |host| &mut host.completions)?;
    Ok(json!({"text": text, "model": "test"}).to_string())
}

pub(crate) fn embed(request: &str) -> Result<String> {
    let vectors = take_queued("embeddings", request, |host| &mut host.embeddings)?;
    Ok(json!({"vectors": vectors, "model": "test"}).to_string())
}

pub(crate) fn run(request: &str, _stdin: &[u8]) -> Result<Output> {
    take_queued("output", request, |host| &mut host.outputs)
}

pub(crate) fn shell(request: &str) -> Result<String> {
    let Output { status, stdout, stderr } = run(request, &[])?;
    let [stdout, stderr] =
        [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(json!({"status": status, "stdout": stdout, "stderr": stderr, "truncated": false, "notes": []}).to_string())
}

pub(crate) fn job(request: &str) -> Result<String> {
    shell(request)
}

pub(crate) fn call_tool(name: &str, _arguments: &str) -> Result<String> {
    Ok(take_queued("tool_result", name, |host| &mut host.tool_results)?.to_string())
}

pub(crate) fn available_tools() -> Result<String> {
    Ok("[]".into())
}

pub(crate) fn fetch(RequestParts { method, target, .. }: &RequestParts) -> Result<Response> {
    let scheme = if target.is_secure { "https" } else { "http" };
    let asked = format!("{method} {scheme}://{}{}", target.authority, target.path);
    take_queued("response", &asked, |host| &mut host.responses)
}
