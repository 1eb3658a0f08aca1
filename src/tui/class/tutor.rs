//! A class's side of the backstage: it reads lessons, makes their runs one at a time, and keeps the student's place.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::Config;
use crate::desk::Sitting;
use crate::lesson::{Cast, Lesson, Plan, Progress};
use crate::news::Wire;
use crate::servers::Mode;
use crate::trace::Log;
use crate::tui::messages::{Input, Status};

pub enum Chore {
    List,
    Open(String),
    Play(Arc<Plan>, Log, Source),
    /// Cancels every run that was asked for.
    Stop,
    Remember(Arc<Lesson>, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The workshop's wire, and the user's models.
    Own,
    /// The sample wire and the built-in editor, which need nothing from outside.
    Fallback,
}

pub enum News {
    Listed(Vec<Lesson>, Progress),
    Opened { lesson: Arc<Lesson>, step: usize, own: (Status, Cast), config: Arc<Config> },
    Played(Log, Result<(), String>),
    Trouble(String),
}

pub struct Tutor {
    inbox: mpsc::UnboundedSender<Input>,
    tasks: TaskTracker,
    closing: CancellationToken,
    running: CancellationToken,
    /// Held by the run whose turn it is. The first leaves its wire here, frozen, so that all see the same stories.
    turn: Arc<Mutex<Option<Sitting>>>,
    /// Progress that can't be kept is said once, and stops no lesson.
    warned: bool,
}

impl Tutor {
    pub fn new(inbox: mpsc::UnboundedSender<Input>, tasks: TaskTracker, closing: CancellationToken) -> Self {
        Self { inbox, tasks, running: closing.child_token(), closing, turn: Arc::default(), warned: false }
    }

    pub fn take(&mut self, chore: Chore, sitting: &Sitting) {
        let folder = &sitting.room.config.data_dir;
        let progress = || Progress::read(folder).unwrap_or_default();
        let news = match chore {
            Chore::List => Lesson::shipped().map(|lessons| News::Listed(lessons, progress())),
            Chore::Open(name) => self.open(&name, &progress(), sitting),
            Chore::Play(plan, log, source) => return self.play(plan, log, source, sitting.clone()),
            Chore::Stop => return self.stop(),
            Chore::Remember(lesson, step) => match Progress::remember(folder, &lesson, step) {
                Err(error) if !std::mem::replace(&mut self.warned, true) => {
                    Err(error.context("Your place is not kept"))
                }
                _ => return,
            },
        };
        let _ = self.inbox.send(Input::Class(news.unwrap_or_else(|error| News::Trouble(format!("{error:#}")))));
    }

    fn open(&mut self, name: &str, progress: &Progress, sitting: &Sitting) -> Result<News> {
        let (lesson, own) = (Arc::new(Lesson::load(name)?), workshop(sitting, Source::Own)?);
        self.stop();
        let (step, config) = (progress.step_in(&lesson), sitting.room.config.clone());
        Ok(News::Opened { lesson, step, own: (Status::of(&own), own.cast()), config })
    }

    fn stop(&mut self) {
        std::mem::replace(&mut self.running, self.closing.child_token()).cancel();
        self.turn = Arc::default();
    }

    fn play(&self, plan: Arc<Plan>, log: Log, source: Source, sitting: Sitting) {
        let (inbox, watcher, turn, cancel) =
            (self.inbox.clone(), self.inbox.clone(), self.turn.clone(), self.running.clone());
        log.forward(move |_| drop(watcher.send(Input::Logged)));
        self.tasks.spawn(async move {
            let work = async {
                let mut turn = cancel.run_until_cancelled(turn.lock()).await.context("it was cancelled")?;
                let frozen = match turn.take() {
                    Some(frozen) => frozen,
                    None => {
                        cancel.run_until_cancelled(frozen(&sitting, source)).await.context("it was cancelled")??
                    }
                };
                frozen.record(&log, &plan.profile.id);
                turn.insert(frozen).play(&plan, log.clone(), &cancel).await
            };
            let outcome = work.await.map_err(|error| sitting.room.config.env.redact(&format!("{error:#}")));
            let _ = inbox.send(Input::Class(News::Played(log, outcome)));
        });
    }
}

/// A lesson never runs on the reader's own store: from there it takes the sample wire.
fn workshop(sitting: &Sitting, source: Source) -> Result<Sitting> {
    Ok(match (source, sitting.mode) {
        (Source::Own, Mode::Workshop) => sitting.clone(),
        (Source::Own, Mode::Daily) => sitting.workshop_on(Wire::sample()?)?,
        (Source::Fallback, _) => {
            Sitting { models: sitting.models.without_providers(), ..sitting.workshop_on(Wire::sample()?)? }
        }
    })
}

async fn frozen(sitting: &Sitting, source: Source) -> Result<Sitting> {
    let sitting = workshop(sitting, source)?;
    if sitting.room.wire.is_frozen() { Ok(sitting) } else { sitting.frozen(None, &|_, _, _| {}).await }
}
