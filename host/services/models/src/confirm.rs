//! Asks the user who follows a request for confirmation.

use std::{collections::BTreeMap, path::PathBuf};

use agentos_bus::Context;
use agentos_home::yaml;
use agentos_protocol::{Failure, Notification, model::ModelEvent, tool::ApprovalPolicy};

/// Asks a yes-or-no question. Returns `None` when nobody answered.
pub(crate) async fn ask(
    text: String,
    approvals: ApprovalPolicy,
    context: &Context,
) -> Result<Option<bool>, Failure> {
    match approvals {
        ApprovalPolicy::Approve => Ok(Some(true)),
        ApprovalPolicy::Refuse => Ok(None),
        ApprovalPolicy::Ask => match context.ask(ModelEvent::Question { text }).await? {
            Notification::Model(ModelEvent::Answered { yes }) => Ok(yes),
            _ => Ok(None),
        },
    }
}

/// A file of the answers to questions that are asked only once, each under its subject.
pub(crate) struct SavedAnswers(pub(crate) PathBuf);

impl SavedAnswers {
    pub(crate) fn get(&self, subject: &str) -> Result<Option<bool>, Failure> {
        Ok(self.read()?.get(subject).copied())
    }

    pub(crate) fn save(&self, subject: &str, yes: bool) -> Result<(), Failure> {
        let mut answers = self.read()?;
        answers.insert(subject.to_owned(), yes);
        yaml::write(&self.0, &answers)
    }

    fn read(&self) -> Result<BTreeMap<String, bool>, Failure> {
        Ok(self.0.exists().then(|| yaml::read(&self.0)).transpose()?.flatten().unwrap_or_default())
    }
}
