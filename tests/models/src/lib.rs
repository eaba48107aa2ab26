//! Test fixtures: tiny models with random weights, a hub that serves them on loopback,
//! and the real servers that `tests/peers` installs.

// Tests are the only callers, and a panic is how a test fails.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod hub;
mod peers;
mod tiny;

pub use hub::{FileRequest, InjectedFault, MockHub};
pub use peers::{PeerServer, librivox, peers};
pub use tiny::TinyModel;
