//! The call pipeline: check, approve, schedule, run, commit and audit.
//!
//! `catalog` resolves a call to a `ToolHandler`, which is a `plugin_tool`, an `mcp_tool` or a
//! `host_tool`. It waits its turn in a `batch` or the `queue`, and `pipeline` takes it to its result.

mod agents_md;
mod approval;
mod arguments;
mod audit;
mod batch;
mod catalog;
mod commands;
mod commit;
mod context_tools;
mod dry_runs;
mod event_handlers;
mod grant_checks;
mod handler;
mod host_tool;
mod inner_calls;
mod mcp_servers;
mod mcp_tool;
mod output_schema;
mod pipeline;
mod plugin_health;
mod plugin_management;
mod plugin_reload;
mod plugin_tool;
mod queue;
mod recording;
mod request;
mod schedule;
mod sequence;
mod service;
mod shared_completions;
mod slots;
mod thread_servers;
mod undo;

pub use host_tool::{Files, HostProposal, HostTool, HostToolBody, HostTools};
pub use service::{Orchestrator, RunMode};
