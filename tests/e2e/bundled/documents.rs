//! Documents and archives. Those of other programs are made by `tests/peers/documents`.

mod archives;
mod invoices;
mod reading;
mod writing;

use std::{path::Path, process::Command};

use agentos_test_models::peers;
use serde_json::json;

use crate::{
    devkit::workshop::repository,
    support::{Called, World},
};

/// Makes one set of files in `folder`.
fn make(set: &str, folder: &Path) {
    let mut python = Command::new(peers().join("documents/bin/python"));
    python.arg("-B").arg(repository().join("tests/peers/documents")).arg(set).arg(folder);
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn read(world: &World, path: &str) -> Called {
    world.call_tool("files_read", json!({"path": path}))
}
