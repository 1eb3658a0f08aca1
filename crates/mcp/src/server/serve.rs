//! Serves a server over a byte stream (in-process or stdio), or over streamable HTTP.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use copydesk_platform::sha256;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

use super::Server;
use super::handler::Handler;

/// The most that one request to our servers may hold.
pub const MAX_REQUEST: usize = 4 << 20;

impl Server {
    /// Serves one client until it disconnects.
    pub async fn serve_stream(
        self,
        read: impl AsyncRead + Send + Unpin + 'static,
        write: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<()> {
        let transport = AsyncRwTransport::new_server(read, write).with_max_line_length(MAX_REQUEST);
        match Handler::new(Arc::new(self)).serve(transport).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            running => running?.waiting().await.map(drop).map_err(Into::into),
        }
    }
}

/// An address that is ready to serve on. Without a bearer token it can only be loopback.
pub struct HttpListener {
    listener: TcpListener,
    token: Option<String>,
}

impl HttpListener {
    pub async fn open(address: SocketAddr, token: Option<String>) -> Result<Self> {
        ensure!(
            address.ip().is_loopback() || token.is_some(),
            "{address} can be reached from other machines: set COPYDESK_SERVE_TOKEN to a secret that clients \
             must send as a bearer token, or serve on 127.0.0.1"
        );
        let listener = TcpListener::bind(address).await.with_context(|| format!("can't listen on {address}"))?;
        Ok(Self { listener, token })
    }

    pub fn url(&self) -> Result<String> {
        Ok(format!("http://{}/mcp", self.listener.local_addr()?))
    }

    pub async fn serve(self, server: Server) -> Result<()> {
        let address = self.listener.local_addr()?;
        // A web page can reach loopback through the user's browser, so a foreign Origin or Host is refused.
        let hosts = ["localhost".to_owned(), "127.0.0.1".into(), "[::1]".into()];
        let origins = hosts.iter().map(|host| format!("http://{host}:{}", address.port()));
        let mut config = StreamableHttpServerConfig::default()
            .with_allowed_origins(origins)
            .with_allowed_hosts(["localhost".to_owned(), "127.0.0.1".into(), "::1".into(), address.ip().to_string()])
            .with_max_request_body_bytes(MAX_REQUEST);
        if !address.ip().is_loopback() {
            // We can't know the names that this machine goes by; the token guards it instead.
            config = config.disable_allowed_hosts();
        }
        let server = Arc::new(server);
        let handler = move || Ok(Handler::new(server.clone()));
        let service = StreamableHttpService::new(handler, Arc::new(LocalSessionManager::default()), config);
        let app = axum::Router::new().nest_service("/mcp", service);
        let app = app.layer(middleware::from_fn(answer_delete_with_200));
        let app = app.layer(middleware::from_fn_with_state(self.token, require_token));
        Ok(axum::serve(self.listener.tap_io(|socket| drop(socket.set_nodelay(true))), app).await?)
    }
}

/// rmcp answers the end of a session with 202, which the Python client reports as a failure.
async fn answer_delete_with_200(request: Request, next: Next) -> Response {
    let is_delete = request.method() == Method::DELETE;
    let response = next.run(request).await;
    if is_delete && response.status() == StatusCode::ACCEPTED { StatusCode::OK.into_response() } else { response }
}

async fn require_token(State(token): State<Option<String>>, request: Request, next: Next) -> Response {
    if token.is_some_and(|token| !has_bearer_token(request.headers(), &token)) {
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], "a bearer token is needed")
            .into_response();
    }
    next.run(request).await
}

pub fn has_bearer_token(headers: &HeaderMap, token: &str) -> bool {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    // Comparing hashes takes the same time however much of a guess is right.
    given.is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && sha256::of(given) == sha256::of(token))
}
