//! Plays the two models that context techniques call: the sub-agent of `+delegate`, and the summariser of `+compact`.
//! Rules can't tell what a task needs, so both keep an article's key sentences, and anything else whole.

use copydesk_context::Request;
use copydesk_context::techniques::compact::Step;
use copydesk_context::techniques::offload::Excerpt;
use copydesk_memory::Embedder;
use copydesk_news::extract::blocks::of_markdown;
use copydesk_news::text::delimit::{fence, unfence};
use copydesk_news::text::extractive::summarise;
use copydesk_news::text::sentences::split;
use copydesk_paper::SummaryDepth;
use copydesk_platform::text::word_count;
use serde_json::{Value, json};

use crate::planner::{DONE, NEWSPAPER, READER, draft_id_in};
use crate::technique_text;

/// A text with this many numbered or bulleted lines is a list.
const LIST: usize = 3;
/// Prose has a line of more words than this.
const PARAGRAPH: usize = 40;
/// How many lines a summary keeps about earlier tasks.
const EARLIER_LINES: usize = 6;

/// The reply, if this is a request of either kind.
pub fn answer(request: &Request, embedder: &Embedder) -> Option<String> {
    match technique_text::result_in(request) {
        Some(result) => Some(condensed(result, SummaryDepth::Detailed, embedder)),
        None => Some(summary(technique_text::steps_in(request)?, embedder)),
    }
}

/// A line for each call of the current task, from which the planner goes on, after a few lines on earlier tasks.
fn summary(steps: Vec<Step>, embedder: &Embedder) -> String {
    let opening =
        |text: &str| split(text.lines().next().unwrap_or_default()).into_iter().take(2).collect::<Vec<_>>().join(" ");
    let is_note = |line: &&str| ["Plan: ", "Note: "].iter().any(|mark| line.starts_with(mark));
    let mut lines: Vec<String> = Vec::new();
    let is_finished = matches!(steps.last(), Some(Step::Agent(_)));
    for step in steps {
        match step {
            Step::Summary(text) => lines.extend(text.lines().map(String::from)),
            Step::User(text) => {
                end_task(&mut lines);
                lines.push(format!("{READER}{}", opening(&text)));
            }
            Step::Agent(text) if text.lines().any(|line| is_note(&line)) => {
                lines.extend(text.lines().filter(is_note).map(String::from))
            }
            Step::Agent(text) => lines.push(format!("Editor: {}", opening(&text))),
            Step::Call { tool, arguments, failed, result } => {
                let published = draft_id_in(&arguments).filter(|_| result.starts_with("Published "));
                let result = match technique_text::excerpt_in(&result) {
                    _ if failed => Err(result.trim_start_matches("Error: ").to_owned()),
                    // Its positions stay, so that the planner knows how far it has read.
                    Some(excerpt) => {
                        let text = &condensed(excerpt.text, SummaryDepth::Brief, embedder);
                        Ok(Excerpt { text, ..excerpt }.to_string())
                    }
                    None => Ok(condensed(
                        technique_text::report_in(&result).unwrap_or(&result),
                        SummaryDepth::Brief,
                        embedder,
                    )),
                };
                let arguments: Value = arguments.parse().unwrap_or_default();
                lines.push(format!("{DONE}{}", json!({"tool": tool, "arguments": arguments, "result": result})));
                lines.extend(published.map(|id| format!("{NEWSPAPER}{id}.")));
            }
        }
    }
    if is_finished {
        end_task(&mut lines);
    }
    lines.join("\n")
}

/// Of a task that is over, only what was said is kept, and which paper it was about.
fn end_task(lines: &mut Vec<String>) {
    let paper = lines.iter().rfind(|line| line.starts_with(NEWSPAPER)).cloned();
    lines.retain(|line| line.starts_with(READER) || line.starts_with("Editor: "));
    lines.drain(..lines.len().saturating_sub(EARLIER_LINES));
    lines.extend(paper);
}

/// An article's heading and key sentences. A list, or a result with IDs that the planner may need, stays whole.
fn condensed(result: &str, depth: SummaryDepth, embedder: &Embedder) -> String {
    let page = unfence(result).or(result.strip_prefix("<page>\n"));
    let has_ids = result.contains("cnt_") || draft_id_in(result).is_some();
    let items = result.lines().filter(|line| line.starts_with(char::is_numeric) || line.starts_with("- ")).count();
    let is_prose =
        page.is_some() || !has_ids && items < LIST && result.lines().any(|line| word_count(line) > PARAGRAPH);
    let markdown = page.unwrap_or(result);
    if !is_prose || word_count(markdown) < 2 * depth.words() {
        return result.into();
    }
    let title = markdown.lines().next().and_then(|line| line.strip_prefix("# "));
    let text = of_markdown(markdown).map_or_else(|_| markdown.into(), |page| page.text);
    let sentences = summarise(title.unwrap_or_default(), &text, depth, embedder).summary;
    let short = title.map(|title| format!("# {title}\n\n")).unwrap_or_default() + &sentences;
    match page {
        _ if sentences.is_empty() => result.into(),
        Some(_) => fence(&short),
        None => short,
    }
}
