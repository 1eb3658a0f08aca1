//! Describes a connection error for the user. rmcp's own messages name Rust types, and repeat a URL that may hold a key.

use std::error::Error;

use copydesk_platform::text::first_words;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

pub fn describe(error: &anyhow::Error) -> String {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(start), _) => of_start(start),
        (_, Some(ServiceError::TransportSend(send))) => of_transport(&*send.error),
        (_, Some(ServiceError::UnexpectedResponse)) => "its answer does not have the shape that MCP specifies".into(),
        (_, Some(ServiceError::McpError(error))) => error.message.to_string(),
        (_, Some(ServiceError::TransportClosed)) => HUNG_UP.into(),
        (_, Some(ServiceError::ResponseTooLarge { max_line_length })) => too_large(*max_line_length),
        _ => format!("{error:#}"),
    }
}

const HUNG_UP: &str = "it hung up without answering";

fn of_start(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => of_start(fallback),
        ClientInitializeError::TransportError { error, .. } => of_transport(&*error.error),
        ClientInitializeError::ConnectionClosed(_) => HUNG_UP.into(),
        ClientInitializeError::ResponseTooLarge { max_line_length } => too_large(*max_line_length),
        other => other.to_string(),
    }
}

fn of_transport(error: &(dyn Error + Send + Sync + 'static)) -> String {
    use StreamableHttpError::*;
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(AuthRequired(_) | InsufficientScope(_)) => {
            "it refused the token, or wants one: run `copydesk mcp login` with its name, or put \
             \"Authorization\": \"Bearer …\" in its \"headers\" in mcp.json"
                .into()
        }
        Some(Client(error)) => match (error.status(), anyhow::Chain::new(error).skip(1).last()) {
            (Some(status), _) => format!("it answered HTTP {status}"),
            (None, Some(cause)) => format!("{cause}; is it running, at the address in mcp.json?"),
            (None, None) => HUNG_UP.into(),
        },
        Some(ResponseBodyTooLarge { max_size }) => too_large(*max_size),
        // This may quote a whole error page.
        Some(other) => first_words(&other.to_string(), 30),
        None if error.is::<std::io::Error>() => HUNG_UP.into(),
        None => error.to_string(),
    }
}

fn too_large(limit: usize) -> String {
    format!("its answer is over the limit of {} MB; ask for less", limit >> 20)
}
