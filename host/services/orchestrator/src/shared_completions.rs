//! Lets the handlers of one event share a completion. Plugins that ask the same model the same
//! question about it, as `tasks` and `knowledge` do after a turn, then cost one request together.

use std::{collections::VecDeque, sync::Arc};

use agentos_protocol::{Failure, Id, PluginName};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

/// Far more events than one plugin's handler ever lags behind another's.
const MAX_KEPT_REPLIES: usize = 64;

#[derive(PartialEq)]
pub(crate) struct CompletionKey {
    pub(crate) event: Id,
    /// The request as the plugin wrote it. The event settles the model.
    pub(crate) request: String,
}

/// A failure is shared too, or a model that is down would be tried once for each plugin.
type SharedReply = Arc<OnceCell<Result<String, Failure>>>;

#[derive(Default)]
pub(crate) struct SharedCompletions {
    /// Newest first, each with the plugins that have had it.
    replies: Mutex<VecDeque<(CompletionKey, Vec<PluginName>, SharedReply)>>,
}

impl SharedCompletions {
    /// Returns where the reply is or will be. A plugin that asks again wants another.
    pub(crate) fn reply(&self, key: CompletionKey, plugin: &PluginName) -> SharedReply {
        let mut replies = self.replies.lock();
        let unread =
            replies.iter_mut().find(|(it, readers, _)| *it == key && !readers.contains(plugin));
        if let Some((_, readers, reply)) = unread {
            readers.push(plugin.clone());
            return reply.clone();
        }
        let reply = SharedReply::default();
        replies.push_front((key, vec![plugin.clone()], reply.clone()));
        replies.truncate(MAX_KEPT_REPLIES);
        reply
    }
}
