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
    decide("[y]es, [N]o: ", &[], answers).await.map(|it| it != ApprovalDecision::Deny)
}

/// Shows all that would be approved, however long. No answer is a refusal.
async fn approve(approval: &ApprovalRequest, answers: Option<&LineReader>) -> ApprovalDecision {
    let Some(answers) = answers else { return ApprovalDecision::Deny };
    let ApprovalRequest { call, reason, changes, always, thread } = approval;
    Stderr.println(YELLOW.bold(), &format!("? {} {reason}", call.tool));
    if changes.is_empty() {
        Stderr.println(PLAIN, &text::indented(&format!("{:#}", call.arguments)));
    }
    Stderr.write(&diff::full(Stderr, changes));
    let mut choices = "[y]es".to_owned();
    let mut offered = Vec::new();
    for (word, meaning, decision) in [
        ("[t]hread", thread, ApprovalDecision::Thread),
        ("[a]lways", always, ApprovalDecision::Always),
    ] {
        if let Some(meaning) = meaning {
            choices += &format!(", {word} ({meaning})");
            offered.push(decision);
        }
    }
    decide(&format!("Allow it? {choices}, [N]o: "), &offered, answers)
        .await
        .unwrap_or(ApprovalDecision::Deny)
}

/// Reads a decision. Returns `None` at the end of input, or for a script's line that is no answer.
async fn decide(
    prompt: &str,
    offered: &[ApprovalDecision],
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
        let decision = decision(&answer?, offered);
        // Asking a script again would take the answer that it meant for the next question.
        if decision.is_some() || !answers.is_terminal() {
            return decision;
        }
    }
}

fn decision(answer: &str, offered: &[ApprovalDecision]) -> Option<ApprovalDecision> {
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" | "once" => Some(ApprovalDecision::Once),
        "a" | "always" if offered.contains(&ApprovalDecision::Always) => {
            Some(ApprovalDecision::Always)
        }
        "t" | "thread" if offered.contains(&ApprovalDecision::Thread) => {
            Some(ApprovalDecision::Thread)
        }
        "" | "n" | "no" | "deny" => Some(ApprovalDecision::Deny),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_yes_approves() {
        assert_eq!(decision(" Yes ", &[]), Some(ApprovalDecision::Once));
        assert_eq!(decision("a", &[ApprovalDecision::Always]), Some(ApprovalDecision::Always));
        assert_eq!(decision("a", &[]), None);
        assert_eq!(decision("yesterday", &[ApprovalDecision::Always]), None);
        assert_eq!(decision("", &[ApprovalDecision::Always]), Some(ApprovalDecision::Deny));
    }
}
