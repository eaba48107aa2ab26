//! A session's modes: whether changes land at once, after a review, or never.

use agent_client_protocol_schema::v1 as acp;
use agentos_protocol::{
    Code, Failure, Id,
    thread_actions::{ReadThreadSettings, SetReview},
};

use super::session::Session;
use crate::wire;

const DEFAULT: &str = "default";
const REVIEW: &str = "review";
const DRY_RUN: &str = "dry-run";

/// Each mode's id, name and description.
const MODES: [[&str; 3]; 3] = [
    [DEFAULT, "Default", "Changes land at once, and /undo takes them back"],
    [REVIEW, "Review", "Each change waits for your approval"],
    [DRY_RUN, "Dry run", "Changes are made to a copy, which is dropped when you leave this mode"],
];

impl Session {
    /// Review is the thread's own setting, which the dashboard can change too.
    pub(super) async fn modes(&self) -> Result<acp::SessionModeState, Failure> {
        let settings = self.server.request(ReadThreadSettings(self.thread.clone())).await?;
        let current = match self.state.lock().dry_run {
            Some(_) => DRY_RUN,
            None if settings.review => REVIEW,
            None => DEFAULT,
        };
        let modes = MODES.map(|[id, name, text]| acp::SessionMode::new(id, name).description(text));
        Ok(acp::SessionModeState::new(current, modes.into()))
    }

    pub(super) async fn announce_mode(&self) -> Result<(), Failure> {
        let update = acp::CurrentModeUpdate::new(self.modes().await?.current_mode_id);
        self.update(acp::SessionUpdate::CurrentModeUpdate(update));
        Ok(())
    }

    pub(super) async fn set_mode(&self, mode: &acp::SessionModeId) -> Result<(), Failure> {
        let mode = &*mode.0;
        let known = MODES.map(|[id, ..]| id);
        if !known.contains(&mode) {
            return Err(wire::invalid(format!("there is no mode {mode:?}"))
                .hint(format!("There are: {}", known.join(", "))));
        }
        let is_running = self.state.lock().prompt.is_some();
        // The turn would go on in its own mode, while the editor showed the other.
        if is_running && self.options().dry_run.is_some() != (mode == DRY_RUN) {
            self.announce_mode().await?;
            return Err(Failure::new(
                Code::CONFLICT,
                "a dry run cannot begin or end during a turn",
            )
            .hint("Stop the turn first, or wait for its end."));
        }
        if mode == DRY_RUN {
            self.state.lock().dry_run.get_or_insert_with(Id::random);
        } else {
            self.server.request(SetReview(self.thread.clone(), mode == REVIEW)).await?;
            self.end_dry_run().await?;
        }
        self.announce_mode().await
    }
}
