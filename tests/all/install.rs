//! The binary as it is handed out: away from the checkout, and on other systems.

use std::process::Command;

use copydesk_memory::Embedder;
use serde_json::Value;

use crate::support::{BINARY, Home, Ran};

#[test]
fn a_class_kit_finds_its_model_with_no_setting_and_no_network() {
    let config = copydesk_test_support::default_config();
    tokio::runtime::Runtime::new().unwrap().block_on(Embedder::loaded(&config)).unwrap();
    let kit = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let model = kit.path().join("all-MiniLM-L6-v2");
    std::fs::create_dir(&model).unwrap();
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        std::fs::copy(config.embed_dir.join(name), model.join(name)).unwrap();
    }
    let mut home = Home::new();
    let binary = kit.path().join("copydesk").with_extension(std::env::consts::EXE_EXTENSION);
    std::fs::hard_link(BINARY, &binary).unwrap();
    #[cfg(unix)]
    let binary = std::os::unix::fs::symlink(binary, home.path("link")).map(|()| home.path("link")).unwrap();
    home.variables.remove("COPYDESK_EMBED");
    home.variables.insert("COPYDESK_EMBED_URL".into(), home.server.uri());

    let mut doctor = Command::new(binary);
    doctor.args(["doctor", "--json"]).env_clear().envs(home.environment()).env_remove("COPYDESK_EMBED_DIR");
    let report: Value = Ran::from(doctor.current_dir(home.folder.path()).output().unwrap()).json();
    let found = report["checks"].as_array().unwrap().iter().find(|check| check["check"] == "embedding").unwrap();
    assert_eq!(found["status"], "ok");
    assert!(found["detail"].as_str().unwrap().ends_with(model.canonicalize().unwrap().to_str().unwrap()), "{found}");
}

#[cfg(unix)]
#[test]
fn it_runs_on_a_main_thread_smaller_than_that_of_windows() {
    let report = Home::new().run_after("ulimit -s 512", &["compare", "--json"]).json();
    assert_eq!(report["runs"].as_array().unwrap().len(), 3);
}
