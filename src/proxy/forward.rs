//! Passes one request to the upstream, and its response back, piece by piece and unchanged. The recording gets a copy
//! of a model call's two bodies, and no header.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;

use anyhow::{Context, Result};
use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use copydesk_context::import::Api;
use copydesk_platform::client_builder;
use futures::TryStreamExt;
use serde_json::json;

use super::recording::{Captured, Observation, ResponseCopy};
use super::upstream::Upstream;

/// These headers describe one connection, so each side of a proxy has its own.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

static LAST_CALL: AtomicU64 = AtomicU64::new(0);

#[derive(Clone)]
pub struct Forwarder {
    client: reqwest::Client,
    upstream: Upstream,
    recording: Sender<Observation>,
}

impl Forwarder {
    pub fn new(upstream: Upstream, recording: Sender<Observation>) -> Result<Self> {
        // By default a client unpacks bodies and follows redirects. Here both are the agent's to do.
        let client = client_builder().no_gzip().no_brotli().redirect(reqwest::redirect::Policy::none()).build();
        Ok(Self { client: client.context("can't set up HTTP")?, upstream, recording })
    }
}

pub async fn handle(State(forwarder): State<Forwarder>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    if is_from_browser(&head.headers) {
        return refusal(StatusCode::FORBIDDEN, "requests from a browser are refused");
    }
    let Some(path) = head.uri.path_and_query().filter(|path| path.as_str().starts_with('/')) else {
        return refusal(StatusCode::BAD_REQUEST, "expected a path");
    };
    let keys = keys_of(&head.headers, path.query().unwrap_or_default());
    if let Err(error) = forwarder.upstream.admit(&keys) {
        let _ = forwarder.recording.send(Observation::Refusal(error.to_string()));
        return refusal(StatusCode::BAD_REQUEST, &error.to_string());
    }
    let _ = forwarder.recording.send(Observation::Keys(keys));
    let path = forwarder.upstream.path_for(path.as_str());
    let mut outgoing = forwarder.client.request(head.method.clone(), format!("{}{path}", forwarder.upstream.origin));
    let mut copy = None;
    let endpoint = path.split('?').next().unwrap_or_default();
    let is_anthropics = endpoint.ends_with("/messages") && head.headers.contains_key("anthropic-version");
    if let Some(api) = Api::at_path(endpoint)
        .or(is_anthropics.then_some(Api::AnthropicMessages))
        .filter(|_| head.method == Method::POST)
    {
        // No model starts before it has the whole request, so gathering it first delays nothing.
        let Ok(bytes) = axum::body::to_bytes(body, usize::MAX).await else {
            return refusal(StatusCode::BAD_REQUEST, "the request broke off");
        };
        let call = LAST_CALL.fetch_add(1, Ordering::Relaxed);
        let mut request = Captured::encoded_as(&head.headers);
        request.extend(&bytes);
        copy = Some(ResponseCopy::of_request(call, api, request, forwarder.recording));
        outgoing = outgoing.body(bytes);
    } else if !body.is_end_stream() {
        outgoing = outgoing.body(reqwest::Body::wrap_stream(body.into_data_stream()));
    }

    let response = match outgoing.headers(end_to_end(&head.headers)).send().await {
        Ok(response) => response,
        Err(error) => {
            // The URL's query may hold a key.
            let why =
                format!("can't reach {}: {:#}", forwarder.upstream.origin, anyhow::Error::from(error.without_url()));
            copy.iter_mut().for_each(|copy| copy.fail(&why));
            return refusal(StatusCode::BAD_GATEWAY, &why);
        }
    };
    let (status, headers) = (response.status(), end_to_end(response.headers()));
    copy.iter_mut().for_each(|copy| copy.begin(status, &headers));
    // The copy goes to the recording when this stream is dropped: at its end, or when either side hangs up.
    let pieces = response.bytes_stream().inspect_ok(move |piece| copy.iter_mut().for_each(|copy| copy.extend(piece)));
    let mut response = Response::new(Body::from_stream(pieces));
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}

/// The words of each header and query parameter whose name says that it is a secret.
fn keys_of(headers: &HeaderMap, query: &str) -> Vec<String> {
    let headers = headers.iter().filter_map(|(name, value)| Some((name.as_str().into(), value.to_str().ok()?.into())));
    let is_secret = |name: &str| ["auth", "key", "token", "secret", "cookie"].iter().any(|word| name.contains(word));
    let secrets = url::form_urlencoded::parse(query.as_bytes())
        .chain(headers)
        .filter(|(name, _)| is_secret(&name.to_lowercase()));
    secrets.flat_map(|(_, value)| value.split_whitespace().map(String::from).collect::<Vec<_>>()).collect()
}

/// Any web page can send requests to loopback. A browser says so in `Origin` or `Sec-Fetch-Site`, and after DNS
/// rebinding it names the page's own host. (`Sec-Fetch-Mode` proves nothing: Node's `fetch` sends it too.)
pub fn is_from_browser(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local = host.is_some_and(|host| ["127.0.0.1", "localhost"].contains(&host.host()));
    !is_local || headers.contains_key(header::ORIGIN) || headers.contains_key("sec-fetch-site")
}

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let is_kept = |name: &HeaderName| !HOP_BY_HOP.contains(&name.as_str());
    headers.iter().filter(|(name, _)| is_kept(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// An error of the proxy's own, in the shape that both providers' SDKs print.
fn refusal(status: StatusCode, why: &str) -> Response {
    let error = json!({"type": "proxy_error", "message": format!("copydesk proxy: {why}")});
    (status, Json(json!({"type": "error", "error": error}))).into_response()
}
