mod crashes;
mod differential;
pub(crate) mod faults;
mod fuzzing;
mod permissions;
mod saves;
mod support;
mod transactions;
