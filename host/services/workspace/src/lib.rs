//! The workspace service: workspaces, their threads, and the turns that add to them.
//!
//! It alone writes threads. A queue of file locks allows one turn per thread across processes.

mod errands;
#[cfg(test)]
mod fuzzing;
mod queue;
mod routing;
mod service;
mod threads;
mod transcript;
mod turn;
mod workspaces;

use agentos_bus::blocking;
pub use service::Workspaces;
