mod crashes;
mod differential;
pub(crate) mod faults;
mod fuzzing;
mod rights;
mod saves;
mod support;
mod transactions;
