//! Reads the proxy's copies of requests and responses into the event log. It has a thread of its own, so counting
//! tokens never holds up the agent.

use std::collections::HashMap;
use std::io::Read;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::Instant;

use axum::http::{HeaderMap, StatusCode, header};
use copydesk_context::import::{Answer, Api, RequestLogger};
use copydesk_platform::json::without_lone_surrogates;
use copydesk_platform::{Secrets, sse};
use futures::{StreamExt, executor, stream};
use serde_json::Value;

/// A larger body passes through, but is not recorded.
const MAX_BODY: usize = 100_000_000;

/// The thread that writes the log.
pub struct Recording {
    sender: Sender<Observation>,
    thread: JoinHandle<Option<String>>,
}

/// What the proxy saw, and when.
pub enum Observation {
    /// The keys of the request that follows. They are held only to take them out of the recording.
    Keys(Vec<String>),
    /// Why a request was not passed on.
    Refusal(String),
    Request {
        call: u64,
        api: Api,
        body: Captured,
        at: Instant,
    },
    Response {
        call: u64,
        outcome: Outcome,
        at: Instant,
    },
    End,
}

/// A body, as it was sent.
#[derive(Default)]
pub struct Captured {
    bytes: Vec<u8>,
    encoding: String,
}

#[derive(Default)]
pub struct Outcome {
    status: Option<StatusCode>,
    body: Captured,
    failure: Option<String>,
}

/// Gathers a response as it passes, and hands it to the recording when dropped.
pub struct ResponseCopy {
    call: u64,
    outcome: Outcome,
    recording: Sender<Observation>,
}

impl Recording {
    pub fn start(mut logger: RequestLogger, secrets: Secrets) -> Self {
        let (sender, observations) = mpsc::channel();
        let began = Instant::now();
        let millis = move |at: Instant| at.duration_since(began).as_millis() as u64;
        let thread = std::thread::spawn(move || {
            let mut waiting = HashMap::new();
            let mut refusal = None;
            for observation in observations {
                match observation {
                    Observation::Keys(keys) => keys.iter().for_each(|key| secrets.add(key)),
                    Observation::Refusal(why) => refusal = Some(why),
                    Observation::Request { call, api, body, at } => {
                        let json = body.text().and_then(|text| serde_json::from_str(&text).ok());
                        match json.map(|json| api.body(&json)).filter(|body| !body.messages.is_empty()) {
                            Some(mut body) => {
                                body.tools.get_or_insert_default();
                                waiting.insert(call, (api, logger.request(body, millis(at))));
                            }
                            None => logger.warn("A request could not be read. It was passed on, and is not counted."),
                        }
                    }
                    Observation::Response { call, outcome, at } => {
                        let Some((api, sent)) = waiting.remove(&call) else { continue };
                        let answer = outcome.answer(api);
                        logger.answer(sent, answer, millis(at));
                    }
                    Observation::End => break,
                }
            }
            if !waiting.is_empty() {
                logger.warn("The recording ended before a reply had, so its tokens are not counted.");
            }
            logger.finish();
            refusal
        });
        Self { sender, thread }
    }

    pub(super) fn sender(&self) -> Sender<Observation> {
        self.sender.clone()
    }

    /// Waits until all that was seen is in the log. If a request was refused, it returns why.
    pub fn finish(self) -> Option<String> {
        let _ = self.sender.send(Observation::End);
        self.thread.join().ok().flatten()
    }
}

impl Captured {
    pub fn encoded_as(headers: &HeaderMap) -> Self {
        let encoding = headers.get(header::CONTENT_ENCODING).and_then(|value| value.to_str().ok());
        Self { bytes: Vec::new(), encoding: encoding.unwrap_or_default().to_lowercase() }
    }

    pub fn extend(&mut self, piece: &[u8]) {
        let room = (MAX_BODY + 1).saturating_sub(self.bytes.len());
        self.bytes.extend(&piece[..piece.len().min(room)]);
    }

    /// Unpacked, as far as it goes.
    fn text(&self) -> Option<String> {
        let bytes = self.bytes.as_slice();
        let reader: Box<dyn Read> = match self.encoding.as_str() {
            "gzip" => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
            "deflate" => Box::new(flate2::read::ZlibDecoder::new(bytes)),
            "br" => Box::new(brotli::Decompressor::new(bytes, 4_096)),
            "zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(bytes).ok()?),
            _ => Box::new(bytes),
        };
        let mut unpacked = Vec::new();
        // A stream that was cut is an error here, and what came before the cut is still good.
        let _ = reader.take(MAX_BODY as u64 + 1).read_to_end(&mut unpacked);
        (unpacked.len() <= MAX_BODY).then(|| without_lone_surrogates(&String::from_utf8_lossy(&unpacked)).into())
    }
}

impl Outcome {
    fn answer(&self, api: Api) -> Answer {
        let text = self.body.text().unwrap_or_default();
        // Some servers end a stream with this alone, and give no finish reason.
        let says_done = text.trim_end().ends_with("[DONE]");
        let mut answer = match serde_json::from_str(&text) {
            Ok(json) => api.answer(&json),
            Err(_) => {
                let events = sse::events(stream::iter([Ok::<_, std::io::Error>(text.into())]));
                let data = events.filter_map(async |event| serde_json::from_str(&event.ok()?.data?).ok());
                api.streamed_answer(&executor::block_on(data.collect::<Vec<Value>>()))
            }
        };
        let error = match (self.status, answer.error.take()) {
            (None, _) => self.failure.clone().or(Some("The agent hung up before the answer came.".into())),
            // Providers quote a part of the key that they refuse.
            (Some(status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)), _) => Some(status.to_string()),
            (Some(status), None) if !status.is_success() => Some(status.to_string()),
            (Some(status), Some(why)) if !status.is_success() => Some(format!("{status}: {why}")),
            (Some(_), why) => why,
        };
        // A request that was refused, or never arrived, is not billed.
        let is_cut = self.status.map_or(self.failure.is_none(), |status| status.is_success() && answer.is_cut);
        let is_cut = is_cut && (error.is_some() || !says_done);
        Answer { error, is_cut, ..answer }
    }
}

impl ResponseCopy {
    /// Hands a request to the recording, and waits for its response.
    pub fn of_request(call: u64, api: Api, body: Captured, recording: Sender<Observation>) -> Self {
        let _ = recording.send(Observation::Request { call, api, body, at: Instant::now() });
        Self { call, outcome: Outcome::default(), recording }
    }

    pub fn begin(&mut self, status: StatusCode, headers: &HeaderMap) {
        self.outcome.status = Some(status);
        self.outcome.body = Captured::encoded_as(headers);
    }

    pub fn extend(&mut self, piece: &[u8]) {
        self.outcome.body.extend(piece);
    }

    pub fn fail(&mut self, why: &str) {
        self.outcome.failure = Some(why.into());
    }
}

impl Drop for ResponseCopy {
    fn drop(&mut self) {
        let outcome = std::mem::take(&mut self.outcome);
        let _ = self.recording.send(Observation::Response { call: self.call, outcome, at: Instant::now() });
    }
}
