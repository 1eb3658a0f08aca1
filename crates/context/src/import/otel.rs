//! OpenTelemetry's GenAI spans, as OTLP JSON and as Tempo and Jaeger export them.
//!
//! A framework and the SDK under it may each report one model call, in nested spans. Only the innermost counts, and it
//! takes what it lacks from those around it. Messages are recorded only if the agent opted in; usage always is.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::api::Api;
use super::blocks::{Blocks, CountedBody};
use super::body::{Answer, Body, Stored};
use super::content::{self, items, role_of, string, text_of};
use super::usage::usage_with_cache_included;
use crate::event::Caller;
use crate::message::{Message, Role, Usage};

/// Spans can't nest deeper than this, unless a damaged file makes one its own ancestor.
const DEEPEST: usize = 200;

/// The ID of a trace, and of a span in it.
type SpanKey = (String, String);

/// What is kept of a span. Times are microseconds since 1970.
pub struct Span {
    key: SpanKey,
    parent: String,
    began: u64,
    ended: u64,
    kind: Kind,
}

enum Kind {
    Call(Box<(CountedBody, Answer)>),
    /// A tool's call, as a reply that makes it, and its result.
    Tool(Box<[Message; 2]>),
    Other,
}

/// A model call, with its times in microseconds.
pub struct Exchange {
    pub body: CountedBody,
    pub answer: Answer,
    pub began: u64,
    pub ended: u64,
}

/// Every span in an export. Each exporter wraps its lists differently, so they are looked for at any depth.
pub fn spans(json: &Value, blocks: &Blocks) -> Vec<Span> {
    match json {
        Value::Object(fields) => match fields.get("spans") {
            Some(list) => items(list).iter().filter_map(|json| span(json, blocks)).collect(),
            None => fields.values().flat_map(|inner| spans(inner, blocks)).collect(),
        },
        other => items(other).iter().flat_map(|inner| spans(inner, blocks)).collect(),
    }
}

fn span(json: &Value, blocks: &Blocks) -> Option<Span> {
    let text = |keys: [&str; 2]| keys.iter().find_map(|key| json[key].as_str()).map(String::from);
    let key = (text(["traceId", "traceID"])?, text(["spanId", "spanID"])?);
    let parent = text(["parentSpanId", "parentSpanID"]).unwrap_or_else(|| string(&json["references"][0]["spanID"]));
    let number = |key: &str| json[key].as_u64().or_else(|| json[key].as_str()?.parse().ok());
    // Jaeger counts microseconds.
    let began = number("startTimeUnixNano").map(|it| it / 1_000).or(number("startTime")).unwrap_or(0);
    let ended =
        number("endTimeUnixNano").map_or(began.saturating_add(number("duration").unwrap_or(0)), |it| it / 1_000);
    let attributes = attributes(json);
    let is_model_call = match attributes["operation.name"].as_str() {
        Some(operation) => ["chat", "text_completion", "generate_content"].contains(&operation),
        None => attributes["request.model"].is_string() && usage_of(&attributes).is_some_and(|it| it.output > 0),
    };
    let kind = if is_model_call {
        let (body, answer) = (body(&attributes), answer(&attributes));
        Kind::Call(Box::new((blocks.body(body), answer)))
    } else if attributes["operation.name"] == "execute_tool" {
        let id = attributes.get("tool.call.id").cloned().unwrap_or(key.1.as_str().into());
        let calls = vec![content::call(&id, &attributes["tool.name"], &attributes["tool.call.arguments"])];
        let result = content::result(&id, &attributes["tool.call.result"], attributes["error.type"].is_string());
        Kind::Tool(Box::new([Message { calls, ..Message::new(Role::Assistant, "") }, result]))
    } else {
        Kind::Other
    };
    Some(Span { key, parent, began, ended, kind })
}

/// The span's own GenAI attributes and those of its events, as one object, without `gen_ai.` in front.
fn attributes(span: &Value) -> Value {
    let of_events = items(&span["events"]).iter().chain(items(&span["logs"]));
    let of_events = of_events.flat_map(|event| items(&event["attributes"]).iter().chain(items(&event["fields"])));
    let named = |pair: &Value| {
        let key = pair["key"].as_str()?;
        let name = key.strip_prefix("gen_ai.").or((key == "error.type").then_some(key))?;
        Some((name.to_owned(), plain(&pair["value"])))
    };
    Value::Object(of_events.chain(items(&span["attributes"])).chain(items(&span["tags"])).filter_map(named).collect())
}

