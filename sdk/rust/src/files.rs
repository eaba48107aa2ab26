//! What `std::fs` cannot do in WASI.

use std::path::Path;

use crate::{Result, host};

/// Lets whoever may read a file run it too, or with `false` lets nobody run it.
pub fn set_executable(path: impl AsRef<Path>, executable: bool) -> Result {
    host::set_executable(&path.as_ref().to_string_lossy(), executable)
}

/// Gives the file `to` the permissions of `source`, which `std::fs::copy` leaves out in WASI.
pub fn copy_permissions(source: impl AsRef<Path>, to: impl AsRef<Path>) -> Result {
    host::copy_permissions(&source.as_ref().to_string_lossy(), &to.as_ref().to_string_lossy())
}
