//! Hears of changes to a server's lists. Since 2026-07-28 a server tells only a client that asks.

use std::{convert::Infallible, time::Duration};

use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{ServerCapabilities, ServerNotification, SubscriptionFilter},
};
use tokio::time::sleep;

use crate::listener::Listener;

/// The pause after a stream has ended, as proxies end those that are idle.
const RESUBSCRIBE_DELAY: Duration = Duration::from_secs(5);

pub(crate) async fn follow(peer: &Peer<RoleClient>, listener: &Listener) -> Infallible {
    let info = peer.peer_info().filter(|info| !info.protocol_version.has_initialize());
    if let Some(filter) = info.and_then(|info| filter(&info.capabilities)) {
        loop {
            match peer.listen(filter.clone()).await {
                Ok(mut subscription) => {
                    while let Ok(Some(news)) = subscription.next().await {
                        match news {
                            ServerNotification::ToolListChangedNotification(_) => {
                                listener.list_changed.notify_one();
                            }
                            _ => listener.publish_list_changed(),
                        }
                    }
                }
                Err(ServiceError::McpError(_) | ServiceError::UnexpectedResponse) => break,
                Err(_) => {}
            }
            sleep(RESUBSCRIBE_DELAY).await;
            // A change may have come in between.
            listener.list_changed.notify_one();
        }
    }
    std::future::pending().await
}

/// Returns the changes that the server can tell of, if there are any.
fn filter(offers: &ServerCapabilities) -> Option<SubscriptionFilter> {
    let wanted = |offered: Option<bool>| offered.filter(|it| *it);
    let mut filter = SubscriptionFilter::default();
    filter.tools_list_changed = wanted(offers.tools.as_ref().and_then(|it| it.list_changed));
    filter.prompts_list_changed = wanted(offers.prompts.as_ref().and_then(|it| it.list_changed));
    filter.resources_list_changed =
        wanted(offers.resources.as_ref().and_then(|it| it.list_changed));
    (filter != SubscriptionFilter::default()).then_some(filter)
}
