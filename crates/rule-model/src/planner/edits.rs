//! Changes the paper as the user asks. A published paper never changes, so an edit starts a revised copy, sets its
//! sections with the tools that made the first, and publishes that. An edit that can't be made changes nothing.

use copydesk_paper::{MAX_STORIES, SummaryDepth};
use copydesk_platform::text::{count, label};
use serde_json::json;

use super::draft::{Draft, create, has_begun};
use super::paper::{contents, latest, named};
use super::plan::Plan;
use super::router::{Clause, Intent, Router};
use super::slots::{Phrase, amount, is_one_of, list, unique};
use super::stories::{ListedStory, about, allowed, bulleted, described, discover};
use super::transcript::{Step, Transcript, say};

/// How much nearer than the next a story must be, to be "the" story about something.
const CLEARLY_NEARER: f32 = 0.08;
/// "Three stories about space" and "three space stories" give a topic. "Three stories would be plenty" doesn't.
const COUNTS_TOPIC: &str =
    r"\b(?:about|on)\b|(?:\d|two|three|four|five|six|seven|eight|nine|ten) .+ (?:stories|articles)";

/// A request for a paper, when there is one already, as edits to that one.
pub fn of_plan(plan: &Plan) -> Vec<Clause> {
    let about =
        |intent, topic: &String| Clause { intent, text: topic.clone(), subject: topic.clone(), ..Clause::default() };
    let said = |intent, text| Clause { intent, text, ..Clause::default() };
    let mut clauses = Vec::from_iter(plan.topic.iter().map(|topic| about(Intent::Only, topic)));
    clauses.extend(plan.without.iter().map(|topic| about(Intent::Remove, topic)));
    clauses.extend(plan.stories.map(|stories| said(Intent::Count, stories.to_string())));
    clauses.extend(plan.treatment.filter(|it| *it != SummaryDepth::Brief).map(|it| said(Intent::Longer, label(it))));
    clauses.extend(plan.title.iter().map(|title| said(Intent::Retitle, format!("\"{title}\""))));
    clauses
}

pub fn make(transcript: &Transcript, clauses: &[Clause]) -> Step<String> {
    transcript.needs(&["add_content_cluster", "preview_newspaper", "create_newspaper", "publish_newspaper"])?;
    let no_spares = || Ok(Vec::new());
    if !has_begun(transcript) {
        let mut edit = Edit { transcript, draft: contents(transcript)?, title: None, topic: None, without: Vec::new() };
        let told = clauses.iter().map(|clause| edit.apply(clause)).collect::<Step<Vec<_>>>()?;
        let Edit { mut draft, title, .. } = edit;
        if draft.stories().is_empty() {
            return say("That would leave no story, so I changed nothing.");
        } else if draft.sections == draft.saved && title.is_none() {
            return say("The paper is like that already, so I changed nothing.");
        }
        draft.resize(draft.stories().len(), &no_spares)?;
        transcript.note(format!("Plan: {}.", told.join("; ")));
        draft.id = create(transcript, ("create_newspaper", json!({"title": title, "revises": latest(transcript)})))?;
        draft.save()?;
    }
    let mails = clauses.iter().any(|clause| clause.intent == Intent::Mail);
    let report = Draft::after(&transcript.calls, transcript, None).publish(Vec::new(), &no_spares, mails)?;
    let was_fixed = transcript.made("chat").filter(|call| !call.argument("newspaper_id").is_empty()).count() > 1;
    Ok(report + if was_fixed { " I made its fixes, even where they undo your change." } else { "" })
}

struct Edit<'a> {
    transcript: &'a Transcript<'a>,
    draft: Draft<'a>,
    title: Option<String>,
    /// What any story that fills the paper must, and must not, be about.
    topic: Option<String>,
    without: Vec<String>,
}

