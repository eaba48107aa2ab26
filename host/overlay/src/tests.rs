mod crashes;
mod differential;
pub(crate) mod faults;
mod fuzzing;
#[cfg(target_os = "linux")]
mod landing;
mod permissions;
mod saves;
mod support;
mod transactions;
