//! The agents service: agent files, turns, handoffs, workers, the planner and the memory.
//!
//! A `turn` gives each recipient an `AgentLoop`: an `Agent` and its `Conversation`. That either
//! goes a step at a time or is driven by the `planner`. A worker is one more such loop.

mod agent;
mod agent_loop;
mod agent_store;
mod agents_md;
mod bm25;
mod brief_prompt;
mod budget;
mod context_window;
mod conversation;
mod definition;
mod fallback;
mod goal_store;
mod loop_detection;
mod memory;
mod planner;
mod service;
mod skills;
mod suggest;
mod tool_selection;
mod turn;
mod turn_context;

use agentos_bus::blocking;
pub use service::Agents;