/// OTLP wraps each value in the name of its type.
fn plain(value: &Value) -> Value {
    let Some((kind, inner)) = value.as_object().and_then(|wrapper| wrapper.iter().next()) else { return value.clone() };
    let values = || items(&inner["values"]).iter();
    match kind.as_str() {
        "arrayValue" => values().map(plain).collect(),
        "kvlistValue" => Value::Object(values().map(|pair| (string(&pair["key"]), plain(&pair["value"]))).collect()),
        "intValue" => inner.as_str().and_then(|digits| digits.parse::<u64>().ok()).map_or(inner.clone(), Value::from),
        _ => inner.clone(),
    }
}

/// An attribute that holds a list, or JSON text for one. `None` if it is missing, or if the exporter cut it short.
fn list(attribute: &Value) -> Option<Vec<Value>> {
    attribute.as_array().cloned().or_else(|| serde_json::from_str(attribute.as_str()?).ok())
}

fn usage_of(attributes: &Value) -> Option<Usage> {
    let count = |(name, count): (&String, &Value)| {
        let count = count.as_str().and_then(|digits| digits.parse::<u64>().ok()).map_or(count.clone(), Value::from);
        Some((name.strip_prefix("usage.")?.to_owned(), count))
    };
    usage_with_cache_included(&Value::Object(attributes.as_object()?.iter().filter_map(count).collect()))
}

fn body(attributes: &Value) -> Body {
    let messages = list(&attributes["input.messages"]).map(|list| list.iter().flat_map(messages).collect());
    let mut messages: Vec<_> = messages.unwrap_or_else(|| numbered_messages(attributes, "prompt."));
    let instructions = &attributes["system_instructions"];
    let parts = list(instructions).unwrap_or_else(|| vec![json!({"type": "text", "content": instructions})]);
    let system = self::messages(&json!({"role": "system", "parts": parts})).pop();
    if let Some(system) = system.filter(|it| !it.text.is_empty() && !messages.is_empty() && !messages.contains(it)) {
        messages.insert(0, system);
    }
    let tool = |tool: &Value| {
        let tool = tool.get("function").unwrap_or(tool);
        content::tool(tool, if tool.get("input_schema").is_some() { "input_schema" } else { "parameters" })
    };
    let tools = list(&attributes["tool.definitions"]).map(|tools| tools.iter().map(tool).collect());
    let model = attributes["request.model"].as_str().or(attributes["response.model"].as_str()).map(String::from);
    Body { model, tools, messages, ..Body::default() }
}

fn answer(attributes: &Value) -> Answer {
    let said = list(&attributes["output.messages"]).and_then(|choices| Some(messages(choices.first()?)));
    let said = said.unwrap_or_else(|| numbered_messages(attributes, "completion.").into_iter().take(1).collect());
    let usage = usage_of(attributes);
    let error = attributes["error.type"].as_str().map(String::from).filter(|_| usage.is_none());
    Answer { usage, error, ..Answer::of(&Value::Null, said) }
}

/// A message of `parts`, with each tool result as a message of its own.
fn messages(json: &Value) -> Vec<Message> {
    let (mut results, mut rest) = (Vec::new(), Message::new(role_of(json), text_of(&json["content"])));
    for part in items(&json["parts"]) {
        let text = match part["type"].as_str().unwrap_or_default() {
            kind if kind.ends_with("tool_call") => {
                rest.calls.push(content::call(&part["id"], &part["name"], &part["arguments"]));
                continue;
            }
            kind if kind.ends_with("tool_call_response") => {
                let response = part.get("response").or(part.get("result")).unwrap_or(&part[kind]);
                let text = response.as_str().map_or_else(|| response.to_string(), String::from);
                results.push(content::result(&part["id"], &text.into(), false));
                continue;
            }
            "text" => string(&part["content"]),
            "reasoning" | "thinking" => content::thinking(&string(&part["content"])),
            "blob" | "uri" => text_of(&json!({"type": "file"})),
            _ => text_of(part),
        };
        content::join(&mut rest, Message::new(Role::User, text));
    }
    if rest.role == Role::Assistant {
        results.insert(0, rest);
    } else if results.is_empty() || !rest.text.is_empty() {
        results.push(rest);
    }
    results
}

