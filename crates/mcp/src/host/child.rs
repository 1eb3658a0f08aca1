//! The stdio transport: runs a server as a child process. A launcher such as `npx` starts the real server as its own
//! child, so each gets a process group, and the whole group ends with the connection, however that ends.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use copydesk_platform::Env;
use futures::StreamExt;
use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use rmcp::RoleClient;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::Empty;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::task::TaskTracker;

use super::inflight::InFlightCalls;
use super::stdout::FrameReader;

/// How long a server has to exit by itself, first when its stdin closes and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(50);
/// All that a third-party server inherits. The rest of the environment may hold keys that are not its own.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL TERM LANG LC_ALL TZ TMPDIR TEMP TMP APPDATA LOCALAPPDATA \
    USERPROFILE USERNAME HOMEDRIVE HOMEPATH SYSTEMROOT SYSTEMDRIVE PROGRAMFILES PATHEXT COMSPEC \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy NODE_USE_ENV_PROXY \
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS XDG_CACHE_HOME UV_CACHE_DIR";

/// How to start a server.
#[derive(Clone, Default)]
pub struct ChildCommand {
    pub command: PathBuf,
    pub args: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub folder: Option<PathBuf>,
    /// Not passed to the server: the secrets to redact from its output.
    pub secrets: Env,
}

/// A running server process, as a transport.
pub(super) struct Child {
    /// rmcp's transport, used only to send.
    stdin: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    stdout: FrameReader,
    group: ProcessGroup,
    stderr: TaskTracker,
}

/// Kills the process group at once when dropped. The transport itself is dropped by a task, which at exit may never run.
pub struct KillOnDrop(ProcessGroup);

/// A process group. `None` once it has been ended.
#[derive(Clone)]
struct ProcessGroup(Arc<Mutex<Option<Box<dyn ChildWrapper>>>>);

/// A started program. Dropping it ends the program, with all that it has started.
pub struct Process {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
    pub group: KillOnDrop,
}

impl KillOnDrop {
    /// Waits for the program itself, and says whether it succeeded.
    pub async fn succeeded(&self) -> bool {
        self.0.leader_exited().await;
        let status = self.0.0.lock().as_mut().and_then(|process| process.inner_mut().try_wait().ok()?);
        // What it started would keep its output open.
        self.0.end();
        status.is_some_and(|status| status.success())
    }
}

impl ChildCommand {
    /// A command line, to be run in `folder`. No shell reads it.
    pub fn of_line(line: &str, folder: &Path, secrets: &Env) -> Result<Self> {
        let words = shlex::split(line).with_context(|| format!("`{line}` has a quote that is not closed"))?;
        let (command, args) = words.split_first().context("a command is empty")?;
        let (folder, secrets) = (Some(folder.into()), secrets.clone());
        Ok(Self { command: command.into(), args: args.into(), variables: BTreeMap::new(), folder, secrets })
    }

    pub fn start(&self) -> Result<Process> {
        let name = self.command.display();
        let folder = self.folder.clone().unwrap_or_else(|| ".".into());
        ensure!(folder.is_dir(), "its \"cwd\", {}, is not a folder", folder.display());
        // A server's own PATH comes first: people set it so that a version manager's `npx` is found.
        let search = |path| which::which_in(&self.command, path, std::path::absolute(&folder).unwrap_or_default());
        let mut command = search(self.variables.get("PATH").map(OsString::from))
            .or_else(|_| search(std::env::var_os("PATH")))
            .map(Command::new)
            .map_err(|_| anyhow!("can't find `{name}`; is it installed, and on the PATH?"))?;
        let inherited = INHERITED.split_whitespace().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.args(&self.args).current_dir(&folder).env_clear().envs(inherited).envs(&self.variables);
        // Left alone, its stderr would paint over the screen.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut process = command.spawn().with_context(|| format!("can't start `{name}`"))?;

        let pipes = process.stdout().take().zip(process.stdin().take()).zip(process.stderr().take());
        let group = KillOnDrop(ProcessGroup(Arc::new(Mutex::new(Some(process)))));
        let ((stdout, stdin), stderr) = pipes.context("the program's pipes did not open")?;
        Ok(Process { stdin, stdout, stderr, group })
    }

    pub(super) fn spawn(&self, calls: Arc<InFlightCalls>) -> Result<(Child, KillOnDrop)> {
        let Process { stdin, stdout, stderr: errors, group } = self.start()?;
        let stderr = TaskTracker::new();
        stderr.spawn(drain(errors, calls));
        stderr.close();
        let stdin = AsyncRwTransport::new_client(tokio::io::empty(), stdin);
        Ok((Child { stdin, stdout: FrameReader::new(stdout), group: group.0.clone(), stderr }, group))
    }
}

impl Transport<RoleClient> for Child {
    type Error = std::io::Error;

    fn send(
        &mut self,
        frame: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = std::io::Result<()>> + Send + 'static {
        self.stdout.sent(&frame);
        self.stdin.send(frame)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        let frame = tokio::select! {
            frame = self.stdout.next() => frame,
            // What a crashed server started would hold its stdout open, and so hide the crash.
            () = self.group.leader_exited() => {
                self.group.end();
                self.stdout.next().await
            }
        };
        if frame.is_none() {
            // The end of its stderr usually says why.
            let _ = timeout(GRACE, self.stderr.wait()).await;
        }
        frame
    }

    async fn close(&mut self) -> std::io::Result<()> {
        // A server that has stopped reading blocks the pipe, and so its closing.
        let _ = timeout(GRACE, async { (self.stdin.close().await, self.group.leader_exited().await) }).await;
        #[cfg(unix)]
        if let Some(process) = &*self.group.0.lock() {
            const SIGTERM: i32 = 15;
            let _ = process.signal(SIGTERM);
        }
        // Every process of the group holds stderr, so its end means that all have exited.
        let _ = timeout(GRACE, self.stderr.wait()).await;
        self.group.end();
        Ok(())
    }
}

impl ProcessGroup {
    async fn leader_exited(&self) {
        let runs = || self.0.lock().as_mut().is_some_and(|process| matches!(process.inner_mut().try_wait(), Ok(None)));
        while runs() {
            tokio::time::sleep(POLL).await;
        }
    }

    fn end(&self) {
        if let Some(mut process) = self.0.lock().take() {
            let _ = process.start_kill();
        }
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.end();
    }
}

async fn drain(stderr: ChildStderr, calls: Arc<InFlightCalls>) {
    let mut lines = FramedRead::new(stderr, AnyDelimiterCodec::new_with_max_length(b"\r\n".into(), vec![], 1 << 16));
    while let Some(Ok(line)) = lines.next().await {
        calls.stderr(&String::from_utf8_lossy(&line));
    }
    // After an endless line the rest is thrown away, so that the child never blocks on a full pipe.
    let _ = tokio::io::copy(lines.get_mut(), &mut tokio::io::sink()).await;
}
