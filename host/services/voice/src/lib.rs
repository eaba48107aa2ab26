//! The voice service: it listens, tells who spoke, and speaks replies.
//!
//! The models run in the models service, and a spoken message takes the path of a typed one.

mod answer;
mod ears;
mod mouth;
mod programs;
mod recordings;
mod service;
mod speakers;
mod understand;
mod wake;

pub use service::Voice;
