//! The event loop: draw, wait for an input, update the state, and carry out the effects.
//!
//! Effects on the terminal are done here at once. Every other one is a task for the `EffectRunner`, so typing never waits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use copydesk_context::Log;
use copydesk_platform::Config;
use copydesk_session::SessionConfig;
use copydesk_tui::privacy::Redactor;
use copydesk_tui::state::{App, Effect, Input};
use copydesk_tui::terminal::{self, Clipboard, Terminal};
use tokio::sync::mpsc;
use tokio::time::sleep_until;

use super::follow::GrowingFile;
use super::runner::EffectRunner;
use super::status::status_of;
use crate::runtime::{Runtime, stop_signal};

/// Changes that arrive closer together than this share one redraw.
const FRAME: Duration = Duration::from_millis(16);

/// What the app opens on.
pub enum StartScreen {
    Session(Runtime, Arc<SessionConfig>),
    /// The lesson of this name or, with none, the list of lessons.
    Lesson(Runtime, String),
    /// A recording, which needs no runtime: no network, key or embedding model. It may open on one step, with
    /// a message about it.
    Replay {
        log: Log,
        step: Option<usize>,
        message: Option<String>,
        config: Arc<Config>,
    },
    /// A recording that is still being written.
    Follow(GrowingFile, Arc<Config>),
}

/// Runs the app until the user quits.
pub async fn run(start: StartScreen) -> Result<()> {
    let (inbox, inputs) = mpsc::unbounded_channel();
    // The first update returns the effects that the app starts with.
    let _ = inbox.send(Input::Redraw);
    let config = match &start {
        StartScreen::Session(runtime, _) | StartScreen::Lesson(runtime, _) => runtime.backend.config.clone(),
        StartScreen::Replay { config, .. } | StartScreen::Follow(_, config) => config.clone(),
    };
    let (mut app, runtime) = match start {
        StartScreen::Session(runtime, first) => (App::new(status_of(&runtime), &config, &first)?, Some(runtime)),
        StartScreen::Lesson(runtime, lesson) => {
            let mut app = App::new(status_of(&runtime), &config, &SessionConfig::load("1", config.shipped)?.into())?;
            app.teach(&lesson);
            (app, Some(runtime))
        }
        StartScreen::Replay { log, step, message, .. } => {
            let mut app = App::replaying(log, &config)?;
            step.into_iter().for_each(|step| app.show_step(step));
            message.into_iter().for_each(|message| app.notify(message));
            (app, None)
        }
        StartScreen::Follow(mut file, _) => {
            let mut app = App::replaying(file.read()?, &config)?;
            app.tab_mut().player.skip_to_end();
            file.follow(inbox.clone());
            (app, None)
        }
    };
    let mut runner = runtime.map(|runtime| EffectRunner::new(runtime, inbox.clone()));
    let outcome = event_loop(&mut app, &mut runner, &config, inputs).await;
    if let Some(runner) = runner {
        runner.close().await;
    }
    outcome
}

async fn event_loop(
    app: &mut App,
    runner: &mut Option<EffectRunner>,
    config: &Config,
    mut inputs: mpsc::UnboundedReceiver<Input>,
) -> Result<()> {
    let stop = stop_signal();
    app.set_background(terminal::background(&config.env), config);
    let mut terminal = Terminal::enter()?;
    let mut clipboard = Clipboard::new(&config.env);
    loop {
        if app.needs_redactors() {
            let config = runner.as_ref().map_or(config, EffectRunner::config);
            app.set_redactors(Redactor::of(config), Redactor::of_settings(config).ok());
        }
        let now = Instant::now();
        let next_frame = now + FRAME;
        let next_tick = app.tick(now).map(|due| due.max(next_frame));
        terminal.draw(app)?;

        let mut input = tokio::select! {
            input = terminal.next_input() => match input? {
                None => return Ok(()),
                input => input,
            },
            input = inputs.recv() => {
                sleep_until(next_frame.into()).await;
                input
            }
            () = sleep_until(next_tick.unwrap_or(now).into()), if next_tick.is_some() => None,
            () = stop.cancelled() => return Ok(()),
        };
        while let Some(next) = input.take().or_else(|| inputs.try_recv().ok()) {
            for effect in app.update(next) {
                match (effect, &mut *runner) {
                    (Effect::Quit, _) => return Ok(()),
                    (Effect::Suspend, _) => terminal.suspend().unwrap_or_else(|error| app.notify(error)),
                    (Effect::Copy { text, label }, _) => app.notify(clipboard.copy(&text, &label)),
                    (Effect::CaptureMouse(capture), _) => terminal.capture_mouse(capture)?,
                    (Effect::Open(url), _) => terminal::open(&url).unwrap_or_else(|error| app.notify(error)),
                    (Effect::Task(task), Some(runner)) => runner.start(task),
                    (Effect::Task(_), None) => {}
                }
            }
        }
    }
}
