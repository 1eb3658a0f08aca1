//! Reaching a server, in this process, as a child process or over HTTP, and agreeing on a protocol era.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::StreamExt;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess, Transport};
use rmcp::{ClientServiceExt, RoleClient};
use serde::Deserialize;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::Guest;
use super::client::Client;
use super::tap::{Switchboard, Tap};
use crate::mcp::Server;

/// A launcher such as `npx` may have to download the server first.
const START_WITHIN: Duration = Duration::from_secs(45);
/// All that an outside server inherits. The rest of the environment may hold keys that are not its own.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL TERM LANG TZ TMPDIR TEMP TMP APPDATA LOCALAPPDATA USERPROFILE \
    USERNAME HOMEDRIVE HOMEPATH SYSTEMROOT SYSTEMDRIVE PROGRAMFILES PATHEXT COMSPEC HTTP_PROXY HTTPS_PROXY NO_PROXY \
    SSL_CERT_FILE NODE_EXTRA_CA_CERTS";

pub struct Invitation {
    pub guest: Guest,
    pub endpoint: Result<Endpoint>,
    /// `None` tries the newer era, then the older.
    pub era: Option<Era>,
}

#[derive(Clone)]
pub enum Endpoint {
    InProcess(Server),
    Child(Launch),
    Http { url: String, headers: BTreeMap<String, String> },
}

#[derive(Clone, Default)]
pub struct Launch {
    pub command: PathBuf,
    pub args: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
pub enum Era {
    /// A handshake, after which the server may send requests of its own.
    #[serde(rename = "2025-11-25")]
    Handshake,
    /// No handshake: a server that needs something returns "input required", and is called again.
    #[serde(rename = "2026-07-28")]
    Stateless,
}

pub(super) type Running = RunningService<RoleClient, Client>;

impl Endpoint {
    pub fn in_words(&self) -> &'static str {
        match self {
            Self::InProcess(_) => "in-process",
            Self::Child(_) => "stdio",
            Self::Http { .. } => "http",
        }
    }

    pub(super) async fn connect(&self, era: Option<Era>, client: &Client) -> Result<Running> {
        let preferred_versions = vec![ProtocolVersion::LATEST];
        let attempts = async {
            match era {
                Some(Era::Handshake) => self.attempt(ClientLifecycleMode::Initialize, client).await,
                Some(Era::Stateless) => {
                    self.attempt(ClientLifecycleMode::Discover { preferred_versions }, client).await
                }
                None => {
                    let legacy_version = Some(ProtocolVersion::LATEST_WITH_INITIALIZE);
                    match self.attempt(ClientLifecycleMode::Auto { preferred_versions, legacy_version }, client).await {
                        // Some older servers exit, or answer nonsense, when asked to `discover`.
                        Err(error) if error.is::<ClientInitializeError>() => {
                            self.attempt(ClientLifecycleMode::Initialize, client).await
                        }
                        other => other,
                    }
                }
            }
        };
        let late = |_| anyhow!("no answer within {} s", START_WITHIN.as_secs());
        tokio::time::timeout(START_WITHIN, attempts).await.map_err(late)?
    }

    async fn attempt(&self, mode: ClientLifecycleMode, client: &Client) -> Result<Running> {
        match self {
            Self::InProcess(server) => {
                let (near, far) = tokio::io::duplex(1 << 16);
                let ((read, write), (far_read, far_write)) = (tokio::io::split(near), tokio::io::split(far));
                tokio::spawn(server.clone().serve_stream(far_read, far_write));
                start(AsyncRwTransport::new_client(read, write), mode, client).await
            }
            Self::Child(launch) => start(launch.spawn(&client.board)?, mode, client).await,
            Self::Http { url, headers } => {
                let header = |(name, value): (&String, &String)| anyhow::Ok((name.parse()?, value.parse()?));
                let headers = headers.iter().map(header).collect::<Result<_>>().context("a header is not valid")?;
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
                start(StreamableHttpClientTransport::from_config(config), mode, client).await
            }
        }
    }
}

async fn start(
    transport: impl Transport<RoleClient> + 'static,
    mode: ClientLifecycleMode,
    client: &Client,
) -> Result<Running> {
    Ok(client.clone().serve_with_lifecycle(Tap { transport, board: client.board.clone() }, mode).await?)
}

impl Launch {
    /// The child's stderr is piped and drained, or it would paint over the screen.
    fn spawn(&self, board: &Arc<Switchboard>) -> Result<TokioChildProcess> {
        let cant = || format!("can't start `{}`; is it installed, and on the PATH?", self.command.display());
        let mut command = rmcp::transport::which_command(&self.command).with_context(cant)?;
        let inherited = INHERITED.split_whitespace().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.args(&self.args).env_clear().envs(inherited).envs(&self.variables).kill_on_drop(true);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        let (child, stderr) = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn().with_context(cant)?;
        if let Some(stderr) = stderr {
            let (board, codec) =
                (board.clone(), AnyDelimiterCodec::new_with_max_length(b"\r\n".into(), vec![], 1 << 16));
            tokio::spawn(async move {
                let mut lines = FramedRead::new(stderr, codec);
                while let Some(Ok(line)) = lines.next().await {
                    board.stderr(&String::from_utf8_lossy(&line));
                }
                // After an endless line the rest is thrown away, so that the child never blocks on a full pipe.
                let _ = tokio::io::copy(lines.get_mut(), &mut tokio::io::sink()).await;
            });
        }
        Ok(child)
    }
}
