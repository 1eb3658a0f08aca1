//! `copydesk mcp`: lists the tools of any server, built-in or third-party, and calls them by hand.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use copydesk_backend::Policy;
use copydesk_context::{ElicitationResult, EventKind, Log};
use copydesk_mcp::{ServerStatus, ToolResult, parse_arguments};
use copydesk_paper::DraftSnapshot;
use copydesk_platform::Config;
use copydesk_platform::text::{first_words, thousands};
use copydesk_session::SessionConfig;
use serde_json::json;

use super::console::Console;
use super::setup::Setup;
use super::{mcp_login, mcp_search, output, progress};
use crate::runtime::{AutoAccept, AutoCancel, BUILTIN_SERVERS, Elicitor, Session, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List servers, with their tools, prompts and resources
    List {
        /// Only these servers
        servers: Vec<String>,
        #[command(flatten)]
        common: Common,
    },
    /// Find tools of the servers in mcp.json, as an agent with +search does
    Search {
        /// What the tool must do. Each argument is one search, so put quotes around several words
        #[arg(required = true, value_name = "QUERY")]
        queries: Vec<String>,
        /// The most tools for each query
        #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
        limit: u16,
        #[command(flatten)]
        common: Common,
    },
    /// Sign in to a server of mcp.json that uses OAuth
    Login { server: String },
    /// Forget a server's sign-in
    Logout { server: String },
    /// Call one tool
    Call {
        server: String,
        tool: String,
        /// The arguments, as a JSON object
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
        /// Accept every confirmation
        #[arg(long)]
        yes: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    setup: Setup,
    #[arg(long)]
    json: bool,
}

/// What `call --json` prints: the MCP result, and its size as a model is sent it.
#[derive(serde::Serialize)]
struct Counted<'a> {
    #[serde(flatten)]
    result: &'a ToolResult,
    tokens: u32,
}

pub async fn run(Args { action }: Args, config: Config) -> Result<()> {
    let common = match &action {
        Action::Login { server } => return mcp_login::login(server, &config).await,
        Action::Logout { server } => return mcp_login::logout(server, &config),
        Action::List { common, .. } | Action::Search { common, .. } | Action::Call { common, .. } => common,
    };
    let runtime = common.setup.open(config, Policy::DAILY)?;
    runtime.models.configure(&runtime.backend).await?;
    let elicitor: Arc<dyn Elicitor> = match action {
        Action::Call { yes: true, .. } => Arc::new(AutoAccept),
        _ if std::io::stdin().is_terminal() => Arc::new(Console::default()),
        _ => Arc::new(AutoCancel),
    };
    let mut session = Session::new(runtime, SessionConfig::bare("by-hand", "By hand").into(), elicitor, Log::default());
    let span = session.log.span("user");
    let work = async {
        match &action {
            Action::Login { .. } | Action::Logout { .. } => unreachable!("they need no session, and have run by now"),
            Action::List { servers, .. } => list(&session.survey(servers, &span).await?, common),
            Action::Search { queries, limit, .. } => {
                mcp_search::run(&mut session, queries, usize::from(*limit), common.json, &span).await
            }
            Action::Call { server, tool, arguments, .. } => {
                let arguments = parse_arguments(arguments.as_deref().unwrap_or_default())?.into();
                if BUILTIN_SERVERS.contains(&server.as_str()) {
                    progress::embedding_model(&session.runtime.backend.embedder).await;
                }
                let remedy = match action {
                    Action::Call { yes: true, .. } => {
                        "it has a field with no default, so run it in a terminal without --yes"
                    }
                    _ => "--yes accepts confirmations",
                };
                session.log.forward(move |event| match &event.kind {
                    EventKind::Note { text } => output::note(text),
                    EventKind::Progress { done, total, message } => {
                        output::note(progress::in_words(*done, *total, message))
                    }
                    EventKind::ElicitationResult { answer: ElicitationResult::Cancel, .. } => {
                        output::note(format!("A question went unanswered; {remedy}."))
                    }
                    _ => {}
                });
                let result = session.call(server, tool, &arguments, &span).await?;
                if let Some(page) = result.artifact.as_ref().and_then(|artifact| artifact.read::<DraftSnapshot>()?.page)
                {
                    output::note(format!("The page: {}", page.display()));
                }
                let tokens =
                    session.trace().nodes.iter().find_map(|node| Some(node.tool_use()?.result.as_ref()?.tokens));
                let counted = Counted { result: &result, tokens: tokens.unwrap_or_default() };
                // A script gets the result alone, and has the count from --json.
                if !common.json && std::io::stderr().is_terminal() {
                    output::note(format!("The result adds {} tokens to a context.", thousands(counted.tokens)));
                }
                match (common.json, result.failed) {
                    (true, false) => output::json(&counted),
                    (true, true) => output::json(&counted).and(Err(anyhow::anyhow!("{}", result.text))),
                    (false, false) => output::line(&result.text),
                    (false, true) => bail!("{}", result.text),
                }
            }
        }
    };
    let outcome = stop_signal().run_until_cancelled(work).await.context("cancelled");
    session.close().await;
    outcome?
}

fn list(statuses: &[ServerStatus], common: &Common) -> Result<()> {
    if common.json {
        let to_json = |status: &ServerStatus| {
            json!({
                "name": status.name, "transport": status.transport,
                "protocol": status.state.as_ref().ok(), "error": status.state.as_ref().err(),
                "instructions": status.instructions.as_ref().map(|(text, _)| text),
                "instructions_tokens": status.instructions.as_ref().map_or(0, |(_, tokens)| *tokens),
                "tools": status.tools, "prompts": status.prompts, "resources": status.resources,
            })
        };
        return output::json(&statuses.iter().map(to_json).collect::<Vec<_>>());
    }
    for status in statuses {
        let tokens = thousands(status.tools.iter().map(|tool| tool.tokens).sum::<u32>());
        let mut lines = vec![match &status.state {
            Ok(version) => {
                format!("{} ({}, MCP {version}): its tools cost {tokens} tokens", status.name, status.transport)
            }
            Err(error) => format!("{} is not connected: {error}", status.name),
        }];
        let width = status.tools.iter().map(|each| each.tool.chars().count()).max().unwrap_or_default();
        lines.extend(status.instructions.iter().map(|(text, tokens)| {
            format!("  its instructions cost {} tokens: {}", thousands(*tokens), first_words(text, 16))
        }));
        for each in &status.tools {
            lines.push(format!(
                "  {:<width$}{:>6}  {}",
                each.tool,
                each.tokens,
                first_words(&each.spec.description, 16)
            ));
            if !each.dropped_keywords.is_empty() {
                let dropped = each.dropped_keywords.join(", ");
                lines.push(format!("  {:<width$}        left out of its schema for this provider: {dropped}", ""));
            }
        }
        lines.extend(status.prompts.iter().map(|prompt| {
            let argument =
                |(name, required): &(String, bool)| if *required { format!(" {name}") } else { format!(" [{name}]") };
            format!("  prompt    /{}{}", prompt.name, prompt.arguments.iter().map(argument).collect::<String>())
        }));
        lines.extend(status.resources.iter().map(|uri| format!("  resource  {uri}")));
        output::line(lines.join("\n") + "\n")?;
    }
    Ok(())
}
