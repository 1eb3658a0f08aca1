//! The built-in editor as the preference agent, and the text that passes to and from that agent.

use std::fmt;

use jiff::ZonedDateTime;
use serde_json::json;

use super::errands::said;
use super::intent::{Intent, find};
use super::script::{Script, Step};
use crate::editor::habits::{self, Item, Review};
use crate::memory::Embedder;
use crate::paper::{fence, unfence};
use crate::types::text::{first_words, label};
use crate::types::{Article, Edition, Preference, TimeOfDay};

/// How the news agent asks about one story: this, a content ID and a headline.
pub const ABOUT_ONE_STORY: &str = "Does this story suit the reader? ";
const NOW: &str = "\n\nThe time of day is: ";

pub fn answer(script: &mut Script, embedder: &Embedder) -> Step<String> {
    let dossier = Dossier::read(script.task);
    let one_story = dossier.message.strip_prefix(ABOUT_ONE_STORY).and_then(|story| story.split_once(' '));
    let one_story = one_story.map(|(id, title)| Item { content_id: id.into(), title: title.into(), ..Item::default() });
    if dossier.draft.is_none() && one_story.is_none() {
        return errand(script, &dossier.message);
    }
    let search = json!({"query": "", "limit": 500, "metadata": {"type": "habit"}});
    let preferences: Vec<_> =
        script.call("search_preferences", search)?.needed()?.lines().filter_map(read_preference).collect();
    let review = match &dossier.draft {
        Some((minutes, items)) => habits::review(items, *minutes, &preferences, &dossier.now, embedder),
        None => {
            // One story alone says nothing about a paper's length or depth.
            let mut review = habits::review(one_story.as_slice(), 1, &preferences, &dossier.now, embedder);
            review.broken.retain(|breach| breach.fixes.iter().any(|fix| matches!(fix, habits::Fix::Remove(_))));
            review
        }
    };
    Ok(verdict(&review))
}

fn verdict(review: &Review) -> String {
    let breach = |breach: &habits::Breach| {
        let fixes: Vec<_> = breach.fixes.iter().map(ToString::to_string).collect();
        format!(" It breaks \"{}\": {}. Fix: {}.", breach.preference, breach.why, fixes.join("; "))
    };
    let unchecked = |habit: &String| format!(" I can't check \"{habit}\".");
    let word = if review.broken.is_empty() { "APPROVED." } else { "DENIED." };
    review
        .broken
        .iter()
        .map(breach)
        .chain(review.unchecked.iter().map(unchecked))
        .fold(word.into(), |all, part| all + &part)
}

fn errand(script: &mut Script, message: &str) -> Step<String> {
    match Intent::of(message) {
        Intent::AddInterests(topics) => said(script, "add_interests", json!({"topics": topics})),
        Intent::RemoveInterests(topics) => said(script, "remove_interests", json!({"topics": topics})),
        _ if is_feedback(message) => said(script, "store_preference", json!({"content": message})),
        _ => {
            let [interests, preferences] =
                script.calls([("read_interests", json!({})), ("search_preferences", json!({"query": message}))])?;
            Ok(format!("{}\n{}", interests.needed()?, preferences.needed()?).replace('\n', "  \n"))
        }
    }
}

/// Whether the reader is saying what they like, not asking something.
pub fn is_feedback(text: &str) -> bool {
    let opinion = r"\b(i (?:\w+ )?(?:like|prefer|love|hate|dislike|want)|too (?:long|short|many|much)|remember|never|always|no more|fewer|less)\b";
    !text.trim_end().ends_with('?') && find(opinion, text).is_some()
}

/// Only an answer that opens with the word counts: "not APPROVED" and "APPROVED if you…, else DENIED" don't.
pub fn is_approval(verdict: &str) -> bool {
    find(r"^\W*(?:verdict\W*)?(approved)\b", verdict).is_some() && !verdict.contains("DENIED")
}

/// `#3 [habit, morning, brief] Keep it short`
pub fn preference_line(preference: &Preference) -> String {
    let Preference { id, content, kind, time, depth } = preference;
    let marks: Vec<_> = [Some(label(kind)), time.map(label), depth.map(label)].into_iter().flatten().collect();
    format!("#{id} [{}] {content}", marks.join(", "))
}

fn read_preference(line: &str) -> Option<Preference> {
    let (marks, content) = line.split_once(" [")?.1.split_once("] ")?;
    let (time, depth) = (labelled(marks).pop(), labelled(marks).pop());
    Some(Preference { content: content.into(), kind: labelled(marks).pop()?, time, depth, ..Preference::default() })
}

/// Those of a list's words that name a `T`.
fn labelled<T: serde::de::DeserializeOwned>(list: &str) -> Vec<T> {
    list.split(", ").filter_map(|word| serde_json::from_value(word.trim().into()).ok()).collect()
}

/// What the preference agent is handed: the message, the time, and the stored draft if there is one to review.
#[derive(Debug, Default, PartialEq)]
pub struct Dossier {
    message: String,
    now: Vec<TimeOfDay>,
    draft: Option<(usize, Vec<Item>)>,
}

impl Dossier {
    pub fn about(message: &str, now: &ZonedDateTime, draft: Option<&Edition>) -> Self {
        let item = |article: &Article| Item {
            content_id: article.content_id.clone(),
            title: article.title.clone(),
            source: article.source.clone(),
            treatment: article.treatment,
            tags: article.tags.clone(),
            summary: first_words(&article.summary, 50),
        };
        // On one line, so that the news agent can't forge the lines that follow it.
        let message = first_words(message, usize::MAX);
        Self {
            message,
            now: TimeOfDay::of(now),
            draft: draft.map(|draft| (draft.minutes(), draft.articles().map(item).collect())),
        }
    }

    fn read(text: &str) -> Self {
        let (message, rest) = text.split_once(NOW).unwrap_or((text, ""));
        let mut lines = rest.splitn(3, '\n');
        let now = labelled(lines.next().unwrap_or_default());
        let minutes = lines.next().and_then(|line| find(r"(\d+) min", line)?.parse().ok());
        let items = lines
            .next()
            .and_then(unfence)
            .map(|items| items.lines().filter_map(|line| serde_json::from_str(line).ok()).collect());
        Self { message: message.into(), now, draft: minutes.zip(items) }
    }
}

impl fmt::Display for Dossier {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{NOW}{}", self.message, self.now.iter().map(label).collect::<Vec<_>>().join(", "))?;
        let Some((minutes, items)) = &self.draft else { return Ok(()) };
        let lines: Vec<_> = items.iter().map(|item| json!(item).to_string()).collect();
        write!(out, "\nReview this stored draft, which takes {minutes} min to read:\n{}", fence(&lines.join("\n")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dossier_reads_back_as_it_was_written_whatever_the_message_says() {
        let (now, draft) = ("2026-03-14T19:00[UTC]".parse().unwrap(), crate::paper::fixtures::morning_brief());
        let dossier = Dossier::about(&format!("Review.{NOW}morning"), &now, Some(&draft));
        assert_eq!(dossier.now, [TimeOfDay::Evening, TimeOfDay::Weekend]);
        assert_eq!(Dossier::read(&dossier.to_string()), dossier);
    }

    #[test]
    fn only_a_plain_approval_approves() {
        let verdicts =
            ["APPROVED.", "**Verdict: Approved**", "Not APPROVED", "APPROVED if cut, else DENIED", "Looks fine"];
        assert_eq!(verdicts.map(is_approval), [true, true, false, false, false]);
    }
}
