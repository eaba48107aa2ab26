//! Hands an event to its handler.

use serde_json::{Value, json};

use crate::{Error, Event, Result, host};

#[doc(hidden)]
pub struct Handler {
    pub topic: &'static str,
    pub effect: &'static str,
    pub call: fn(Event) -> Result,
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a function marked #[on]")]
#[doc(hidden)]
pub trait IsHandler {
    const HANDLER: Handler;
}

/// A plugin's handlers, with the code that uses them, so that a plugin with none links none of it.
#[doc(hidden)]
pub struct EventHandlers {
    pub(crate) handlers: &'static [Handler],
    pub(crate) declare: fn(&[Handler], &mut Value),
    pub(crate) dispatch: fn(&[Handler], &str) -> Result,
}

impl EventHandlers {
    pub const fn new(handlers: &'static [Handler]) -> Self {
        Self { handlers, declare, dispatch }
    }
}

fn declare(handlers: &[Handler], manifest: &mut Value) {
    let subscription =
        |handler: &Handler| json!({"topic": handler.topic, "effect": handler.effect});
    manifest["subscriptions"] = handlers.iter().map(subscription).collect();
    if handlers.iter().any(|handler| handler.topic == "timer") {
        manifest["capabilities"]["timers"] = true.into();
    }
}

/// Runs the first handler that matches, since that is the one whose effect the host applies.
fn dispatch(handlers: &[Handler], json: &str) -> Result {
    let event: Event = host::from_json("the event", json)?;
    let handler = handlers.iter().find(|handler| topic_matches(handler.topic, &event.topic));
    let missing = || Error::new(format!("no handler takes {}", event.topic)).with_code("not-found");
    (handler.ok_or_else(missing)?.call)(event)
}

fn topic_matches(pattern: &str, topic: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == topic };
    topic.strip_prefix(start).is_some_and(|tail| {
        (0..=tail.len())
            .filter_map(|skipped| tail.get(skipped..))
            .any(|end| topic_matches(rest, end))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn star_stands_for_any_text() {
        assert!(
            topic_matches("plugin.*_done", "plugin.a_done_b_done")
                && topic_matches("plugin.a*", "plugin.a")
        );
        assert!(
            !topic_matches("plugin.*_done", "plugin.a_done_b")
                && !topic_matches("plugin.a", "plugin.ab")
        );
    }
}
