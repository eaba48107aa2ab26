//! Checks, approves, schedules and commits tool calls, and delivers plugins' events and timers.
//!
//! A call becomes a `Job` in `prepare`, waits its turn in `batch`, and is run by `execute`, which
//! makes attempts until one commits. An event or a timer is a job too, from `mail`.

mod approval;
mod arguments;
mod attempt;
mod audit;
mod batch;
mod capabilities;
mod catalog;
mod context;
mod dry_runs;
mod event_log;
mod execute;
mod folders;
mod guidance;
mod instances;
mod job;
mod limits;
mod mail;
mod mcp;
mod origin;
mod output_schema;
mod prepare;
mod prepared;
mod queue;
mod refusal;
mod resident;
mod schedule;
mod service;
mod slots;
mod steering;
mod storage;
mod undo;

pub use event_log::EventLog;
pub use service::{Orchestrator, Stay};

use agentos_bus::blocking;
