//! Stands in for the confinement on systems that have none yet.

use std::{fs::File, io};

use crate::messages::{Connection, SandboxSpec, Spec};

pub(crate) fn run(_: &Connection, _: &Spec, _: &SandboxSpec, _: Vec<File>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn map_ids(_: u32) -> io::Result<()> {
    Ok(())
}

pub(crate) fn remedy() -> String {
    "There is no fix on this system yet.".into()
}
