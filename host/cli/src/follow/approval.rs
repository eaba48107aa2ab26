//! Asks the person about a call, a plan, a download or a cloud key.

use agentos_protocol::{
    CallId, Notification,
    change::{self, FileChange},
    goal::GoalEvent,
    model::ModelEvent,
    tool::{ApprovalDecision, ApprovalRequest, ToolEvent},
};

use crate::{
    input::LineReader,
    keyboard::Keyboard,
    output::{self, DIM, PLAIN, Stream::Stderr, YELLOW},
    render::{diff, text},
};

const NO: &str = "[N]o, or \"no, REASON\": ";

#[derive(Clone, Copy)]
pub(super) enum Question<'a> {
    Call(&'a ApprovalRequest),
    /// A plan's simulated changes, and the first step that could not be simulated.
    Plan(&'a [FileChange], Option<usize>),
    Model(&'a str),
}

/// Where answers are read.
pub(super) enum Answers<'a> {
    Lines(&'a LineReader),
    Keys(&'a mut Keyboard),
}

/// A decision, and the reason for a refusal.
type Reply = (ApprovalDecision, Option<String>);

impl<'a> Question<'a> {
    pub(super) fn of(notification: &'a Notification) -> Option<Self> {
        match notification {
            Notification::Tool(ToolEvent::ApprovalRequested(call)) => Some(Self::Call(call)),
            Notification::Goal(GoalEvent::Proposed { changes, unsimulated }) => {
                Some(Self::Plan(changes, *unsimulated))
            }
            Notification::Model(ModelEvent::Question { text }) => Some(Self::Model(text)),
            _ => None,
        }
    }

    pub(super) fn call(self) -> Option<CallId> {
        if let Self::Call(approval) = self { Some(approval.call.id.clone()) } else { None }
    }

    /// Returns `None` if no answer comes.
    pub(super) async fn ask(self, answers: Option<Answers<'_>>) -> Option<Notification> {
        let mut answers = answers?;
        Some(match self {
            Self::Call(ApprovalRequest { form: Some(form), .. }) => {
                super::form::fill_in(form, answers).await?.into()
            }
            Self::Call(approval) => {
                let (decision, reason) = approve_call(approval, &mut answers).await?;
                ToolEvent::ApprovalAnswered { decision, reason, content: None }.into()
            }
            Self::Plan(changes, unsimulated) => {
                let (decision, reason) = approve_plan(changes, unsimulated, &mut answers).await?;
                GoalEvent::Answered { approved: decision != ApprovalDecision::Deny, reason }.into()
            }
            Self::Model(text) => {
                ModelEvent::Answered { yes: Some(yes_or_no(text, &mut answers).await?) }.into()
            }
        })
    }

    pub(super) fn no_answer(self) -> Notification {
        match self {
            Self::Call(_) => ToolEvent::answered(ApprovalDecision::Deny).into(),
            Self::Plan(..) => GoalEvent::Answered { approved: false, reason: None }.into(),
            Self::Model(_) => ModelEvent::Answered { yes: None }.into(),
        }
    }
}

/// Asks for yes or no. Returns `None` if no answer comes.
pub(crate) async fn confirm(question: &str, answers: &LineReader) -> Option<bool> {
    yes_or_no(question, &mut Answers::Lines(answers)).await
}

pub(super) async fn yes_or_no(question: &str, answers: &mut Answers<'_>) -> Option<bool> {
    Stderr.println(YELLOW.bold(), &format!("? {question}"));
    decide("[y]es, [N]o: ", &[], answers).await.map(|(it, _)| it != ApprovalDecision::Deny)
}

/// Shows all that would be approved, however long.
async fn approve_call(approval: &ApprovalRequest, answers: &mut Answers<'_>) -> Option<Reply> {
    let ApprovalRequest { call, reason, changes, always, thread, .. } = approval;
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
    decide(&format!("Allow it? {choices}, {NO}"), &offered, answers).await
}

async fn approve_plan(
    changes: &[FileChange],
    unsimulated: Option<usize>,
    answers: &mut Answers<'_>,
) -> Option<Reply> {
    let effect = match changes {
        [] => "would change no files".to_owned(),
        _ => format!("would make {}", text::count(change::listed(changes).count(), "change")),
    };
    let limit = unsimulated.map(|step| format!(" before step {step}, which cannot be simulated"));
    Stderr.println(YELLOW.bold(), &format!("? The plan {effect}{}", limit.unwrap_or_default()));
    Stderr.write(&diff::full(Stderr, changes));
    decide(&format!("Run it? [y]es, {NO}"), &[], answers).await
}

async fn decide(
    prompt: &str,
    offered: &[ApprovalDecision],
    answers: &mut Answers<'_>,
) -> Option<Reply> {
    answers.read(prompt, |line| parse(line, offered).ok_or("That is not one of the answers.")).await
}

impl Answers<'_> {
    /// Asks until `parse` takes a line. Returns `None` at the end of input, or for a script's line
    /// that is no answer.
    pub(super) async fn read<T>(
        &mut self,
        prompt: &str,
        parse: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Option<T> {
        let _prompting = output::Prompting::begin();
        loop {
            let (line, is_terminal) = match self {
                Self::Keys(keyboard) => (keyboard.answer(prompt).await?, true),
                Self::Lines(lines) => (read_line(prompt, lines).await?, lines.is_terminal()),
            };
            match parse(&line) {
                Ok(answer) => return Some(answer),
                Err(problem) if is_terminal => Stderr.println(DIM, problem),
                // Asking a script again would take the answer that it meant for the next question.
                Err(_) => return None,
            }
        }
    }
}

async fn read_line(prompt: &str, lines: &LineReader) -> Option<String> {
    let answer = lines.answer(prompt).await.unwrap_or_else(|failure| {
        output::error(&failure);
        None
    });
    if answer.is_none() || !lines.is_terminal() {
        Stderr.println(PLAIN, answer.as_deref().unwrap_or("no answer"));
    }
    answer
}

fn parse(answer: &str, offered: &[ApprovalDecision]) -> Option<Reply> {
    let is_gap = |it: char| it.is_whitespace() || ",.:;!".contains(it);
    let (word, rest) = answer.trim().split_once(is_gap).unwrap_or((answer.trim(), ""));
    let reason = Some(rest.trim_start_matches(is_gap).to_owned()).filter(|it| !it.is_empty());
    let decision = match word.to_lowercase().as_str() {
        "" | "n" | "no" | "deny" => return Some((ApprovalDecision::Deny, reason)),
        // "Yes, but" is no clear yes.
        _ if reason.is_some() => return None,
        "y" | "yes" | "once" => ApprovalDecision::Once,
        "a" | "always" if offered.contains(&ApprovalDecision::Always) => ApprovalDecision::Always,
        "t" | "thread" if offered.contains(&ApprovalDecision::Thread) => ApprovalDecision::Thread,
        _ => return None,
    };
    Some((decision, None))
}

#[cfg(test)]
mod tests {
    use super::*;
    use ApprovalDecision::{Always, Deny, Once};

    #[test]
    fn only_a_clear_yes_approves() {
        assert_eq!(parse(" Yes ", &[]), Some((Once, None)));
        assert_eq!(parse("a", &[Always]), Some((Always, None)));
        assert_eq!(parse("a", &[]), None);
        for unclear in ["yesterday", "yes, but not that", "a better way", "note this"] {
            assert_eq!(parse(unclear, &[Always]), None, "{unclear}");
        }
        assert_eq!(parse("", &[Always]), Some((Deny, None)));
    }

    #[test]
    fn refusal_carries_its_reason() {
        for answer in ["no, use UV", "No. use UV", "n use UV"] {
            assert_eq!(parse(answer, &[]), Some((Deny, Some("use UV".into()))), "{answer}");
        }
        assert_eq!(parse("no.", &[]), Some((Deny, None)));
    }
}
