//! Spreads a call's work over the cores, in more instances of the plugin.
//!
//! ```
//! use agentos_sdk::{Result, parallel::{Pool, Worker}, tool};
//!
//! struct Counter(String);
//!
//! impl Worker for Counter {
//!     type Setup = String;
//!     type Task = String;
//!     type Output = usize;
//!
//!     fn new(word: String) -> Result<Self> {
//!         Ok(Self(word))
//!     }
//!
//!     fn run(&mut self, path: String) -> Result<usize> {
//!         Ok(std::fs::read_to_string(path)?.matches(&self.0).count())
//!     }
//! }
//!
//! /// Count a word in some files.
//! #[tool(read)]
//! fn count(word: String, paths: Vec<String>) -> Result<usize> {
//!     let mut pool = Pool::<Counter>::new(&word)?;
//!     paths.iter().try_for_each(|path| pool.spawn(path))?;
//!     pool.sum()
//! }
//!
//! agentos_sdk::plugin! { tools: [count], worker: Counter, files: read }
//! # fn main() { assert_eq!(count("[workspace]".into(), vec!["Cargo.toml".into(); 3]), Ok(3)); }
//! ```

use std::{any::Any, cell::RefCell, collections::VecDeque, marker::PhantomData};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    Error, Result,
    host::{self, from_json, to_json},
};

/// Does a call's tasks. Name it as `worker` in [`plugin!`](crate::plugin!).
///
/// A worker can read the files that the call could when it spawned the task, read documents and log.
/// It shares no memory with the call, and has no settings, so put what it needs in its `Setup`.
pub trait Worker: Sized + 'static {
    /// What all the tasks of a pool share.
    type Setup: Serialize + DeserializeOwned;
    /// One piece of the work. Each should take about a millisecond or more.
    type Task: Serialize + DeserializeOwned;
    /// The result of one task.
    type Output: Serialize + DeserializeOwned;

    /// Prepares what is costly, once for each instance.
    fn new(setup: Self::Setup) -> Result<Self>;

    /// Does one task.
    fn run(&mut self, task: Self::Task) -> Result<Self::Output>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not this plugin's worker",
    note = "add `worker: {Self}` to plugin!"
)]
#[doc(hidden)]
pub trait IsWorker: Worker {}

/// Tasks that are being done. As an iterator, it waits for their results in the order of
/// [`spawn`](Self::spawn). Dropping it drops the rest.
///
/// If other calls hold all of the host's workers, and in a native test, `spawn` does the task itself,
/// with the call's own rights.
pub struct Pool<W> {
    setup: String,
    open: VecDeque<OpenTask>,
    worker: PhantomData<W>,
}

enum OpenTask {
    Spawned(u32),
    Done(Result<String>),
}

impl<W: IsWorker> Pool<W> {
    /// Creates an empty pool.
    pub fn new(setup: &W::Setup) -> Result<Self> {
        let setup = to_json("a worker's setup", setup)?;
        Ok(Self { setup, open: VecDeque::new(), worker: PhantomData })
    }

    /// Starts a task.
    pub fn spawn(&mut self, task: &W::Task) -> Result {
        let message = format!("[{},{}]", self.setup, to_json("a task", task)?);
        let spawned = host::spawn(&message).map(OpenTask::Spawned);
        self.open.push_back(spawned.unwrap_or_else(|| OpenTask::Done(work::<W>(&message))));
        Ok(())
    }
}

impl<W: IsWorker> Iterator for Pool<W> {
    type Item = Result<W::Output>;

    fn next(&mut self) -> Option<Self::Item> {
        let output = match self.open.pop_front()? {
            OpenTask::Spawned(number) => host::join(number),
            OpenTask::Done(output) => output,
        };
        Some(output.and_then(|output| from_json("a task's result", output)))
    }
}

impl<W> Drop for Pool<W> {
    fn drop(&mut self) {
        for task in &self.open {
            if let OpenTask::Spawned(number) = task {
                host::cancel_task(*number);
            }
        }
    }
}

thread_local! {
    /// The instance's worker, with the setup that it was made from.
    static WORKER: RefCell<Option<(String, Box<dyn Any>)>> = const { RefCell::new(None) };
}

pub(crate) fn work<W: Worker>(message: &str) -> Result<String> {
    let (setup, task): (Box<RawValue>, W::Task) = from_json("a task", message)?;
    let mut worker = match WORKER.take() {
        Some((known, worker)) if known == setup.get() && worker.is::<W>() => worker,
        _ => Box::new(W::new(from_json("a worker's setup", setup.get())?)?),
    };
    let output =
        worker.downcast_mut::<W>().ok_or_else(|| Error::new("the worker is gone"))?.run(task);
    WORKER.set(Some((setup.get().to_owned(), worker)));
    to_json("a task's result", &output?)
}