impl Edit<'_> {
    /// Changes the draft as one clause asks, and says how.
    fn apply(&mut self, clause: &Clause) -> Step<String> {
        let Clause { text, subject, .. } = clause;
        let phrase = Phrase::new(text);
        let number = text.split([' ', '-']).find_map(amount).or(phrase.matches(r"\bone\b").then_some(1));
        let length = self.draft.stories().len();
        let has_subject = !subject.split(' ').all(Router::is_step);
        Ok(match clause.intent {
            Intent::Mail => "mail it".into(),
            Intent::Remove => {
                let is_one = phrase.matches(r"\b(?:the|that)\b.*\b(?:story|one|article|piece|item)\b")
                    && list(subject).len() == 1;
                let stories = self.in_paper(clause, is_one)?;
                if stories.is_empty() {
                    return say(format!("No story in the paper fits \"{text}\", so I changed nothing."));
                }
                stories.iter().for_each(|story| self.draft.remove(&story.id));
                self.without.extend(list(subject));
                format!("remove {}", quoted(&stories))
            }
            Intent::Lead => {
                let story = match self.in_paper(clause, true)?.into_iter().next() {
                    Some(story) => story,
                    None if subject.is_empty() => say("Name the story to lead with, by its number or its subject.")?,
                    None => self.find(subject, 1)?.remove(0),
                };
                self.draft.remove(&story.id);
                self.draft.sections[0].stories.insert(0, story.clone());
                format!("lead with {}", quoted(&[story]))
            }
            // "Add it" means a story that another clause named, and not just any.
            Intent::Add if subject.is_empty() && phrase.matches(r"^\w+ (?:it|that|this|them|those)\b") => {
                return say("Name the story to add, by its subject.");
            }
            Intent::Add => {
                let stories = self.find(subject, number.unwrap_or(1))?;
                stories.iter().for_each(|story| self.draft.push(story.clone()));
                format!("add {}", quoted(&stories))
            }
            Intent::Count if has_subject && !phrase.matches(r"\b(?:stor|article|item|piece|about\b|on\b)") => {
                return say(format!("I'm not sure what \"{text}\" counts, so I changed nothing. Try \"5 stories\"."));
            }
            Intent::Only | Intent::Count if has_subject && (number.is_none() || phrase.matches(COUNTS_TOPIC)) => {
                let kept = self.in_paper(clause, false)?;
                self.draft.sections.iter_mut().for_each(|section| section.stories.retain(|story| kept.contains(story)));
                self.topic = Some(subject.clone());
                format!("only stories about {subject}, {}", self.resize(number.unwrap_or(length))?)
            }
            Intent::Only | Intent::Count => {
                let stories = number.filter(|stories| (1..=MAX_STORIES).contains(stories));
                self.resize(stories.ok_or(format!("Say how many stories, from 1 to {MAX_STORIES}."))?)?
            }
            Intent::Retitle => {
                format!("call it \"{}\"", self.title.insert(title(clause).ok_or("Give the new title, in quotes.")?))
            }
            _ if !subject.is_empty() && phrase.matches(r"\b(?:story|one|article)\b") => {
                return say("I can change the length of the whole paper, but not of one story.");
            }
            Intent::Longer => {
                let depth = if phrase.matches("technical") { SummaryDepth::Technical } else { SummaryDepth::Detailed };
                self.draft.treat(depth);
                format!("{} summaries, of about {} words", label(depth), depth.words())
            }
            _ if phrase.matches(r"\bsummar") => {
                self.draft.treat(SummaryDepth::Brief);
                // The preview doesn't say how long they are now.
                "brief summaries, the shortest that I write. Any that are brief already stay as they are".into()
            }
            _ => {
                self.draft.treat(SummaryDepth::Brief);
                let fewer = number.map(|fewer| length.saturating_sub(fewer));
                let stories = fewer.unwrap_or(if phrase.matches("half|halve") { length / 2 } else { length * 3 / 4 });
                format!("brief summaries, the shortest that I write, and {}", self.resize(stories.max(1))?)
            }
        })
    }

    /// The stories that a clause names. If it means one, it must be clear which.
    fn in_paper(&self, clause: &Clause, is_one: bool) -> Step<Vec<ListedStory>> {
        let mut near = named(self.transcript, clause)?;
        if let Some(best) = near.first().map(|(_, nearness)| *nearness).filter(|_| is_one) {
            near.retain(|(_, nearness)| best - nearness < CLEARLY_NEARER);
        }
        let stories: Vec<_> = near.into_iter().map(|(story, _)| story).collect();
        match is_one && stories.len() > 1 {
            true => say(format!("Several stories fit, so I changed nothing. Name one:{}", bulleted(&stories))),
            false => Ok(stories),
        }
    }

    /// Stories that the paper doesn't hold yet. There is at least one.
    fn find(&self, topic: &str, wanted: usize) -> Step<Vec<ListedStory>> {
        let found: Vec<_> =
            self.spares(Some(topic).filter(|topic| !topic.is_empty()))?.into_iter().take(wanted.max(1)).collect();
        let about = if topic.is_empty() { String::new() } else { format!(" about {topic}") };
        if found.is_empty() { say(format!("I found no new story{about}, so I changed nothing.")) } else { Ok(found) }
    }

    fn spares(&self, topic: Option<&str>) -> Step<Vec<ListedStory>> {
        let paper = contents(self.transcript)?;
        let mut found = discover(self.transcript, &json!({"query": topic.or(self.topic.as_deref()), "count": 20}))?;
        found.retain(|story| !paper.holds(&story.id) && !self.draft.holds(&story.id));
        // Stories that an earlier edit took out have been printed, so discovery leaves them out.
        if let Some(topic) = topic {
            let clusters = self.transcript.earlier_calls.iter().filter(|call| call.tool == "add_content_cluster");
            let placed = clusters.flat_map(|call| call.list("content_ids"));
            let gone = unique(placed.filter(|id| !paper.holds(id)).take(60).map(ListedStory::untitled));
            let texts = described(self.transcript, &gone)?;
            let titled = |(at, _): (usize, f32)| ListedStory {
                title: texts[at].split(" [").next().unwrap_or_default().into(),
                ..gone[at].clone()
            };
            found.splice(0..0, about(topic, &texts, self.transcript.embedder).into_iter().map(titled));
        }
        allowed(self.transcript, found, &self.without)
    }

    fn resize(&mut self, length: usize) -> Step<String> {
        let mut draft = self.draft.clone();
        draft.resize(length, &|| self.spares(None))?;
        self.draft = draft;
        let held = self.draft.stories().len();
        let shortfall = if held < length { ", which is all that I found" } else { "" };
        Ok(format!("print {}{shortfall}", count(held, "story", "stories")))
    }
}

/// A quotation, or else the clause from its first capital or its subject on, with any article before that.
fn title(clause: &Clause) -> Option<String> {
    let mut phrase = Phrase::new(&clause.text);
    phrase.replace(r" as (?:the|its) \w+$", "");
    let words: Vec<_> = phrase.text().split(' ').collect();
    let begins =
        |at: &usize| words[*at].starts_with(char::is_uppercase) || clause.subject.split(' ').next() == Some(words[*at]);
    let start = (1..words.len()).find(begins).map(|at| at - usize::from(is_one_of(words[at - 1], "the a an my our")));
    phrase.clone().take_quoted().or(start.map(|start| words[start..].join(" ")))
}

fn quoted(stories: &[ListedStory]) -> String {
    stories.iter().map(|story| format!("\"{}\"", story.title)).collect::<Vec<_>>().join(" and ")
}
