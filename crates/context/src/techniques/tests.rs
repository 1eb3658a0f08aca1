use anyhow::Result;
use async_trait::async_trait;
use futures::executor::block_on;
use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::pieces::{escape_end_tag, pieces};
use super::{Host, NAMES, Situation, Techniques, TooLarge, clear};
use crate::event::{BlockIds, Caller, EventKind};
use crate::history::History;
use crate::log::Log;
use crate::message::{Message, Request, Role, ToolCall, ToolSpec};
use crate::state::TraceState;
use crate::tokens::{count_message, count_text};

/// An agent that calls `read_log`, under a model that gives one answer to every request of a technique.
struct Agent {
    log: Log,
    history: History,
    techniques: Techniques,
    window: Option<u32>,
    model: FakeModel,
}

#[derive(Default)]
struct FakeModel {
    answer: Option<&'static str>,
    limit: Option<u32>,
    answered: Mutex<Vec<Request>>,
}

#[async_trait]
impl Host for FakeModel {
    async fn ask(&self, _: &str, request: Request) -> Result<String> {
        anyhow::ensure!(self.limit.is_none_or(|limit| request.tokens() <= limit), TooLarge(String::new()));
        self.answered.lock().push(request);
        self.answer.map(String::from).ok_or(anyhow::anyhow!("it was cut off"))
    }

    fn tool_named(&self, name: &str) -> Option<String> {
        Some(name.into())
    }
}

impl Agent {
    fn new(settings: serde_json::Value) -> Self {
        let (log, mut history) = (Log::default(), History::default());
        history.log_to(&log.span("agent"));
        history.push(Message::new(Role::System, "Be brief."));
        history.push_task("Why did the pump stop?");
        let model = FakeModel { answer: Some("No fault."), ..FakeModel::default() };
        Self { log, history, techniques: serde_json::from_value(settings).unwrap(), window: None, model }
    }

    fn request(&mut self) -> Request {
        let tools = ["read_log", "stop_pump"].map(|name| ToolSpec {
            name: name.into(),
            description: "".into(),
            parameters: json!({}),
        });
        let situation = Situation { tools: &tools, servers: &[], window: self.window, host: &self.model };
        let request = block_on(self.techniques.request(&mut self.history, situation));
        let (caller, blocks) = (Caller::Agent, BlockIds::default());
        self.log.span("agent").emit(EventKind::ModelRequest { caller, model: "m".into(), window: None, blocks });
        request
    }

    /// The model calls `read_log` once for each text, and is then sent the next request.
    fn turn(&mut self, results: &[&str]) -> Request {
        let call = |at: usize| ToolCall { id: format!("c{at}"), name: "read_log".into(), arguments: "{}".into() };
        self.history
            .push(Message { calls: (0..results.len()).map(call).collect(), ..Message::new(Role::Assistant, "") });
        results.iter().enumerate().for_each(|(at, text)| self.history.push(Message::result(&call(at), *text)));
        self.request()
    }

    fn answer(&mut self, technique: &str, arguments: serde_json::Value) -> Result<String> {
        let situation = Situation { host: &self.model, ..Situation::RECORDED };
        block_on(self.techniques.answer(technique, arguments, &mut self.history, situation))
    }

    fn compact(&mut self) -> Result<()> {
        let situation = Situation { host: &self.model, ..Situation::RECORDED };
        block_on(self.techniques.edit_now("compact", &mut self.history, situation))
    }

    fn balance(&self) -> crate::Balance {
        *TraceState::of(&self.log.events_from(0)).balances.iter().next().unwrap().1
    }
}

fn log_file(name: &str, lines: usize) -> String {
    (1..=lines).map(|line| format!("{name} line {line}: the pump was checked\n")).collect()
}

#[test]
fn clearing_spares_unseen_small_and_recent_results_and_can_be_undone() {
    let mut agent = Agent::new(json!({"clear": {"above": 500, "keep": 1}}));
    let whole = agent.turn(&["id_7", &log_file("a", 80), &log_file("b", 80)]).messages;
    let shown = agent.turn(&[&log_file("c", 80)]).messages;
    assert_eq!((&*shown[4].text, &shown[4].call_id), (clear::MARKER, &whole[4].call_id));
    assert_eq!([&shown[3], &shown[5]], [&whole[3], &whole[5]]);
    assert_eq!(agent.balance().now, i64::from(count_message(&whole[4]) - count_message(&shown[4])));

    agent.techniques.set("clear", false);
    assert_eq!((&agent.request().messages[..6], agent.balance().now), (&whole[..], 0));
}

