//! The embedded engine. It knows nothing of the bus: [`Library`] finds and downloads a model's
//! files, and [`Chat`], [`Embedder`], [`Transcriber`] and [`Voiceprinter`] run them on the caller's
//! thread.

mod chat;
mod convolution;
mod decoder;
mod embedder;
mod library;
mod memory;
mod product;
mod speakers;
mod spectrum;
#[cfg(test)]
mod tests;
mod unusable;
mod vocabulary;
mod weights;
mod whisper;

pub use chat::{Call, Chat, Progress, Prompt, Reply};
pub use embedder::Embedder;
pub use library::{Download, Entry, Library};
pub use speakers::Voiceprinter;
pub use whisper::Transcriber;
