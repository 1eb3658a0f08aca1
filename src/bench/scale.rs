//! Time and memory should grow no faster than the job. Each job is the real binary, in a new home.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::site::{ENTRIES_A_FEED, Site};
use super::table::Table;
use super::{Bench, frames};
use crate::servers::MAX_STORIES;
use crate::trace;

const STORIES_READ: usize = 20;
/// A tenth of the most that a paper may hold.
const STORIES_PRINTED: usize = MAX_STORIES / 10;
const FEEDS: usize = 20;
const EVENTS: usize = 1_000;

pub async fn run(bench: &Bench) -> Result<Table> {
    let mut table = Table::new("Growth: one run a row, from launch to exit", &["job", "size", "time", "peak memory"]);
    let most = bench.options.times.iter().copied().max().unwrap_or(1);
    let site = Site::start(&bench.material, most * FEEDS * ENTRIES_A_FEED).await?;
    let run = frames::brief(bench).await?;

    let mut job = |name: &str, usual: usize, prepare: &dyn Fn(&Path, usize) -> Result<String>| -> Result<()> {
        for size in bench.options.times.iter().map(|times| times * usual) {
            let home = tempfile::tempdir()?;
            let arguments = prepare(home.path(), size)?;
            let cells = measure(bench.command(home.path(), &site).args(arguments.split(' ')), home.path())?;
            table.add([name.into(), size.to_string()].into_iter().chain(cells));
        }
        Ok(())
    };
    job("discover: stories read", STORIES_READ, &|_, stories| Ok(format!("discover --count {stories}")))?;
    job("brief: stories printed", STORIES_PRINTED, &|_, stories| Ok(format!("brief --stories {stories}")))?;
    job("brief: feeds", FEEDS, &|home, feeds| {
        let outlines: String = (0..feeds).map(|feed| format!("<outline xmlUrl='{}/feed/{feed}'/>", site.url)).collect();
        std::fs::write(home.join("feeds.opml"), format!("<opml version='2.0'><body>{outlines}</body></opml>"))?;
        std::fs::write(home.join("config.toml"), "sources = ['feeds']")?;
        measure(bench.command(home, &site).args(["feeds", "import", "feeds.opml"]), home)?;
        Ok("brief".into())
    })?;
    job("replay --export: events", EVENTS, &|home, events| {
        trace::file::write(&home.join("trace.jsonl"), &frames::repeated(&run, events).events_from(0))?;
        Ok("replay trace.jsonl --export handout.html".into())
    })?;
    Ok(table)
}

/// Runs a command to its end. Its peak memory is known only where there is a `/proc`.
fn measure(command: &mut Command, home: &Path) -> Result<[String; 2]> {
    let (remarks, began, mut peak) = (home.join("stderr"), Instant::now(), None);
    let mut child = command.stdout(Stdio::null()).stderr(std::fs::File::create(&remarks)?).spawn()?;
    while child.try_wait()?.is_none() {
        peak = peak.max(peak_kibibytes(child.id()));
        std::thread::sleep(Duration::from_millis(3));
    }
    let time = format!("{:.2} s", began.elapsed().as_secs_f64());
    ensure!(child.wait()?.success(), "{command:?} failed: {}", std::fs::read_to_string(remarks)?);
    Ok([time, peak.map_or("unknown".into(), |peak| format!("{} MiB", peak >> 10))])
}

fn peak_kibibytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
