//! Owns the terminal, and restores it on return, error, panic, Ctrl+Z, SIGTERM and SIGHUP alike.

mod background;
mod clipboard;
mod job_control;
mod reader;

pub use background::background;
pub use clipboard::Clipboard;

use std::io::{IsTerminal, stdin, stdout};
use std::mem::ManuallyDrop;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event};
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Interval, MissedTickBehavior};

use crate::state::{App, Input};
use crate::view;
use job_control::JobControl;

/// How often to check that the terminal is still there. It can close without a SIGHUP: under `nohup`, `sudo` or a
/// task runner.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The terminal, in raw mode and on its alternate screen.
pub struct Terminal {
    /// Never dropped: that prints to stderr if the cursor can't be shown, which panics when the terminal is gone.
    screen: ManuallyDrop<ratatui::DefaultTerminal>,
    events: UnboundedReceiver<std::io::Result<Event>>,
    job_control: JobControl,
    checks: Interval,
    /// False while the shell has the terminal.
    claimed: bool,
    captures_mouse: bool,
}

impl Terminal {
    pub fn enter() -> Result<Self> {
        ensure!(
            stdin().is_terminal() && stdout().is_terminal(),
            "the app needs a terminal; without one, use `brief`, `compare` or `chat`"
        );
        restore_on_panic();
        let mut terminal = Self {
            screen: ManuallyDrop::new(ratatui::Terminal::new(CrosstermBackend::new(stdout()))?),
            events: reader::spawn(),
            job_control: JobControl::new()?,
            checks: tokio::time::interval(CHECK_INTERVAL),
            claimed: false,
            captures_mouse: true,
        };
        terminal.checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        terminal.claim()?;
        Ok(terminal)
    }

    pub fn draw(&mut self, app: &mut App) -> Result<()> {
        if self.claimed {
            let drawn = self.screen.draw(|frame| view::draw(frame, app)).map(drop);
            // That the terminal is gone is no error: `next_input` ends the app.
            drawn.or_else(|error| if self.job_control.is_terminal_gone() { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    /// The next key, click, paste or resize. `None` when the terminal is gone.
    pub async fn next_input(&mut self) -> Result<Option<Input>> {
        loop {
            tokio::select! {
                event = self.events.recv() => match event {
                    Some(Err(_)) if self.job_control.is_terminal_gone() => return Ok(None),
                    event => return Ok(event.transpose()?.map(Input::Terminal)),
                },
                // Whatever stopped the process, the shell has used the terminal since.
                () = self.job_control.continued() => self.release(),
                _ = self.checks.tick() => {}
            }
            if self.job_control.is_terminal_gone() {
                return Ok(None);
            }
            if !self.claimed && self.job_control.is_in_foreground() {
                self.claim()?;
                return Ok(Some(Input::Redraw));
            }
        }
    }

    /// Hands the terminal to the shell and stops the process. After `fg`, `next_input` takes the terminal again.
    pub fn suspend(&mut self) -> Result<()> {
        self.release();
        self.checks.reset();
        self.job_control.stop()
    }

    pub fn capture_mouse(&mut self, capture: bool) -> Result<()> {
        self.captures_mouse = capture;
        Ok(if capture { execute!(stdout(), EnableMouseCapture) } else { execute!(stdout(), DisableMouseCapture) }?)
    }

    fn claim(&mut self) -> Result<()> {
        self.claimed = true;
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, Clear(ClearType::All))?;
        if self.captures_mouse {
            execute!(stdout(), EnableMouseCapture)?;
        }
        // The old Windows console has no bracketed paste, and works without it.
        let _ = execute!(stdout(), EnableBracketedPaste);
        // Ratatui writes only what differs from its last frame, and this makes it forget that frame.
        self.screen.swap_buffers();
        Ok(())
    }

    /// A background job must leave the terminal alone, or the system stops it.
    fn release(&mut self) {
        if self.claimed && self.job_control.is_in_foreground() {
            restore();
        }
        self.claimed = false;
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.release();
    }
}

/// Columns and rows, if there is a terminal. Stdout may be piped meanwhile.
pub fn size() -> Option<(u16, u16)> {
    stdin().is_terminal().then(crossterm::terminal::size)?.ok()
}

/// Opens a web address, or a page of our own, in the browser. It is passed as one argument, never through a shell.
pub fn open(target: &url::Url) -> Result<()> {
    open::that_detached(target.as_str()).with_context(|| format!("No browser could open {target}"))
}

fn restore_on_panic() {
    let usual_hook = std::panic::take_hook();
    let ui_thread = std::thread::current().id();
    std::panic::set_hook(Box::new(move |panic| {
        // A panic elsewhere is caught and shown as a failed call, and must not print over the screen.
        if std::thread::current().id() == ui_thread {
            restore();
            usual_hook(panic);
        } else {
            tracing::error!("{panic}");
        }
    }));
}

/// Each step is tried even if the last one failed: after a hang-up none can work, and that is no error.
fn restore() {
    let _ = execute!(stdout(), DisableBracketedPaste);
    let _ = execute!(stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    let _ = disable_raw_mode();
}
