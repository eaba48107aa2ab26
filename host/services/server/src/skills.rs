//! The skills that clients are offered.

use agentos_bus::blocking;
use agentos_protocol::Failure;
use agentos_skills::{Catalog, Skills};

use crate::ServerContext;

impl ServerContext {
    /// Reads the working folder's skills afresh, and gives them to `read`.
    pub(crate) async fn with_skills<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Skills, Catalog) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let Self { home, location, .. } = self.clone();
        blocking(move || {
            let skills = Skills::open(&home)?;
            read(&skills, skills.catalog(&location.folder))
        })
        .await
    }
}
