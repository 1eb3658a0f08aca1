//! Tasks on sessions: running a tab's commands, comparing sessions, and resuming a recorded conversation.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use copydesk_context::{Job, Log, TraceState, trace_file};
use copydesk_paper::Race;
use copydesk_session::{Fork, RunSetup, SessionConfig};
use copydesk_tui::state::{Input, RunRequest, TabId};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::EffectRunner;
use super::session_task::{SessionTask, Work};
use crate::export::{page_file, race_handout};
use crate::runtime::{Runtime, Session, conversations};

impl EffectRunner {
    /// A new log means a new conversation, which gets a new `Session`.
    pub(super) fn run_in_session(&mut self, request: RunRequest) {
        let RunRequest { tab, session_config, log, disabled_tools, typed, command } = request;
        if self.sessions.get(&tab).is_none_or(|task| !task.log.is(&log)) {
            let session = Session::new(self.runtime.clone(), session_config, Arc::new(self.elicitor(tab)), log);
            self.spawn_session(tab, session.with_disabled_tools(disabled_tools));
        }
        self.send(tab, Work::Command(typed, command));
    }

    pub(super) fn run_fork(&mut self, tab: TabId, log: Log, fork: Box<Fork>) {
        let spawner = self.spawner.clone();
        let models = self.runtime.models.telling(move |line| spawner.send(Input::Notice(line)));
        let runtime = Runtime { models, ..self.runtime.clone() };
        self.spawn_session(tab, Session::of_fork(runtime, &fork, Arc::new(self.elicitor(tab)), log));
        self.send(tab, Work::Fork(fork));
    }

    fn send(&mut self, tab: TabId, work: Work) {
        if let Some(task) = self.sessions.get_mut(&tab) {
            task.running = self.spawner.cancel_token();
            let _ = task.queue.send((work, task.running.clone()));
        }
    }

    fn spawn_session(&mut self, tab: TabId, mut session: Session) {
        let (queue, mut waiting) = mpsc::unbounded_channel();
        let (log, spawner) = (session.log.clone(), self.spawner.clone());
        self.runtime.record(&log, &session.session_config.id);
        spawner.watch(&log);
        self.spawner.spawn(async move {
            while let Some((work, cancel)) = waiting.recv().await {
                let (reader, session_config) = (session.runtime.reader_now().ok(), session.session_config.clone());
                match work {
                    Work::Command(typed, command) => session.run(&typed, command, &cancel).await,
                    Work::Fork(fork) => session.go_on_from(&fork, &cancel).await,
                };
                if session.runtime.reader_now().ok() != reader {
                    spawner.send(Input::ReaderChanged);
                }
                if !Arc::ptr_eq(&session_config, &session.session_config) {
                    spawner.send(Input::Reconfigured(tab, session.session_config.clone()));
                }
                spawner.send(Input::Idle(tab, session.server_statuses().await));
            }
            session.close().await;
        });
        self.sessions.insert(tab, SessionTask { log, queue, running: CancellationToken::new() });
    }

    pub(super) fn export(&self, runs: Vec<(String, Log)>, job: Option<Job>, is_fork: bool) {
        let config = self.runtime.backend.config.clone();
        self.spawner.request(async move {
            let hidden =
                |(_, log): &(String, Log)| trace_file::without_secrets(&log.events_from(0), &config.env.secrets());
            let traces = runs.iter().map(|run| Ok(TraceState::of(&hidden(run)?))).collect::<Result<Vec<_>>>()?;
            let race = Race::of(runs.iter().map(|(name, _)| name.clone()).zip(&traces)).judged_by(job.as_ref());
            let name = jiff::ZonedDateTime::now().strftime("handouts/%Y%m%d-%H%M%S.html").to_string();
            let file = config.data_dir.join(name);
            page_file::write(&file, &race_handout(&race, is_fork, "Figures are tokens.", &config.templates())?)?;
            Ok(Input::Exported(file))
        });
    }

    pub(super) fn compare(&mut self, runs: Vec<(Arc<SessionConfig>, Log)>, job: Option<Job>) {
        self.comparison = self.spawner.cancel_token();
        let cancel = self.comparison.clone();
        let runtime = self.runtime.clone().with_one_cap();
        let spawner = self.spawner.clone();
        runs.iter().for_each(|(_, log)| spawner.watch(log));
        self.spawner.spawn(async move {
            let report = |doing: String| spawner.send(Input::ComparisonProgress(doing));
            let work = async {
                let progress = |done, total, _: &str| report(format!("freezing the wire, {done} of {total}"));
                // Only papers need the same stories. A task, too, must leave the reader's own store alone.
                let frozen = match job {
                    Some(_) if !runtime.backend.policy.uses_own_stores => runtime,
                    Some(_) => runtime.workshop_on(runtime.backend.wire.clone())?,
                    None => {
                        cancel.run_until_cancelled(runtime.frozen(None, &progress)).await.context("Cancelled.")??
                    }
                };
                for (session_config, log) in runs {
                    report(format!("running {}", session_config.label()));
                    frozen.record(&log, &session_config.id);
                    frozen.unattended_run(session_config, job.as_ref(), log, &cancel).await;
                    ensure!(!cancel.is_cancelled(), "Cancelled.");
                }
                Ok(())
            };
            let outcome = work.await.map_err(|error: anyhow::Error| format!("{error:#}"));
            spawner.send(Input::Compared(outcome));
        });
    }

    pub(super) fn resume(&self, number: Option<usize>) {
        let runtime = self.runtime.clone();
        self.spawner.request(async move { tokio::task::spawn_blocking(move || list_or_load(&runtime, number)).await? });
    }
}

fn list_or_load(runtime: &Runtime, number: Option<usize>) -> Result<Input> {
    let found = conversations(runtime);
    let Some(number) = number else {
        ensure!(!found.is_empty(), "No conversation has been recorded on this wire yet.");
        let lines = found.iter().enumerate().map(|(index, (_, words))| format!("{}. {words}\n", index + 1));
        return Ok(Input::Notice(lines.collect::<String>() + "\n`/resume N` continues one."));
    };
    let (path, _) =
        found.get(number.wrapping_sub(1)).context("There is no such conversation. `/resume` lists them.")?;
    let log = Log::resume(trace_file::read(path)?);
    let run = TraceState::of(&log.events_from(0)).run.unwrap_or_default().0;
    Ok(Input::Resumed(RunSetup::of(&run).session_config(runtime.backend.config.shipped)?.into(), log))
}
