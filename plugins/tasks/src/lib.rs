//! The `tasks` plugin.
//!
//! The file has all the tasks, and one timer stands for its earliest reminder. So a timer that is
//! out of date does no harm: its handler looks at the file, and fires only what is due there.
//! `store`, `reminder_log`, `turn`, `tools` and `handlers` touch the host. The rest is pure, and
//! is told the time.

mod by_title;
mod change;
mod extracted;
mod file;
mod handlers;
mod listing;
mod preconditions;
mod reminder_log;
mod reminders;
mod service;
mod store;
mod task;
#[cfg(test)]
mod tests;
mod time;
mod tools;
mod turn;

agentos_sdk::plugin! {
    service: service::ServiceState,
    data: true,
    cache: true,
    models: true,
    publish: ["plugin.notice", "plugin.task_created", "plugin.agent_requested"],
    tools: [tools::create, tools::list, tools::update, tools::complete, tools::delete, tools::run],
    handlers: [handlers::on_timer, handlers::on_started, handlers::extract],
}
