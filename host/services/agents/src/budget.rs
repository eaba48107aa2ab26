//! What an agent may spend in one turn. All that it spends, its parents spend too.

use std::{
    iter,
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_protocol::{AgentName, Code, Failure, model::Usage, turn_settings::BudgetLimits};
use agentos_text::count;
use parking_lot::Mutex;

use crate::definition::Definition;

pub(crate) struct Budget {
    /// The agent whose file sets the limits. `None` for the whole turn's, which flags set.
    agent: Option<AgentName>,
    limits: BudgetLimits,
    started: Instant,
    spent: Mutex<Spent>,
    parent: Option<Arc<Self>>,
}

#[derive(Default)]
struct Spent {
    steps: u32,
    /// The tokens used, estimated for requests that are under way and where the server reports
    /// none.
    tokens: u64,
    reported: Usage,
}

/// What one request is about to take.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reservation {
    pub(crate) steps: u32,
    pub(crate) tokens: u64,
}

impl Budget {
    pub(crate) fn for_turn(limits: BudgetLimits) -> Arc<Self> {
        Self::open(None, limits, None)
    }

    /// Creates an agent's budget. Right below the turn's, it leaves to that whatever that limits.
    pub(crate) fn new(agent: &AgentName, definition: &Definition, parent: &Arc<Self>) -> Arc<Self> {
        let replaced = if parent.agent.is_none() { parent.limits } else { BudgetLimits::default() };
        let limits = BudgetLimits {
            steps: Some(definition.max_steps()).filter(|_| replaced.steps.is_none()),
            tokens: definition.max_tokens.map(Into::into).filter(|_| replaced.tokens.is_none()),
            seconds: definition.max_seconds.filter(|_| replaced.seconds.is_none()),
        };
        Self::open(Some(agent.clone()), limits, Some(parent.clone()))
    }

    fn open(
        agent: Option<AgentName>,
        limits: BudgetLimits,
        parent: Option<Arc<Self>>,
    ) -> Arc<Self> {
        Arc::new(Self { agent, limits, started: Instant::now(), spent: Mutex::default(), parent })
    }

    /// Reserves from this budget and all its ancestors or from none, so workers that ask at once
    /// cannot overdraw. Locks are always taken from child to parent.
    pub(crate) fn reserve(&self, reservation: Reservation) -> Result<(), Failure> {
        let mut budgets: Vec<_> =
            self.with_ancestors().map(|budget| (budget, budget.spent.lock())).collect();
        budgets.iter().try_for_each(|(budget, spent)| budget.check(spent, reservation))?;
        for (_, spent) in &mut budgets {
            spent.steps += reservation.steps;
            spent.tokens = spent.tokens.saturating_add(reservation.tokens);
        }
        Ok(())
    }

    /// Puts what a request took in the place of its estimate.
    pub(crate) fn settle(&self, reservation: Reservation, tokens: u64, reported: Usage) {
        for budget in self.with_ancestors() {
            let mut spent = budget.spent.lock();
            spent.tokens = spent.tokens.saturating_sub(reservation.tokens).saturating_add(tokens);
            spent.reported += reported;
        }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.spent.lock().reported
    }

    fn with_ancestors(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |budget| budget.parent.as_deref())
    }

    fn check(&self, spent: &Spent, reservation: Reservation) -> Result<(), Failure> {
        let is_late = |it: &f64| {
            Duration::try_from_secs_f64(*it).is_ok_and(|time| self.started.elapsed() >= time)
        };
        let is_over = |it: &u64| {
            reservation.tokens > 0 && spent.tokens.saturating_add(reservation.tokens) > *it
        };
        let steps = spent.steps.saturating_add(reservation.steps);
        let (key, limit) = if let Some(limit) = self.limits.steps.filter(|limit| steps > *limit) {
            ("max_steps", count(limit, "step"))
        } else if let Some(seconds) = self.limits.seconds.filter(is_late) {
            ("max_seconds", count(seconds, "second"))
        } else if let Some(tokens) = self.limits.tokens.filter(is_over) {
            let used = spent.tokens;
            let next = reservation.tokens;
            let sum = format!("it has used {used}, and its next request would take about {next}");
            ("max_tokens", format!("{tokens} tokens: {sum}"))
        } else {
            return Ok(());
        };
        let Some(name) = &self.agent else {
            let flag = key.replace('_', "-");
            return Err(Failure::new(Code::LIMIT, format!("the run reached its limit of {limit}"))
                .hint(format!("Its work so far is kept. To let it do more, raise --{flag}.")));
        };
        let advice = match self.limits.tokens {
            Some(tokens) if key == "max_tokens" && reservation.tokens > tokens => "To go on,",
            _ => "Tell it to go on, or",
        };
        Err(Failure::new(Code::LIMIT, format!("{name} reached its limit of {limit}"))
            .hint(format!("Its work so far is kept. {advice} raise {key} in {name}.yaml.")))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn budget(name: &str, mut limits: Value, parent: Option<&Arc<Budget>>) -> Arc<Budget> {
        limits["instructions"] = json!("");
        let turn = Budget::for_turn(BudgetLimits::default());
        let definition = serde_json::from_value(limits).unwrap();
        Budget::new(&name.parse().unwrap(), &definition, parent.unwrap_or(&turn))
    }

    #[test]
    fn children_share_their_parents_budget_and_a_refusal_costs_nothing() {
        let parent = budget("parent", json!({"max_steps": 3, "max_tokens": 100}), None);
        let rich = budget("child", json!({"max_tokens": 9999}), Some(&parent));
        let poor = budget("child", json!({"max_steps": 1}), Some(&parent));
        let step = Reservation { steps: 1, tokens: 40 };
        let refusal = |budget: &Budget| budget.reserve(step).unwrap_err().message;

        assert_eq!([poor.reserve(step), rich.reserve(step)], [Ok(()), Ok(())]);
        assert!(refusal(&poor).starts_with("child reached its limit of 1 step\n"));
        assert!(
            refusal(&rich).starts_with("parent reached its limit of 100 tokens: it has used 80")
        );
        rich.settle(step, 10, Usage::default());
        assert_eq!(rich.reserve(step), Ok(()));
        assert!(refusal(&rich).starts_with("parent reached its limit of 3 steps"));
    }
}
