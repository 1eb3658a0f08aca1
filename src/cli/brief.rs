//! `copydesk brief`: today's paper with nobody there. It never waits for input, and never mails twice.

use anyhow::{Result, ensure};
use serde_json::json;

use super::setup::{self, Setup};
use super::{output, progress};
use crate::config::Config;
use crate::desk::{Delivery, Order, Sitting, stop_signal};
use crate::paper::plain;
use crate::servers::Mode;
use crate::trace::Log;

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
    let sitting = args.setup.open(config, Mode::Daily)?;
    ensure!(
        !args.email || sitting.mode == Mode::Daily,
        "a frozen wire is a workshop, which sends no mail; leave out --wire or --email"
    );
    print(&args, &sitting).await
}

pub async fn print(args: &Args, sitting: &Sitting) -> Result<()> {
    // The mail has gone by now, so it doesn't depend on anyone reading our output.
    let Delivery { edition, page, is_new, mail } = deliver(args, sitting).await?;
    if !is_new {
        output::note("This edition period already has its paper; `brief --again` makes a new one.");
    }
    edition.missing.iter().for_each(|each| output::note(format!("Missing: {} ({})", each.what, each.why)));
    let shown = if args.json {
        let stories = edition.articles().map(|each| {
            json!({"title": each.title, "url": each.url, "summary": each.summary, "pull_quote": each.pull_quote, "content_id": each.content_id})
        });
        output::json(
            &json!({"id": edition.id, "html": page, "stories": stories.collect::<Vec<_>>(), "missing": edition.missing}),
        )
    } else {
        output::prose(&plain::render(&edition)).and_then(|()| output::line(format!("The page: {}", page.display())))
    };
    mail.transpose()?.into_iter().for_each(output::note);
    shown
}

async fn deliver(args: &Args, sitting: &Sitting) -> Result<Delivery> {
    let profile = setup::session(args.session.as_deref(), &sitting.room.config)?;
    let mut sitting = sitting.clone();
    if args.again || sitting.todays_paper()?.is_none() {
        sitting = sitting.with_models().await;
        progress::embedding_model(&sitting.room.embedder).await;
    }
    let (order, bars) = (Order { profile, again: args.again, email: args.email }, parking_lot::Mutex::new(Vec::new()));
    let log = || {
        let log = Log::default();
        sitting.record(&log, &order.profile.id);
        bars.lock().push(progress::run(&log, &order.profile.label()));
        log
    };
    let delivery = sitting.deliver_unattended(&order, log, &stop_signal()).await;
    bars.lock().iter().for_each(|bar| bar.finish_and_clear());
    delivery
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::exit_code;
    use crate::desk::town::Town;
    use crate::paper::mail::test_server::HANG_UP;

    #[tokio::test]
    async fn the_exit_code_tells_a_lost_paper_from_a_lost_mail_and_a_doubtful_one() {
        let town = Town::start(&[("RCPT", "550 no such user"), (".", HANG_UP)]).await;
        let code = async |day| {
            let delivery = town.on(day, 7).round(Order::by_mail()).await;
            delivery.and_then(|delivery| delivery.mail.transpose()).map_or_else(|error| exit_code(&error), |_| 0)
        };
        assert_eq!([code(0).await, code(0).await, code(1).await], [3, 4, 0]);
        town.bench.server.reset().await;
        assert_eq!(code(2).await, 1);
    }
}
