//! Looks after the engine's process. It starts with the first job and is ended when idle, which gives all its memory
//! back. If it dies, only the jobs under way fail, and the next one starts it again.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::protocol::{Job, Order, Outcome, Report};

pub struct EngineProcess {
    events: Sender<Event>,
    jobs_started: AtomicU64,
}

/// A job under way. Dropping it cancels the job.
pub struct RunningJob {
    pub reports: UnboundedReceiver<Report>,
    number: u64,
    events: Sender<Event>,
}

enum Event {
    Start(u64, Job, UnboundedSender<Report>),
    Cancel(u64),
    Reported(u64, Report),
    /// The output of the process with this ID has ended, after these lines that were not reports.
    Exited(u32, String),
    Close,
}

impl EngineProcess {
    pub fn new(command: impl Fn() -> Command + Send + 'static, idle_life: Duration) -> Self {
        let (events, inbox) = channel();
        let supervisor =
            Supervisor { command: Box::new(command), events: events.clone(), child: None, jobs: HashMap::new() };
        std::thread::spawn(move || supervisor.run(&inbox, idle_life));
        Self { events, jobs_started: AtomicU64::new(0) }
    }

    pub fn start(&self, job: Job) -> RunningJob {
        let (number, (sender, reports)) = (self.jobs_started.fetch_add(1, Ordering::Relaxed), unbounded_channel());
        self.events.send(Event::Start(number, job, sender)).ok();
        RunningJob { reports, number, events: self.events.clone() }
    }
}

impl Drop for EngineProcess {
    fn drop(&mut self) {
        self.events.send(Event::Close).ok();
    }
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        self.events.send(Event::Cancel(self.number)).ok();
    }
}

struct Supervisor {
    command: Box<dyn Fn() -> Command + Send>,
    events: Sender<Event>,
    child: Option<Child>,
    jobs: HashMap<u64, UnboundedSender<Report>>,
}

impl Supervisor {
    fn run(mut self, inbox: &Receiver<Event>, idle_life: Duration) {
        loop {
            match inbox.recv_timeout(idle_life) {
                Ok(Event::Start(number, job, reports)) => {
                    self.jobs.insert(number, reports);
                    match self.ensure_running() {
                        Ok(()) => self.send(&Order::Start(number, job)),
                        Err(error) => self.fail_all(&format!("{error:#}")),
                    }
                }
                Ok(Event::Cancel(number)) if self.jobs.remove(&number).is_some() => self.send(&Order::Cancel(number)),
                Ok(Event::Reported(number, report)) => {
                    self.jobs.get(&number).map(|job| job.send(report));
                }
                Ok(Event::Exited(id, last_words)) if self.child.as_ref().is_some_and(|child| child.id() == id) => {
                    self.stop();
                    let silent = "its process was ended, most likely for lack of memory. `copydesk doctor` checks that";
                    self.fail_all(if last_words.is_empty() { silent } else { &last_words });
                }
                Ok(Event::Close) => return self.stop(),
                Err(_) if self.jobs.is_empty() => self.stop(),
                _ => {}
            }
        }
    }

