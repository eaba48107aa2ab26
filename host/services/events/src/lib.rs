//! The events service: it delivers plugins' events, fires their timers, and acts on what they publish.
//!
//! It decides when. The orchestrator runs each handler, as it runs any call.

mod conversation;
mod deliver;
mod notices;
mod publish;
mod service;
mod timers;

pub use service::Events;
