//! MCP both ways, and `agentos serve`. `tests/clients` does more with other people's software.

mod api;
mod client;
mod mcp;
mod mcp_servers;
mod plugins;
mod threads;
