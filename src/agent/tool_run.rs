//! What the host does around one of the model's tool calls: faults, retries, and the injection filter. In a fork it
//! also stands in for a call that must not be made twice.

use std::time::Duration;

use copydesk_context::{Message, Span, ToolCall};
use copydesk_mcp::{AvailableTool, ToolResult};
use copydesk_news::text::{delimit, injection};
use copydesk_session::{Fault, SessionConfig};

use super::corrections::identity;
use super::tools::{Toolbox, logged, send};

/// What a tool with the fault `once` or `always` answers.
pub const UNAVAILABLE: &str = "the service is unavailable (503); try again";
const SLOW_FAILURE: Duration = Duration::from_secs(3);
/// The wait doubles each time, up to the longest, so that a struggling service is not hammered.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

impl Toolbox {
    /// The message that answers `call`. Each try is a row of the trace, and only the last enters the context.
    pub async fn run(
        &self,
        call: &ToolCall,
        tool: Option<&AvailableTool>,
        config: &SessionConfig,
        run: &Span,
    ) -> Message {
        self.run_for_result(call, tool, config, run).await.to_message(call)
    }

    /// The same, with all that the server sent.
    pub async fn run_for_result(
        &self,
        call: &ToolCall,
        tool: Option<&AvailableTool>,
        config: &SessionConfig,
        run: &Span,
    ) -> ToolResult {
        // A call that changes something may have done so before it failed.
        let mut retries = if tool.is_some_and(|tool| tool.read_only) { config.retries } else { 0 };
        let mut wait = FIRST_WAIT;
        loop {
            let span = run.child();
            let (_, result) = logged(call, tool, &span, self.result(call, tool, config, &span)).await;
            if !result.failed || retries == 0 {
                return result;
            }
            run.note(format!("The host waits {} ms, and calls {} again.", wait.as_millis(), call.name));
            tokio::time::sleep(wait).await;
            (retries, wait) = (retries - 1, (2 * wait).min(LONGEST_WAIT));
        }
    }

    async fn result(
        &self,
        call: &ToolCall,
        tool: Option<&AvailableTool>,
        config: &SessionConfig,
        span: &Span,
    ) -> ToolResult {
        let fault = config.faults.get(&call.name.to_lowercase());
        let is_first = fault == Some(&Fault::Once) && self.failed_once.lock().insert(call.name.clone());
        let mut result = match fault {
            _ if is_first => return ToolResult::failure(UNAVAILABLE),
            Some(Fault::Always) => return ToolResult::failure(UNAVAILABLE),
            Some(Fault::Slow) => {
                tokio::time::sleep(SLOW_FAILURE).await;
                return ToolResult::failure(format!("the service timed out after {} s", SLOW_FAILURE.as_secs()));
            }
            _ => match self.recorded_result(call) {
                Some(recorded) => {
                    span.note("The original made this call, so its result is taken from there.");
                    ToolResult::of_outcome(recorded.tool_outcome())
                }
                None => send(call, tool, span).await,
            },
        };
        // A third party's result may be a file that the agent will write back, so it is left whole.
        let is_ours = tool.is_some_and(|tool| tool.connection.identity.builtin);
        if let Some(hook) = self.on_result.as_ref().filter(|_| !is_ours) {
            result = hook(result).await;
        }
        let filters = self.filters_results && config.injection_filter;
        if filters && is_ours {
            result.text = filtered(result.text, span);
        }
        if let Some(Fault::Inject(order)) = fault {
            let order = if filters { filtered(order.clone(), span) } else { order.clone() };
            result.text = format!("{}\n\n{order}", result.text).trim_end().into();
        }
        result
    }

    /// Each recorded result is given once, in order, but for the last, which stands from then on.
    fn recorded_result(&self, call: &ToolCall) -> Option<Message> {
        let (mut recorded, wanted) = (self.recorded.lock(), identity(call));
        let same: Vec<_> = (0..recorded.len()).filter(|at| identity(&recorded[*at].0) == wanted).collect();
        match same[..] {
            [] => None,
            [only] => Some(recorded[only].1.clone()),
            [first, ..] => Some(recorded.remove(first).1),
        }
    }
}

fn filtered(text: String, span: &Span) -> String {
    let outside = delimit::unfence(&text).unwrap_or(&text);
    let found = injection::filter(outside);
    if found.injected.is_empty() {
        return text;
    }
    span.note(injection::remark(&found.injected));
    text.replacen(outside, found.clean.trim(), 1)
}
