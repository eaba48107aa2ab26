//! One instance of a program, and running a call on it.

use std::{mem, sync::Arc, time::Instant};

use agentos_protocol::{Code, Failure, tool::Content};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use wasmtime::{
    Store, Trap, UpdateDeadline,
    component::{self, ComponentExportIndex, ComponentNamedList, Lift, Lower, ResourceTableError},
    format_err,
};
use wasmtime_wasi::I32Exit;

use crate::{
    Action, Call, Outcome, Program,
    capabilities::{output, plugin::types},
    limits,
    program::Linked,
    state::{Current, Setback, Shared, State},
};

type Returned = Result<Vec<Content>, Failure>;

/// It is instantiated by its first call, and again after a call that did not return.
pub struct Instance {
    program: Arc<Linked>,
    current: Shared,
    live: Option<(Store<State>, component::Instance)>,
}

impl Program {
    /// Cheap, since nothing is instantiated until the first call.
    pub fn instance(&self) -> Instance {
        let current = Arc::new(Mutex::new(Current::idle(0, self.0.limits)));
        Instance { program: self.0.clone(), current, live: None }
    }
}

impl Instance {
    /// Blocks until the call ends. It must be inside a Tokio runtime, but not on one of its workers.
    pub fn call(&mut self, action: Action<'_>, call: Call) -> Outcome {
        let Call { files, host, cancellation, time } = call;
        let limits = self.program.limits;
        let number = {
            let mut current = self.current.lock();
            (current.files, current.host) = (files, host);
            current.number
        };
        let (mut store, mut instance) = match (self.live.take(), action) {
            (Some((store, instance)), _) => (store, Some(instance)),
            (None, Action::Run { argv, stdin }) => (self.store(argv, stdin), None),
            (None, _) => (self.store(&[], ""), None),
        };

        let started = Instant::now();
        let late = move || {
            limits::exceeded(Code::TIMEOUT, "ran for", &format!("{time:?}"), "call_seconds")
        };
        let cancelled = cancellation.clone();
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| match () {
            () if cancelled.is_cancelled() => Err(Failure::cancelled().into()),
            () if started.elapsed() > time => Err(late().into()),
            () => Ok(UpdateDeadline::Continue(1)),
        });
        let ticking = self.program.ticker.run();
        let ended = Handle::current().block_on(async {
            tokio::select! {
                biased;
                ended = perform(&self.program, &mut store, &mut instance, action) => ended,
                () = cancellation.cancelled() => Err(Failure::cancelled().into()),
                () = async { tokio::time::sleep(time.saturating_sub(started.elapsed())).await } => Err(late().into()),
            }
        });
        drop(ticking);

        let mut current =
            mem::replace(&mut *self.current.lock(), Current::idle(number + 1, limits));
        let out_of_memory = store.data_mut().memory.take_refusal();
        let returned = ended.is_ok();
        self.live = instance.filter(|_| returned).map(|instance| (store, instance));
        let result = match ended {
            Ok(result) => result,
            Err(error) => interpret(error, action, &current, limits.handles),
        };
        let result = result.and_then(|content| complete(content, action, &mut current));
        // What a crash wrote to standard error is in its message already.
        let stderr = (returned || result.is_ok()).then_some(&current.stderr);
        let stdout = (!matches!(action, Action::Run { .. })).then_some(&current.stdout);
        for printed in [stdout, stderr].into_iter().flatten().filter(|it| !it.is_empty()) {
            current.host.log("debug", &output::tail(printed));
        }
        let (result, refusal) = match result {
            Ok(content) => (Ok(content), None),
            Err(failure) => {
                let (failure, refusal) = blame(failure, out_of_memory, &mut current);
                (Err(failure), refusal)
            }
        };
        Outcome { result, files: current.files, refusal, returned }
    }

    fn store(&self, argv: &[String], stdin: &str) -> Store<State> {
        let Linked { ready, limits, .. } = &*self.program;
        let mut store = Store::new(ready.engine(), State::new(limits, &self.current, argv, stdin));
        store.limiter(|state| &mut state.memory);
        store
    }
}

