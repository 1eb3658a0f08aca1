//! `copydesk mcp`: look at any server, ours or configured, and call its tools by hand.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::console::Console;
use super::setup::Setup;
use super::{output, progress};
use crate::agent::Profile;
use crate::config::Config;
use crate::desk::{Absent, Agreeable, Desk, OUR_SERVERS, Person, ServerCard, stop_signal};
use crate::mcp::parse_arguments;
use crate::servers::Mode;
use crate::trace::{Log, What};
use crate::types::Answer;
use crate::types::text::{first_words, thousands};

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

pub async fn run(Args { action }: Args, config: Config) -> Result<()> {
    let (Action::List { common, .. } | Action::Call { common, .. }) = &action;
    let sitting = common.setup.open(config, Mode::Daily)?;
    sitting.models.configure(&sitting.room).await?;
    let person: Arc<dyn Person> = match action {
        Action::Call { yes: true, .. } => Arc::new(Agreeable),
        _ if std::io::stdin().is_terminal() => Arc::new(Console::default()),
        _ => Arc::new(Absent),
    };
    let mut desk = Desk::new(sitting, Profile::bare("by-hand", "By hand").into(), person, Log::default());
    let span = desk.log.span("user");
    let work = async {
        match &action {
            Action::List { servers, .. } => list(&desk.survey(servers, &span).await?, common),
            Action::Call { server, tool, arguments, .. } => {
                let arguments = parse_arguments(arguments.as_deref().unwrap_or_default())?.into();
                if OUR_SERVERS.contains(&server.as_str()) {
                    progress::embedding_model(&desk.sitting.room.embedder).await;
                }
                let remedy = match action {
                    Action::Call { yes: true, .. } => {
                        "it has a field with no default, so run it in a terminal without --yes"
                    }
                    _ => "--yes accepts confirmations",
                };
                desk.log.forward(move |event| match &event.what {
                    What::Note { text } => output::note(text),
                    What::Progress { done, total, message } => output::note(progress::in_words(*done, *total, message)),
                    What::Answer { answer: Answer::Cancel, .. } => {
                        output::note(format!("A question went unanswered; {remedy}."))
                    }
                    _ => {}
                });
                let result = desk.call(server, tool, &arguments, &span).await?;
                result
                    .galley
                    .iter()
                    .flat_map(|galley| &galley.page)
                    .for_each(|page| output::note(format!("The page: {}", page.display())));
                match (common.json, result.failed) {
                    (true, false) => output::json(&result.json),
                    (true, true) => output::json(&result.json).and(Err(anyhow::anyhow!("{}", result.text))),
                    (false, false) => output::line(&result.text),
                    (false, true) => bail!("{}", result.text),
                }
            }
        }
    };
    let outcome = stop_signal().run_until_cancelled(work).await.context("cancelled");
    desk.close().await;
    outcome?
}

fn list(cards: &[ServerCard], common: &Common) -> Result<()> {
    if common.json {
        let card = |card: &ServerCard| {
            json!({
                "name": card.name, "transport": card.transport,
                "protocol": card.state.as_ref().ok(), "error": card.state.as_ref().err(),
                "tools": card.tools, "prompts": card.prompts, "resources": card.resources,
            })
        };
        return output::json(&cards.iter().map(card).collect::<Vec<_>>());
    }
    for card in cards {
        let tokens = thousands(card.tools.iter().map(|tool| tool.tokens).sum::<u32>());
        let mut lines = vec![match &card.state {
            Ok(version) => format!("{} ({}, MCP {version}): its tools cost {tokens} tokens", card.name, card.transport),
            Err(error) => format!("{} is not connected: {error}", card.name),
        }];
        let width = card.tools.iter().map(|each| each.tool.chars().count()).max().unwrap_or_default();
        lines.extend(card.tools.iter().map(|each| {
            format!("  {:<width$}{:>6}  {}", each.tool, each.tokens, first_words(&each.spec.description, 16))
        }));
        lines.extend(card.prompts.iter().map(|prompt| {
            let argument =
                |(name, required): &(String, bool)| if *required { format!(" {name}") } else { format!(" [{name}]") };
            format!("  prompt    /{}{}", prompt.name, prompt.arguments.iter().map(argument).collect::<String>())
        }));
        lines.extend(card.resources.iter().map(|uri| format!("  resource  {uri}")));
        output::line(lines.join("\n") + "\n")?;
    }
    Ok(())
}
