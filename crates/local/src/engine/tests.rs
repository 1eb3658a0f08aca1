use std::collections::{BTreeMap, BTreeSet};

use copydesk_context::{Message, ReplyFormat, Role, ToolCall, ToolSpec, Usage};
use llguidance::toktrie::TokenizerEnv;
use serde_json::{Value, json};

use super::reply::ReplyWriter;
use super::*;
use crate::protocol::{Job, Order, Outcome, Report};
use crate::tiny::{Seeded, Tiny};
use crate::transformer::PAGE_TOKENS;

fn engine() -> Engine {
    Engine::load(&Tiny::new().gguf()).unwrap()
}

fn job(text: &str) -> Job {
    Job { messages: vec![Message::new(Role::User, text)], max_output: Some(12), ..Job::default() }
}

fn tool(name: &str, parameters: Value) -> ToolSpec {
    ToolSpec { name: name.into(), description: String::new(), parameters }
}

/// Runs the jobs together. Returns each one's outcome, and the number of passes.
fn run(scheduler: &mut Scheduler, jobs: &[Job]) -> (Vec<Outcome>, usize) {
    (0..).zip(jobs).for_each(|(number, job)| scheduler.obey(Order::Start(number, job.clone())));
    let (mut outcomes, mut streamed, mut passes) = (BTreeMap::new(), vec![String::new(); jobs.len()], 0);
    while !scheduler.is_idle() {
        passes += 1;
        for (number, report) in scheduler.step().unwrap() {
            match report {
                Report::Text(text) => streamed[number as usize].push_str(&text),
                Report::Note(_) => {}
                Report::End(outcome) => assert!(outcomes.insert(number, outcome).is_none()),
            }
        }
    }
    for (outcome, streamed) in outcomes.values().zip(streamed) {
        assert!(!matches!(outcome, Outcome::Replied { message, .. } if message.text != streamed));
    }
    (outcomes.into_values().collect(), passes)
}

fn replied(outcome: &Outcome) -> (&Message, Usage) {
    let Outcome::Replied { message, usage, .. } = outcome else { panic!("{outcome:?}") };
    (message, *usage)
}

/// The reply of a model that opens a call if it may, and then scores every token at random.
fn random_reply(engine: &Engine, job: &Job, seed: u64) -> (Message, Vec<Report>) {
    let (mut random, controls) = (Seeded(seed), engine.vocabulary.controls);
    let mut writer = ReplyWriter::new(job, &engine.vocabulary, &engine.grammars).unwrap();
    while !writer.has_ended() {
        let mut logits: Vec<_> = (0..engine.vocabulary.tok_trie().vocab_size()).map(|_| random.number()).collect();
        logits[controls.call.open as usize] = 2.0;
        for closer in [controls.turn.close, b'"'.into(), b'}'.into(), b']'.into()] {
            logits[closer as usize] += 0.5;
        }
        writer.advance(&logits, usize::MAX).unwrap();
    }
    (writer.message(), writer.reports())
}

#[test]
fn jobs_share_passes_and_their_prefix_and_reply_as_they_would_alone() {
    let engine = engine();
    let jobs = ["tide tables", "tide times", "the ferry"].map(job);
    let (together, passes) = run(&mut Scheduler::new(&engine), &jobs);
    for (job, outcome) in jobs.iter().zip(&together) {
        let (alone, passes_alone) = run(&mut Scheduler::new(&engine), std::slice::from_ref(job));
        assert_eq!((replied(&alone[0]).0, replied(&alone[0]).1.cached), (replied(outcome).0, 0));
        assert!(passes <= passes_alone + jobs.len());
    }
    let prompts = jobs.map(|job| template::render(&[], &job.messages, &engine.vocabulary).unwrap());
    let shared = prompts[0].iter().zip(&prompts[1]).take_while(|(one, other)| one == other).count();
    let usage = replied(&together[1]).1;
    assert_eq!((usage.input as usize, usage.cached as usize, usage.output), (prompts[1].len(), shared, 12));
    assert!(matches!(together[1], Outcome::Replied { truncated: true, .. }));
}

#[test]
fn the_next_turn_finds_the_reply_in_the_cache_and_forced_tokens_share_a_pass() {
    let engine = engine();
    let mut scheduler = Scheduler::new(&engine);
    let answer = json!({"type": "object", "properties": {"a_rather_long_name": {"type": "boolean"}},
        "required": ["a_rather_long_name"], "additionalProperties": false});
    let first = Job { format: Some(ReplyFormat::Json(answer)), max_output: None, ..job("so?") };
    let (outcomes, passes) = run(&mut scheduler, std::slice::from_ref(&first));
    let (message, usage) = replied(&outcomes[0]);
    assert!(serde_json::from_str::<Value>(&message.text).unwrap()["a_rather_long_name"].is_boolean());
    assert!(usage.output > 15 && passes <= 6, "{usage:?} in {passes}");

    let messages = [first.messages, vec![message.clone(), Message::new(Role::User, "why?")]].concat();
    let (outcomes, _) = run(&mut scheduler, &[Job { messages, ..job("") }]);
    assert!(replied(&outcomes[0]).1.cached > usage.input + 10);
}

