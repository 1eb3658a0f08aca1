use std::cell::RefCell;

use copydesk_platform::sha256::of_file as sha256;
use tempfile::TempDir;
use wiremock::matchers::{header, path_regex};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::tiny::{SHARD, Tiny};

/// A hub for the tiny model, and a home that uses it.
struct World {
    tiny: Tiny,
    hub: MockServer,
    config: Config,
    _home: TempDir,
}

impl World {
    async fn new() -> Self {
        let (home, hub) = (TempDir::new().unwrap(), MockServer::start().await);
        let folder = home.path().join("model");
        let variables = [("COPYDESK_LOCAL_DIR", folder.to_str().unwrap()), ("COPYDESK_LOCAL_URL", &hub.uri())];
        Self { tiny: Tiny::new(), config: copydesk_test_support::config(home.path(), &variables), hub, _home: home }
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.tiny.folder().join(name)).unwrap()
    }

    fn pinned(&self, name: &'static str) -> Pinned {
        Pinned {
            name,
            bytes: self.bytes(name).len() as u64,
            sha256: sha256(&self.tiny.folder().join(name)).unwrap().leak(),
        }
    }

    async fn serve(&self, name: &str, status: u16, body: Vec<u8>) {
        let response = ResponseTemplate::new(status).set_body_bytes(body);
        Mock::given(path_regex(format!("/{name}$"))).respond_with(response).expect(1).mount(&self.hub).await;
    }

    /// Returns the first word of each step.
    async fn fetch(&self) -> Result<Vec<String>> {
        let (gguf, files, config) =
            (self.pinned("tiny.gguf"), [self.pinned("tokenizer.json"), self.pinned(SHARD)], self.config.clone());
        let fetch = move || {
            let release =
                Release { gguf_repository: "a/ready", gguf, maker_repository: "a/maker", maker_files: &files };
            let steps = RefCell::new(Vec::new());
            let note = |line: String| steps.borrow_mut().extend(line.split(' ').next().map(String::from));
            release.fetch(&config, &HttpClient::new(config.settings.http), &note)?;
            steps.borrow_mut().dedup();
            Ok(steps.take())
        };
        tokio::task::spawn_blocking(fetch).await.unwrap()
    }

    fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.config.local_dir).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).filter(|name| name != ".lock").collect()
    }

    fn has_only_the_model(&self) -> bool {
        self.files() == ["tiny.gguf"] && self.pinned("tiny.gguf").matches(&self.config.local_dir.join("tiny.gguf"))
    }
}

#[tokio::test]
async fn a_download_goes_on_from_where_it_stopped_whether_or_not_the_hub_takes_ranges() {
    for takes_ranges in [true, false] {
        let world = World::new().await;
        let (whole, folder) = (world.bytes("tiny.gguf"), &world.config.local_dir);
        std::fs::create_dir(folder).unwrap();
        std::fs::write(folder.join(format!("{}{PARTIAL}", world.pinned("tiny.gguf").sha256)), &whole[..1000]).unwrap();
        let (status, body) = if takes_ranges { (206, &whole[1000..]) } else { (200, &whole[..]) };
        let response = ResponseTemplate::new(status).set_body_bytes(body);
        Mock::given(header("range", "bytes=1000-")).respond_with(response).expect(1).mount(&world.hub).await;
        assert_eq!(world.fetch().await.unwrap(), ["Downloading", "Downloaded"]);
        assert!(world.has_only_the_model() && world.fetch().await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn where_the_ready_file_is_refused_the_makers_weights_are_quantised_and_deleted() {
    let world = World::new().await;
    world.serve("tiny.gguf", 403, Vec::new()).await;
    for name in ["config.json", "tokenizer.json", SHARD] {
        world.serve(name, 200, world.bytes(name)).await;
    }
    assert_eq!(world.fetch().await.unwrap(), ["Downloading", "The", "Downloaded", "Quantising", "Quantised"]);
    assert!(world.has_only_the_model());
}

#[tokio::test]
async fn a_wrong_file_or_a_busy_hub_is_an_error_and_leaves_nothing() {
    for (status, cause) in [(200, "wrong checksum"), (429, "HTTP 429")] {
        let world = World::new().await;
        world.serve("tiny.gguf", status, vec![0; world.bytes("tiny.gguf").len()]).await;
        assert!(format!("{:#}", world.fetch().await.unwrap_err()).contains(cause));
        assert!(world.files().is_empty() && world.hub.received_requests().await.unwrap().len() == 1);
    }
}

#[test]
fn a_full_disk_is_found_before_the_download() {
    let folder = TempDir::new().unwrap().path().join("not/yet");
    assert!(ensure_room(&folder, 1).is_ok());
    assert!(ensure_room(&folder, u64::MAX).unwrap_err().to_string().contains("COPYDESK_LOCAL_DIR"));
}
