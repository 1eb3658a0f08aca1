//! From starting the real binary to its first whole frame, in a pseudo-terminal.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::site::Site;
use super::table::{Table, spread};
use super::{Bench, FirstFrame, search};
use crate::config::files::write_atomic;
use crate::types::text::thousands;

const LAUNCHES: usize = 15;
/// The app opens on the reader's own archive, and must not prune it.
const DAILY: &str = "daily = true\n[retention]\ndays = 36500\narticles = 100000000\n";

pub async fn run(bench: &Bench, first_frame: FirstFrame) -> Result<Table> {
    let mut table = Table::new("Launch to the first frame at 80x24: 15 launches a row", &["home", "median", "90%"]);
    let site = Site::start(&bench.material, 0, Duration::ZERO).await?;
    let launch = |home: &Path| first_frame(&bench.command(home, &site));

    let times = (0..LAUNCHES).map(|_| launch(tempfile::tempdir()?.path())).collect::<Result<Vec<_>>>()?;
    table.add(["empty".into()].into_iter().chain(spread(&times)));
    for &articles in &bench.options.articles {
        let home = search::home(bench, articles)?;
        write_atomic(&home.join("config.toml"), DAILY)?;
        let times = (0..LAUNCHES).map(|_| launch(&home)).collect::<Result<Vec<_>>>()?;
        table.add([format!("{} articles", thousands(articles as u64))].into_iter().chain(spread(&times)));
    }
    Ok(table)
}
