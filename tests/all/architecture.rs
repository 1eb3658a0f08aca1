//! The rules of `docs/architecture.md` that the compiler does not enforce.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\buse [^;]*;").unwrap());
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\w+(?:::\w+)*::(?:\{([^;]*)\};|\w+)").unwrap());

/// Such as `["servers", "smart", "search"]`. The crate's root is empty.
type Module = Vec<String>;

fn root() -> &'static Path {
    Path::new(".")
}

/// Each package's name and folder.
fn packages() -> Vec<(String, PathBuf)> {
    let folders = std::fs::read_dir(root().join("crates")).unwrap().map(|entry| entry.unwrap().path());
    let named = folders.map(|folder| (folder.file_name().unwrap().to_string_lossy().into_owned(), folder));
    named.chain([("copydesk".into(), root().into())]).collect()
}

/// The code of each module of a package, without its tests and comments.
fn modules(package: &Path) -> BTreeMap<Module, String> {
    let source = package.join("src");
    let mut folders = vec![source.clone()];
    let mut found = BTreeMap::new();
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let within = path.strip_prefix(&source).unwrap().with_extension("");
            let mut module: Module = within.iter().map(|part| part.to_string_lossy().into_owned()).collect();
            if module.iter().any(|part| ["tests", "harness", "fixture"].contains(&part.as_str())) {
                continue;
            } else if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                module.retain(|part| part != "mod" && part != "lib");
                let text = std::fs::read_to_string(&path).unwrap();
                let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
                found
                    .insert(module, lines.filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n"));
            }
        }
    }
    found
}

/// Every path in `code`, with `a::{b, c}` written out as `a::b` and `a::c`.
fn paths(code: &str) -> Vec<Module> {
    let segments = |text: &str| text.split("::").map(|part| part.trim().to_owned()).collect::<Module>();
    let expand = |found: regex::Captures| match (found[0].split_once('{'), found.get(1)) {
        (Some((start, _)), Some(group)) => {
            group.as_str().split(',').map(|name| segments(&format!("{start}{name}"))).collect()
        }
        _ => vec![segments(&found[0])],
    };
    PATH.captures_iter(code).flat_map(expand).collect()
}

/// The module that defines what `path` names in `from`, following re-exports. `None` for another crate's item.
fn resolve(path: &[String], from: &Module, all: &BTreeMap<Module, String>) -> Option<Module> {
    let mut module = from.clone();
    for (position, segment) in path.iter().enumerate() {
        let child = [module.as_slice(), std::slice::from_ref(segment)].concat();
        match segment.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            _ if all.contains_key(&child) => module = child,
            _ if position == 0 => return None,
            _ => {
                let mut imported = USE.find_iter(&all[&module]).flat_map(|line| paths(line.as_str()));
                return match imported.find(|path| path.last() == Some(segment)) {
                    Some(path) => resolve(&path, &module, all),
                    None => Some(module),
                };
            }
        }
    }
    Some(module)
}

/// The imports that are part of a cycle.
fn cycles(imports: BTreeSet<(Module, Module)>) -> Vec<String> {
    let leads_back = |(from, to): &&(Module, Module)| {
        let mut reached = vec![to];
        while let Some(next) = imports.iter().find(|(a, b)| reached.contains(&a) && !reached.contains(&b)) {
            reached.push(&next.1);
        }
        reached.contains(&from)
    };
    imports.iter().filter(leads_back).map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::"))).collect()
}

#[test]
fn no_modules_import_each_other_in_a_cycle() {
    let re_export = Regex::new(r"\bpub(\(\w+\))? use [^;]*;").unwrap();
    let mut found = BTreeMap::new();
    for (name, folder) in packages() {
        let all = modules(&folder);
        let mut between_files = BTreeSet::new();
        let mut between_folders = BTreeSet::new();
        for (from, code) in &all {
            let used = paths(&re_export.replace_all(code, ""));
            for to in used.iter().filter_map(|path| resolve(path, from, &all)).filter(|to| to != from) {
                if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                    between_folders.insert((from[..=fork].to_vec(), to[..=fork].to_vec()));
                }
                between_files.insert((from.clone(), to));
            }
        }
        let on_cycles: BTreeSet<_> = [between_files, between_folders].into_iter().flat_map(cycles).collect();
        found.extend((!on_cycles.is_empty()).then_some((name, on_cycles)));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn each_large_library_stays_in_the_crates_that_wrap_it() {
    let homes: [(_, &[_]); _] = [
        ("ratatui", &["tui"]),
        ("rmcp", &["mcp"]),
        ("tantivy", &["memory"]),
        ("candle-core", &["memory", "local"]),
        ("llguidance", &["local"]),
        ("genai", &["llm"]),
    ];
    for (name, folder) in packages() {
        let manifest: toml::Table = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap();
        let depends_on = |library: &str| manifest["dependencies"].get(library).is_some();
        for (library, homes) in homes {
            assert_eq!(depends_on(library), homes.contains(&name.as_str()), "{name} and {library}");
        }
        if ["context", "llm", "local", "mcp"].contains(&name.as_str()) {
            assert!(!depends_on("copydesk-paper"), "{name} must know no newspaper");
        }
    }
}

#[test]
fn only_the_choice_of_a_model_knows_the_rule_based_one() {
    let asks = Regex::new(r#"(?:[=!]= |eq_ignore_ascii_case\()"builtin"|"builtin" =>|copydesk_rule_model"#).unwrap();
    for (name, folder) in packages().into_iter().filter(|(name, _)| name != "rule-model") {
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        assert_eq!(manifest.contains("copydesk-rule-model"), name == "copydesk", "{name}");
        for (module, code) in modules(&folder) {
            assert!(module == ["runtime", "models"] || !asks.is_match(&code), "{name}: {module:?}");
        }
    }
}

#[test]
fn views_do_no_io_and_only_the_meter_calls_a_model() {
    for (name, folder) in packages() {
        for (module, code) in modules(&folder) {
            let is_view = name == "tui" && module.first().is_some_and(|folder| folder == "view");
            let does_io = ["std::fs", "tokio::", "std::process", "::now()"].iter().any(|word| code.contains(word));
            assert!(!(is_view && does_io), "{module:?} does I/O");
            assert!(name == "llm" || !code.contains(".complete("), "{module:?} calls a model without the meter");
            assert!(!code.contains("cfg!(test)"), "{module:?} does something else under test");
        }
    }
}
