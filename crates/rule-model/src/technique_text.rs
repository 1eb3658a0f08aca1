//! Reads back what the context techniques write. A language model understands it as it is; rules need it parsed.

use copydesk_context::techniques::compact::{self, Step};
use copydesk_context::techniques::delegate;
use copydesk_context::techniques::offload::Excerpt;
use copydesk_context::{Message, Request};

/// The steps that a summariser is asked about, if this is such a request.
pub fn steps_in(request: &Request) -> Option<Vec<Step>> {
    let [system, transcript] = &request.messages[..] else { return None };
    let steps = transcript.text.lines().filter_map(|line| serde_json::from_str(line).ok());
    (system.text == compact::INSTRUCTIONS).then(|| steps.collect())
}

/// The summary, if this message is one.
pub fn summary_in(message: &Message) -> Option<&str> {
    message.text.strip_prefix(compact::LEAD)?.split_once("\n<summary>\n")?.1.strip_suffix("\n</summary>")
}

/// The text that a sub-agent is asked to read, if this is such a request.
pub fn result_in(request: &Request) -> Option<&str> {
    let [system, question] = &request.messages[..] else { return None };
    let (_, result) = question.text.split_once("\n<result>\n").filter(|_| system.text == delegate::INSTRUCTIONS)?;
    result.strip_suffix("\n</result>")
}

/// The report, if this result is one.
pub fn report_in(result: &str) -> Option<&str> {
    result.strip_prefix(delegate::OPEN)?.strip_suffix(delegate::CLOSE)
}

/// The excerpt, if this result is one.
pub fn excerpt_in(shown: &str) -> Option<Excerpt<'_>> {
    let (tag, text) = shown.strip_prefix("<excerpt ")?.strip_suffix("\n</excerpt>")?.split_once(">\n")?;
    let mut values = tag.split(' ').filter_map(|attribute| Some(attribute.split_once('=')?.1));
    let handle = values.next()?.into();
    let mut number = || values.next()?.parse().ok();
    Some(Excerpt { handle, start: number()?, end: number()?, length: number()?, text })
}
