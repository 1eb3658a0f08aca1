//! What a frame and a step cost in a long chat. The chat is a real one, made by the binary, since a synthetic trace
//! hides what grows with every turn.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use copydesk_context::{EventKind, Log, trace_file};
use copydesk_platform::Config;
use copydesk_platform::text::thousands;
use copydesk_tui::state::{App, Player};
use copydesk_tui::view;
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use crate::process::measure;
use crate::setup::Bench;
use crate::table::{Table, spread, timed};

const FRAMES: usize = 100;

pub fn run(bench: &Bench) -> Result<Table> {
    let mut table = Table::new("A frame of all four panes at 120x40", &["", "turns", "events", "median", "90%"]);
    let home = tempfile::tempdir()?;
    let chat = trace_file::read(&record_chat(bench, home.path(), bench.options.turns)?)?;
    let shorter = bench.options.events.iter().copied().filter(|events| *events < chat.len());
    for length in shorter.chain([chat.len()]) {
        let events = &chat[..length];
        let turns = events.iter().filter(|event| matches!(event.kind, EventKind::RunStarted(_))).count();
        let mut app = App::replaying(Log::resume(events.iter().cloned()), &bench.config)?;
        app.tab_mut().player.skip_to_end();
        let mut terminal = Terminal::new(TestBackend::new(120, 40))?;
        let moves: [(_, fn(&mut Player)); 2] =
            [("a redraw", |_| {}), ("a step back and its redraw", Player::step_back)];
        for (name, step) in moves {
            let mut frame = || {
                step(&mut app.tab_mut().player);
                app.tick(Instant::now());
                Ok(terminal.draw(|frame| view::draw(frame, &mut app)).map(drop)?)
            };
            let times = (0..FRAMES).map(|_| Ok(timed(&mut frame)?.1)).collect::<Result<Vec<_>>>()?;
            let sizes = [turns, length].map(|size| thousands(size as u64));
            table.add([name.into()].into_iter().chain(sizes).chain(spread(&times)));
        }
    }
    Ok(table)
}

/// Has a chat of this many turns in `home`: a brief, and then questions. Returns the path of its trace.
pub fn record_chat(bench: &Bench, home: &Path, turns: usize) -> Result<PathBuf> {
    let questions = (1..turns).map(|turn| format!("What are my interests? ({turn})\n"));
    let typed = home.join("typed.txt");
    std::fs::write(&typed, ["/brief\n".to_owned()].into_iter().chain(questions).collect::<String>())?;
    let mut chat = bench.command(home, "http://127.0.0.1:9");
    measure(chat.args(["chat", "--wire", "sample"]).stdin(File::open(typed)?), home)?;
    let env = [("COPYDESK_HOME", home.to_string_lossy())].into_iter().collect();
    let traces = Config::from_env(env, bench.config.shipped)?.traces();
    trace_file::recorded(&traces).pop().context("the chat left no trace")
}