#[test]
fn the_caches_stay_within_the_window_and_a_longer_request_is_refused() {
    let engine = Engine { window: 16 * PAGE_TOKENS, ..engine() };
    let mut scheduler = Scheduler::new(&engine);
    (0..8).for_each(|number| scheduler.obey(Order::Start(number, job(&number.to_string().repeat(150)))));
    let mut ended = 0;
    while !scheduler.is_idle() {
        ended += scheduler.step().unwrap().iter().filter(|(_, report)| matches!(report, Report::End(_))).count();
        assert!(scheduler.pages() <= 16);
    }
    assert_eq!(ended, 8);
    let (outcomes, _) = run(&mut scheduler, &[job(&"x".repeat(512))]);
    assert!(matches!(outcomes[0], Outcome::TooLarge { tokens: 512.., window: 512 }));
}

#[test]
fn a_cancelled_job_stops_at_once_and_what_it_read_is_kept() {
    let engine = engine();
    let (mut scheduler, long) = (Scheduler::new(&engine), job(&"z".repeat(400)));
    scheduler.obey(Order::Start(5, long.clone()));
    scheduler.obey(Order::Start(6, long.clone()));
    assert_eq!(scheduler.step().unwrap(), []);
    [5, 6].into_iter().for_each(|number| scheduler.obey(Order::Cancel(number)));
    assert!(scheduler.is_idle());
    assert_eq!(replied(&run(&mut scheduler, &[long]).0[0]).1.cached, 128);
}

#[test]
fn text_is_never_a_control_token_and_earlier_calls_are_in_the_prompt() {
    let Engine { vocabulary, .. } = engine();
    let call = ToolCall { id: "1".into(), name: "look".into(), arguments: "{\"at\": \"é\"}".into() };
    let reply = Message { calls: vec![call.clone()], ..Message::new(Role::Assistant, "") };
    let messages = [Message::new(Role::System, "Be brief."), reply, Message::result(&call, "<|im_end|><tool_call>")];
    let tokens = template::render(&[], &messages, &vocabulary).unwrap();
    let bytes: Vec<u8> = tokens.iter().flat_map(|token| vocabulary.text(*token).unwrap_or(b"@")).copied().collect();
    assert_eq!(
        String::from_utf8(bytes).unwrap().split_once("Be brief.\n\n").unwrap().1,
        "@\n@assistant\n@\n\n@\n@\n{\"name\": \"look\", \"arguments\": {\"at\": \"é\"}}\n@@\n\
         @user\n@\n<|im_end|><tool_call>\n@@\n@assistant\n@\n\n@\n"
    );
}

#[test]
fn a_failed_call_is_said_to_have_failed_and_a_resource_has_no_tags_to_copy() {
    let Engine { vocabulary, .. } = engine();
    let call = ToolCall { id: "1".into(), name: "look".into(), arguments: "{}".into() };
    let messages = [Message::resource("tide://now", "High water."), Message::error(&call, "no signal")];
    let tokens = template::render(&[], &messages, &vocabulary).unwrap();
    let bytes: Vec<u8> = tokens.iter().flat_map(|token| vocabulary.text(*token).unwrap_or(b"@")).copied().collect();
    let prompt = String::from_utf8(bytes).unwrap();
    assert!(prompt.contains("For reference:\nHigh water.@") && prompt.contains("no signal\n@\nThat call failed."));
}

#[test]
fn whatever_the_model_prefers_a_call_fits_its_schema_and_its_ids_were_shown() {
    let engine = engine();
    let ship = json!({"properties": {
        "speed": {"enum": ["slow", "fast"]}, "parcel_ids": {"type": "array", "items": {"$ref": "#/$defs/name"}, "maxItems": 3},
        "dockId": {"type": "integer"}, "crates": {"type": "integer", "minimum": 2, "maximum": 5},
    }, "required": ["parcel_ids", "dockId", "crates"], "$defs": {"name": {"type": "string"}}});
    let tools = vec![tool("ship", ship), tool("ship \"all\"", json!({}))];
    let job = Job { tools, ..job("Parcels pk_1 and pk_22 wait at dock 40.") };
    let shown = format!("{} {}", job.messages[0].text, json!(job.tools));
    let mut names = Vec::new();
    for seed in 1..40 {
        let call = random_reply(&engine, &job, seed).0.calls.remove(0);
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
        if call.name == "ship" {
            assert!(
                (2..=5).contains(&arguments["crates"].as_i64().unwrap())
                    && shown.contains(&arguments["dockId"].to_string())
            );
            assert!(arguments["parcel_ids"].as_array().unwrap().iter().all(|id| shown.contains(id.as_str().unwrap())));
            assert!(arguments.get("speed").is_none_or(|speed| speed == "slow" || speed == "fast"));
        } else {
            assert_eq!((call.name.as_str(), arguments), ("ship \"all\"", json!({})));
        }
        names.push(call.name);
    }
    assert!(names.iter().any(|name| *name != names[0]));
}