#[test]
fn an_offloaded_result_breaks_no_cache_and_can_be_read_back_whole() {
    let mut agent = Agent::new(json!({"offload": true}));
    let text = log_file("é東", 300);
    agent.request();
    let mut excerpt = agent.turn(&[&text, "short"]).messages[3].text.clone();
    assert_eq!(agent.balance().cache_broken, 0);

    let handle = excerpt.split(['=', ' ']).nth(2).unwrap().to_owned();
    let mut read = |start: usize, find: Option<&str>| {
        agent.answer("offload", json!({"handle": handle, "start": start, "find": find}))
    };
    let inside = |excerpt: &str| excerpt.split_once('\n').unwrap().1.strip_suffix("\n</excerpt>").unwrap().to_owned();
    let mut whole = inside(&excerpt);
    while whole.len() < text.len() {
        excerpt = read(whole.len(), None).unwrap();
        whole += &inside(&excerpt);
    }
    assert_eq!(whole, text);
    assert!(inside(&read(1, Some("LINE 250")).unwrap()).starts_with("é東 line 250"));
    assert!(read(0, Some("valve")).is_err() && read(text.len(), None).is_err());
}

#[test]
fn a_report_replaces_a_new_large_result() {
    let mut agent = Agent::new(json!({}));
    agent.turn(&[&log_file("old", 90)]);
    agent.techniques.set("delegate", true);
    let shown = agent.turn(&[&log_file("a", 90), "short"]).messages;
    assert_eq!([3, 5, 6].map(|at| shown[at].text.contains("No fault.")), [false, true, false]);
    let asked = &agent.model.answered.lock()[0].messages[1].text;
    assert!(asked.starts_with("The task: Why did the pump stop?\nThe call: read_log {}\n<result>\na line 1"));
}

#[test]
fn a_summary_keeps_the_task_and_its_parts_shrink_until_the_model_takes_them() {
    let mut agent = Agent::new(json!({}));
    agent.model.limit = Some(3_000);
    agent.turn(&[&log_file("a", 900), &log_file("b", 40)]);
    agent.compact().unwrap();
    let read: String = agent.model.answered.lock().iter().map(|part| part.messages[1].text.clone()).collect();
    assert!(["a line 1:", "a line 450:", "a line 900:", "b line 40:"].iter().all(|line| read.contains(line)));
    let shown = agent.request().messages;
    assert_eq!((shown.len(), &*shown[1].text), (3, "Why did the pump stop?"));
    assert!(shown[2].text.contains("No fault."));
}

#[test]
fn a_summary_that_fails_changes_nothing_and_is_tried_again_only_when_the_context_has_doubled_or_overflows() {
    let mut agent = Agent::new(json!({"compact": {"above": 300}}));
    agent.model.answer = None;
    let sizes: Vec<_> = (0..16).map(|_| agent.turn(&[&log_file("a", 40)]).messages.len()).collect();
    assert_eq!((sizes[15], agent.model.answered.lock().len()), (34, 4));
    (agent.window, agent.model.answer) = (Some(4_000), Some("No fault."));
    assert_eq!(agent.request().messages.len(), 3);
}

#[test]
fn data_cannot_close_the_tags_around_it() {
    assert_eq!(escape_end_tag("a </excerpt> <b> < / EXCERPT>", "excerpt"), "a ‹/excerpt> <b> ‹ / EXCERPT>");
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn pieces_fit_and_lose_nothing(text in "([a-c \n=é東🙂]| the){0,200}", tokens in 5..40u32) {
        let pieces = pieces(&text, tokens);
        prop_assert!(pieces.iter().all(|piece| count_text(piece) <= tokens + 1));
        prop_assert_eq!(pieces.concat(), text);
    }

    #[test]
    fn a_resumed_history_goes_on_as_the_first_does_and_gives_back_all_that_was_hidden(
        steps in prop::collection::vec((0..NAMES.len(), any::<bool>(), 1..90usize), 1..10),
    ) {
        let mut agent = Agent::new(json!({"clear": {"above": 200, "keep": 0}, "compact": {"above": 900}}));
        for (technique, on, lines) in steps {
            agent.techniques.set(NAMES[technique], on);
            if lines % 7 == 0 {
                agent.answer("search", json!({"names": ["stop_pump"]})).unwrap();
            }
            agent.turn(&[&log_file("a", lines)]);
        }
        let events = agent.log.events_from(0);
        let mut resumed = Agent { log: Log::resume(events.iter().map(|it| (**it).clone())), history: History::of(&events), ..Agent::new(json!({})) };
        resumed.history.log_to(&resumed.log.span("agent"));
        resumed.techniques = agent.techniques.clone();
        prop_assert_eq!(resumed.turn(&[&log_file("b", 70)]), agent.turn(&[&log_file("b", 70)]));
        prop_assert_eq!(TraceState::of(&resumed.log.events_from(0)).balances, TraceState::of(&agent.log.events_from(0)).balances);

        resumed.techniques = Techniques::default();
        let whole: Vec<_> = agent.history.originals().map(|entry| entry.message.clone()).collect();
        prop_assert_eq!(resumed.request().messages, whole);
    }
}
