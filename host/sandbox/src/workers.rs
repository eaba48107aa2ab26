//! The further instances, each on a thread of its own, that do the tasks which one call spawns.

use std::{
    collections::HashMap,
    mem,
    num::NonZero,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

use agentos_protocol::{Failure, tool::Content};
use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    sync::{Semaphore, oneshot},
};
use tokio_util::sync::CancellationToken;

use crate::{
    CallContext, Converter, Deadline, FailureCause, FileSystem, GuestExport, Host, Instance,
    Program, engine::MAX_WORKERS,
};

/// With [`MAX_TASK_BYTES`], this bounds what a guest can make the host hold.
const MAX_OPEN_TASKS: usize = 256;
const MAX_TASK_BYTES: usize = 1 << 20;
/// What an event costs the host, however short its message.
const MIN_LOG_BYTES: usize = 256;

static SLOTS: Semaphore = Semaphore::const_new(MAX_WORKERS as usize);
static MAX_THREADS_PER_CALL: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// One call's workers. Dropping it stops them.
pub(crate) struct Workers {
    caller: Caller,
    /// It is made by the first task, since most calls spawn none.
    queue: Option<Queue>,
    threads: usize,
    open: HashMap<u32, oneshot::Receiver<FinishedTask>>,
    last_number: u32,
}

#[derive(Clone)]
struct Caller {
    program: Program,
    host: Arc<dyn Host>,
    deadline: Deadline,
    logged_bytes: Arc<AtomicUsize>,
}

struct Queue {
    sender: mpsc::Sender<Task>,
    receiver: Arc<Mutex<mpsc::Receiver<Task>>>,
    stop: CancellationToken,
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

struct Task {
    input: String,
    files: Option<FileSystem>,
    finished: oneshot::Sender<FinishedTask>,
}

pub(crate) struct FinishedTask {
    pub(crate) result: Result<String, Failure>,
    pub(crate) cause: FailureCause,
    pub(crate) files: Option<FileSystem>,
    pub(crate) skipped: Vec<String>,
}

impl Workers {
    pub(crate) fn new(program: Program, host: Arc<dyn Host>, deadline: Deadline) -> Self {
        let caller = Caller { program, host, deadline, logged_bytes: Arc::default() };
        Self { caller, queue: None, threads: 0, open: HashMap::new(), last_number: 0 }
    }

    /// Queues a task and returns its number, unless the caller is to do it.
    pub(crate) fn spawn(
        &mut self,
        input: String,
        files: impl FnOnce() -> Option<FileSystem>,
    ) -> Option<u32> {
        if self.open.len() >= MAX_OPEN_TASKS || input.len() > MAX_TASK_BYTES {
            return None;
        }
        let queue = self.queue.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::channel();
            Queue { sender, receiver: Arc::new(receiver.into()), stop: CancellationToken::new() }
        });
        if self.threads <= self.open.len()
            && self.threads < *MAX_THREADS_PER_CALL
            && let Ok(slot) = SLOTS.try_acquire()
        {
            let caller = self.caller.clone();
            let tasks = queue.receiver.clone();
            let stop = queue.stop.clone();
            tokio::task::spawn_blocking(move || {
                caller.serve(&tasks, &stop);
                drop(slot);
            });
            self.threads += 1;
        }
        if self.threads == 0 {
            return None;
        }
        let (finished, result) = oneshot::channel();
        queue.sender.send(Task { input, files: files(), finished }).ok()?;
        self.last_number = self.last_number.wrapping_add(1);
        self.open.insert(self.last_number, result);
        Some(self.last_number)
    }

    /// Returns where a task's result will come. If that is dropped, a task that has not begun never does.
    pub(crate) fn take(&mut self, number: u32) -> Option<oneshot::Receiver<FinishedTask>> {
        self.open.remove(&number)
    }
}

impl Caller {
    fn serve(self, tasks: &Mutex<mpsc::Receiver<Task>>, stop: &CancellationToken) {
        agentos_os::memory::keep_freed_buffers();
        let host: Arc<dyn Host> = Arc::new(WorkerHost(self.clone()));
        let mut instance = self.program.instance();
        let next = || tasks.lock().recv().ok();
        for Task { input, files, finished } in std::iter::from_fn(next) {
            if !finished.is_closed() {
                let time = self.deadline.time;
                let call =
                    CallContext { files, host: host.clone(), cancellation: stop.clone(), time };
                drop(finished.send(run(&mut instance, &input, call, &self.deadline)));
            }
        }
    }
}

fn run(instance: &mut Instance, input: &str, call: CallContext, outer: &Deadline) -> FinishedTask {
    let export = GuestExport::Work(input);
    let mut execution = Handle::current().block_on(instance.execute(export, call, Some(outer)));
    let skipped = mem::take(&mut execution.call_state.skipped);
    let outcome = instance.outcome(export, execution);
    let result = outcome.result.and_then(|content| match content.into_iter().next() {
        Some(Content::Text { text }) => Ok(text),
        _ => Err(Failure::failed("a worker gave no result")),
    });
    FinishedTask { result, cause: outcome.cause, files: outcome.files, skipped }
}

/// What a worker gets of its caller's capabilities.
struct WorkerHost(Caller);

#[async_trait::async_trait]
impl Host for WorkerHost {
    /// Each task's output has a limit, and this is one for all of a call's tasks.
    fn log(&self, level: &str, message: &str) {
        let Caller { program, host, logged_bytes, .. } = &self.0;
        let limit = (program.0.limits.output_kib as usize) << 10;
        if logged_bytes.fetch_add(message.len().max(MIN_LOG_BYTES), Relaxed) < limit {
            host.log(level, message);
        }
    }

    async fn converter(&self, converter: Converter) -> Result<Program, Failure> {
        self.0.host.converter(converter).await
    }
}
