//! The plugins and converters that the build script compiled into this crate.

use agentos_registry::{Bundle, Bundled, BundledConverter};

pub(crate) static BUNDLE: Bundle = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));
