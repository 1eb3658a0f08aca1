//! Parses one JSON-RPC message from a server, for both the stdio and the HTTP transport.
//!
//! rmcp skips a message that it can't parse, so the call that it answers would wait for its idle timeout. It also
//! builds several trees of every message, which for a large `structuredContent` take 50 times its size.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use copydesk_platform::json::without_lone_surrogates;
use regex::bytes::Regex;
use rmcp::ErrorData;
use rmcp::model::{JsonRpcError, JsonRpcResponse, RequestId, ServerJsonRpcMessage, ServerResult};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::result::MAX_RESULT;
use crate::meta;

/// The most bytes in one message.
pub const MAX_MESSAGE: usize = 16 << 20;

/// What a line of stdout, an HTTP body or a server-sent event turned out to be.
pub enum Incoming {
    Frame(Box<ServerJsonRpcMessage>),
    /// It was meant as an answer, to the request `id` if that much can be read.
    BadAnswer {
        id: Option<Value>,
        why: String,
    },
    /// Nothing waits for it: a log line, or a broken notification.
    Noise,
}

pub fn parse(bytes: &[u8]) -> Incoming {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    if bytes.len() > MAX_MESSAGE {
        return classify(bytes, too_large());
    }
    let mended = str::from_utf8(bytes).map(without_lone_surrogates);
    let bytes = mended.as_ref().map_or(bytes, |text| text.as_bytes());
    let wrapped = wrap_large_structured_content(bytes);
    match serde_json::from_slice(wrapped.as_deref().unwrap_or(bytes)) {
        Ok(ServerJsonRpcMessage::Error(JsonRpcError { id: None, error, .. })) => {
            Incoming::BadAnswer { id: None, why: error.message.into() }
        }
        // serde reads an empty list as an empty struct, which would pass for a call that succeeded.
        Ok(ServerJsonRpcMessage::Response(JsonRpcResponse { id, result: ServerResult::EmptyResult(_), .. }))
            if serde_json::from_slice::<Value>(bytes).is_ok_and(|message| message["result"].is_array()) =>
        {
            Incoming::BadAnswer { id: Some(json!(id)), why: unreadable("its result is not an object") }
        }
        Ok(frame) => Incoming::Frame(Box::new(frame)),
        Err(error) => classify(bytes, unreadable(error)),
    }
}

/// The error that stands in for a bad answer.
pub fn failure(id: RequestId, why: String) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::internal_error(why, None), Some(id))
}

pub fn unreadable(cause: impl std::fmt::Display) -> String {
    format!("the server's answer can't be parsed: {cause}")
}

pub fn too_large() -> String {
    format!("the server's answer is over the limit of {} MB; ask for less", MAX_MESSAGE >> 20)
}

/// Works out what a message that is not valid was meant to be, from the keys around its payload.
fn classify(bytes: &[u8], why: String) -> Incoming {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        let payload = r#"["'](method|result|error)["']\s*:"#;
        let id = r#"["']id["']\s*:\s*(\d+|"[^"]*")"#;
        let last_id = format!(r#"{id}\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}}$"#);
        [payload, id, &last_id, r#"["']jsonrpc["']"#].map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [payload, id, last_id, version] = &*PATTERNS;
    let payload = payload.captures(bytes).and_then(|found| found.get(1));
    // Only an ID before or after the payload is the message's own.
    let id = id.captures(&bytes[..payload.map_or(bytes.len(), |key| key.start())]).or_else(|| last_id.captures(bytes));
    let id: Option<Value> = id.and_then(|found| serde_json::from_slice(&found[1]).ok());
    let has_version = version.is_match(bytes);
    let is_answer = match payload.map(|key| (key.as_bytes(), key.start())) {
        Some((b"method", _)) => {
            // The server waits for an answer to its request. rmcp answers an unknown method with an error.
            let request = id.filter(|_| bytes.starts_with(b"{\""));
            let request = request.map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "(unreadable request)"}));
            return request.and_then(|json| serde_json::from_value(json).ok()).map_or(Incoming::Noise, Incoming::Frame);
        }
        Some((b"result", ..=2)) => true,
        Some(_) => has_version || id.is_some(),
        None => has_version && id.is_some(),
    };
    if is_answer { Incoming::BadAnswer { id, why } } else { Incoming::Noise }
}

/// The message with a large `structuredContent` as one string, under [`meta::UNPARSED`]. The host only ever needs it
/// as text. `None` if it has none, or is not valid.
fn wrap_large_structured_content(bytes: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Response<'a> {
        id: Value,
        #[serde(borrow)]
        result: BTreeMap<String, &'a RawValue>,
    }
    if bytes.len() <= MAX_RESULT {
        return None;
    }
    let Response { id, mut result } = serde_json::from_slice(bytes).ok()?;
    let structured = result.get("structuredContent").filter(|json| json.get().len() > MAX_RESULT)?;
    let mut compact = Vec::new();
    let mut reader = serde_json::Deserializer::from_str(structured.get());
    serde_transcode::transcode(&mut reader, &mut serde_json::Serializer::new(&mut compact)).ok()?;
    let wrapper = to_raw_value(&BTreeMap::from([(meta::UNPARSED, String::from_utf8(compact).ok()?)])).ok()?;
    result.insert("structuredContent".into(), &wrapper);
    let mut message = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#).into_bytes();
    serde_json::to_writer(&mut message, &result).ok()?;
    message.push(b'}');
    Some(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_answer_is_told_from_a_log_line_and_its_own_id_is_found() {
        let cases = [
            (r#"{"jsonrpc":"2.0","id":7,"result":{"id":1,"mean":NaN}}"#, "answer 7"),
            (r#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"\ud83d"}]}}"#, "frame"),
            (r#"{"result":{"method":"GET","id":1,"text":"\udcxx"},"jsonrpc":"2.0","id":7}"#, "answer 7"),
            (r#"Loading...{"jsonrpc":"2.0","id":"7","result":{}}"#, "answer \"7\""),
            ("{'jsonrpc': '2.0', 'id': 7, 'result': {}}", "answer 7"),
            (r#"{"jsonrpc":"2.0","id":7}"#, "answer 7"),
            (r#"{"result":{"content":[{"id":1"#, "answer null"),
            (r#"  "result": {"#, "answer null"),
            (r#"{"jsonrpc":"2.0","id":3,"method":"ping","params":{"a":"\udcxx"}}"#, "frame"),
            (r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"id":3,"a":NaN}}"#, "noise"),
            (r#"got {"jsonrpc":"2.0","id":7,"method":"tools/call"}"#, "noise"),
            (r#"{"level":"warn","error":"cache miss"}"#, "noise"),
            ("Listening on stdio", "noise"),
        ];
        for (line, expected) in cases {
            let kind = match parse(line.as_bytes()) {
                Incoming::Frame(_) => "frame".into(),
                Incoming::BadAnswer { id, .. } => format!("answer {}", json!(id)),
                Incoming::Noise => "noise".into(),
            };
            assert_eq!(kind, expected, "{line}");
        }
    }
}
