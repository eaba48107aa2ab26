//! The `web` plugin. The host checks each address, asks about new ones and follows redirects.

mod body;
mod fetch;
mod html;
mod request;
mod search;

agentos_sdk::plugin! {
    tools: [fetch::fetch, request::request, search::search],
    settings: search::Settings,
    net: ["*"],
    secrets: [{
        name: "BRAVE_API_KEY",
        origin: "https://api.search.brave.com",
        send: header("X-Subscription-Token"),
    }],
}
