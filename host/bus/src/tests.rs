use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use agentos_protocol::{Code, Failure, Notification, Request, SystemEvent};
use serde::{Deserialize, Serialize};

use crate::*;

#[derive(Serialize, Deserialize)]
enum Probe {
    Starts,
    UntilCancelled,
    Panic,
}

impl Request for Probe {
    type Reply = usize;
    const TOPIC: &'static str = "test.probe";
}

#[derive(Default)]
struct Flaky {
    starts: AtomicUsize,
    crashes: usize,
    unhealthy_at_first: bool,
}

#[async_trait::async_trait]
impl Service for Flaky {
    fn name(&self) -> &'static str {
        "flaky"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        if self.starts.fetch_add(1, SeqCst) < self.crashes {
            tasks.spawn(async { panic!("crash") });
        }
        tasks.serve(&self, |service, probe: Probe, context| async move {
            match probe {
                Probe::Starts => {}
                Probe::UntilCancelled => context.cancellation().cancelled().await,
                Probe::Panic => panic!("in a handler"),
            }
            Ok(service.starts.load(SeqCst))
        });
        Ok(())
    }

    async fn health(&self) -> Result<(), Failure> {
        match self.unhealthy_at_first && self.starts.load(SeqCst) == 1 {
            true => Err(Failure::failed("unwell")),
            false => Ok(()),
        }
    }
}

async fn running(service: Flaky) -> (Context, Subscription, Supervisor) {
    let bus = Bus::default();
    let events = bus.subscribe(|_| true);
    let mut supervisor = Supervisor::new(&bus);
    supervisor.start(service).await.unwrap();
    (bus.context(), events, supervisor)
}

async fn next_delay(events: &mut Subscription) -> u64 {
    match &events.next().await.body {
        Notification::System(SystemEvent::ServiceRestarting { delay_millis, .. }) => *delay_millis,
        other => panic!("{other:?}"),
    }
}

fn notice(text: impl ToString) -> Notification {
    SystemEvent::Notice { text: text.to_string(), in_inbox: false }.into()
}

#[tokio::test(start_paused = true)]
async fn crashed_service_restarts_with_back_off_and_loses_no_request() {
    let (context, mut events, _supervisor) =
        running(Flaky { crashes: 3, ..Flaky::default() }).await;
    for delay in [100, 200, 400] {
        assert_eq!(next_delay(&mut events).await, delay);
        let back = SystemEvent::Health { service: "flaky".into(), problem: None };
        assert_eq!(events.next().await.body, back.into());
    }
    assert_eq!(context.request(Probe::Starts).await, Ok(4));
}

#[tokio::test(start_paused = true)]
async fn unhealthy_service_restarts() {
    let service = Flaky { unhealthy_at_first: true, ..Flaky::default() };
    let (context, mut events, _supervisor) = running(service).await;
    assert_eq!(next_delay(&mut events).await, 100);
    assert_eq!(context.request(Probe::Starts).await, Ok(2));
}

#[tokio::test(start_paused = true)]
async fn panicking_handler_fails_only_its_request() {
    let (context, _, _supervisor) = running(Flaky::default()).await;
    assert_eq!(context.request(Probe::Panic).await.unwrap_err().code, Code::UNAVAILABLE);
    assert_eq!(context.request(Probe::Starts).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn request_ends_at_its_deadline_or_replies_when_cancelled() {
    let (context, _, _supervisor) = running(Flaky::default()).await;
    assert_eq!(context.request(Probe::UntilCancelled).await.unwrap_err().code, Code::TIMEOUT);
    let (reply, ()) =
        tokio::join!(context.request(Probe::UntilCancelled), async { context.cancel() });
    assert_eq!(reply, Ok(1));
}

#[tokio::test]
async fn request_with_no_service_fails_at_once() {
    let failure = Bus::default().context().request(Probe::Starts).await.unwrap_err();
    assert_eq!(failure, Failure::new(Code::UNAVAILABLE, "test.probe: no service runs"));
}

#[tokio::test]
async fn subscriber_loses_nothing_however_far_behind_it_is() {
    let context = Bus::default().context();
    let mut subscription = context.subscribe();
    let count = 5000;
    (0..count).for_each(|number| context.publish(notice(number)));
    for number in 0..count {
        assert_eq!(subscription.next().await.body, notice(number));
    }
}

#[tokio::test]
async fn question_gets_its_own_answer() {
    let context = Bus::default().context();
    let mut events = context.subscribe();
    let (answer, ()) = tokio::join!(context.ask(notice("question")), async {
        let question = events.next().await;
        context.publish(notice("unrelated"));
        context.bus().answer(&question, notice("answer"));
    });
    assert_eq!(answer, Ok(notice("answer")));
}
