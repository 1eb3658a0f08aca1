//! `copydesk serve model`: offers the chosen model as a chat-completions API on loopback, and records its use.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, ensure};
use axum::serve::ListenerExt;
use copydesk_context::import::RequestLogger;
use copydesk_context::trace_file::Recorder;
use copydesk_context::{Caller, Imported, Log, Run, TraceState};
use copydesk_platform::text::count;
use tokio::net::TcpListener;

use super::{output, proxy};
use crate::proxy::ModelApi;
use crate::runtime::Runtime;

pub async fn run(address: Option<SocketAddr>, runtime: &Runtime) -> Result<()> {
    let config = &runtime.backend.config;
    let address = address.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
    ensure!(address.ip() == Ipv4Addr::LOCALHOST, "a model is served only on 127.0.0.1: give --http a port alone");
    let listener = TcpListener::bind(address).await.with_context(|| format!("can't listen on {address}"))?;
    let url = format!("http://{}/v1", listener.local_addr()?);

    let model = runtime.metered_model(Caller::Agent);
    let info = model.model.info().clone();
    let log = Log::default();
    let recorder = Recorder::in_folder(&log, &config.traces(), "model", config.env.secrets())?;
    let run = Run::imported("an agent", "proxy", Imported { has_system: true, has_tools: true, has_times: true });
    let price = info.price.map(|price| (info.priced_as.clone().unwrap_or(info.name.clone()), price));
    let logger = RequestLogger::new(log.clone(), run, std::sync::Arc::new(move |_| price.clone()));
    let token = config.env.get("COPYDESK_SERVE_TOKEN").map(String::from);
    let mut settings = vec![("OPENAI_BASE_URL", url.clone())];
    // SDKs want a key, and the user's real one has no business here.
    settings.extend(token.is_none().then(|| ("OPENAI_API_KEY", "none".to_owned())));
    let api = ModelApi::new(model, logger, token, output::note);

    output::note(format!("Serving {} at {url}, and recording in {}", info.shown(), recorder.path.display()));
    // Without this, the small pieces of a stream would wait for each other.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::select! {
        served = axum::serve(listener, api.router()).into_future() => served?,
        waited = proxy::wait_for_agents(&settings) => waited?,
    }
    api.finish();
    recorder.close()?;
    match TraceState::of(&log.events_from(0)).model_calls().count() {
        // An empty recording would stand in the way of the latest real one.
        0 => drop(std::fs::remove_file(&recorder.path)),
        calls => output::note(format!("Recorded {}. Next: copydesk audit", count(calls, "request", "requests"))),
    }
    Ok(())
}
