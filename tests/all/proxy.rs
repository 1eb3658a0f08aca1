//! The recording proxy, between a bare socket and an upstream that the test plays by hand, so every byte is seen.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::support::Home;

const KEY: &str = "sk-tide-4471-secret";

struct Proxy {
    home: Home,
    child: Child,
    upstream: TcpListener,
    /// The host and port that OpenAI's SDK is given.
    host: String,
}

impl Proxy {
    fn start() -> Self {
        let home = Home::new();
        let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", upstream.local_addr().unwrap());
        let mut command = home.command(&["proxy", "--upstream", &url, "--out", "run.jsonl"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let settings: Vec<_> = BufReader::new(child.stdout.take().unwrap()).lines().take(2).flatten().collect();
        let host = settings[0].split_once("OPENAI_BASE_URL=http://").unwrap().1.strip_suffix("/v1").unwrap().into();
        Self { home, child, upstream, host }
    }

    fn post(&self, headers: &str, body: &str) -> TcpStream {
        let mut agent = TcpStream::connect(&self.host).unwrap();
        agent.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        let length = body.len();
        write!(agent, "POST /v1/chat/completions?v=1 HTTP/1.1\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}")
            .unwrap();
        agent
    }

    /// Sends `body` as an agent, and returns the agent's socket and the upstream's, once that has the whole request.
    fn call(&self, body: &str) -> (TcpStream, TcpStream) {
        let agent = self.post(&format!("host: {}\r\nauthorization: Bearer {KEY}", self.host), body);
        let mut upstream = self.upstream.accept().unwrap().0;
        let received = read_through(&mut upstream, body.as_bytes());
        assert!(received.starts_with("POST /v1/chat/completions?v=1 ") && received.contains(KEY), "{received}");
        assert!(!received.contains("accept-encoding"), "{received}");
        (agent, upstream)
    }

    /// The recording, once it holds `text`.
    fn recorded(&self, text: &str) -> String {
        let read = |_| {
            std::thread::sleep(Duration::from_millis(20));
            std::fs::read_to_string(self.home.path("run.jsonl")).unwrap()
        };
        (0..1_000).map(read).find(|recording| recording.contains(text)).unwrap()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn read_through(socket: &mut TcpStream, end: &[u8]) -> String {
    let mut seen = Vec::new();
    while !seen.ends_with(end) {
        let mut byte = [0];
        socket.read_exact(&mut byte).unwrap();
        seen.extend(byte);
    }
    String::from_utf8_lossy(&seen).into_owned()
}

fn request() -> String {
    let tool =
        json!({"type": "function", "function": {"name": "tides", "description": "High water", "parameters": {}}});
    format!(
        "{:#}",
        json!({"model": "m", "tools": [tool], "messages": [{"role": "user", "content": format!("When? I am {KEY}")}]})
    )
}

#[test]
fn a_stream_passes_piece_by_piece_and_is_recorded_with_its_tools() {
    let proxy = Proxy::start();
    let (mut agent, mut upstream) = proxy.call(&request());
    write!(upstream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n").unwrap();
    for word in ["At ", "dawn"] {
        let piece = format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": {"content": word}}]}));
        upstream.write_all(piece.as_bytes()).unwrap();
        read_through(&mut agent, piece.as_bytes());
    }
    drop(upstream);
    let recording = proxy.recorded("At dawn");
    assert!(recording.contains("High water") && recording.contains("broke off") && !recording.contains(KEY));
    assert!(proxy.home.run(&["audit", "run.jsonl", "--max-peak", "9000"]).failure().contains("not all there"));
}

#[test]
fn packed_bodies_redirects_errors_and_nonsense_pass_unchanged() {
    let proxy = Proxy::start();
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(packer, "{}", json!({"choices": [{"message": {"role": "assistant", "content": "Packed"}}]})).unwrap();
    let limit = json!({"error": {"message": format!("Slow down, {KEY}")}}).to_string();
    for (sent, status, header, body) in [
        (request(), "200 OK", "content-encoding: gzip", packer.finish().unwrap()),
        (request(), "307 Temporary Redirect", "location: /elsewhere", b"moved".to_vec()),
        ("not JSON".into(), "200 OK", "x-request-id: 7", vec![0xff, 0x00, 0xfe]),
        (request(), "429 Too Many Requests", "retry-after: 3", limit.into_bytes()),
    ] {
        let (mut agent, mut upstream) = proxy.call(&sent);
        write!(
            upstream,
            "HTTP/1.1 {status}\r\n{header}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
            body.len()
        )
        .unwrap();
        upstream.write_all(&body).unwrap();
        let received = read_through(&mut agent, &body);
        assert!(received.starts_with(&format!("HTTP/1.1 {status}")) && received.contains(header), "{received}");
    }
    let recording = proxy.recorded("Slow down");
    assert!(recording.contains("Packed") && recording.contains("could not be read") && !recording.contains(KEY));
}

#[test]
fn a_browser_is_refused() {
    let proxy = Proxy::start();
    let own = format!("host: {}", proxy.host);
    for headers in [
        format!("{own}\r\norigin: https://page.test"),
        format!("{own}\r\nsec-fetch-site: none"),
        "host: page.test".into(),
    ] {
        assert!(read_through(&mut proxy.post(&headers, &request()), b"\r\n").contains("403"), "{headers}");
    }
}

#[cfg(unix)]
#[test]
fn the_agent_gets_both_settings_and_its_exit_code_is_ours() {
    let home = Home::new();
    for (script, code) in [("true", 0), ("exit 7", 7), ("kill $$", 143)] {
        let script = format!("echo $OPENAI_BASE_URL $ANTHROPIC_BASE_URL; {script}");
        let output = home.command(&["proxy", "--upstream", &home.server.uri(), "--", "sh", "-c", &script]).output();
        let output = output.unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert_eq!(String::from_utf8_lossy(&output.stdout).matches("http://127.0.0.1:").count(), 2);
    }
}
