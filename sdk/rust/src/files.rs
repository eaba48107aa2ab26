//! What `std::fs` cannot do in WASI.

use std::path::Path;

use crate::{Result, host};

/// Lets whoever may read a file run it too, or with `false` lets nobody run it.
pub fn set_executable(path: impl AsRef<Path>, executable: bool) -> Result {
    host::set_executable(&path.as_ref().to_string_lossy(), executable)
}
