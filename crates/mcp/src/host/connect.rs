//! Connects to a server, in this process, as a child process or over HTTP, and negotiates the protocol revision.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use copydesk_platform::Env;
use futures::future::OptionFuture;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::{StreamableHttpClientTransport as HttpTransport, Transport};
use rmcp::{ClientServiceExt, RoleClient};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::child::{ChildCommand, KillOnDrop};
use super::client::Client;
use super::handler::ServerIdentity;
use super::http;
use super::negotiate::{Attempt, Negotiation};
use super::oauth::Login;
use super::traced_transport::TracedTransport;
use crate::server::Server;

/// A server to connect to. A broken configuration is kept as its error, to be reported like a failed connection.
pub struct ServerSpec {
    pub identity: ServerIdentity,
    pub endpoint: Result<Endpoint>,
    /// `None` tries the newer revision, then the older.
    pub revision: Option<ProtocolRevision>,
    /// Its tools that the user's configuration has switched off.
    pub disabled_tools: Vec<String>,
}

impl ServerSpec {
    pub fn new(identity: ServerIdentity, endpoint: Result<Endpoint>, revision: Option<ProtocolRevision>) -> Self {
        Self { identity, endpoint, revision, disabled_tools: Vec::new() }
    }
}

/// Where a server runs, and so which transport reaches it.
#[derive(Clone)]
pub enum Endpoint {
    InProcess(Server),
    Child(ChildCommand),
    /// One with an `Authorization` header of its own has no `login`.
    Http {
        url: String,
        headers: BTreeMap<String, String>,
        secrets: Env,
        login: Option<Login>,
    },
}

/// A version of the MCP specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
pub enum ProtocolRevision {
    /// A handshake, after which the server may send requests of its own.
    #[serde(rename = "2025-11-25")]
    Handshake,
    /// No handshake: a server that needs something returns "input required", and is called again.
    #[serde(rename = "2026-07-28")]
    Stateless,
}

/// A live connection. Dropping it ends the server's processes, if we started any.
pub(super) struct Running {
    pub service: RunningService<RoleClient, Client>,
    _kill_on_drop: Option<KillOnDrop>,
}

impl Endpoint {
    pub fn transport_name(&self) -> &'static str {
        match self {
            Self::InProcess(_) => "in-process",
            Self::Child(_) => "stdio",
            Self::Http { .. } => "http",
        }
    }

    /// The secrets to redact from whatever this server sends.
    pub(super) fn secrets(&self) -> Env {
        match self {
            Self::InProcess(_) => Env::default(),
            Self::Child(ChildCommand { secrets, .. }) | Self::Http { secrets, .. } => secrets.clone(),
        }
    }

    pub(super) async fn connect(&self, revision: Option<ProtocolRevision>, client: &Client) -> Result<Running> {
        let mode = match (revision, self) {
            (Some(ProtocolRevision::Handshake), _) => ClientLifecycleMode::Initialize,
            // Over HTTP every request gets some answer, so silence means only that the server is slow.
            (Some(ProtocolRevision::Stateless), _) | (None, Self::Http { .. }) => discover(),
            (None, _) => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::LATEST],
                legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
            },
        };
        match self.attempt(mode, client).await {
            // An older server rejects `server/discover` over HTTP, and on stdio may even exit.
            Err(error) if revision.is_none() && error.is::<ClientInitializeError>() => {
                self.attempt(ClientLifecycleMode::Initialize, client).await
            }
            other => other,
        }
    }

    async fn attempt(&self, mode: ClientLifecycleMode, client: &Client) -> Result<Running> {
        match self {
            Self::InProcess(server) => {
                let (near, far) = tokio::io::duplex(1 << 16);
                let (read, write) = tokio::io::split(near);
                let (far_read, far_write) = tokio::io::split(far);
                tokio::spawn(server.clone().serve_stream(far_read, far_write));
                start(AsyncRwTransport::new_client(read, write), mode, client).await
            }
            Self::Child(command) => {
                let (child, kill_on_drop) = command.spawn(Arc::clone(&client.calls))?;
                let negotiation = Arc::new(Mutex::new(Negotiation::new(child)));
                let mut running = start(Attempt(negotiation.clone().lock_owned().await), mode, client).await;
                if running.is_err() && negotiation.lock().await.answered_late {
                    running = start(Attempt(negotiation.lock_owned().await), discover(), client).await;
                }
                Ok(Running { _kill_on_drop: Some(kill_on_drop), ..running? })
            }
            Self::Http { url, headers, login, .. } => {
                let (http, config) = http::client(url, headers, login.clone())?;
                match OptionFuture::from(login.as_ref().map(Login::signed_in)).await.transpose()?.flatten() {
                    Some(manager) => {
                        start(HttpTransport::with_client(AuthClient::new(http, manager), config), mode, client).await
                    }
                    None => start(HttpTransport::with_client(http, config), mode, client).await,
                }
            }
        }
    }
}

fn discover() -> ClientLifecycleMode {
    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] }
}

async fn start(
    transport: impl Transport<RoleClient> + 'static,
    mode: ClientLifecycleMode,
    client: &Client,
) -> Result<Running> {
    let service =
        client.clone().serve_with_lifecycle(TracedTransport { transport, calls: client.calls.clone() }, mode).await?;
    Ok(Running { service, _kill_on_drop: None })
}
