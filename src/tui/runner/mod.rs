//! The effect runner. It starts each of the app's tasks in the background, and each reports back as an `Input`.

mod elicitor;
mod lessons;
pub(super) mod reader;
mod rules;
mod session_task;
mod sessions;
mod spawner;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_backend::Policy;
use copydesk_news::sources::Wire;
use copydesk_platform::Config;
use copydesk_session::SessionConfig;
use copydesk_tui::state::{Input, Status, TabId, Task};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::status::status_of;
use crate::runtime::Runtime;
use elicitor::{Pending, TuiElicitor};
use session_task::SessionTask;
use spawner::Spawner;

/// Runs every `Task`. `sessions.rs`, `reader.rs` and `lessons.rs` each hold the methods for one kind.
pub struct EffectRunner {
    runtime: Runtime,
    /// The runtime of the other mode, once it has been opened.
    other_mode: Option<Runtime>,
    spawner: Spawner,
    pending: Arc<Mutex<Pending>>,

    sessions: HashMap<TabId, SessionTask>,
    comparison: CancellationToken,

    /// Ends when the models are connected, with the reason if they could not be.
    connecting: Shared<BoxFuture<'static, Option<String>>>,
    printing: Option<(TabId, CancellationToken)>,
    /// The latest task on the archive. Each waits for the one before, so a quick star and unstar keep their order.
    last_archive_task: Option<JoinHandle<()>>,
    /// The runtime that `/init` made, until `Task::ApplySetup` takes it.
    set_up: Arc<Mutex<Option<Runtime>>>,

    lesson_runs: CancellationToken,
    /// Locked by the lesson run that is under way. The first leaves its frozen wire here, so all see the same stories.
    lesson_runtime: Arc<tokio::sync::Mutex<Option<Runtime>>>,
    /// The ID of the lesson that was opened last.
    last_lesson: Option<String>,
    /// A failure to save the student's place is reported once, and stops no lesson.
    warned_of_progress: bool,
}

impl EffectRunner {
    pub fn new(runtime: Runtime, inbox: UnboundedSender<Input>) -> Self {
        let spawner = Spawner::new(inbox);
        let runner = Self {
            runtime,
            other_mode: None,
            pending: Arc::default(),
            sessions: HashMap::new(),
            comparison: spawner.cancel_token(),
            connecting: async { None }.boxed().shared(),
            printing: None,
            last_archive_task: None,
            set_up: Arc::default(),
            lesson_runs: spawner.cancel_token(),
            lesson_runtime: Arc::default(),
            last_lesson: None,
            warned_of_progress: false,
            spawner,
        };
        runner.watch_embedder();
        runner
    }

    pub fn config(&self) -> &Config {
        &self.runtime.backend.config
    }

    /// Returns at once. What comes of the task arrives in the inbox.
    pub fn start(&mut self, task: Task) {
        match task {
            Task::Run(request) => self.run_in_session(request),
            Task::Fork(tab, log, fork) => self.run_fork(tab, log, fork),
            Task::Reply(tab, reply) => {
                if let Some(waiting) = self.pending.lock().replies.remove(&tab) {
                    let _ = waiting.send(reply);
                }
            }
            Task::Export { runs, job, is_fork } => self.export(runs, job, is_fork),
            Task::Cancel(tab) => self.cancel(tab),
            Task::Answer(tab, span, answer) => {
                if let Some(reply) = self.pending.lock().answers.remove(&(tab, span)) {
                    let _ = reply.send(answer);
                }
            }
            Task::Compare(runs, job) => self.compare(runs, job),
            Task::CancelComparison => self.comparison.cancel(),
            Task::SwitchModel(words) => self.switch_model(words),
            Task::Workshop(wire) => self.switch_mode(Policy::WORKSHOP, wire),
            Task::Today => self.switch_mode(Policy::DAILY, None),
            Task::ApplySetup => self.apply_setup(),
            Task::LoadSession(name) => {
                let shipped = self.config().shipped;
                self.spawner
                    .request(async move { Ok(Input::SessionLoaded(SessionConfig::load(&name, shipped)?.into())) })
            }
            Task::Resume(number) => self.resume(number),
            Task::Reader(task) => self.start_reader_task(task),
            Task::Lesson(task) => self.start_lesson_task(task),
        }
    }

    /// Cancels every run, and waits until the servers' processes are gone.
    pub async fn close(mut self) {
        self.sessions.clear();
        self.spawner.close().await;
    }

    fn cancel(&self, tab: TabId) {
        if let Some(session) = self.sessions.get(&tab) {
            session.running.cancel();
        }
        if let Some((_, printing)) = self.printing.as_ref().filter(|(printing_in, _)| *printing_in == tab) {
            printing.cancel();
        }
    }

    fn elicitor(&self, tab: TabId) -> TuiElicitor {
        TuiElicitor { tab, spawner: self.spawner.clone(), pending: self.pending.clone() }
    }

    fn watch_embedder(&self) {
        let mut states = self.runtime.backend.embedder.state();
        let spawner = self.spawner.clone();
        states.mark_changed();
        self.spawner.spawn_droppable(async move {
            while states.changed().await.is_ok() {
                spawner.send(Input::Embedding(states.borrow_and_update().clone()));
            }
        });
    }

    fn switch_model(&self, words: String) {
        let (runtime, spawner) = (self.runtime.clone(), self.spawner.clone());
        self.spawner.request(async move {
            let models = runtime.models.telling(move |line| spawner.send(Input::Notice(line)));
            models.switch(&words, &runtime.backend).await?;
            Ok(Input::StatusChanged(status_of(&runtime)))
        });
    }

    fn switch_mode(&mut self, policy: Policy, wire: Option<String>) {
        let input = self.runtime_for(policy, wire).map(|next| Input::StatusChanged(self.switch_to(next)));
        self.spawner.send(input.unwrap_or_else(|error| Input::Notice(format!("{error:#}"))));
    }

    fn runtime_for(&self, policy: Policy, wire: Option<String>) -> Result<Runtime> {
        let kept = [&self.runtime].into_iter().chain(&self.other_mode).find(|runtime| runtime.backend.policy == policy);
        let next = match (wire, kept) {
            (None, Some(kept)) => kept.clone(),
            _ if policy.uses_own_stores => self.runtime.today()?,
            (wire, kept) => {
                let wire = Wire::named(wire.as_deref().unwrap_or("sample"), self.config(), &self.runtime.backend.http)?;
                kept.unwrap_or(&self.runtime).workshop_on(wire)?
            }
        };
        ensure!(status_of(&next) != status_of(&self.runtime), "That is where you are already.");
        Ok(next)
    }

    fn apply_setup(&mut self) {
        let Some(next) = self.set_up.lock().take() else { return };
        let status = self.switch_to(next);
        self.spawner.send(Input::SettingsChanged(status));
    }

    fn switch_to(&mut self, next: Runtime) -> Status {
        let left = std::mem::replace(&mut self.runtime, next);
        if left.backend.policy != self.runtime.backend.policy {
            self.other_mode = Some(left);
        }
        status_of(&self.runtime)
    }
}
