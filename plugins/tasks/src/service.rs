//! The little that the service remembers, none of which has to last.

use agentos_sdk::{Result, Service};
use jiff::Timestamp;

pub(crate) struct ServiceState {
    pub(crate) started: Timestamp,
}

impl Service for ServiceState {
    fn start() -> Result<Self> {
        Ok(Self { started: Timestamp::now() })
    }
}