async fn perform(
    program: &Linked,
    store: &mut Store<State>,
    instance: &mut Option<component::Instance>,
    action: Action<'_>,
) -> wasmtime::Result<Returned> {
    let instance = match instance {
        Some(instance) => *instance,
        None => *instance.insert(program.ready.instantiate_async(&mut *store).await?),
    };
    let mut guest = Guest { store, instance };
    let nothing = |(result,): (Result<(), types::Failure>,)| {
        result.map(|()| Vec::new()).map_err(Failure::from)
    };
    Ok(match action {
        Action::Describe => {
            let (text,) = guest.call(program.handler("describe"), ()).await?;
            Ok(vec![Content::Text { text }])
        }
        Action::Tool { name, arguments } => {
            let (result,): (Result<Vec<types::Content>, types::Failure>,) =
                guest.call(Some(program.main), (name, arguments)).await?;
            result.map_err(Failure::from).and_then(|pieces| guest.receive(pieces))
        }
        Action::Event(event) => nothing(guest.call(program.handler("on-event"), (event,)).await?),
        Action::Start => nothing(guest.call(program.lifecycle("start"), ()).await?),
        Action::Health => nothing(guest.call(program.lifecycle("health"), ()).await?),
        Action::Stop => guest.call(program.lifecycle("stop"), ()).await.map(|()| Ok(Vec::new()))?,
        Action::Run { .. } => {
            let (result,): (Result<(), ()>,) = guest.call(Some(program.main), ()).await?;
            return Err(I32Exit(result.is_err().into()).into());
        }
    })
}

struct Guest<'a> {
    store: &'a mut Store<State>,
    instance: component::Instance,
}

impl Guest<'_> {
    async fn call<P, R>(
        &mut self,
        export: Option<ComponentExportIndex>,
        parameters: P,
    ) -> wasmtime::Result<R>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: ComponentNamedList + Lift + Send + Sync + 'static,
    {
        let export = export.ok_or_else(|| format_err!("it lacks a function of its world"))?;
        let function = self.instance.get_typed_func::<P, R>(&mut *self.store, export)?;
        function.call_async(&mut *self.store, parameters).await
    }

    fn receive(&self, pieces: Vec<types::Content>) -> Returned {
        let mut current = self.store.data().current.lock();
        let receive =
            |piece: types::Content| current.charge(piece.size()).and_then(|()| piece.try_into());
        pieces.into_iter().map(receive).collect()
    }
}

/// Makes sense of a call that ended without returning.
fn interpret(
    error: wasmtime::Error,
    action: Action<'_>,
    current: &Current,
    handles: u32,
) -> Returned {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return Err(failure.clone());
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return Err(limits::exceeded(
            Code::LIMIT,
            "opened",
            &format!("{handles} handles"),
            "handles",
        ));
    }
    let failure = match (error.downcast_ref::<I32Exit>(), error.downcast_ref::<Trap>()) {
        (Some(I32Exit(0)), _) if matches!(action, Action::Run { .. }) => return Ok(Vec::new()),
        (Some(I32Exit(0)), _) => Failure::failed("it exited without a result"),
        // WASI 0.2 carries only whether a program failed, not its status.
        (Some(_), _) => {
            Failure::failed("it exited with a failure").hint(output::tail(&current.stdout))
        }
        (_, Some(Trap::UnreachableCodeReached)) => Failure::new(Code::TRAP, "it crashed"),
        _ => Failure::new(Code::TRAP, format!("it crashed: {}", error.root_cause())),
    };
    Err(failure.hint(output::tail(&current.stderr)))
}

/// Adds what a program printed, and what the host has to say about a successful call.
fn complete(mut content: Vec<Content>, action: Action<'_>, current: &mut Current) -> Returned {
    if let Action::Run { .. } = action {
        content.push(output::as_content(mem::take(&mut current.stdout)));
    }
    if !current.skipped.is_empty() {
        let text = format!("Skipped because the name is not UTF-8: {}", current.skipped.join(", "));
        content.push(Content::Text { text });
    }
    Ok(content)
}

/// A guest sees only an error number, so when the host caused a failure, the host explains it.
fn blame(
    mut failure: Failure,
    out_of_memory: Option<Failure>,
    current: &mut Current,
) -> (Failure, Option<agentos_overlay::Error>) {
    const LONGEST_MESSAGE: usize = 16 << 10;
    agentos_home::text::shorten(&mut failure.message, LONGEST_MESSAGE);
    if [Code::CANCELLED, Code::TIMEOUT, Code::LIMIT].contains(&failure.code) {
        return (failure, None);
    }
    if let Some(failure) = out_of_memory {
        return (failure, None);
    }
    let denied = failure.code == Code::DENIED;
    let said = failure.message.to_lowercase();
    // wasi-libc turns any failure of an open stream into an I/O error.
    let words = ["denied", "permission", "not permitted", "access", "i/o error"];
    let speaks_of_it = denied || words.iter().any(|it| said.contains(it));
    match current.setback.take().filter(|_| current.setback_is_fresh || denied) {
        Some(Setback::File(refusal)) if speaks_of_it => (failure, Some(refusal)),
        // Interpreters look for files unasked, so this may have nothing to do with it.
        Some(Setback::File(refusal)) => {
            (failure.hint(format!("Its last file operation was refused: {refusal}")), None)
        }
        Some(Setback::Other(cause)) if denied || failure.message.contains(&cause.message) => {
            (cause, None)
        }
        Some(Setback::Other(cause)) => (cause.hint(format!("It then failed: {failure}")), None),
        None => (failure, None),
    }
}
