use copydesk_backend::Backend;
use copydesk_memory::Embedder;
use copydesk_services::github;
use copydesk_services::github::Issue;
use serde_json::{Value, json};

use super::{SAMPLE_EXPORT, duplicates, triage};
use crate::runtime::harness::Harness;

fn issue(title: &str, labels: Value) -> Issue {
    let export = json!([{"number": 1, "title": title, "state": "OPEN", "labels": labels}]);
    github::parse_export(&export.to_string()).unwrap().remove(0)
}

/// The sample's pairs, as the newer and the older number.
async fn sample_pairs(embedder: Embedder) -> Vec<[u64; 2]> {
    let harness = Harness::workshop().await;
    let issues = github::parse_export(SAMPLE_EXPORT).unwrap();
    let found =
        duplicates::find(&issues, &Backend { embedder, ..harness.runtime.backend.clone() }, |_| {}).await.unwrap();
    let mut pairs: Vec<_> =
        found.pairs.iter().map(|pair| [pair.newer, pair.older].map(|at| issues[at].number)).collect();
    pairs.sort();
    pairs
}

#[test]
fn labels_are_read_however_a_project_spells_them() {
    let priorities = [
        ("P0", "critical"),
        ("priority/critical-urgent", "critical"),
        ("P-high", "high"),
        ("Priority: Medium", "medium"),
        ("low", "low"),
        ("effort: high", "unlabelled"),
        ("high-dpi", "unlabelled"),
    ];
    for (label, priority) in priorities {
        assert_eq!(triage::priority(&issue("", json!([label]))), priority, "{label}");
    }
    let kinds = [
        ("", "C-bug", "bug"),
        ("", "kind/feature", "feature"),
        ("", "not a bug", "unlabelled"),
        ("[Docs] A gap", "ui", "docs"),
        ("We found a bug here: look", "ui", "unlabelled"),
    ];
    for (title, label, kind) in kinds {
        assert_eq!(triage::kind(&issue(title, json!([label]))), kind, "{title} {label}");
    }
}

#[test]
fn no_popularity_lifts_a_feature_request_above_a_critical_bug() {
    let weight = |issue: &Issue| triage::reasons(issue).iter().map(|(points, _)| points).sum::<u64>();
    let wish = Issue { reactions: 90_000, comments: 4_000, ..issue("Themes", json!(["enhancement", "P1"])) };
    assert!(weight(&wish) < weight(&issue("It fails", json!(["bug", "P0"]))));
}

#[tokio::test]
async fn meaning_finds_the_samples_duplicates_and_keywords_find_no_false_ones() {
    let same = [[127, 119], [142, 124], [147, 128], [148, 135]];
    assert_eq!(sample_pairs(Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap()).await, same);
    let by_keywords = sample_pairs(Embedder::off()).await;
    assert!(by_keywords.len() >= 2 && by_keywords.iter().all(|pair| same.contains(pair)), "{by_keywords:?}");
}

#[tokio::test]
async fn a_shared_template_makes_no_duplicates() {
    let template = "### Describe the bug\nI have searched the existing issues and read the guide before filing this.";
    let issue = |title| Issue { body: template.into(), number: str::len(title) as u64, ..issue(title, json!([])) };
    let issues = ["Slow start", "Wrong font in menus", "Tabs vanish"].map(issue);
    let found = duplicates::find(&issues, &Harness::workshop().await.runtime.backend, |_| {}).await.unwrap();
    assert_eq!(found.pairs.len(), 0);
}
