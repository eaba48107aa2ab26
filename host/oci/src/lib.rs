//! Components in OCI registries, Docker's logins, and cosign's signatures.
//!
//! A registry is trusted with nothing: whatever it sends is bounded in size and checked against its
//! digest. The crate knows neither the home nor plugins.

mod artifact;
mod challenge;
mod client;
mod digest;
mod docker_login;
#[cfg(test)]
#[path = "../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
mod manifest;
mod reference;
mod repository;
mod signature;
mod versions;

pub use artifact::Artifact;
pub use digest::ContentDigest;
pub use reference::{Reference, SCHEME};
pub use repository::Repository;
pub use signature::{Signer, SignerOptions};
pub use versions::{is_version, newer_version, tag_of_version};
