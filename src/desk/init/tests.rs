use serde_json::json;

use super::*;
use crate::config::Env;
use crate::desk::testing::{Bench, Scripted, accept};
use crate::paper::mail::test_server::{Security, TestServer};
use crate::types::TimeOfDay;

const OPML: &str = r#"<opml><body><outline text="Notes" xmlUrl="https://example.org/feed"/></body></opml>"#;

fn write(bench: &Bench, name: &str, text: impl AsRef<[u8]>) -> String {
    std::fs::write(bench.home.path().join(name), text).unwrap();
    bench.home.path().join(name).display().to_string()
}

fn read(bench: &Bench, name: &str) -> String {
    std::fs::read_to_string(bench.home.path().join(name)).unwrap()
}

#[tokio::test]
async fn the_answers_are_added_to_what_the_reader_has_and_secrets_show_nowhere() {
    let (bench, smtp) = (Bench::workshop().await, TestServer::start(Security::Tls, &[]).await);
    write(&bench, "config.toml", "stories = 4 # enough\n");
    write(&bench, ".env", "# mine\nBRAVE_API_KEY=brave\n");
    write(&bench, "interests.md", "## Topics\n* chess\n");
    let feeds = format!("'{}', {}/gone", write(&bench, "my feeds.opml", OPML), bench.server.uri());
    let person = Scripted::answering([
        accept(json!({"interests": "Chess, tides", "habits": "5 stories in the morning; no crypto", "feeds": feeds,
            "city": "Leeds", "model": "groq", "mail_from": "me@example.org"})),
        accept(json!({"key": "gsk_hush_hush"})),
        accept(json!({"smtp_url": smtp.url, "password": "hush #hush"})),
    ]);
    let Settled { sitting, report } = bench.sitting.interview(&*person).await.unwrap();

    assert_eq!(read(&bench, "config.toml"), "stories = 4 # enough\ndaily = true\ncity = \"Leeds\"\nmodel = \"groq\"\n");
    assert_eq!(read(&bench, "interests.md"), "## Topics\n* chess\n* tides\n");
    let env = Env::default().over_file(&bench.home.path().join(".env")).unwrap();
    let saved = ["BRAVE_API_KEY", "GROQ_API_KEY", PASSWORD].map(|name| env.get(name).unwrap());
    assert_eq!(saved, ["brave", "gsk_hush_hush", "hush #hush"]);
    let habits = sitting.room.reader.preferences().unwrap();
    assert_eq!((habits.len(), habits[0].time), (2, Some(TimeOfDay::Morning)));

    let shown = format!("{report:?} {:?}", person.asked.lock());
    let said = ["Imported 1 new feed", "Not subscribed to", "does not work yet"];
    assert!(said.iter().all(|words| shown.contains(words)) && !shown.contains("hush"), "{shown}");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(bench.home.path().join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[tokio::test]
async fn a_bad_answer_is_asked_again_with_the_others_kept() {
    let bench = Bench::workshop().await;
    let person = Scripted::answering([accept(json!({"interests": "tides", "model": "nobody/x"}))]);
    assert_eq!(bench.sitting.interview(&*person).await.err().unwrap().to_string(), "Set-up was cancelled.");
    let again = person.asked.lock()[1].clone();
    assert!(again.message.contains("no provider is called \"nobody\""), "{}", again.message);
    assert_eq!(again.fields()[0].default, Some(json!("tides")));
    assert!(!bench.home.path().join("config.toml").exists() && !bench.home.path().join("interests.md").exists());
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named_and_nothing_is_written() {
    let wishes = Wishes { interests: vec!["tides".into()], ..Wishes::default() };
    let names = ["config.toml", ".env", "interests.md"];
    for (name, text) in names.into_iter().zip([&b"\nstorys = 3"[..], b"\nhush", b"\n- caf\xe9"]) {
        let bench = Bench::workshop().await;
        write(&bench, name, text);
        let error = bench.sitting.init(&wishes).await.err().unwrap().to_string();
        assert!(error.contains(&format!("{name}, line 2")), "{error}");
        assert_eq!(std::fs::read(bench.home.path().join(name)).unwrap(), text);
        assert_eq!(names.iter().filter(|name| bench.home.path().join(name).exists()).count(), 1);
    }
}

#[test]
fn the_example_env_file_sets_nothing_until_it_is_filled_in() {
    let env = Env::default().over_file(&PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(".env.example")).unwrap();
    let pairs: Vec<_> = env.into_pairs().collect();
    assert!(pairs.iter().any(|(name, _)| name == PASSWORD) && pairs.iter().all(|(_, value)| value.is_empty()));
}
