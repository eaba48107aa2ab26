//! Outbound HTTP: the client that everything starts from, plugins' requests with their checks, and
//! the proxy for commands.

mod address;
mod client;
mod cookies;
mod dial;
mod fetch;
#[cfg(test)]
#[path = "../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
mod hop;
pub mod proxy;
mod route;
mod secrets;

pub use address::{is_loopback, is_private, is_public, is_secure};
use agentos_protocol::{Code, Failure};
pub use client::{cause, client};
pub use dial::PinnedClients;
pub use fetch::{Fetcher, Permissions};
pub use hop::Hop;
pub use secrets::Secrets;

fn invalid(problem: impl std::fmt::Display) -> Failure {
    Failure::new(Code::INVALID_ARGUMENTS, problem)
}
