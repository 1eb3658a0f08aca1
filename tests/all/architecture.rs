//! Holds the source to the import rules in `docs/architecture.md`.

use std::path::{Path, PathBuf};

use regex::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The floors from top to bottom, as the doc's table lists them.
fn floors() -> Vec<String> {
    let doc = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    Regex::new(r"(?m)^\| `(\w+)/` \|").unwrap().captures_iter(&doc).map(|row| row[1].to_owned()).collect()
}

/// Each source file that is not a test: its floor, its path, and its code.
fn sources() -> Vec<(String, PathBuf, String)> {
    let (mut folders, mut found) = (vec![root().join("src")], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let within = path.strip_prefix(root().join("src")).unwrap().to_owned();
            let is_test = ["test", "fixture", "fake"].iter().any(|word| within.to_string_lossy().contains(word));
            if path.is_dir() {
                folders.push(path);
            } else if !is_test && path.extension().is_some_and(|end| end == "rs") && within.components().count() > 1 {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = text
                    .split("#[cfg(test)]\nmod tests {")
                    .next()
                    .unwrap()
                    .lines()
                    .filter(|line| !line.trim().starts_with("//"));
                found.push((
                    within.iter().next().unwrap().to_string_lossy().into(),
                    within,
                    code.collect::<Vec<_>>().join("\n"),
                ));
            }
        }
    }
    found
}

#[test]
fn imports_point_down_the_list_of_floors() {
    let (floors, import) = (floors(), Regex::new(r"\bcrate::(\w+)").unwrap());
    let level = |floor: &str| {
        floors.iter().position(|each| each == floor).unwrap_or_else(|| panic!("the doc lists no `{floor}/`"))
    };
    for (floor, path, code) in sources() {
        for used in import.captures_iter(&code) {
            assert!(level(&used[1]) >= level(&floor), "{} imports `{}`, which is above it", path.display(), &used[1]);
        }
    }
}

#[test]
fn each_large_library_stays_on_its_own_floor() {
    let homes = [
        ("ratatui", "tui"),
        ("crossterm", "tui"),
        ("rmcp", "mcp"),
        ("tantivy", "memory"),
        ("hnsw_rs", "memory"),
        ("candle_core", "memory"),
        ("genai", "model"),
    ];
    for (floor, path, code) in sources().into_iter().filter(|(floor, ..)| floor != "bench") {
        for (library, home) in homes {
            assert!(floor == home || !code.contains(&format!("{library}::")), "{} uses {library}", path.display());
        }
    }
}

#[test]
fn views_do_no_io_and_only_the_meter_calls_a_model() {
    for (floor, path, code) in sources() {
        let does_io = ["std::fs", "tokio::", "std::process", "::now()"].iter().any(|word| code.contains(word));
        assert!(!(path.starts_with("tui/view") && does_io), "{} does I/O", path.display());
        assert!(floor == "model" || !code.contains(".complete("), "{} calls a model without the meter", path.display());
    }
}
