//! The inference engine, which runs in a process of its own: it takes orders on stdin, and reports on stdout.

mod arguments;
mod choice;
mod grammar;
mod loaded;
mod reply;
mod scheduler;
mod template;
#[cfg(test)]
mod tests;
pub mod vocabulary;

pub use loaded::WINDOW;

use std::io::Write;
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result};

use loaded::Engine;
use scheduler::Scheduler;

/// Is the engine's process for the model in this file. It ends with its input, so it never outlives the app.
pub fn run_engine(path: &Path) -> Result<()> {
    // When memory runs out, Linux then ends this process before any other.
    #[cfg(target_os = "linux")]
    std::fs::write("/proc/self/oom_score_adj", "1000").ok();
    let (sender, orders) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = std::io::stdin().lines().map_while(Result::ok);
        // Sending fails once the engine has. The process must then last until it has said why.
        lines.map_while(|line| serde_json::from_str(&line).ok()).for_each(|order| drop(sender.send(order)));
        std::process::exit(0);
    });
    // Work that is handed out from inside the pool starts sooner, and a pass hands out hundreds of pieces.
    let threads = rayon::ThreadPoolBuilder::new().num_threads(candle_core::utils::get_num_threads());
    threads.build()?.install(move || {
        let engine = Engine::load(path).with_context(|| format!("can't load {}", path.display()))?;
        let mut scheduler = Scheduler::new(&engine);
        loop {
            if scheduler.is_idle() {
                scheduler.obey(orders.recv()?);
            }
            orders.try_iter().for_each(|order| scheduler.obey(order));
            for report in scheduler.step()? {
                writeln!(std::io::stdout(), "{}", serde_json::to_string(&report)?)?;
            }
        }
    })
}
