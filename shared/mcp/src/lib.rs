//! The MCP client: connect, list, name, call.
