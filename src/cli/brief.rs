//! `copydesk brief`: today's paper with nobody there. It never waits for input, and never mails twice.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::setup::{self, Setup};
use super::{output, progress};
use crate::config::Config;
use crate::desk::{LAST_FAILURE, Sitting, stop_signal};
use crate::paper::mail::Mailer;
use crate::paper::post::{Posted, post};
use crate::paper::{page, plain};
use crate::servers::Mode;
use crate::trace::Log;
use crate::types::Edition;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// 1, 2, 3, another shipped name, or the folder of your own
    #[arg(long)]
    session: Option<String>,
    /// Mail the paper to the configured address
    #[arg(long)]
    email: bool,
    /// Make a new paper, even if this edition period has one
    #[arg(long)]
    again: bool,
    #[arg(long)]
    json: bool,
}

/// Marks a failure that came after the paper was saved, which has an exit code of its own.
#[derive(Debug, thiserror::Error)]
#[error("the paper is saved, but was not mailed")]
pub struct Unmailed;

pub async fn run(args: Args, config: Config) -> Result<()> {
    let sitting = args.setup.open(config, Mode::Daily)?;
    ensure!(
        !args.email || sitting.mode == Mode::Daily,
        "a frozen wire is a workshop, which sends no mail; leave out --wire or --email"
    );
    let _turn = sitting.take_turn().await?;
    let outcome = deliver(&args, &sitting).await;
    let failure = outcome.as_ref().err().filter(|error| !error.is::<output::Closed>());
    let failure = failure.map(|error| format!("{}: {error:#}", sitting.room.clock.now().strftime("%a %-d %b, %H:%M")));
    let noted = sitting.room.archive.set_note(LAST_FAILURE, failure.as_deref());
    outcome.and(noted)
}

async fn deliver(args: &Args, sitting: &Sitting) -> Result<()> {
    let config = &sitting.room.config;
    let (edition, page) = match sitting.todays_paper()?.filter(|_| !args.again) {
        Some(edition) => {
            output::note("This edition period already has its paper; --again makes a new one.");
            let page = page::save(&edition, &config.templates(), &config.papers())?;
            (edition, page)
        }
        None => print(args, sitting).await?,
    };
    // The mail goes first, so that it doesn't depend on anyone reading our output.
    let mailed = if args.email { mail(&edition, sitting).await.context(Unmailed) } else { Ok(()) };
    let shown = if args.json {
        let stories = edition.articles().map(|each| {
            json!({"title": each.title, "url": each.url, "summary": each.summary, "pull_quote": each.pull_quote, "content_id": each.content_id})
        });
        output::json(
            &json!({"id": edition.id, "html": page, "stories": stories.collect::<Vec<_>>(), "missing": edition.missing}),
        )
    } else {
        output::line(format!("{}\nThe page: {}", plain::render(&edition), page.display()))
    };
    mailed.and(shown)
}

async fn print(args: &Args, sitting: &Sitting) -> Result<(Edition, PathBuf)> {
    let profile = setup::session(args.session.as_deref(), &sitting.room.config)?;
    let sitting = match sitting.models.configure(&sitting.room).await {
        Ok(()) => sitting.clone(),
        Err(error) => sitting.without_model(&format!("{error:#}")),
    };
    progress::embedding_model(&sitting.room.embedder).await;
    let bars = parking_lot::Mutex::new(Vec::new());
    let log = || {
        let log = Log::default();
        sitting.record(&log, &profile.id);
        bars.lock().push(progress::run(&log, &profile.label()));
        log
    };
    let galley = sitting.print(profile.clone(), log, &stop_signal()).await;
    bars.lock().iter().for_each(|bar| bar.finish_and_clear());
    let galley = galley?;
    galley.edition.missing.iter().for_each(|each| output::note(format!("Missing: {} ({})", each.what, each.why)));
    Ok((galley.edition.clone(), galley.page.clone().context("the server saved no page")?))
}

async fn mail(edition: &Edition, sitting: &Sitting) -> Result<()> {
    let config = &sitting.room.config;
    let mailer = Mailer::from_config(config)?
        .context("mail is not set up: run `copydesk init`, or set MCP_SMTP_FROM_EMAIL and MCP_SMTP_PASSWORD")?;
    output::note(match post(edition, &mailer, &sitting.room.archive, &config.templates()).await? {
        Posted::Now => format!("Mailed to {}.", mailer.recipient()),
        Posted::Earlier => "This paper was mailed before, and is not sent twice.".into(),
    });
    Ok(())
}
