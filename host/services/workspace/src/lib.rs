//! The workspace service: workspaces, their threads, and the turns that add to them.
//!
//! This crate alone writes threads. A queue of file locks allows one turn per thread across
//! processes.

mod background_turns;
#[cfg(test)]
mod fuzzing;
mod outline;
mod rewind;
mod routing;
mod search;
mod service;
mod thread_actions;
mod thread_queue;
mod thread_reading;
mod thread_store;
mod threads;
mod ticket_lock;
mod transcript;
mod turn;
mod turn_recorder;
mod unsent;
mod workspaces;

use agentos_bus::blocking;
pub use service::Workspaces;
pub use thread_store::ThreadStore;
