//! A recording proxy: it stands on loopback between any agent and its model's API, and logs each request.
//!
//! `forward` passes the bytes on and never waits for the recording. `recording` reads a copy of them on its own thread.
//! `model_api` answers such requests itself, with one of our models.

mod forward;
mod model_api;
mod recording;
mod upstream;

pub use model_api::ModelApi;
pub use recording::Recording;
pub use upstream::{Provider, Upstream};

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use forward::Forwarder;

/// Serves one upstream on a free port until `stop`, and returns the base URL for an agent.
///
/// Each provider has a port of its own, so that no request, and no key, can reach the wrong one.
pub async fn listen(
    upstream: &Upstream,
    recording: &Recording,
    stop: CancellationToken,
) -> Result<(String, JoinHandle<()>)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("can't listen on 127.0.0.1")?;
    let base_url = format!("http://{}{}", listener.local_addr()?, upstream.base_path);
    let forwarder = Forwarder::new(upstream.clone(), recording.sender())?;
    let app = axum::Router::new().fallback(forward::handle).with_state(forwarder);
    // Without this, the small pieces of a stream would wait for each other.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let serve = axum::serve(listener, app).with_graceful_shutdown(stop.cancelled_owned());
    Ok((base_url, tokio::spawn(async move { drop(serve.await) })))
}
