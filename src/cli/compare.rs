//! `copydesk compare`: one job under each session, on one frozen wire, with everything needed to recount it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::setup::Setup;
use super::{output, progress};
use crate::agent::Profile;
use crate::config::{Config, files};
use crate::desk::{published, stop_signal};
use crate::paper::page;
use crate::servers::Mode;
use crate::trace::{self, Log, PART_NAMES, Scene, change, figures, findings};
use crate::types::text::{count, thousands};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// Shipped sessions by name, or the folders of your own
    #[arg(long, value_delimiter = ',', default_value = "1,2,3")]
    sessions: Vec<String>,
    /// Write each session's trace, requests and paper under this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let profiles =
        args.sessions.iter().map(|name| Profile::load(name.trim()).map(Arc::new)).collect::<Result<Vec<_>>>()?;
    for (index, profile) in profiles.iter().enumerate() {
        ensure!(
            profiles[..index].iter().all(|other| other.id != profile.id),
            "two sessions are called {}; rename one's folder",
            profile.id
        );
    }
    let sitting = args.setup.ready(config, Mode::Workshop).await?.frozen(None, &progress::stories()).await?;

    let (stop, mut runs) = (stop_signal(), Vec::new());
    for profile in profiles {
        let log = Log::default();
        sitting.record(&log, &profile.id);
        let bar = progress::run(&log, &profile.label());
        let scene = sitting.unattended_brief(profile.clone(), None, log.clone(), &stop).await;
        bar.finish_and_clear();
        ensure!(!stop.is_cancelled(), "cancelled");
        if let Some(out) = &args.out {
            write_out(&out.join(&profile.id), &log, &scene, &sitting.room.config)?;
        }
        runs.push((profile, scene));
    }

    let (wire, model) = (sitting.room.wire.name(), sitting.models.label());
    if args.json {
        output::json(
            &json!({"wire": wire, "model": model, "runs": runs.iter().map(|(p, scene)| report(p, scene)).collect::<Vec<_>>()}),
        )?;
    } else if runs.iter().any(|(_, scene)| published(scene).is_ok()) {
        output::line(format!("One job on the {wire} wire, by {model}. Figures are tokens.\n\n{}", table(&runs)))?;
    }
    let failures = runs
        .iter()
        .filter_map(|(profile, scene)| Some(format!("Session {}: {:#}", profile.id, published(scene).err()?)));
    match failures.collect::<Vec<_>>() {
        failures if failures.is_empty() => Ok(()),
        failures => bail!("{}", failures.join("\n")),
    }
}

fn stories(scene: &Scene) -> usize {
    published(scene).map_or(0, |galley| galley.edition.articles().count())
}

fn report(profile: &Profile, scene: &Scene) -> Value {
    let ledger = &scene.ledger;
    json!({
        "session": profile.id,
        "peak_context": ledger.peak().total(),
        "total_input": ledger.total_input(),
        "total_output": ledger.total_output(),
        "tool_calls": ledger.tool_calls,
        "stories": stories(scene),
        "peak_parts": PART_NAMES.into_iter().zip(ledger.peak().0).collect::<Value>(),
        "agent": ledger.agent,
        "sampling": ledger.sampling,
        "review": ledger.review,
        "cost": ledger.cost(),
        "charged": ledger.charged,
        "estimated": ledger.estimated,
        "seconds": ledger.elapsed as f64 / 1_000.0,
        "missing": scene.galley.as_ref().map(|galley| galley.edition.missing.clone()).unwrap_or_default(),
        "error": published(scene).err().map(|error| format!("{error:#}")),
    })
}

fn table(runs: &[(Arc<Profile>, Scene)]) -> String {
    let labels: Vec<_> = runs.iter().map(|(profile, _)| profile.label()).collect();
    let sound: Vec<_> = labels
        .iter()
        .zip(runs)
        .filter(|(_, (_, scene))| published(scene).is_ok())
        .map(|(label, (_, scene))| (label.as_str(), scene))
        .collect();
    let mut lines = vec![format!("{:<10}{:>14}{:>20}", "", "peak context", "total input")];
    for (index, (label, scene)) in sound.iter().enumerate() {
        let figure = |of: fn(&Scene) -> u32| {
            format!(
                "{:>14} {:<5}",
                thousands(of(scene)),
                if index > 0 { change(of(sound[0].1), of(scene)) } else { String::new() }
            )
        };
        let (peak, total) = (figure(|scene| scene.ledger.peak().total()), figure(|scene| scene.ledger.total_input()));
        lines.push(format!("{label:<10.10}{peak}{total}  {}", count(stories(scene), "story", "stories")));
    }
    let ledgers: Vec<_> = sound.iter().map(|(label, scene)| (*label, &scene.ledger)).collect();
    let mut notes = findings(&ledgers);
    let priced_as = ledgers.iter().find_map(|(_, ledger)| ledger.notional());
    notes.extend(priced_as.map(|(_, model)| format!("Nothing was charged: the costs are at the prices of {model}.")));
    notes.extend(
        ledgers
            .iter()
            .any(|(_, ledger)| ledger.estimated)
            .then(|| "The provider reported no usage, so these are o200k estimates.".into()),
    );
    let missing = sound.iter().flat_map(|(_, scene)| &scene.galley).flat_map(|galley| &galley.edition.missing);
    notes.extend(
        missing.map(|each| format!("Missing: {} ({})", each.what, each.why)).collect::<std::collections::BTreeSet<_>>(),
    );
    [lines, figures(&ledgers), notes].map(|block| block.join("\n")).join("\n\n")
}

fn write_out(folder: &Path, log: &Log, scene: &Scene, config: &Config) -> Result<()> {
    trace::file::write(&folder.join("trace.jsonl"), &log.events_from(0))?;
    let requests =
        scene.model_calls().filter(|call| call.reply.is_some()).map(|call| format!("{}\n", call.to_openai()));
    files::write_atomic(&folder.join("requests.jsonl"), requests.collect::<String>())?;
    if let Some(galley) = &scene.galley {
        files::write_atomic(&folder.join("paper.json"), serde_json::to_vec_pretty(&galley.edition)?)?;
        files::write_atomic(&folder.join("paper.html"), page::render(&galley.edition, &config.templates())?)?;
    }
    Ok(())
}
