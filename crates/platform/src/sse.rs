//! Reads server-sent events, in which models' APIs and MCP servers stream their answers.

use futures::{Stream, StreamExt, stream};
use hyper::body::Bytes;
use sse_stream::SseStream;
pub use sse_stream::{Error, Sse};

/// The events of a body. The last one counts even if the server left out the blank line that ends it.
pub fn events<E>(body: impl Stream<Item = Result<Bytes, E>>) -> impl Stream<Item = Result<Sse, Error>>
where
    E: std::error::Error + Send + Sync + 'static,
{
    SseStream::from_bytes_stream(body.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])))
}
