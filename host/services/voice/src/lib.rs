//! The voice service: it listens, tells who spoke, and speaks replies.
//!
//! The models run in the models service, and a spoken message takes the path of a typed one.

mod audio_files;
mod listener;
mod programs;
mod service;
mod speak;
mod speakers;
mod speech_output;
mod transcript;
mod wake_phrase;

pub use service::Voice;
