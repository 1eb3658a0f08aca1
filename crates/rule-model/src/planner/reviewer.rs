//! Plays Session 3's reviewer sub-agent: checks a draft against the reader's habits, and looks after those habits.

use copydesk_news::preference_rules::{Review, ReviewedStory, review};
use copydesk_news::text::delimit::unfence;
use copydesk_paper::{Fix, Preference, Verdict};
use serde_json::json;

use super::router::{Intent, Router};
use super::slots::{find, list, rows, unique};
use super::transcript::{NextAction, Step, Transcript};

/// How the news agent asks about one story: this, a content ID and a headline.
pub const ABOUT_ONE_STORY: &str = "Does this story suit the reader? ";

pub fn answer(transcript: &Transcript) -> Step<String> {
    let (message, rest) = transcript.task.split_once("\n\nThe time of day is: ").unwrap_or((transcript.task, ""));
    let draft = unfence(rest);
    let stories = match (draft, message.strip_prefix(ABOUT_ONE_STORY).and_then(|story| story.split_once(' '))) {
        (Some(draft), _) => draft.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        (_, Some((id, title))) => {
            vec![ReviewedStory { content_id: id.into(), title: title.into(), ..Default::default() }]
        }
        _ => return simple_request(transcript, message),
    };
    let search = json!({"query": "", "limit": 500, "metadata": {"type": "habit"}});
    let habit = |[labels, content, rules]: [String; 3]| Preference {
        content,
        rules: Some(rules).filter(|rules| !rules.is_empty()),
        time: labelled(&labels).pop(),
        depth: labelled(&labels).pop(),
        ..Preference::default()
    };
    let habits: Vec<_> = rows(r"^#\d+ \[(.*?)\] (.*?)(?: → |$)(.*)", transcript.read("search_preferences", search)?)
        .map(habit)
        .collect();
    let now = labelled(rest.lines().next().unwrap_or_default());
    let minutes = find(r"takes (\d+) min", rest).and_then(|minutes| minutes.parse().ok()).unwrap_or(1);
    let Review { mut broken, unchecked } = review(&stories, minutes, &habits, &now, transcript.embedder);
    // One story alone says nothing about a paper's length or depth.
    broken.retain(|violation| draft.is_some() || violation.fixes.iter().any(|fix| matches!(fix, Fix::Remove(_))));
    let mut verdict = Verdict { approved: broken.is_empty(), ..Verdict::default() };
    for violation in broken {
        let fixes: Vec<_> = violation.fixes.iter().map(ToString::to_string).collect();
        verdict.reasons +=
            &format!(" It breaks \"{}\": {}. Fix: {}.", violation.preference, violation.why, fixes.join("; "));
        verdict.habits.push(violation.preference);
        verdict.fixes.extend(violation.fixes);
    }
    verdict.reasons.extend(unchecked.iter().map(|habit| format!(" I can't check \"{habit}\".")));
    Err(NextAction::Judge(Verdict { reasons: verdict.reasons.trim().into(), fixes: unique(verdict.fixes), ..verdict }))
}

/// Those of a list's words that name a `T`.
fn labelled<T: serde::de::DeserializeOwned>(list: &str) -> Vec<T> {
    list.split(", ").filter_map(|word| serde_json::from_value(word.into()).ok()).collect()
}

fn simple_request(transcript: &Transcript, message: &str) -> Step<String> {
    let clause = Router::new(&["any", "paper"], transcript.embedder).clauses(message).next().unwrap_or_default();
    match clause.intent {
        Intent::AddInterests => transcript.relay("add_interests", json!({"topics": list(&clause.subject)})),
        Intent::RemoveInterests => transcript.relay("remove_interests", json!({"topics": list(&clause.subject)})),
        // The server's parser of habits fills the slots.
        wish if wish == Intent::Prefer || wish.edits_paper() => {
            transcript.relay("store_preference", json!({"content": message}))
        }
        _ => {
            let calls = transcript
                .run(vec![("read_interests", json!({})), ("search_preferences", json!({"query": message}))])?;
            Ok(format!("{}\n{}", calls[0].required()?, calls[1].required()?).replace('\n', "  \n"))
        }
    }
}
