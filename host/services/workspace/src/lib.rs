//! The workspace service: workspaces, their threads, and the turns that add to them.
//!
//! This crate alone writes threads. A queue of file locks allows one turn per thread across processes.

mod errands;
#[cfg(test)]
mod fuzzing;
mod queue;
mod routing;
mod service;
mod thread_store;
mod threads;
mod transcript;
mod turn;
mod workspaces;

use agentos_bus::blocking;
pub use service::Workspaces;
pub use thread_store::ThreadStore;
