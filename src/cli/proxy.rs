//! `copydesk proxy`: runs any agent with its model's API behind a recording proxy.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result};
use copydesk_context::import::RequestLogger;
use copydesk_context::trace_file::Recorder;
use copydesk_context::{Imported, Log, Run, TraceState};
use copydesk_platform::text::count;
use copydesk_platform::{Config, Env};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use super::{output, run_file};
use crate::proxy::{self, Provider, Recording, Upstream};
use crate::runtime::stop_signal;

/// How long a response that is still passing may take, once the agent has gone.
const LAST_RESPONSES: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// The scheme and host to pass requests to; each API's own, if left out
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// Where to record; with the other recordings, if left out
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The agent to run. Without one, print the settings for an agent and wait
    #[arg(last = true)]
    command: Vec<OsString>,
}

/// The agent's exit code, which becomes ours.
#[derive(Debug, thiserror::Error)]
#[error("the agent exited with code {0}")]
pub struct AgentExit(pub i32);

pub async fn run(args: Args, config: &Config) -> Result<()> {
    let [openai, anthropic] = Provider::ALL.map(|provider| upstream(provider, args.upstream.as_deref()));
    let upstreams = [(Provider::OpenAi, openai?), (Provider::Anthropic, anthropic?)];
    let mut origins: Vec<_> = upstreams.iter().map(|(_, upstream)| upstream.origin.clone()).collect();
    origins.dedup();
    let prices = run_file::prices(config, None, origins.clone())?;
    let log = Log::default();
    let secrets = config.env.secrets();
    let recorder = match &args.out {
        Some(path) => Recorder::in_file(&log, path, secrets.clone())?,
        None => Recorder::in_folder(&log, &config.traces(), "proxy", secrets.clone())?,
    };
    let path = &recorder.path;
    // The command's arguments may hold a key, so only the program is named.
    let program = args.command.first().and_then(|program| Path::new(program).file_name());
    let title = program.map_or("an agent".into(), |name| name.to_string_lossy());
    let run = Run::imported(&title, "proxy", Imported { has_system: true, has_tools: true, has_times: true });
    let recording = Recording::start(RequestLogger::new(log.clone(), run, prices), secrets);

    let stop = CancellationToken::new();
    let mut settings = Vec::new();
    let mut servers = Vec::new();
    for (provider, upstream) in &upstreams {
        let (base_url, server) = proxy::listen(upstream, &recording, stop.clone()).await?;
        settings.push((provider.address_variables()[0], base_url));
        servers.push(server);
    }
    output::note(format!("Recording requests to {} in {}", origins.join(" and "), path.display()));
    let status = match args.command.split_first() {
        Some((program, arguments)) => run_agent(program, arguments, &settings).await.map(Some),
        None => wait_for_agents(&settings).await.map(|()| None),
    };
    stop.cancel();
    let _ = tokio::time::timeout(LAST_RESPONSES, futures::future::join_all(servers)).await;
    let refusal = recording.finish();

    let trace = TraceState::of(&log.events_from(0));
    let calls = trace.model_calls().count();
    let is_written = recorder.close()?;
    if is_written && trace.nodes.is_empty() && path.is_file() {
        // An empty recording would stand in the way of the latest real one.
        let _ = std::fs::remove_file(path);
    }
    let status = status?;
    trace.warnings().into_iter().for_each(output::note);
    output::note(match (calls, &refusal) {
        (0, Some(_)) => "Nothing was recorded.".into(),
        (0, None) => "No request came. Does the agent read OPENAI_BASE_URL or ANTHROPIC_BASE_URL?".into(),
        _ if !is_written => format!("No request was answered, so the earlier {} is kept.", path.display()),
        _ => format!("Recorded {}. Next: copydesk audit {}", count(calls, "request", "requests"), quoted(path)),
    });
    refusal.into_iter().for_each(|why| output::note(format!("copydesk: {why}")));
    status.filter(|status| !status.success()).map_or(Ok(()), |status| Err(AgentExit(exit_code(status)).into()))
}

