//! The home that every `agentos` process shares: its layout, config files, secrets and inbox.

pub mod config;
#[cfg(test)]
#[path = "../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
pub mod inbox;
mod layout;
pub mod project;
pub mod secrets;
pub mod variables;
pub mod yaml;

pub use layout::{Home, STARTER_AGENTS};
