//! The two kinds of traffic: requests, which one service answers, and notifications, for anyone.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Id, agent::AgentEvent, event_queue::QueueEvent, goal::GoalEvent, model::ModelEvent,
    tool::ToolEvent, voice::VoiceEvent, workspace::WorkspaceEvent,
};

/// A message that one service answers. The bus routes it by its type.
pub trait Request: Serialize + DeserializeOwned + Send + 'static {
    /// The reply's type, unless the request fails with a [`crate::Failure`].
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    /// The request's name, as `AREA.WHAT`, for the error when it gets no reply.
    const TOPIC: &'static str;

    /// The timeout for the reply. `None` is for work that may wait on a person, and whose parts
    /// have deadlines of their own.
    const DEADLINE: Option<Duration> = Some(Duration::from_secs(60));
}

/// A notification as the bus delivers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The event's id, which an answer names as its `cause`.
    pub id: Id,
    /// The time at which the event was published.
    pub time: Timestamp,
    /// The turn or command that this belongs to. A front end follows its own scope.
    pub scope: Id,
    /// The request that was being served, or the event that this one answers.
    pub cause: Option<Id>,
    /// The notification itself.
    #[serde(flatten)]
    pub body: Notification,
}

macro_rules! notifications {
    ($($area:ident($event:ty)),* $(,)?) => {
        /// Any notification. Its JSON has the keys `topic` and `payload`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(untagged)]
        pub enum Notification {
            $(
                /// A notification from the area that the variant is named after.
                $area($event)
            ),*
        }

        $(impl From<$event> for Notification {
            fn from(event: $event) -> Self {
                Self::$area(event)
            }
        })*
    };
}

notifications! {
    Agent(AgentEvent),
    Goal(GoalEvent),
    Model(ModelEvent),
    Queue(QueueEvent),
    System(SystemEvent),
    Tool(ToolEvent),
    Voice(VoiceEvent),
    Workspace(WorkspaceEvent),
    // Last, since it takes any topic.
    Plugin(crate::plugin::PluginEvent),
}

/// Notifications about the process and its services.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum SystemEvent {
    /// Something that the person should know, though nothing failed.
    #[serde(rename = "system.notice")]
    Notice {
        /// The notice, ready to show. It may have several lines.
        text: String,
        /// The inbox has an item that says the same.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        in_inbox: bool,
    },
    /// A service has failed, and will be started again.
    #[serde(rename = "system.service_restarting")]
    ServiceRestarting {
        /// The service's name.
        service: String,
        /// The message of the service's failure.
        reason: String,
        /// The wait before the restart, which grows while the service keeps failing.
        delay_millis: u64,
    },
    /// A service, a plugin's service or an MCP server has come up, or has a problem.
    #[serde(rename = "system.health")]
    Health {
        /// The name of the service, plugin or MCP server.
        service: String,
        /// The problem, or `None` when the service is up.
        problem: Option<String>,
    },
    /// Something in the plugins' files may have changed, and has been loaded. It is never logged.
    #[serde(rename = "system.plugins_changed")]
    PluginsChanged {},
    /// The first event of a process. It has no arguments, which may be private.
    #[serde(rename = "cli.command_executed")]
    CommandStarted {
        /// The words that name the command, such as `plugins install`.
        command: String,
        /// The services that the command started, in order.
        services: Vec<String>,
    },
    /// The command is over, and its services are about to stop.
    #[serde(rename = "cli.command_ended")]
    CommandEnded {},
}
