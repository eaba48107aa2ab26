//! The types that cross the bus, and the plain ones that several crates share. Whatever crosses
//! the bus serialises, and holds no channel or handle. Nothing here does I/O.

pub mod agent;
pub mod agent_files;
pub mod allowance;
pub mod attachment;
pub mod change;
mod erased;
mod event;
pub mod event_queue;
mod failure;
pub mod form;
pub mod goal;
pub mod history;
pub mod host_rule;
pub mod limits;
pub mod manifest;
pub mod mcp;
pub mod memory;
pub mod message;
pub mod model;
mod names;
mod outcome;
pub mod plugin;
pub mod plugin_management;
pub mod policy;
pub mod recording;
pub mod secret;
pub mod skill;
pub mod speaker;
pub mod thread;
pub mod thread_actions;
pub mod thread_reading;
pub mod thread_servers;
pub mod thread_store;
pub mod tool;
pub mod turn_event;
pub mod turn_settings;
pub mod unsent;
pub mod voice;
pub mod workspace;

pub use erased::Erased;
pub use event::{Event, Notification, Request, SystemEvent};
pub use failure::{Code, Failure};
pub use names::{
    AgentName, CallId, GoalId, Id, InvalidName, PluginName, SkillName, ThreadId, ToolName,
    WorkspaceName,
};
