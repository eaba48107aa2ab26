//! The models service: it settles which model answers, streams its replies, and embeds texts.
//!
//! Each API has a module that builds its requests and decodes its stream, with no I/O in either.
//! `transport` carries the bytes, and `fault` decides what a failure means.

mod anthropic;
mod choose;
mod embeddings;
mod fault;
mod hearing;
mod history;
#[cfg_attr(not(feature = "engine"), path = "no_engine.rs")]
mod local;
mod ollama;
mod openai;
mod person;
mod provider;
mod realtime;
mod remote;
mod service;
mod stream;
#[cfg(test)]
mod tests;
mod thinking;
mod tools;
mod transport;

pub use provider::key_variables;
pub use service::Models;
