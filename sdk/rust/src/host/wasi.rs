//! The imports of `agentos:plugin`.

pub(crate) use crate::component::bindings::agentos::plugin::{
    context::{current, log, progress},
    parallel::{cancel as cancel_task, spawn},
};
use crate::{
    Error, Result,
    commands::Output,
    component::bindings::agentos::plugin::{
        commands, documents, events, models, parallel, timers, tools, types::Failure,
    },
    documents::Operation,
};

pub(super) fn error(failure: Failure) -> Error {
    Error::new(failure.message).with_code(failure.code)
}

pub(crate) fn join(task: u32) -> Result<String> {
    parallel::join(task).map_err(error)
}

pub(crate) fn convert(
    operation: Operation,
    request: &str,
    input: &[u8],
) -> Result<(String, Vec<Vec<u8>>)> {
    let function = match operation {
        Operation::Read => documents::read,
        Operation::Unpack => documents::unpack,
        Operation::Date => documents::date,
        Operation::Write => documents::write,
    };
    function(request, input).map(|reply| (reply.data, reply.files)).map_err(error)
}

pub(crate) fn publish(topic: &str, payload: &str) -> Result {
    events::publish(topic, payload).map_err(error)
}

pub(crate) fn schedule(id: &str, unix_millis: u64) -> Result {
    timers::schedule(id, unix_millis).map_err(error)
}

pub(crate) fn cancel(id: &str) -> Result {
    timers::cancel(id).map_err(error)
}

pub(crate) fn complete(request: &str) -> Result<String> {
    models::complete(request).map_err(error)
}

pub(crate) fn embed(request: &str) -> Result<String> {
    models::embed(request).map_err(error)
}

pub(crate) fn run(request: &str, stdin: &[u8]) -> Result<Output> {
    let commands::Output { status, stdout, stderr } =
        commands::run(request, stdin).map_err(error)?;
    Ok(Output { status, stdout, stderr })
}

pub(crate) fn shell(request: &str) -> Result<String> {
    commands::shell(request).map_err(error)
}

pub(crate) fn job(request: &str) -> Result<String> {
    commands::job(request).map_err(error)
}

pub(crate) fn call_tool(name: &str, arguments: &str) -> Result<String> {
    tools::call(name, arguments).map_err(error)
}

pub(crate) fn available_tools() -> Result<String> {
    tools::available().map_err(error)
}
