use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Duration;

use copydesk_platform::HttpClient;
use tempfile::TempDir;
use wiremock::matchers::{any, path, path_regex};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::bert::BertEmbedder;
use super::{EmbedState, Embedder, model_files};
use crate::vector::cosine;

/// The folder of the real model.
async fn real_folder() -> PathBuf {
    Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
    copydesk_test_support::config(TempDir::new().unwrap().path(), &[]).embed_dir
}

/// The deadline is long, since one start may wait while another hashes 90 MB on a busy machine.
fn start(folder: &TempDir, hub: &MockServer) -> Embedder {
    start_within(60.0, folder, hub)
}

fn start_within(seconds: f64, folder: &TempDir, hub: &MockServer) -> Embedder {
    let variables = [("COPYDESK_EMBED_DIR", folder.path().to_str().unwrap()), ("COPYDESK_EMBED_URL", &hub.uri())];
    let mut config = copydesk_test_support::config(folder.path(), &variables);
    config.settings.http.timeout_seconds = seconds;
    Embedder::start(&config, &HttpClient::new(config.settings.http))
}

async fn outcome(embedder: Embedder) -> EmbedState {
    embedder.settled().await;
    embedder.state().borrow().clone()
}

async fn failure(reply: ResponseTemplate) -> String {
    let folder = TempDir::new().unwrap();
    let hub = MockServer::start().await;
    Mock::given(any()).respond_with(reply).mount(&hub).await;
    let embedder = start(&folder, &hub);
    assert_eq!(embedder.embed(&["tea".into()]), None);
    let EmbedState::Unavailable(why) = outcome(embedder).await else { panic!("a model from nothing") };
    assert!(!folder.path().join("config.json").exists() && !folder.path().join(".partial").exists());
    why
}

#[tokio::test]
async fn the_packed_encoder_agrees_with_bert_model() {
    let long = "The harbour board met again on Tuesday. ".repeat(30);
    let texts =
        ["Rust 2.0 is out", "", &long, "naïve café 東京 🙂", "A short one, packed with others."].map(String::from);
    let expected = BertEmbedder::load(&real_folder().await).unwrap().embed(&texts).unwrap().concat();
    let found =
        Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap().embed(&texts).unwrap().concat();
    assert_eq!(found.len(), 5 * 384);
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 5e-4));
}

#[tokio::test]
async fn like_meanings_are_close_without_a_shared_word() {
    let texts = ["a puppy barks", "the dog is noisy", "interest rates rose"].map(String::from);
    let vectors = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap().embed(&texts).unwrap();
    assert!(cosine(&vectors[0], &vectors[1]) > 0.4 && cosine(&vectors[0], &vectors[2]) < 0.15);
}

#[tokio::test]
async fn a_damaged_file_is_fetched_again_once_for_two_starts() {
    let real = real_folder().await;
    let folder = TempDir::new().unwrap();
    let hub = MockServer::start().await;
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        std::fs::copy(real.join(name), folder.path().join(name)).unwrap();
    }
    let mut damaged = std::fs::File::options().write(true).open(folder.path().join("tokenizer.json")).unwrap();
    damaged.seek(SeekFrom::Start(300_000)).and_then(|_| damaged.write_all(b"zz")).unwrap();
    drop(damaged);
    let moved = ResponseTemplate::new(302).insert_header("location", "/blob");
    Mock::given(path_regex("tokenizer.json$")).respond_with(moved).expect(1).mount(&hub).await;
    let sound = ResponseTemplate::new(200).set_body_bytes(std::fs::read(real.join("tokenizer.json")).unwrap());
    Mock::given(path("/blob")).respond_with(sound).expect(1).mount(&hub).await;

    for embedder in [start(&folder, &hub), start(&folder, &hub)] {
        assert_eq!(outcome(embedder).await, EmbedState::Ready);
    }
    assert!(model_files::checksums_cached(folder.path()));
}

#[tokio::test]
async fn a_failed_download_names_its_cause_and_leaves_nothing() {
    let ok = || ResponseTemplate::new(200);
    assert!(failure(ResponseTemplate::new(404)).await.contains("HTTP 404"));
    assert!(failure(ok().set_body_bytes([b' '; 612])).await.contains("wrong checksum"));
    assert!(failure(ok().set_body_bytes([b' '; 613])).await.contains("larger than"));
}

#[tokio::test]
async fn a_silent_server_is_given_up_on() {
    let folder = TempDir::new().unwrap();
    let hub = MockServer::start().await;
    Mock::given(any()).respond_with(ResponseTemplate::new(200).set_delay(Duration::from_secs(60))).mount(&hub).await;
    let state = outcome(start_within(1.0, &folder, &hub)).await;
    assert!(matches!(state, EmbedState::Unavailable(why) if why.contains("no answer within 1 s")));
    assert!(!folder.path().join("config.json").exists() && !folder.path().join(".partial").exists());
}

#[tokio::test]
async fn another_model_in_the_folder_is_left_alone() {
    let folder = TempDir::new().unwrap();
    let hub = MockServer::start().await;
    std::fs::write(folder.path().join("config.json"), "{}").unwrap();
    let state = outcome(start(&folder, &hub)).await;
    assert!(matches!(state, EmbedState::Unavailable(why) if why.contains("COPYDESK_EMBED_DIR")));
    assert_eq!(std::fs::read_to_string(folder.path().join("config.json")).unwrap(), "{}");
}

#[test]
fn switched_off_it_gives_no_vectors() {
    let config = copydesk_test_support::config(TempDir::new().unwrap().path(), &[("COPYDESK_EMBED", "OFF")]);
    assert_eq!(Embedder::start(&config, &HttpClient::new(config.settings.http)).embed(&["tea".into()]), None);
}
