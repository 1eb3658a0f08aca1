//! `copydesk mcp login` and `logout`: OAuth for a remote server of `mcp.json`.

use std::io::IsTerminal;

use anyhow::{Context, Result, bail};
use copydesk_context::Log;
use copydesk_mcp::{Endpoint, Login};
use copydesk_platform::Config;
use copydesk_session::SessionConfig;

use super::output;
use crate::runtime::{AutoCancel, Runtime, Session};

pub async fn login(server: &str, config: &Config) -> Result<()> {
    let login = login_of(server, config)?;
    let runtime = Runtime::workshop(config.clone(), "sample")?;
    let session_config = SessionConfig::bare("by-hand", "By hand").into();
    let mut session = Session::new(runtime, session_config, std::sync::Arc::new(AutoCancel), Log::default());
    // The server's refusal says where to sign in.
    session.survey(&[server.into()], &session.log.span("user")).await?;
    let show = |address: &str| {
        output::note(format!("Sign in at this address:\n\n{address}\n"));
        if std::io::stderr().is_terminal() {
            open::that_detached(address).ok();
        }
    };
    login.sign_in(show).await.with_context(|| format!("can't sign in to {server}"))?;
    output::line(format!("Signed in to {server}."))
}

pub fn logout(server: &str, config: &Config) -> Result<()> {
    let was_signed_in = login_of(server, config)?.sign_out()?;
    output::line(format!("{} {server}.", if was_signed_in { "Signed out of" } else { "You were not signed in to" }))
}

fn login_of(server: &str, config: &Config) -> Result<Login> {
    let configured = copydesk_mcp::read_config(&config.config_dir.join("mcp.json"), &config.env)?;
    let entry = configured.into_iter().find(|entry| entry.name == server);
    match entry.with_context(|| format!("mcp.json has no server `{server}`"))?.endpoint? {
        Endpoint::Http { login: Some(login), .. } => Ok(login),
        Endpoint::Http { .. } => bail!("{server} has an Authorization header in mcp.json; remove that to sign in"),
        _ => bail!("{server} is a command, and only a server with a \"url\" is signed in to"),
    }
}
