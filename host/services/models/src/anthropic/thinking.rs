//! Asks for thinking in a way that the model takes.

use agentos_home::config::Thinking as Level;
use serde_json::{Value, json};

use crate::thinking::Thinking;

/// The API takes no smaller budget.
const MIN_BUDGET_TOKENS: u64 = 1024;

/// The values of `thinking.type` that a model takes.
#[derive(Clone, Copy)]
pub(crate) struct ThinkingTypes {
    adaptive: bool,
    enabled: bool,
    disabled: bool,
    between_tools: bool,
}

#[derive(Clone, Copy)]
enum Form {
    Adaptive(Option<&'static str>),
    Budget(Level),
    Plain(&'static str),
    Unset,
}

impl ThinkingTypes {
    const ALL: Self = Self { adaptive: true, enabled: true, disabled: true, between_tools: true };

    pub(crate) fn read(types: &Value) -> Option<Self> {
        let takes = |name: &str| types[name]["supported"] != false;
        types.is_object().then(|| Self {
            adaptive: takes("adaptive"),
            enabled: takes("enabled"),
            disabled: takes("disabled"),
            between_tools: takes("between_tools"),
        })
    }
}

/// Returns the forms that ask for `level`, the best first.
fn forms(thinking: Option<Thinking>, known: Option<ThinkingTypes>) -> Vec<Form> {
    let types = known.unwrap_or(ThinkingTypes::ALL);
    let candidates = match thinking.map(|it| (it.level, it.effort())) {
        // Newer models think unasked, and show none of it unless they are asked to.
        None => vec![(known.is_some() && types.adaptive, Form::Adaptive(None))],
        Some((_, None)) => vec![
            (types.disabled, Form::Plain("disabled")),
            (types.between_tools, Form::Plain("between_tools")),
            (types.adaptive, Form::Adaptive(Some("low"))),
        ],
        Some((level, effort)) => {
            vec![(types.adaptive, Form::Adaptive(effort)), (types.enabled, Form::Budget(level))]
        }
    };
    candidates.into_iter().filter_map(|(is_taken, form)| is_taken.then_some(form)).collect()
}

/// `may_start_budget` is false in the middle of a turn that began with no thinking.
pub(super) fn add(
    body: &mut Value,
    thinking: Option<Thinking>,
    types: Option<ThinkingTypes>,
    may_start_budget: bool,
) {
    let forms = forms(thinking, types);
    let form = forms.get(thinking.map_or(0, |it| it.refusals)).or(forms.last());
    match form.copied().unwrap_or(Form::Unset) {
        Form::Plain(kind) => body["thinking"] = json!({"type": kind}),
        Form::Adaptive(effort) => {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            effort.into_iter().for_each(|effort| body["output_config"] = json!({"effort": effort}));
        }
        Form::Budget(level) if may_start_budget => {
            let budget_tokens = budget(level, body["max_tokens"].as_u64().unwrap_or(0));
            body["thinking"] = json!({"type": "enabled", "budget_tokens": budget_tokens});
        }
        Form::Budget(_) | Form::Unset => {}
    }
}

/// Returns at most half of the reply's tokens, so that there is room left to answer.
fn budget(level: Level, max_tokens: u64) -> u64 {
    let share = match level {
        Level::Off | Level::Low => 16,
        Level::Medium => 4,
        Level::High => 2,
    };
    (max_tokens / share).max(MIN_BUDGET_TOKENS)
}
