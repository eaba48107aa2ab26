//! The models service: it resolves which model answers, streams its replies, and embeds texts.
//!
//! Each API has a module that builds its requests and decodes its stream, with no I/O in either.
//! `transport` carries the bytes, `error` classifies a failure, and `retry` decides whether to try
//! again.

mod anthropic;
mod confirm;
mod default_model;
mod embedding_model;
mod embeddings;
mod error;
mod history;
#[cfg_attr(not(feature = "engine"), path = "no_engine.rs")]
mod local;
mod model;
mod ollama;
mod openai;
mod provider;
mod realtime;
mod remote;
mod request;
mod responses;
mod retry;
mod service;
mod speech;
mod stream;
#[cfg(test)]
mod tests;
mod thinking;
mod tools;
mod transport;

pub use model::Model;
pub use provider::key_variables;
pub use service::Models;
