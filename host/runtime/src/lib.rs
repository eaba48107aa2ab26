//! AgentOS as a library: tools whose calls are checked, scheduled, approved, previewed and undone.
//!
//! Build a [`Runtime`] from [`Component`]s and [`Tool`] closures. Then make calls, run batches, or
//! let an [`Agent`] work with your [`Model`]. Those are methods of a [`Session`], which the runtime
//! dereferences to.
//!
//! ```no_run
#![doc = include_str!("../../../examples/embedding.rs")]
//! ```
//!
//! Unless [`Builder::home`] names a home, the runtime reads none of the user's AgentOS files. It
//! keeps its journal in a private temporary folder, which it removes when it stops.
//!
//! | Feature | Adds |
//! |---|---|
//! | `bundled` (default) | The plugins of the `agentos` binary. It needs Rust's `wasm32-wasip2` target |
//! | `engine`, `cuda`, `metal` | The embedded engine, for `local/` models |
//! | `cpal` | The microphone, with no recording program |

mod builder;
#[cfg(feature = "bundled")]
mod bundled;
mod component;
mod conversation;
mod replay;
mod runtime;
mod scratch;
mod session;
mod tool;

pub use agentos_bus::{Bus, Context, Service, Subscription, Tasks};
pub use agentos_home::Home;
pub use agentos_models::{Model, key_variables};
pub use agentos_orchestrator::Files;
pub use agentos_protocol::{
    self as protocol, Code, Event, Failure, Notification,
    agent::Answer,
    change::FileChange,
    history::{HistoryEntry, Undo, UndoResult},
    message::Message,
    model::{Complete, Completion},
    tool::{
        ApprovalDecision, ApprovalRequest, CallOptions, ToolCall, ToolEvent, ToolInfo, ToolOutput,
        ToolResult,
    },
};
pub use agentos_registry::{Grants, Registry};
pub use agentos_traces as traces;
pub use builder::Builder;
#[cfg(feature = "bundled")]
#[doc(hidden)]
pub use bundled::pack_executable;
pub use component::Component;
pub use conversation::{Agent, Conversation};
pub use runtime::{Runtime, ServiceLevel};
pub use serde_json::{Value, json};
pub use session::Session;
pub use tool::{BoxError, Proposal, Tool};

/// Lets this program compile plugins and run commands in processes of its own. Call it first in
/// `main`, before any thread starts. In a process that was started for such work, it does that and
/// exits.
///
/// Without it, components are compiled in this process with no timeout, and native commands and MCP
/// servers cannot be started. Nothing else needs it.
pub fn enable_helper_processes() {
    agentos_confine::enable_helper_process();
    agentos_registry::enable_compiler_process();
}
