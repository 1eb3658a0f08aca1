use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use copydesk_platform::HttpClient;
use copydesk_platform::download::PARTIAL;
use copydesk_platform::files::write_atomic;
use tempfile::TempDir;
use wiremock::matchers::{any, path, path_regex};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::bert::BertEmbedder;
use super::{EmbedState, Embedder, model_files};
use crate::vector::{MIN_MATCH, cosine};
use crate::{Sql, ToolSearch, ToolText};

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
    assert!(
        std::fs::read_dir(folder.path())
            .unwrap()
            .flatten()
            .all(|file| !file.path().to_string_lossy().ends_with(PARTIAL))
    );
    assert!(!folder.path().join("config.json").exists());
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

/// A folder with the default model's files, and any others.
async fn copy_of_default(folder: &Path, others: &[(&str, &str)]) {
    let real = real_folder().await;
    others.iter().for_each(|(name, text)| write_atomic(&folder.join(name), text).unwrap());
    std::fs::create_dir_all(folder).unwrap();
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        std::fs::copy(real.join(name), folder.join(name)).unwrap();
    }
}

async fn named(home: &TempDir, name: &str, hub: &str) -> anyhow::Result<Embedder> {
    let cache = home.path().join("cache");
    let variables =
        [("COPYDESK_EMBED_MODEL", name), ("COPYDESK_EMBED_URL", hub), ("COPYDESK_EMBED_DIR", cache.to_str().unwrap())];
    Embedder::loaded(&copydesk_test_support::config(home.path(), &variables)).await
}

#[tokio::test]
async fn vectors_are_stored_by_what_makes_them_and_not_by_a_name() {
    let home = TempDir::new().unwrap();
    let hub = MockServer::start().await.uri();
    let folder = home.path().join("mine");
    copy_of_default(&folder, &[]).await;
    let first = named(&home, "mine", &hub).await.unwrap();
    assert_eq!(named(&home, "./mine", &hub).await.unwrap().model_id(), first.model_id());

    let mut weights = std::fs::File::options().write(true).open(folder.join("model.safetensors")).unwrap();
    weights.seek(SeekFrom::End(-4)).and_then(|_| weights.write_all(&[0; 4])).unwrap();
    let second = named(&home, "mine", &hub).await.unwrap();
    assert_ne!(second.model_id(), first.model_id());

    let vectors_file = home.path().join("tools.db");
    let tool = ToolText { server: "sea".into(), name: "tide".into(), description: "Tides.".into(), arguments: vec![] };
    for embedder in [first.clone(), second, first] {
        let search = ToolSearch { embedder, vectors_file: Some(vectors_file.clone()) };
        assert_eq!(search.best(std::slice::from_ref(&tool), &["high water".into()], 1).unwrap(), [[0]]);
    }
    let db = rusqlite::Connection::open(vectors_file).unwrap();
    assert_eq!(db.value("SELECT count(*) FROM vectors", []).unwrap(), Some(2));
}

#[tokio::test]
async fn a_model_from_the_hub_is_given_its_prompts_and_calibrated() {
    let home = TempDir::new().unwrap();
    let hub = MockServer::start().await;
    // An earlier release fetched only these files.
    copy_of_default(&home.path().join("cache/other/some/model"), &[]).await;
    let prompt = "Here is a short piece of writing that was printed in a newspaper today: ";
    let prompts = serde_json::json!({"prompts": {"query": prompt, "document": prompt.replace("today", "this week")}});
    let reply = ResponseTemplate::new(200).set_body_json(prompts);
    Mock::given(path_regex("config_sentence_transformers.json$")).respond_with(reply).expect(1).mount(&hub).await;

    let stories = ["The dog next door howls all night", "Wheat prices fall after a good harvest"].map(String::from);
    for _start in 0..2 {
        let embedder = named(&home, "some/model", &hub.uri()).await.unwrap();
        let query = embedder.embed_queries(&["barking puppies".into()]).unwrap().remove(0);
        let vectors = embedder.embed(&stories).unwrap();
        assert!(cosine(&query, &vectors[0]) > MIN_MATCH && cosine(&query, &vectors[1]) < 0.15);
        assert_ne!(embedder.embed_queries(&stories).unwrap(), vectors);
    }
    let raw = BertEmbedder::load(&home.path().join("cache/other/some/model")).unwrap().embed(&stories).unwrap();
    assert!(cosine(&raw[0], &raw[1]) > MIN_MATCH, "the prompt makes all texts alike");
}

#[tokio::test]
async fn a_model_that_cannot_tell_texts_apart_is_refused() {
    let home = TempDir::new().unwrap();
    copy_of_default(&home.path().join("mine"), &[("config_sentence_transformers.json", r#"{"truncate_dim": 6}"#)])
        .await;
    let error = named(&home, "mine", &MockServer::start().await.uri()).await.err().unwrap().to_string();
    assert!(error.contains("can't use mine") && error.contains("don't fit"), "{error}");
}
