//! `copydesk chat`: the same agent, line by line. Answers go to stdout, and the trace to stderr.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::console::Console;
use super::setup::{self, Setup};
use super::{output, progress};
use crate::config::Config;
use crate::desk::{Desk, Job, stop_signal};
use crate::servers::Mode;
use crate::trace::{Log, NodeKind, Outcome, Scene, Voice, What};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// 1, 2, 3, another shipped name, or the folder of your own
    #[arg(long)]
    session: Option<String>,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let profile = setup::session(args.session.as_deref(), &config)?;
    let sitting = args.setup.ready(config, Mode::Daily).await?;
    let (log, console, stop) = (Log::default(), Arc::new(Console::default()), stop_signal());
    sitting.record(&log, &profile.id);
    narrate(&log);

    let (mut desk, mut failures) = (Desk::new(sitting, profile, console.clone(), log), 0);
    while let Some(Some(line)) = stop.run_until_cancelled(console.ask(">")).await {
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("", _) => {}
            ("/quit", _) => break,
            ("/model", words) => match desk.sitting.models.switch(words, &desk.sitting.room).await {
                Ok(()) => output::note(format!("The model is now: {}.", desk.sitting.models.label())),
                Err(error) => output::note(format!("{error:#}")),
            },
            _ => match Job::typed(&line) {
                Ok(job) => failures += usize::from(desk.run(&line, job, &stop).await != Outcome::Done),
                Err(error) => output::note(error.to_string()),
            },
        }
    }
    desk.close().await;
    ensure!(failures == 0, "{failures} of the messages did not get their answer");
    Ok(())
}

/// Prints each answer, and each call as it ends.
fn narrate(log: &Log) {
    let (mut scene, mut told) = (Scene::default(), 0);
    log.forward(move |event| {
        scene.apply(&Arc::new(event.clone()));
        let node = scene.latest.map(|at| &scene.nodes[at]);
        match (&event.what, node) {
            // An answer is printed once it is whole.
            (What::Text { .. } | What::Block(_), _) => return,
            // An agent further down passes its progress up, so only the last hop's is printed.
            (What::Progress { done, total, message }, _) if matches!(&*event.actor, "agent" | "user") => {
                output::note(format!("    {}", progress::in_words(*done, *total, message)))
            }
            (What::Result { .. } | What::Answer { .. } | What::Note { .. }, Some(node)) => {
                let ((name, detail), by) = (
                    node.label(),
                    if let NodeKind::Tool(_) = node.kind { format!("{}: ", node.actor) } else { String::new() },
                );
                output::note(format!("  {by}{name} {detail} {}", node.tokens_in_words()).trim_end());
            }
            _ => {}
        }
        if let What::Result { galley: Some(galley), .. } = &event.what {
            galley.page.iter().for_each(|page| output::note(format!("  The page: {}", page.display())));
        }
        for said in scene.chat.iter().skip(told) {
            match said.voice {
                Voice::User => {}
                Voice::Trouble => output::note(&said.text),
                Voice::Agent | Voice::App => drop(output::prose(&said.text)),
            }
        }
        told = scene.chat.len();
    });
}
