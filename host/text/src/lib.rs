//! Text and JSON from outside: decoding, measuring, and cutting down to be shown.

mod decode;
mod display;
pub mod json;

pub use decode::{decode, decode_lossy, read};
pub use display::{closest, count, is_unsafe, quote, shorten, size};
