//! The streamable HTTP transport: rmcp's, with a client that passes answers through `incoming.rs`.
//!
//! A server's URL may hold a password or a key. rmcp logs URLs and errors, so only this client knows the real one.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Context;
use copydesk_platform::sse::{self, Sse};
use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, RequestId, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, SseError, StreamableHttpClient, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse as PostResponse,
};
use url::Url;

use super::incoming::{self, Incoming, MAX_MESSAGE};
use super::oauth::Login;

const MAX_REDIRECTS: usize = 10;

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;
type Error = StreamableHttpError<reqwest::Error>;

/// The client for one server, and the settings of a transport on it.
pub fn client(
    url: &str,
    headers: &BTreeMap<String, String>,
    login: Option<Login>,
) -> anyhow::Result<(McpHttpClient, StreamableHttpClientTransportConfig)> {
    let url = Url::parse(url)?;
    let header = |(name, value): (&String, &String)| anyhow::Ok((name.parse()?, value.parse()?));
    let headers = headers.iter().map(header).collect::<anyhow::Result<_>>().context("a header is not valid")?;
    // Only these redirects keep the body, and only the same origin may see the headers.
    let origin = url.origin();
    let redirects = Policy::custom(move |hop| {
        let is_safe = matches!(hop.status().as_u16(), 307 | 308) && hop.url().origin() == origin;
        if is_safe && hop.previous().len() <= MAX_REDIRECTS { hop.follow() } else { hop.stop() }
    });
    // As in rmcp's own client: reusing a connection whose stream was left unread stalls for 40 ms.
    let client = copydesk_platform::client_builder().pool_max_idle_per_host(0).redirect(redirects).build()?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.origin().ascii_serialization());
    Ok((McpHttpClient { client, url: url.as_str().into(), login }, config.custom_headers(headers)))
}

/// Makes rmcp's requests to one server.
#[derive(Clone)]
pub struct McpHttpClient {
    client: reqwest::Client,
    url: Arc<str>,
    login: Option<Login>,
}

impl StreamableHttpClient for McpHttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<PostResponse, Error> {
        let request = if let ClientJsonRpcMessage::Request(sent) = &message { Some(sent) } else { None };
        let id = request.map(|sent| sent.id.clone());
        let is_discover = request.is_some_and(|sent| matches!(sent.request, ClientRequest::DiscoverRequest(_)));
        let response = match request {
            Some(sent) if matches!(sent.request, ClientRequest::CallToolRequest(_)) => {
                self.post_tool_call(&message, sent.id.clone(), session, auth, headers).await
            }
            _ => self.client.post_message(self.url.clone(), message, session, auth, headers).await,
        };
        if let Some(login) = &self.login
            && let Err(
                Error::AuthRequired(AuthRequiredError { www_authenticate_header: challenge, .. })
                | Error::InsufficientScope(InsufficientScopeError { www_authenticate_header: challenge, .. }),
            ) = &response
        {
            // Without it, signing in still finds most servers' pages at their well-known addresses.
            login.keep_challenge(challenge).ok();
        }
        match response.map_err(without_url)? {
            PostResponse::Sse(events, session) => Ok(PostResponse::Sse(checked(events, id), session)),
            PostResponse::Accepted if is_discover => Err(Error::UnexpectedServerResponse("it sent no answer".into())),
            other => Ok(other),
        }
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<Events, Error> {
        let events = self.client.get_stream(self.url.clone(), session, last_event, auth, headers).await;
        Ok(checked(events.map_err(without_url)?, None))
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.client.delete_session(self.url.clone(), session, auth, headers).await.map_err(without_url)
    }
}

