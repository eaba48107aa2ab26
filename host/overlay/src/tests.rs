mod crashes;
mod differential;
pub(crate) mod faults;
mod fuzzing;
mod rights;
mod support;
mod transactions;
