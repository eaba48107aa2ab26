//! Follows one request to its reply: shows its events, asks its questions, and cancels on Ctrl-C.

mod agent_progress;
mod approval;
mod command_output;
mod form;
mod reasoning;
mod report;
mod steering;
mod view;

use std::{pin::pin, process};

use agentos_bus::{Context, Subscription};
use agentos_os::process::{Signal, SignalKind, signal};
use agentos_protocol::{Event, Failure, Notification};
pub(crate) use approval::confirm;
use approval::{Answers, Question};
pub(crate) use report::TurnReport;
pub(crate) use steering::{QueuedLine, Steering, TypeAhead};
pub(crate) use view::{EventView, ReplyMode};

use crate::{
    input::LineReader,
    keyboard,
    output::{self, Stream},
};

pub(crate) async fn work<T>(
    work: impl Future<Output = Result<T, Failure>>,
    context: &Context,
    events: &mut Subscription,
    answers: Option<&LineReader>,
    view: &mut EventView,
) -> Result<T, Failure> {
    let mut interrupts = interrupts()?;
    let concerns_us = |event: &Event| {
        event.scope == context.scope() || matches!(event.body, Notification::System(_))
    };
    let mut reply = pin!(work);
    let mut keys = tokio::time::interval(keyboard::POLL_INTERVAL);
    keys.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let reply = loop {
        let event = tokio::select! {
            biased;
            _ = interrupts.recv() => {
                interrupt(context);
                continue;
            }
            reply = &mut reply => break reply,
            _ = keys.tick(), if view.steering.is_some() => {
                view.steering.iter_mut().for_each(|steering| steering.poll(context));
                continue;
            }
            event = events.next() => event,
        };
        if !concerns_us(&event) {
            continue;
        }
        view.show(&event.body);
        if let Some(question) = Question::of(&event.body)
            && !context.cancellation().is_cancelled()
        {
            let keyboard = view.steering.as_mut().map(|steering| &mut steering.keyboard);
            let answers = match keyboard.filter(|keyboard| keyboard.is_editing()) {
                Some(keyboard) => Some(Answers::Keys(keyboard)),
                None => answers.map(Answers::Lines),
            };
            tokio::select! {
                biased;
                _ = interrupts.recv() => {
                    // The question's line is still open.
                    Stream::Stderr.line("");
                    interrupt(context);
                }
                // Another process can cancel a goal, and its question then needs no answer.
                reply = &mut reply => {
                    Stream::Stderr.line("");
                    break reply;
                }
                answer = question.ask(answers) => {
                    view.resume_relay();
                    // Esc is no answer: it stops the turn.
                    view.steering.iter_mut().for_each(|steering| steering.poll(context));
                    if !context.cancellation().is_cancelled() {
                        view.unanswered.extend(question.call().filter(|_| answer.is_none()));
                        context.bus().answer(&event, answer.unwrap_or_else(|| question.no_answer()));
                    }
                }
            }
        }
    };
    while let Some(event) = events.try_next() {
        if concerns_us(&event) {
            view.show(&event.body);
        }
    }
    view.finish();
    reply
}

/// Returns every Ctrl-C from now on. Once this has been called, one no longer ends the process.
pub(crate) fn interrupts() -> Result<Signal, Failure> {
    signal(SignalKind::interrupt())
        .map_err(|error| Failure::failed(format!("cannot listen for Ctrl-C: {error}")))
}

/// The first Ctrl-C lets the services finish cleanly. The second is for when they do not, and
/// waits only for a commit that has begun.
fn interrupt(context: &Context) {
    if context.cancellation().is_cancelled() {
        keyboard::release();
        output::error(&Failure::cancelled());
        agentos_os::shutdown::prepare();
        process::exit(1);
    }
    context.cancel();
    output::status("stopping; Ctrl-C again to quit");
}
