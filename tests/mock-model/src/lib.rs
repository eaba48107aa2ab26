//! A scripted model server on loopback, for tests. It speaks the APIs of Ollama, OpenAI (chat
//! completions and Responses) and Anthropic.
//!
//! ```ignore
//! let model = MockModel::start([
//!     Reply::call("files_read", json!({"path": "a.txt"})),
//!     Reply::text("It says hello."),
//! ]);
//! command.envs(model.environment()).args(["--model", "ollama/mock"]);
//! // ...
//! assert_eq!(model.requests()[1].results(), ["hello"]);
//! ```
//!
//! A chat request that the real provider would refuse, or that comes after the script's end,
//! gets status 400 and fails the test when the server is dropped. Requests for embeddings take
//! nothing from the script: each text gets its [`embedding`]. A path that no API has gets 404, and
//! fails nothing.

// Tests are the only callers, and a panic is how a test fails.
#![allow(clippy::expect_used)]

mod anthropic;
mod embeddings;
mod http;
mod pairing;
mod reply;
mod request;
mod responses;
mod routes;
mod rules;
mod server;
#[cfg(test)]
mod tests;

pub use embeddings::embedding;
pub use reply::{Gate, Reply};
pub use request::{Dialect, Request, without_time};
pub use server::{Installed, MockModel};
