//! What the tests of models share: tiny ones with random weights, a hub that serves them on
//! loopback, and the real servers that `tests/peers` installs.

// Tests are the only callers, and a panic is how a test fails.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod hub;
mod peers;
mod tiny;

pub use hub::{Hub, Mishap, Visit};
pub use peers::{Server, librivox, peers};
pub use tiny::Tiny;