/// An agent that was set up for another server has that server's key, which must not go to the provider's own.
fn upstream(provider: Provider, named: Option<&str>) -> Result<Upstream> {
    let process = Env::of_process();
    let variables = provider.address_variables();
    let inherited = variables.into_iter().find_map(|name| Some((name, process.get(name)?)));
    let (source, url) = named.map(|url| ("--upstream", url)).or(inherited).unzip();
    let mut upstream = provider.upstream(url).context(source.unwrap_or_default())?;
    // The folder's `.env` can't choose the upstream, but it shows that the agent's key is for another.
    let (folder, _) = Env::default().over_readable_lines(Path::new(".env"));
    let is_moved = variables.iter().any(|name| folder.get(name).is_some_and(|url| !url.starts_with(&upstream.origin)));
    upstream.exported_key = process.get(provider.key_variable()).filter(|_| !is_moved).map(String::from);
    Ok(upstream)
}

fn quoted(path: &Path) -> String {
    let path = path.display().to_string();
    if path.contains(' ') { format!("\"{path}\"") } else { path }
}

pub async fn wait_for_agents(settings: &[(&str, String)]) -> Result<()> {
    let stop = stop_signal();
    let set = if cfg!(windows) { "set" } else { "export" };
    settings.iter().try_for_each(|(name, value)| output::line(format!("{set} {name}={value}")))?;
    output::note("Run your agent with these settings. Ctrl+C ends the recording.");
    stop.cancelled().await;
    Ok(())
}

async fn run_agent(program: &OsString, arguments: &[OsString], settings: &[(&str, String)]) -> Result<ExitStatus> {
    // On Windows, `Command` alone would find no script, such as npx.cmd.
    let mut command = Command::new(which::which(program).unwrap_or_else(|_| program.into()));
    command.args(arguments).envs(settings.iter().cloned());
    // An agent behind an HTTP proxy would ask that for 127.0.0.1, which is then another machine.
    let variable = |name: &str| std::env::var(name).or_else(|_| std::env::var(name.to_uppercase())).ok();
    if ["http_proxy", "https_proxy", "all_proxy"].into_iter().any(|name| variable(name).is_some()) {
        let direct = match variable("no_proxy").filter(|hosts| !hosts.is_empty()) {
            Some(hosts) if hosts == "*" => hosts,
            Some(hosts) => format!("{hosts},127.0.0.1"),
            None => "127.0.0.1".into(),
        };
        command.env("no_proxy", &direct).env("NO_PROXY", &direct);
    }
    let child = command.spawn().with_context(|| format!("can't run {}", program.to_string_lossy()))?;
    Ok(wait(child).await?)
}

/// The proxy lasts as long as the agent. A terminal sends its Ctrl+C to both, and an agent may well go on after it.
/// Other signals come to us alone, and are passed on. An agent that reads Ctrl+Z as a key stops only itself, and the shell
/// takes the terminal back only when we stop too.
#[cfg(unix)]
async fn wait(mut child: Child) -> std::io::Result<ExitStatus> {
    use std::io::IsTerminal;

    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, getpid, kill_process, waitid};
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut child_changed = signal(SignalKind::child())?;
    let pid = child.id().and_then(|id| Pid::from_raw(id as i32));
    let has_stopped =
        |pid| waitid(WaitId::Pid(pid), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG).is_ok_and(|it| it.is_some());
    let has_terminal = std::io::stdin().is_terminal() || std::io::stderr().is_terminal();
    loop {
        let passed = tokio::select! {
            status = child.wait() => return status,
            _ = interrupt.recv() => if has_terminal { continue } else { Signal::INT },
            _ = terminate.recv() => Signal::TERM,
            _ = hangup.recv() => Signal::HUP,
            _ = child_changed.recv() => {
                if has_terminal && pid.is_some_and(has_stopped) {
                    // The shell's `fg` continues us both.
                    let _ = kill_process(getpid(), Signal::TSTP);
                }
                continue;
            }
        };
        if let Some(pid) = pid {
            let _ = kill_process(pid, passed);
        }
    }
}

#[cfg(not(unix))]
async fn wait(mut child: Child) -> std::io::Result<ExitStatus> {
    let _catches_ctrl_c = stop_signal();
    child.wait().await
}

/// As in a shell, death by a signal is 128 and its number.
fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