/// Older instrumentations give each field an attribute, such as `prompt.2.tool_calls.0.name`.
fn numbered_messages(attributes: &Value, prefix: &str) -> Vec<Message> {
    let fields = |object: &Value, prefix: &str| -> Vec<Value> {
        let mut by_number: BTreeMap<usize, Map<String, Value>> = BTreeMap::new();
        for (name, value) in object.as_object().into_iter().flatten() {
            let Some((number, field)) = name.strip_prefix(prefix).and_then(|rest| rest.split_once('.')) else {
                continue;
            };
            let Ok(number) = number.parse() else { continue };
            by_number.entry(number).or_default().insert(field.into(), value.clone());
        }
        by_number.into_values().map(Value::Object).collect()
    };
    let mut messages = fields(attributes, prefix);
    messages.iter_mut().for_each(|message| message["tool_calls"] = fields(message, "tool_calls.").into());
    Api::ChatCompletions.body(&json!({"messages": messages})).messages
}

/// The model calls, in the order that they began.
pub fn exchanges(mut spans: Vec<Span>) -> Vec<Exchange> {
    spans.sort_by_key(|span| span.began);
    // An exporter that tries again may write a span twice.
    let mut seen = HashSet::new();
    spans.retain(|span| seen.insert(span.key.clone()));
    let by_key: HashMap<_, _> = spans.iter().enumerate().map(|(at, span)| (span.key.clone(), at)).collect();
    let parents: Vec<_> =
        spans.iter().map(|span| by_key.get(&(span.key.0.clone(), span.parent.clone())).copied()).collect();
    let ancestors = |at: usize| std::iter::successors(parents[at], |at| parents[*at]).take(DEEPEST);
    let call_at = |at: usize| if let Kind::Call(call) = &spans[at].kind { Some(&**call) } else { None };
    let is_tool = |at: &usize| matches!(spans[*at].kind, Kind::Tool(_));
    let calls_around = |at| ancestors(at).take_while(|at| !is_tool(at)).filter(|at| call_at(*at).is_some());
    let outer: HashSet<_> = (0..spans.len()).filter(|at| call_at(*at).is_some()).flat_map(calls_around).collect();
    let mut inner_counts: HashMap<usize, usize> = HashMap::new();
    let innermost = (0..spans.len()).filter(|at| call_at(*at).is_some() && !outer.contains(at));
    innermost.flat_map(calls_around).for_each(|around| *inner_counts.entry(around).or_default() += 1);

    let mut exchanges: Vec<Exchange> = Vec::new();
    let mut latest_silent = HashMap::new();
    for (at, span) in spans.iter().enumerate() {
        let inside_tool = ancestors(at).find(is_tool);
        let thread = format!("{} {inside_tool:?}", span.key.0);
        match &span.kind {
            Kind::Call(call) if !outer.contains(&at) => {
                let (mut body, mut answer) = (**call).clone();
                // A span around several calls reports their sum.
                for (outer_body, outer_answer) in
                    calls_around(at).filter(|at| inner_counts[at] == 1).filter_map(call_at)
                {
                    body.tools = body.tools.or(outer_body.tools.clone());
                    if body.messages.is_empty() {
                        body.messages.clone_from(&outer_body.messages);
                    }
                    answer.message = answer.message.or(outer_answer.message.clone());
                    answer.usage = answer.usage.or(outer_answer.usage);
                }
                body.caller = Some(if inside_tool.is_some() { Caller::SubAgent } else { Caller::Agent });
                if body.messages.is_empty() {
                    body.stored = Some(Stored::Conversation(thread.clone()));
                    latest_silent.insert(thread, exchanges.len());
                }
                exchanges.push(Exchange { body, answer, began: span.began, ended: span.ended.max(span.began) });
            }
            // With no messages, a tool's own span is all that tells of its call.
            Kind::Tool(tool) => {
                let Some(answer) = latest_silent.get(&thread).map(|at| &mut exchanges[*at].answer) else { continue };
                let [call, result] = (**tool).clone();
                let reply = answer.message.get_or_insert_with(|| Message::new(Role::Assistant, ""));
                if reply.calls.iter().all(|known| Some(&known.id) != result.call_id.as_ref()) {
                    content::join(reply, call);
                }
                answer.results.push(result);
            }
            _ => {}
        }
    }
    exchanges
}