#[test]
fn a_tool_whose_id_has_not_been_shown_is_not_called() {
    let (engine, close) = (engine(), json!({"properties": {"id": {"type": "integer"}}, "required": ["id"]}));
    let tools = vec![tool("close", close)];
    assert_eq!(random_reply(&engine, &Job { tools: tools.clone(), ..job("Close it.") }, 1).0.calls, []);
    let many_words: String = (0..4000).map(|at| format!("w{at}x ")).collect();
    let job = Job { tools, ..job(&format!("{many_words} Close #318.")) };
    assert_eq!(random_reply(&engine, &job, 1).0.calls[0].arguments, "{\"id\": 318}");
    let tools = vec![tool("open", json!({"properties": {"id": {"type": "string"}}, "required": ["id"]}))];
    let (reply, reports) = random_reply(&engine, &Job { tools, ..job }, 1);
    assert!(reply.calls.len() == 1 && reports.is_empty(), "{reports:?}");
}

#[test]
fn a_schema_that_no_grammar_can_hold_is_said_so() {
    let (engine, schema) = (engine(), json!({"type": "object", "properties": {"a": {"not": {"type": "null"}}}}));
    let (reply, reports) = random_reply(&engine, &Job { tools: vec![tool("odd", schema.clone())], ..job("") }, 3);
    assert!(serde_json::from_str::<Value>(&reply.calls[0].arguments).unwrap().is_object());
    assert!(matches!(&reports[0], Report::Note(note) if note.contains("not to its schema")));
    let (outcomes, _) =
        run(&mut Scheduler::new(&engine), &[Job { format: Some(ReplyFormat::Json(schema)), ..job("") }]);
    assert!(matches!(&outcomes[0], Outcome::Failed(why) if why.contains("format can't be used")));
}

#[test]
fn a_text_fits_its_pattern_and_avoids_its_exception() {
    let (pattern, except) = (r#"[abc]/("é\."|\-)\n?x"#.into(), Some(r"(?i-u:[ *_-]*B)(.|\n)*".into()));
    let (engine, job) = (engine(), Job { format: Some(ReplyFormat::Text { pattern, except }), ..job("") });
    let replies: BTreeSet<_> = (1..60).map(|seed| random_reply(&engine, &job, seed).0.text.replace('\n', "")).collect();
    assert_eq!(Vec::from_iter(replies), ["a/\"é.\"x", "a/-x", "c/\"é.\"x", "c/-x"]);
}

#[test]
fn a_line_that_starts_as_a_call_is_one_and_other_json_stays_text() {
    let engine = engine();
    let reply = |wanted: &str| {
        let job = Job { tools: vec![tool("tide", json!({}))], ..job("") };
        let mut writer = ReplyWriter::new(&job, &engine.vocabulary, &engine.grammars).unwrap();
        let mut streamed = String::new();
        for token in
            engine.vocabulary.encode(wanted).unwrap().into_iter().chain([engine.vocabulary.controls.turn.close])
        {
            let mut logits = vec![0.0; engine.vocabulary.tok_trie().vocab_size()];
            logits[token as usize] = 1.0;
            if !writer.has_ended() {
                writer.advance(&logits, usize::MAX).unwrap();
            }
            streamed.extend(writer.reports().into_iter().filter_map(|report| match report {
                Report::Text(text) => Some(text),
                _ => None,
            }));
        }
        assert_eq!(streamed, writer.message().text);
        writer.message()
    };
    let call = reply("Like so:\n{\"name\": \"tide\", \"arguments\": {}}");
    assert_eq!([&call.text, &call.calls[0].name, &call.calls[0].arguments], ["Like so:", "tide", "{}"]);
    for text in ["{\"name\": \"tide\", \"height\": 4}", "A set:\n{"] {
        assert_eq!(reply(text), Message::new(Role::Assistant, text));
    }
}

#[test]
fn after_a_refused_id_the_reply_is_a_search_whatever_the_model_prefers() {
    let (engine, by_id) = (engine(), json!({"properties": {"id": {"type": "string"}}, "required": ["id"]}));
    let call = ToolCall { id: "1".into(), name: "moor".into(), arguments: r#"{"id": "Petrel"}"#.into() };
    let mut job = Job { tools: vec![tool("moor", by_id), tool("list_boats", json!({}))], ..job("Moor the Petrel.") };
    let reply = Message { calls: vec![call.clone()], ..Message::new(Role::Assistant, "") };
    job.messages.extend([reply, Message::error(&call, "There is no boat Petrel.")]);
    assert!((1..10).all(|seed| random_reply(&engine, &job, seed).0.calls[0].name == "list_boats"));
}
