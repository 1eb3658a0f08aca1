//! Plays Session 3's reviewer sub-agent: checks a draft against the reader's habits, and looks after those habits.

use copydesk_news::preference_rules::{Fix, Review, ReviewInput, ReviewedStory, read_preference, review};
use serde_json::json;

use super::router::{Intent, Router};
use super::slots::list;
use super::transcript::{Step, Transcript};

/// How the news agent asks about one story: this, a content ID and a headline.
pub const ABOUT_ONE_STORY: &str = "Does this story suit the reader? ";

pub fn answer(transcript: &Transcript) -> Step<String> {
    let input = ReviewInput::read(transcript.task);
    let one_story = input.message.strip_prefix(ABOUT_ONE_STORY).and_then(|story| story.split_once(' '));
    let one_story = one_story.map(|(id, title)| ReviewedStory {
        content_id: id.into(),
        title: title.into(),
        ..ReviewedStory::default()
    });
    if input.draft.is_none() && one_story.is_none() {
        return simple_request(transcript, &input.message);
    }
    let search = json!({"query": "", "limit": 500, "metadata": {"type": "habit"}});
    let preferences: Vec<_> =
        transcript.read("search_preferences", search)?.lines().filter_map(read_preference).collect();
    let (minutes, stories) = input.draft.clone().unwrap_or((1, Vec::from_iter(one_story)));
    let Review { mut broken, unchecked } = review(&stories, minutes, &preferences, &input.now, transcript.embedder);
    // One story alone says nothing about a paper's length or depth.
    broken.retain(|violation| input.draft.is_some() || violation.fixes.iter().any(|fix| matches!(fix, Fix::Remove(_))));
    let mut verdict = String::from(if broken.is_empty() { "APPROVED." } else { "DENIED." });
    for violation in broken {
        let fixes: Vec<_> = violation.fixes.iter().map(ToString::to_string).collect();
        verdict += &format!(" It breaks \"{}\": {}. Fix: {}.", violation.preference, violation.why, fixes.join("; "));
    }
    verdict.extend(unchecked.iter().map(|habit| format!(" I can't check \"{habit}\".")));
    Ok(verdict)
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
