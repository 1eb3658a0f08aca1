//! `copydesk brief`: today's paper, unattended. It never waits for input, and never mails twice.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use copydesk_backend::Policy;
use copydesk_context::Log;
use copydesk_news::render::{html, plain_text};
use copydesk_platform::Config;
use serde_json::json;

use super::setup::Setup;
use super::{output, progress, setup};
use crate::daily::{BriefOptions, Delivery};
use crate::runtime::{Runtime, stop_signal};

#[derive(Default, clap::Args)]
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
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let runtime = args.setup.open(config, Policy::DAILY)?;
    ensure!(
        !args.email || runtime.backend.policy.sends_mail,
        "a frozen wire is a workshop, which sends no mail; leave out --wire or --email"
    );
    print(&args, &runtime).await
}

pub async fn print(args: &Args, runtime: &Runtime) -> Result<()> {
    // The mail has gone by now, so it doesn't depend on anyone reading our output.
    let Delivery { edition, page, is_new, mail } = deliver(args, runtime).await?;
    if !is_new {
        output::note("This edition period already has its paper; `brief --again` makes a new one.");
    }
    edition.missing.iter().for_each(|each| output::note(format!("Missing: {} ({})", each.what, each.why)));
    if let Err(error) = html::check(&edition, &runtime.backend.config.templates()) {
        output::note(format!("The built-in templates were used: {error:#}"));
    }
    let shown = if args.json {
        let stories = edition.articles().map(|each| {
            json!({"title": each.title, "url": each.url, "summary": each.summary, "pull_quote": each.pull_quote, "content_id": each.content_id, "language": each.language})
        });
        output::json(
            &json!({"id": edition.id, "html": page, "stories": stories.collect::<Vec<_>>(), "missing": edition.missing}),
        )
    } else {
        output::prose(&plain_text::render(&edition))
            .and_then(|()| output::line(format!("The page: {}", page.display())))
    };
    mail.transpose()?.into_iter().for_each(output::note);
    shown
}

async fn deliver(args: &Args, runtime: &Runtime) -> Result<Delivery> {
    let session_config = setup::session(args.session.as_deref(), &runtime.backend.config)?;
    let mut runtime = runtime.clone();
    if args.again || runtime.todays_paper()?.is_none() {
        runtime.backend.prefetch();
        runtime = runtime.with_models().await;
        progress::embedding_model(&runtime.backend.embedder).await;
    }
    let options = BriefOptions { session_config, again: args.again, email: args.email };
    let bars = parking_lot::Mutex::new(Vec::new());
    let log = || {
        let log = Log::default();
        runtime.record(&log, &options.session_config.id);
        bars.lock().push(progress::run(&log, &options.session_config.label()));
        log
    };
    let stop = stop_signal();
    let mut delivery = runtime.deliver_unattended(&options, log, &stop).await;
    // A scheduler may start us before Wi-Fi is up. Someone at a terminal would rather hear at once.
    let http = &runtime.backend.http;
    if delivery.is_err() && http.seems_offline() && !std::io::stderr().is_terminal() {
        output::note("No source can be reached; waiting for the network.");
        if stop.run_until_cancelled(http.wait_for_network()).await == Some(true) {
            delivery = runtime.deliver_unattended(&options, log, &stop).await;
        }
    }
    bars.lock().iter().for_each(|bar| bar.finish_and_clear());
    delivery
}

#[cfg(test)]
mod tests {
    use super::super::exit_code;
    use super::*;
    use crate::daily::fixture::DailyFixture;
    use copydesk_test_support::smtp::HANG_UP;

    #[tokio::test]
    async fn the_exit_code_tells_a_lost_paper_from_a_lost_mail_and_a_doubtful_one() {
        let fixture = DailyFixture::start(&[("RCPT", "550 no such user"), (".", HANG_UP)]).await;
        let code = async |day| {
            let delivery = fixture.on(day, 7).scheduled_run(BriefOptions::by_mail()).await;
            delivery.and_then(|delivery| delivery.mail.transpose()).map_or_else(|error| exit_code(&error), |_| 0)
        };
        assert_eq!([code(0).await, code(0).await, code(1).await], [3, 4, 0]);
        fixture.harness.server.reset().await;
        assert_eq!(code(2).await, 1);
    }
}
