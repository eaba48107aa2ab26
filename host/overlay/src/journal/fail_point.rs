//! Fault injection, for tests of a crash or a full disk.

use std::io;

/// Comes before every change that a commit makes, so that a test can make each one fail.
pub(super) fn fail_point() -> io::Result<()> {
    #[cfg(test)]
    crate::tests::faults::next()?;
    Ok(())
}
