//! End-to-end tests: the real binary and real components, against a scripted model server.
//!
//! They link as one program, and share one compile cache, so that they stay quick.

// Clippy excuses only the bodies of tests, and a panic is how a helper fails one too.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod approvals;
mod architecture;
mod bundled;
mod capabilities;
mod chat;
mod code_mode;
mod components;
mod configuration;
#[cfg(target_os = "linux")]
mod confined;
mod conformance;
mod conversation;
mod devkit;
mod distribution;
mod editors;
mod eval;
mod files;
mod library;
mod limits;
mod manual;
mod models;
mod operations;
mod plugins;
mod real_models;
mod recordings;
mod released;
mod sandbox;
mod scripts;
mod services;
mod serving;
mod skills;
mod soak;
mod support;
mod threads;
mod traces;
mod transactions;
mod tutorials;
mod voice;
