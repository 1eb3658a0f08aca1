//! Tasks on sessions: running a tab's commands, comparing sessions, and resuming a recorded conversation.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use copydesk_context::{Job, Log, TraceState, trace_file};
use copydesk_session::{SessionConfig, UserCommand};
use copydesk_tui::state::{Input, RunRequest, TabId};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{EffectRunner, SessionTask};
use crate::runtime::{Runtime, Session, conversations};

impl EffectRunner {
    /// A new log means a new conversation, which gets a new `Session`.
    pub(super) fn run_in_session(&mut self, request: RunRequest) {
        let RunRequest { tab, session_config, log, disabled_tools, typed, command } = request;
        if self.sessions.get(&tab).is_none_or(|task| !task.log.is(&log)) {
            self.runtime.record(&log, &session_config.id);
            let session = Session::new(self.runtime.clone(), session_config, Arc::new(self.elicitor(tab)), log);
            self.sessions.insert(tab, self.spawn_session(tab, session.with_disabled_tools(disabled_tools)));
        }
        if let Some(task) = self.sessions.get_mut(&tab) {
            task.running = self.spawner.cancel_token();
            let _ = task.commands.send((typed, command, task.running.clone()));
        }
    }

    fn spawn_session(&self, tab: TabId, mut session: Session) -> SessionTask {
        let (commands, mut queue) = mpsc::unbounded_channel::<(String, UserCommand, CancellationToken)>();
        let log = session.log.clone();
        let spawner = self.spawner.clone();
        spawner.watch(&log);
        self.spawner.spawn(async move {
            while let Some((typed, command, cancel)) = queue.recv().await {
                let reader = session.runtime.reader_now().ok();
                session.run(&typed, command, &cancel).await;
                if session.runtime.reader_now().ok() != reader {
                    spawner.send(Input::ReaderChanged);
                }
                spawner.send(Input::Idle(tab, session.server_statuses().await));
            }
            session.close().await;
        });
        SessionTask { log, commands, running: CancellationToken::new() }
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
    Ok(Input::Resumed(SessionConfig::load(&run.session, runtime.backend.config.shipped)?.into(), log))
}
