//! A box that spares the compiler from looking into its contents.

use std::ops::Deref;

/// A value that is `Send` and `Sync` by its type alone.
///
/// The compiler proves those traits again for each future that can reach a value, and cannot reuse
/// the proof for types that refer to each other, as wasmtime's do. That was half of the time that
/// the orchestrator took to build.
pub struct Erased<T>(Box<dyn AsRef<T> + Send + Sync>);

impl<T: Send + Sync + 'static> From<T> for Erased<T> {
    fn from(value: T) -> Self {
        Self(Box::new(Box::new(value)))
    }
}

impl<T: Default + Send + Sync + 'static> Default for Erased<T> {
    fn default() -> Self {
        T::default().into()
    }
}

impl<T> Deref for Erased<T> {
    type Target = T;

    fn deref(&self) -> &T {
        (*self.0).as_ref()
    }
}
