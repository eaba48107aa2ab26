//! The runtime as a library, and plugins that an agent builds.

mod agent_plugins;
mod closures;
mod components;
pub(crate) mod examples;
mod outside_crate;
