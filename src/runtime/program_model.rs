//! A model that is a program: it reads each request as a line of chat-completions JSON, and writes its reply as a line.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use copydesk_context::{Message, Reply, Request, ToolSpec};
use copydesk_llm::{Model, ModelError, ModelInfo, StreamCallback};
use copydesk_mcp::{ChildCommand, Process};
use copydesk_platform::text::first_words;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

/// It may be waiting for a real model, or for `uv` to install what it needs.
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
/// The most bytes that are read of one reply, and of what is printed to stderr meanwhile.
pub const MAX_OUTPUT: u64 = 1 << 20;

pub struct ProgramModel {
    info: ModelInfo,
    /// Set once the user has approved the folder.
    pub command: OnceLock<ChildCommand>,
    process: Mutex<Option<Process>>,
}

impl ProgramModel {
    /// It is counted and priced as `like` is.
    pub fn new(like: &ModelInfo) -> Self {
        let info = ModelInfo { name: "program".into(), label: None, ..like.clone() };
        Self { info, command: OnceLock::new(), process: Mutex::default() }
    }

    async fn reply(&self, request: &Request) -> Result<Message> {
        let command = self.command.get().context("its folder is not approved")?;
        let messages: Vec<_> = request.messages.iter().map(Message::to_openai).collect();
        let tools: Vec<_> = request.tools.iter().map(ToolSpec::to_openai).collect();
        let line = format!("{}\n", json!({"messages": messages, "tools": tools}));
        // The process is taken out meanwhile, so a cancelled request ends it, and no later one reads its reply.
        let mut kept = self.process.lock().await;
        let (mut process, mut is_new) = match kept.take() {
            Some(process) => (process, false),
            None => (command.start()?, true),
        };
        let reply = loop {
            match exchange(&mut process, &line).await? {
                Ok(reply) => break reply,
                // A program may answer one request and exit.
                Err(errors) if is_new || !errors.is_empty() => {
                    let errors = command.secrets.redact(&errors);
                    return Err(anyhow!("it ended without a reply. {}", last_lines(&errors)));
                }
                Err(_) => (process, is_new) = (command.start()?, true),
            }
        };
        *kept = Some(process);
        let json = serde_json::from_str(&reply).with_context(|| {
            format!("`{}` is not one line of JSON; print anything else to stderr", first_words(&reply, 20))
        })?;
        Message::json_reply(&json, request.messages.len())
    }
}

/// The reply's line or, if the program ends first, what it printed to stderr.
async fn exchange(Process { stdin, stdout, stderr, .. }: &mut Process, line: &str) -> Result<Result<String, String>> {
    let mut errors = std::pin::pin!(futures::future::maybe_done(read_limited(stderr)));
    let mut reply = String::new();
    let answered = async {
        // A write fails only if the program has ended, which the read shows too.
        stdin.write_all(line.as_bytes()).await.ok();
        BufReader::new(stdout.take(MAX_OUTPUT)).read_line(&mut reply).await
    };
    tokio::select! {
        read = answered => read.context("its reply is not UTF-8")?,
        () = async { errors.as_mut().await; std::future::pending().await } => 0,
    };
    if !reply.is_empty() {
        return Ok(Ok(reply));
    }
    errors.as_mut().await;
    Ok(Err(errors.take_output().unwrap_or_default()))
}

/// A program's output, up to the limit.
pub async fn read_limited(output: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    output.take(MAX_OUTPUT).read_to_end(&mut bytes).await.ok();
    String::from_utf8_lossy(&bytes).into()
}

/// The end of a program's stderr, which usually says what went wrong, and where.
pub fn last_lines(errors: &str) -> String {
    let lines: Vec<_> = errors.trim().lines().map(|line| first_words(line, 40)).collect();
    lines[lines.len().saturating_sub(4)..].join("\n")
}

#[async_trait]
impl Model for ProgramModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn complete(&self, request: &Request, _: StreamCallback<'_>) -> Result<Reply, ModelError> {
        let late =
            |_| Err(anyhow!("no reply in {} s; end each with a line feed, and flush it", REPLY_TIMEOUT.as_secs()));
        let reply = tokio::time::timeout(REPLY_TIMEOUT, self.reply(request)).await.unwrap_or_else(late);
        let message = reply.map_err(|error| ModelError::Failed(format!("The session's model program: {error:#}")))?;
        Ok(Reply { message, usage: None, truncated: false })
    }
}