    fn ensure_running(&mut self) -> Result<()> {
        if self.child.is_some() {
            return Ok(());
        }
        let (output, writer) = std::io::pipe()?;
        let mut command = (self.command)();
        // Ctrl-C is for the app, which cancels the job and keeps the model loaded.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let id = self.child.insert(command.spawn().context("its process can't be started")?).id();
        let events = self.events.clone();
        std::thread::spawn(move || {
            let mut last_words = Vec::new();
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                match serde_json::from_slice(&line) {
                    Ok((number, report)) => drop(events.send(Event::Reported(number, report))),
                    Err(_) => last_words.push(String::from_utf8_lossy(&line).into_owned()),
                }
            }
            events.send(Event::Exited(id, last_words.join(" ").trim().into())).ok();
        });
        Ok(())
    }

    /// A write fails only if the process has died, and `Exited` is then on its way.
    fn send(&mut self, order: &Order) {
        if let Some(input) = self.child.as_mut().and_then(|child| child.stdin.as_mut()) {
            input.write_all(format!("{}\n", serde_json::json!(order)).as_bytes()).ok();
        }
    }

    fn stop(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }

    fn fail_all(&mut self, why: &str) {
        for (_, job) in self.jobs.drain() {
            job.send(Report::End(Outcome::Failed(why.into()))).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use copydesk_context::{Message, Role};

    use super::*;
    use crate::tiny::Tiny;

    const MODEL_VARIABLE: &str = "COPYDESK_TEST_ENGINE";

    /// The other tests start this test's binary as their child, which is then an engine. It leaves its ID in a file.
    #[test]
    #[ignore = "the child process of the other tests"]
    fn engine() {
        let Some(model) = std::env::var_os(MODEL_VARIABLE).map(PathBuf::from) else { return };
        std::fs::write(model.with_extension("pid"), std::process::id().to_string()).unwrap();
        // The harness has left its line open.
        println!();
        eprintln!("{:#}", crate::run_engine(&model).unwrap_err());
        std::process::exit(1);
    }

    fn process(model: &Path, idle_life: Duration) -> EngineProcess {
        let model = model.to_owned();
        let command = move || {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.args(["process::tests::engine", "--exact", "--ignored", "--nocapture"]).env(MODEL_VARIABLE, &model);
            command
        };
        EngineProcess::new(command, idle_life)
    }

    fn job(max_output: u32) -> Job {
        Job { messages: vec![Message::new(Role::User, "Hello")], max_output: Some(max_output), ..Job::default() }
    }

    async fn outcome(mut job: RunningJob) -> Outcome {
        loop {
            if let Report::End(outcome) = job.reports.recv().await.unwrap() {
                return outcome;
            }
        }
    }

    async fn cached(process: &EngineProcess) -> u32 {
        match outcome(process.start(job(2))).await {
            Outcome::Replied { usage, .. } => usage.cached,
            other => panic!("{other:?}"),
        }
    }

    #[tokio::test]
    async fn the_process_lasts_from_job_to_job_and_is_ended_when_idle() {
        let tiny = Tiny::new();
        let process = process(&tiny.gguf(), Duration::from_secs(1));
        assert!(cached(&process).await == 0 && cached(&process).await > 0);
        tokio::time::sleep(Duration::from_secs(2)).await;
        assert_eq!(cached(&process).await, 0);
    }

    #[cfg(unix)]
    #[tokio::test]
    async fn a_killed_process_fails_its_job_and_the_next_job_starts_another() {
        let tiny = Tiny::new();
        let process = process(&tiny.gguf(), Duration::from_secs(60));
        cached(&process).await;
        let id = std::fs::read_to_string(tiny.gguf().with_extension("pid")).unwrap();
        let mut jobs: Vec<_> = (0..50).map(|_| process.start(job(1500))).collect();
        assert!(Command::new("sh").args(["-c", &format!("kill -KILL {id}")]).status().unwrap().success());
        assert!(matches!(outcome(jobs.pop().unwrap()).await, Outcome::Failed(_)));
        assert_eq!(cached(&process).await, 0);
    }

    #[tokio::test]
    async fn a_file_that_cannot_be_loaded_fails_the_job_with_the_cause() {
        let tiny = Tiny::new();
        let whole = std::fs::read(tiny.gguf()).unwrap();
        let other = String::from_utf8_lossy(&whole[..100]).find("smollm3").unwrap();
        let other = [&whole[..other], b"gemma3n", &whole[other + 7..]].concat();
        let process = process(&tiny.gguf(), Duration::from_secs(60));
        for (bytes, cause) in
            [(&whole[..whole.len() / 2], "cut short"), (b"<html>", "not a GGUF"), (&other, "is gemma3n")]
        {
            std::fs::write(tiny.gguf(), bytes).unwrap();
            let failure = outcome(process.start(job(1))).await;
            assert!(matches!(&failure, Outcome::Failed(why) if why.contains(cause)), "{failure:?}");
        }
    }
}
