//! Changes the paper as the user asks. A published paper never changes, so an edit starts a revised copy, sets its
//! sections with the tools that made the first, and publishes that. An edit that can't be made changes nothing,
//! and one that rests on a guess, about the request or about a story, is shown first and waits for a yes.

use copydesk_paper::{MAX_STORIES, SummaryDepth};
use copydesk_platform::text::{count, label};
use serde_json::json;

use super::draft::{Draft, create, has_begun};
use super::paper::{contents, latest, named};
use super::plan::Plan;
use super::router::{Clause, Intent, Router};
use super::slots::{Phrase, amount, is_one_of, list, unique};
use super::stories::{Evidence, Fit, ListedStory, about, allowed, described, discover, on_topics};
use super::transcript::{Step, Transcript, say};

/// How much nearer than the next a story must be, to be "the" story about something.
const CLEARLY_NEARER: f32 = 0.08;
/// "Three stories about space" and "three space stories" give a topic. "Three stories would be plenty" doesn't.
const COUNTS_TOPIC: &str =
    r"\b(?:about|on)\b|(?:\d|two|three|four|five|six|seven|eight|nine|ten) .+ (?:stories|articles)";

/// A request for a paper, when there is one already, as edits to that one.
pub fn of_plan(plan: &Plan) -> Vec<Clause> {
    let said = |intent, text| Clause { intent, text, is_guess: !plan.ignored.is_empty(), ..Clause::default() };
    let about = |intent, topic: &String| Clause { subject: topic.clone(), ..said(intent, topic.clone()) };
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
        let mut edit = Edit {
            transcript,
            draft: contents(transcript)?,
            title: None,
            topic: None,
            without: Vec::new(),
            is_guess: false,
        };
        let told = clauses.iter().map(|clause| edit.apply(clause)).collect::<Step<Vec<_>>>()?;
        let Edit { mut draft, title, is_guess, .. } = edit;
        if draft.stories().is_empty() {
            return say("That would leave no story, so I changed nothing.");
        } else if draft.sections == draft.saved && title.is_none() {
            return say("The paper is like that already, so I changed nothing.");
        } else if is_guess {
            transcript.confirm(&told.join("; "))?;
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
    is_guess: bool,
}

impl Edit<'_> {
    /// Changes the draft as one clause asks, and says how.
    fn apply(&mut self, clause: &Clause) -> Step<String> {
        let Clause { text, subject, .. } = clause;
        let phrase = Phrase::new(text);
        let number = text.split([' ', '-']).find_map(amount).or(phrase.matches(r"\bone\b").then_some(1));
        let length = self.draft.stories().len();
        let has_subject = !subject.split(' ').all(Router::is_step);
        self.is_guess |= clause.is_guess;
        Ok(match clause.intent {
            Intent::Mail => "mail it".into(),
            Intent::Remove => {
                let is_one = phrase.matches(r"\b(?:the|that)\b.*\b(?:story|one|article|piece|item)\b")
                    && list(subject).len() == 1;
                let named = named(self.transcript, clause)?;
                let stories = if is_one { self.the_one(named) } else { self.take(named) };
                if stories.is_empty() {
                    return say(format!("No story in the paper fits \"{text}\", so I changed nothing."));
                }
                stories.iter().for_each(|story| self.draft.remove(&story.id));
                self.without.extend(list(subject));
                format!("remove {}", quoted(&stories))
            }
            Intent::Lead => {
                let mut named = named(self.transcript, clause)?;
                if named.is_empty() && !subject.is_empty() {
                    named = self.find(subject)?;
                }
                let story =
                    self.the_one(named).pop().ok_or("Name the story to lead with, by its number or its subject.")?;
                self.draft.remove(&story.id);
                self.draft.sections[0].stories.insert(0, story.clone());
                format!("lead with {}", quoted(&[story]))
            }
            Intent::Add => {
                // "Add it" may mean some story, and "add another" means any.
                self.is_guess |= subject.is_empty() && number <= Some(1) && !phrase.matches(r"\b(?:another|more)\b");
                let found = self.find(subject)?.into_iter().take(number.unwrap_or(1).max(1)).collect();
                let stories = self.take(found);
                stories.iter().for_each(|story| self.draft.push(story.clone()));
                format!("add {}", quoted(&stories))
            }
            Intent::Only | Intent::Count if has_subject && (number.is_none() || phrase.matches(COUNTS_TOPIC)) => {
                let kept = named(self.transcript, clause)?;
                let is_kept = |story: &ListedStory| kept.iter().any(|(kept, _)| kept == story);
                self.draft.sections.iter_mut().for_each(|section| section.stories.retain(is_kept));
                self.topic = Some(subject.clone());
                let resized = self.resize(number.unwrap_or(length))?;
                let fits = on_topics(self.transcript, &self.draft.stories(), &list(subject))?;
                self.is_guess |= fits.iter().all(|(_, fit)| fit.evidence == Evidence::Guess);
                format!("keep to stories about {subject}, and {resized}: {}", quoted(&self.draft.stories()))
            }
            Intent::Retitle => {
                let title = title(clause).ok_or("Give the new title, in quotes.")?;
                self.is_guess |= !title.contains(char::is_uppercase) && phrase.clone().take_quoted().is_none();
                format!("call it \"{}\"", self.title.insert(title))
            }
            whole_paper => {
                // These take no subject, so those words were not understood.
                self.is_guess |= has_subject;
                self.change_length(whole_paper, &phrase, number)?
            }
        })
    }

    fn change_length(&mut self, intent: Intent, phrase: &Phrase, number: Option<usize>) -> Step<String> {
        let length = self.draft.stories().len();
        let depth = match intent {
            Intent::Shorter => SummaryDepth::Brief,
            Intent::Longer if phrase.matches("technical") => SummaryDepth::Technical,
            Intent::Longer => SummaryDepth::Detailed,
            _ => {
                let stories = number.filter(|stories| (1..=MAX_STORIES).contains(stories));
                return self.resize(stories.ok_or(format!("Say how many stories, from 1 to {MAX_STORIES}."))?);
            }
        };
        self.draft.treat(depth);
        // The preview doesn't say how long they are now.
        let told =
            format!("make every summary {}, of about {} words, unless it is already", label(depth), depth.words());
        if intent == Intent::Longer || phrase.matches(r"\bsummar") {
            return Ok(told);
        }
        let usual = if phrase.matches("half|halve") { length / 2 } else { length * 3 / 4 };
        Ok(format!("{told}, and {}", self.resize(number.map_or(usual, |fewer| length.saturating_sub(fewer)).max(1))?))
    }

    /// The stories to act on. If meaning alone chose any of them, the edit is a guess.
    fn take(&mut self, chosen: Vec<(ListedStory, Fit)>) -> Vec<ListedStory> {
        self.is_guess |= chosen.iter().any(|(_, fit)| fit.evidence == Evidence::Guess);
        chosen.into_iter().map(|(story, _)| story).collect()
    }

    /// The best of the stories, which is a guess too if the next is as good.
    fn the_one(&mut self, mut named: Vec<(ListedStory, Fit)>) -> Vec<ListedStory> {
        if let [(_, best), (_, next), ..] = named[..] {
            self.is_guess |= best.evidence == next.evidence && best.nearness - next.nearness < CLEARLY_NEARER;
        }
        named.truncate(1);
        self.take(named)
    }

    /// Stories that the paper doesn't hold yet, the best first. There is at least one.
    fn find(&self, topic: &str) -> Step<Vec<(ListedStory, Fit)>> {
        let spares = self.spares(Some(topic).filter(|topic| !topic.is_empty()))?;
        let fits = on_topics(self.transcript, &spares, &list(topic))?;
        let unproven = Fit { evidence: if topic.is_empty() { Evidence::All } else { Evidence::Guess }, nearness: 0.0 };
        let fitted =
            |story: ListedStory| fits.iter().find(|(it, _)| *it == story).cloned().unwrap_or((story, unproven));
        let mut found: Vec<_> = spares.into_iter().map(fitted).collect();
        // Discovery has read them whole, so its order stands, unless a story has the very words.
        found.sort_by_key(|(_, fit)| fit.evidence != Evidence::All);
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
            let titled = |(at, _): (usize, Fit)| ListedStory {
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
