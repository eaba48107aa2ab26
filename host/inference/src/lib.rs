//! The embedded inference engine, with no knowledge of the bus. [`ModelStore`] finds and downloads
//! a model's files, and [`ChatModel`], [`Embedder`], [`Transcriber`] and [`SpeakerEmbedder`] run
//! them on the caller's thread.

mod chat;
mod convolution;
mod decoder;
mod embedder;
mod error;
#[cfg_attr(not(target_arch = "x86_64"), path = "no_kernels.rs")]
mod kernels;
mod matmul;
mod mel;
mod memory;
mod model_store;
mod speaker_embedder;
#[cfg(test)]
mod tests;
mod vocabulary;
mod weights;
mod whisper;

pub use chat::{ChatModel, GeneratedToolCall, Generation, LoadOptions, Progress, Prompt};
pub use embedder::Embedder;
pub use model_store::{Download, LocalModelEntry, ModelStore};
pub use speaker_embedder::SpeakerEmbedder;
pub use whisper::Transcriber;