impl McpHttpClient {
    /// rmcp's client parses a JSON body before it returns, so the one request whose answer can be large is made here.
    async fn post_tool_call(
        &self,
        message: &ClientJsonRpcMessage,
        id: RequestId,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<PostResponse, Error> {
        let mut request = self.client.post(&*self.url).header(ACCEPT, "text/event-stream, application/json");
        if let Some(session) = &session {
            request = request.header("mcp-session-id", &**session);
        }
        if let Some(token) = auth {
            request = request.bearer_auth(token);
        }
        let mut response = request.headers(headers.into_iter().collect()).json(message).send().await?;
        let status = response.status();
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (media_type, challenge) = (header(CONTENT_TYPE), header(WWW_AUTHENTICATE).to_owned());
        match status {
            StatusCode::ACCEPTED | StatusCode::NO_CONTENT => return Ok(PostResponse::Accepted),
            StatusCode::UNAUTHORIZED => return Err(Error::AuthRequired(AuthRequiredError::new(challenge))),
            StatusCode::FORBIDDEN if !challenge.is_empty() => {
                return Err(Error::InsufficientScope(InsufficientScopeError::new(challenge, None)));
            }
            StatusCode::NOT_FOUND if session.is_some() => return Err(Error::SessionExpired),
            _ if status.is_success() && media_type.to_lowercase().starts_with("text/event-stream") => {
                return Ok(PostResponse::Sse(events_of(response), None));
            }
            _ => {}
        }
        let mut body = Vec::new();
        while body.len() <= MAX_MESSAGE
            && let Some(piece) = response.chunk().await?
        {
            body.extend_from_slice(&piece);
        }
        let answer = match incoming::parse(&body) {
            Incoming::Frame(frame) if is_answer_to(&id, &frame) => *frame,
            Incoming::BadAnswer { why, .. } => incoming::failure(id, why),
            _ if !status.is_success() => incoming::failure(id, format!("the server answered HTTP {status}")),
            _ => incoming::failure(id, incoming::unreadable("it is not a JSON-RPC response to this call")),
        };
        Ok(PostResponse::Json(answer, None))
    }
}

fn is_answer_to(request: &RequestId, frame: &ServerJsonRpcMessage) -> bool {
    let id = match frame {
        ServerJsonRpcMessage::Response(response) => Some(&response.id),
        ServerJsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    };
    id.is_some_and(|id| id.to_string() == request.to_string())
}

/// A response's server-sent events. One that is over the size limit is an error.
fn events_of(response: Response) -> Events {
    let size = Arc::new(AtomicUsize::new(0));
    let counter = size.clone();
    let bytes = response.bytes_stream().map(move |piece| {
        let piece = piece.map_err(|error| std::io::Error::other(error.without_url()))?;
        let is_too_large = counter.fetch_add(piece.len(), Ordering::Relaxed) > MAX_MESSAGE;
        if is_too_large { Err(std::io::ErrorKind::FileTooLarge.into()) } else { Ok::<_, std::io::Error>(piece) }
    });
    sse::events(bytes).inspect(move |_| size.store(0, Ordering::Relaxed)).boxed()
}

/// The same events, with an error in place of any answer that can't be parsed. `request` is the one that they answer.
fn checked(events: Events, request: Option<RequestId>) -> Events {
    let check = move |event: Result<Sse, SseError>| {
        let bad_answer = |why| (Sse::default(), Incoming::BadAnswer { id: None, why });
        let (mut event, parsed) = match event {
            Ok(mut event) if matches!(event.event.as_deref(), None | Some("" | "message")) => {
                let parsed = event.data.take().map_or(Incoming::Noise, |data| incoming::parse(data.as_bytes()));
                (event, parsed)
            }
            Err(SseError::Body(error)) if is_too_large(&*error) => bad_answer(incoming::too_large()),
            // After a broken connection, rmcp may resume the stream.
            other @ (Ok(_) | Err(SseError::Body(_))) => return other,
            Err(error) if request.is_none() => return Err(error),
            Err(error) => bad_answer(incoming::unreadable(error)),
        };
        let frame = match parsed {
            Incoming::Frame(frame) => Some(*frame),
            Incoming::BadAnswer { id, why } => {
                let id = request.clone().or_else(|| serde_json::from_value(id?).ok());
                id.map(|id| incoming::failure(id, why))
            }
            Incoming::Noise => None,
        };
        event.data = frame.and_then(|frame| serde_json::to_string(&frame).ok());
        Ok(event)
    };
    events.map(check).boxed()
}

fn is_too_large(error: &(dyn std::error::Error + 'static)) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::FileTooLarge)
}

fn without_url(error: Error) -> Error {
    if let Error::Client(error) = error { Error::Client(error.without_url()) } else { error }
}
