//! Asks the person about a call, a download or a cloud key.

use agentos_protocol::{
    Notification,
    model::ModelEvent,
    tool::{ApprovalDecision, ApprovalRequest, ToolEvent},
};

use crate::{
    input::LineReader,
    output::{self, PLAIN, Stream::Stderr, YELLOW},
    render::{diff, text},
};

pub(super) enum Question<'a> {
    Call(&'a ApprovalRequest),
    Model(&'a str),
}

impl<'a> Question<'a> {
    pub(super) fn of(notification: &'a Notification) -> Option<Self> {
        match notification {
            Notification::Tool(ToolEvent::ApprovalRequested(call)) => Some(Self::Call(call)),
            Notification::Model(ModelEvent::Question { text }) => Some(Self::Model(text)),
            _ => None,
        }
    }

    pub(super) async fn ask(self, answers: Option<&LineReader>) -> Notification {
        match (self, answers) {
            (Self::Call(approval), _) => {
                ToolEvent::ApprovalAnswered { decision: approve(approval, answers).await }.into()
            }
            (Self::Model(text), Some(answers)) => {
                ModelEvent::Answered { yes: confirm(text, answers).await }.into()
            }
            (Self::Model(_), None) => ModelEvent::Answered { yes: None }.into(),
        }
    }
}

/// Asks for yes or no. Returns `None` if no answer comes.
pub(crate) async fn confirm(question: &str, answers: &LineReader) -> Option<bool> {
    Stderr.println(YELLOW.bold(), &format!("? {question}"));
    decide("[y]es, [N]o: ", false, answers).await.map(|it| it != ApprovalDecision::Deny)
}

/// Shows all that would be approved, however long. No answer is a refusal.
async fn approve(approval: &ApprovalRequest, answers: Option<&LineReader>) -> ApprovalDecision {
    let Some(answers) = answers else { return ApprovalDecision::Deny };
    let ApprovalRequest { call, reason, changes, always } = approval;
    Stderr.println(YELLOW.bold(), &format!("? {} {reason}", call.tool));
    if changes.is_empty() {
        Stderr.println(PLAIN, &text::indented(&format!("{:#}", call.arguments)));
    }
    Stderr.write(&diff::full(Stderr, changes));
    let choices = match always {
        Some(meaning) => format!("[y]es, [a]lways ({meaning}), [N]o"),
        None => "[y]es, [N]o".to_owned(),
    };
    let prompt = format!("Allow it? {choices}: ");
    decide(&prompt, always.is_some(), answers).await.unwrap_or(ApprovalDecision::Deny)
}

/// Reads a decision. Returns `None` at the end of input, or for a script's line that is no answer.
async fn decide(
    prompt: &str,
    always_offered: bool,
    answers: &LineReader,
) -> Option<ApprovalDecision> {
    let _prompting = output::Prompting::begin();
    loop {
        let answer = answers.answer(prompt).await.unwrap_or_else(|failure| {
            output::error(&failure);
            None
        });
        if answer.is_none() || !answers.is_terminal() {
            Stderr.println(PLAIN, answer.as_deref().unwrap_or("no answer"));
        }
        let decision = decision(&answer?, always_offered);
        // Asking a script again would take the answer that it meant for the next question.
        if decision.is_some() || !answers.is_terminal() {
            return decision;
        }
    }
}

fn decision(answer: &str, always_offered: bool) -> Option<ApprovalDecision> {
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" | "once" => Some(ApprovalDecision::Once),
        "a" | "always" if always_offered => Some(ApprovalDecision::Always),
        "" | "n" | "no" | "deny" => Some(ApprovalDecision::Deny),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_yes_approves() {
        assert_eq!(decision(" Yes ", false), Some(ApprovalDecision::Once));
        assert_eq!(decision("a", true), Some(ApprovalDecision::Always));
        assert_eq!(decision("a", false), None);
        assert_eq!(decision("yesterday", true), None);
        assert_eq!(decision("", true), Some(ApprovalDecision::Deny));
    }
}
