//! `copydesk serve`: runs a built-in server for any MCP client, or the gateway to a session's servers.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use copydesk_backend::Policy;
use copydesk_mcp::{HttpListener, ProtocolRevision, Server};
use copydesk_platform::Config;
use copydesk_session::SessionConfig;
use toml::Spanned;

use super::setup::Setup;
use super::{output, serve_model};
use crate::gateway::Gateway;
use crate::runtime::{BUILTIN_SERVERS, ServerRegistry, stop_signal};
use crate::shipped::SHIPPED;

const MODEL: &str = "model";
/// Stands for every server in the file of this name.
const ALL_CONFIGURED: &str = "mcp.json";

#[derive(clap::Args)]
pub struct Args {
    /// A server, a session, or `mcp.json` for all its servers, with any of +search and +offload; or `model` for the
    /// chosen model as a chat-completions API
    #[arg(value_name = "SERVER|SESSION")]
    server: String,
    /// Let this third-party server's tools run without the gateway's own question
    #[arg(long, value_name = "SERVER", value_delimiter = ',')]
    allow: Vec<String>,
    /// Serve streamable HTTP on this port or address, in place of stdio
    #[arg(long, value_name = "ADDR", value_parser = address)]
    http: Option<SocketAddr>,
    #[command(flatten)]
    setup: Setup,
    /// With a frozen wire: keep the scratch store in this folder, so that several servers can share it
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// The protocol version to speak to the servers that this one uses itself
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| serde_json::from_value::<ProtocolRevision>(text.into()))]
    protocol: Option<ProtocolRevision>,
    /// Work on a scratch store and calendar, whatever the wire
    #[arg(long)]
    workshop: bool,
    /// Started by copydesk itself: stop work as soon as the input ends
    #[arg(long, hide = true, conflicts_with = "http")]
    child: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    if args.server == MODEL {
        let is_for_mcp =
            args.store.is_some() || args.protocol.is_some() || args.workshop || args.child || !args.allow.is_empty();
        ensure!(!is_for_mcp, "--allow, --store, --protocol and --workshop are for MCP servers");
        return serve_model::run(args.http, &args.setup.ready(config, Policy::WORKSHOP).await?).await;
    }
    let is_builtin = BUILTIN_SERVERS.contains(&args.server.as_str());
    let session = (!is_builtin).then(|| session(&args.server, &config)).transpose()?;
    for name in &args.allow {
        let is_served = session.iter().flat_map(|session| &session.servers).any(|server| server.get_ref() == name);
        ensure!(is_served, "--allow {name}: {} has no such third-party server", args.server);
    }
    let listener = match args.http {
        Some(address) => {
            Some(HttpListener::open(address, config.env.get("COPYDESK_SERVE_TOKEN").map(String::from)).await?)
        }
        None => None,
    };
    // A client expects an answer at once, so the embedding model's download is not waited for.
    let mut runtime = args.setup.open(config, if args.workshop { Policy::WORKSHOP } else { Policy::DAILY })?;
    runtime.allowed_servers.clone_from(&args.allow);
    runtime.models.configure(&runtime.backend).await?;
    let server_state = match &args.store {
        Some(folder) => {
            ensure!(
                !runtime.backend.policy.uses_own_stores,
                "--store goes with a frozen --wire; on the live wire, servers share your own store"
            );
            runtime.shared_server_state(folder).await?
        }
        None => runtime.server_state("served").await?,
    };
    let (server, host) = match session {
        Some(mut session) => {
            session.protocol = args.protocol.or(session.protocol);
            let Gateway { server, host } =
                Gateway::open(&runtime, &server_state, Arc::new(session), output::note).await?;
            (server, Some(host))
        }
        None => (ServerRegistry::new(&runtime, &server_state).server(&args.server, args.protocol)?, None),
    };
    let serving = async {
        match listener {
            Some(listener) => {
                output::note(format!("Serving {} at {}", args.server, listener.url()?));
                listener.serve(server).await
            }
            None if args.child => serve_parent(server).await,
            None => server.serve_stream(tokio::io::stdin(), tokio::io::stdout()).await,
        }
    };
    let served = stop_signal().run_until_cancelled(serving).await.unwrap_or(Ok(()));
    if let Some(host) = host {
        host.close().await;
    }
    served
}

/// The session of this name, or one that has only the server, or all the configured servers, that it names.
fn session(name: &str, config: &Config) -> Result<SessionConfig> {
    let file = config.config_dir.join(ALL_CONFIGURED);
    SessionConfig::with_suffixes(name, &|name| {
        let configured = || -> Result<Vec<String>> {
            Ok(copydesk_mcp::read_config(&file, &config.env)?.into_iter().map(|entry| entry.name).collect())
        };
        let servers = if name == ALL_CONFIGURED {
            Some(configured()?)
                .filter(|all| !all.is_empty())
                .with_context(|| format!("{} names no server", file.display()))?
        } else if BUILTIN_SERVERS.contains(&name) || configured().is_ok_and(|all| all.iter().any(|it| it == name)) {
            vec![name.to_owned()]
        } else {
            let servers = || format!("`{name}` is not in {}, or one of {}", file.display(), BUILTIN_SERVERS.join(", "));
            let session = SessionConfig::load(name, SHIPPED);
            return if Path::new(name).exists() { session } else { session.with_context(servers) };
        };
        let mut session = SessionConfig::bare(name, name);
        session.servers = servers.into_iter().map(|server| Spanned::new(0..0, server)).collect();
        Ok(session)
    })
}

/// Serves the copydesk process that started this one, and stops as soon as its input ends. For other clients rmcp lets
/// open calls run for some seconds more; in a chain of child processes those would add up, and cost model calls.
async fn serve_parent(server: Server) -> Result<()> {
    let (mut near, far) = tokio::io::duplex(1 << 16);
    let orphaned = async move {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut near).await;
        drop(near);
        // An idle server ends by itself within this, and tidies up.
        tokio::time::sleep(Duration::from_millis(250)).await;
    };
    tokio::select! {
        served = server.serve_stream(far, tokio::io::stdout()) => served,
        () = orphaned => Ok(()),
    }
}

/// A port alone means loopback.
fn address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.trim_start_matches(':').parse::<u16>() {
        return Ok(([127, 0, 0, 1], port).into());
    }
    text.to_socket_addrs()
        .ok()
        .and_then(|found| found.min())
        .context("write a port, or an address such as 127.0.0.1:8080")
}
