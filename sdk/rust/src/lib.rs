//! Write AgentOS tools as ordinary Rust functions, and build them for `wasm32-wasip2`.
//!
//! ```
//! use std::{fs, path::PathBuf};
//!
//! use agentos_sdk::{Result, tool};
//!
//! /// Count the words in a text file.
//! #[tool(read)]
//! fn count_words(#[path(read)] file: PathBuf) -> Result<usize> {
//!     Ok(fs::read_to_string(file)?.split_whitespace().count())
//! }
//!
//! agentos_sdk::plugin! { tools: [count_words] }
//! # fn main() { assert_eq!(count_words("absent".into()).unwrap_err().code(), "not-found"); }
//! ```

mod arguments;
pub mod commands;
#[cfg(target_arch = "wasm32")]
mod component;
pub mod context;
pub mod documents;
mod error;
pub mod events;
pub mod files;
mod handler;
mod host;
pub mod http;
mod manifest;
pub mod models;
mod output;
pub mod parallel;
mod plugin;
mod return_type;
mod return_value;
mod schema;
mod service;
pub mod shell;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
pub mod timers;
pub mod tools;

/// Derives `Serialize`, `Deserialize` and `JsonSchema`, so `#[serde(...)]` attributes apply.
pub use agentos_sdk_macros::data;
/// `#[on("plugin.task_created")]` takes that topic, and `*` in one stands for any text.
/// `#[on("timer")]` takes the plugin's [`timers`], and asks for them. An effect may follow the
/// topic: `read`, `write` (the default) or `external`.
///
/// The function takes an [`Event`], and returns `()` or a [`Result`] of it.
pub use agentos_sdk_macros::on;
/// Use the macro once, in the crate's root. Every key is optional.
///
/// | Key | Meaning |
/// |---|---|
/// | `tools: [a, module::b]` | The functions marked [`#[tool]`](tool) |
/// | `handlers: [a, module::b]` | The functions marked [`#[on]`](on). The first that matches runs |
/// | `service: Type` | Makes it a [`Service`] with this state |
/// | `worker: Type` | The [`Worker`](parallel::Worker) that does the tasks of a [`Pool`](parallel::Pool) |
/// | `settings: Type` | The [`#[data]`](data) type of its [settings](context::settings), so that the host can tell the user of a wrong one |
/// | `name`, `version`, `description` | Text. The default is the package's, from `Cargo.toml` |
/// | `files: read` or `files: write` | Asks for more than the tools' path arguments imply |
/// | `data: true` | Asks for `/.agentos/data`, a private folder that lasts between calls |
/// | `net: ["GET api.example.com"]` | Asks for hosts, for [`http`] |
/// | `secrets: [{ name: "KEY", origin: "https://api.example.com", send: bearer }]` | Keys that the host adds to requests. Or send as `header("NAME")`, `query("NAME")` or `basic("USER")` |
/// | `publish: ["plugin.done"]` | Asks for topics, for [`events`] |
/// | `models: true` | Asks for [`models`] |
/// | `commands: ["git status"]` | Asks for [`commands`] that start with these words |
/// | `calls: ["files_read"]` | Asks for other [`tools`], by name, by plugin or by a pattern with `*` |
pub use agentos_sdk_macros::plugin;
/// Doc comments describe the tool and its arguments, and an `Option` argument is optional. Mark
/// each path `#[path(read)]` or `#[path(write)]`: a call can then touch only those.
///
/// | Option | Meaning |
/// |---|---|
/// | `read`, `write` (the default) or `external` | The effect, which the host enforces |
/// | `on_demand` | With `external`: a call runs as `write` until it acts outside |
/// | `confirm` | Ask the user before each call |
/// | `category = "destructive"` | A label: `general`, `network` or `destructive` |
/// | `name = "move"` | The tool's name, in place of the function's |
///
/// `#[read_when("GET", None)]` on an argument makes a call `read` when it has one of those values.
/// `#[confirm]` on an argument has the user asked before a call that gives it.
/// `#[state]` on the first gives it the state of a [`Service`].
///
/// A tool returns text, `()`, [`Media`], any `Serialize` value as data, [`Output`] for both text
/// and data, or a [`Result`] of those. The data's type gives the tool's `output` schema.
pub use agentos_sdk_macros::tool;
#[doc(no_inline)]
pub use serde_json::{Value, json};

pub use crate::{
    error::{Error, Result},
    events::Event,
    output::{Media, Output},
    service::Service,
};

/// The items that the macros expand to, which change without notice.
#[doc(hidden)]
pub mod __private {
    pub use schemars;
    pub use serde;

    #[cfg(target_arch = "wasm32")]
    pub use crate::component::{IsPlugin, bindings, lifecycle, worker};
    pub use crate::{
        arguments::Arguments,
        handler::{EventHandlers, Handler, IsHandler},
        parallel::IsWorker,
        plugin::{Access, IsTool, Parameter, Plugin, Tool},
        return_type::{NotResult, ReturnType, WithSchema, WithoutSchema, placeholder},
        return_value::{Content, PlainReturnValue, ReturnValue},
        schema::{schema_of, settings_schema},
        service::{IsService, with_state},
    };
}
