//! The types that cross the bus. All of them serialise, and none holds a channel or a handle, so
//! that a broker could carry them between machines.

pub mod agent;
mod event;
mod failure;
pub mod goal;
pub mod history;
pub mod limit;
pub mod manifest;
pub mod memory;
pub mod message;
pub mod model;
mod names;
mod outcome;
pub mod plugin;
pub mod roster;
pub mod thread;
pub mod tool;
pub mod voice;
pub mod workspace;

pub use event::{Event, Notification, Request, SystemEvent};
pub use failure::{Code, Failure};
pub use names::{
    AgentName, CallId, GoalId, Id, InvalidName, PluginName, ThreadId, ToolName, WorkspaceName,
};
