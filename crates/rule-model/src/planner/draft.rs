//! A draft under the smart tools, and the steps that every workflow ends with: validate, get a review, fix and publish.
//! The draft's state is read from the arguments of our own calls, which no context technique hides.

use copydesk_paper::{Fix, Placement, SummaryDepth};
use serde_json::{Value, json};

use super::call::{Call, PlannedCall};
use super::plan::{MORE_STORIES, Sections};
use super::slots::{find, unique};
use super::stories::{ListedStory, discover, draft_id_in, ids};
use super::transcript::{Step, Transcript};

/// After this many denials, `publish_newspaper` asks the reader to decide.
const REVIEWS: usize = 3;
const CLUSTER: &str = "add_content_cluster";

/// The stories that may fill a gap, best first. It is called only if there is one.
pub type Spares<'a> = &'a dyn Fn() -> Step<Vec<ListedStory>>;

/// Which stories are in which section. A workflow changes that here, and `save` makes the calls.
#[derive(Clone)]
pub struct Draft<'a> {
    transcript: &'a Transcript<'a>,
    pub id: String,
    pub sections: Vec<Section>,
    /// Where a story goes when it is added.
    pub layout: Sections,
    pub treatment: Option<SummaryDepth>,
    /// The sections as the server has them, and how many calls had been made when they last changed.
    pub saved: Vec<Section>,
    changed: usize,
}

#[derive(Clone, PartialEq)]
pub struct Section {
    pub name: String,
    pub stories: Vec<ListedStory>,
    pub treatment: Option<SummaryDepth>,
}

impl<'a> Draft<'a> {
    /// As these calls left it. Until it is given a layout, each section is its own subject.
    pub fn after(calls: &[Call], transcript: &'a Transcript, treatment: Option<SummaryDepth>) -> Self {
        let layout = Sections { front: 0, names: vec![MORE_STORIES.into()] };
        let mut draft =
            Self { transcript, id: "".into(), sections: vec![], layout, treatment, saved: vec![], changed: 0 };
        for (at, call) in calls.iter().enumerate().filter(|(_, call)| call.tool == CLUSTER && call.result.is_ok()) {
            call.list("content_ids").for_each(|id| draft.remove(id));
            let section = draft.section(call.argument("section"));
            section.treatment = serde_json::from_value(call.arguments["treatment"].clone()).ok();
            section.stories = call.list("content_ids").map(ListedStory::untitled).collect();
            draft.id = call.argument("newspaper_id").into();
            draft.changed = at + 1;
        }
        Self { saved: draft.sections.clone(), ..draft }
    }

    pub fn stories(&self) -> Vec<ListedStory> {
        self.sections.iter().flat_map(|section| section.stories.clone()).collect()
    }

    pub fn holds(&self, id: &str) -> bool {
        self.sections.iter().any(|section| ids(&section.stories).contains(&id))
    }

    /// The section of this name, which is opened if need be.
    pub fn section(&mut self, name: &str) -> &mut Section {
        let at = self.sections.iter().position(|section| section.name.eq_ignore_ascii_case(name));
        let at = at.unwrap_or_else(|| {
            self.sections.push(Section { name: name.into(), stories: Vec::new(), treatment: self.treatment });
            self.sections.len() - 1
        });
        &mut self.sections[at]
    }

    pub fn push(&mut self, story: ListedStory) {
        let name = self.layout.name(self.stories().len(), story.is_long).to_owned();
        self.section(&name).stories.push(story);
    }

    pub fn remove(&mut self, id: &str) {
        self.sections.iter_mut().for_each(|section| section.stories.retain(|story| story.id != id));
    }

    pub fn treat(&mut self, treatment: SummaryDepth) {
        self.treatment = Some(treatment);
        self.sections.iter_mut().for_each(|section| section.treatment = Some(treatment));
    }

    /// Cuts from the end of the paper, or fills it from the spares. A gap in the first section closes from below.
    pub fn resize(&mut self, length: usize, spares: Spares) -> Step<()> {
        let stories = self.stories();
        stories.iter().skip(length.max(1)).for_each(|story| self.remove(&story.id));
        let held = self.sections.first().map_or(0, |first| first.stories.len());
        for story in stories.iter().take(self.layout.front.min(length)).skip(held) {
            self.remove(&story.id);
            self.sections[0].stories.push(story.clone());
        }
        if stories.len() < length {
            let new = spares()?.into_iter().filter(|spare| !ids(&stories).contains(&&*spare.id));
            new.take(length - stories.len()).for_each(|story| self.push(story));
        }
        Ok(())
    }

    /// Sets every section that has changed. In a new copy of a paper that is each one, so that our calls show them all.
    pub fn save(&self) -> Step<()> {
        let has_changed = |new: &&Section| match self.saved.iter().find(|old| old.name == new.name) {
            Some(_) if self.changed == 0 => true,
            Some(old) => {
                ids(&old.stories) != ids(&new.stories) || old.treatment != new.treatment && !old.stories.is_empty()
            }
            None => !new.stories.is_empty(),
        };
        let call = |Section { name, stories, treatment }: &Section| {
            let is_rest = self.layout.front > 0 && self.layout.names[1..].last() == Some(name);
            let arguments = json!({
                "newspaper_id": self.id, "section": name, "content_ids": ids(stories), "treatment": treatment,
                "placement": is_rest.then_some(Placement::QuickRead),
            });
            (CLUSTER, arguments)
        };
        let calls = self.sections.iter().filter(has_changed).map(call).collect();
        Ok(self.transcript.run_since(self.changed, calls)?.iter().try_for_each(|call| call.required().map(drop))?)
    }

    /// Validates, reviews and publishes the draft as it stands, and says how it went. `elements` are its editorials
    /// and boxes. They name their stories, so they are made again after each change.
    pub fn publish(&self, elements: Vec<PlannedCall>, spares: Spares, mails: bool) -> Step<String> {
        let transcript = self.transcript;
        transcript.made(CLUSTER).try_for_each(|call| call.required().map(drop))?;
        transcript.run_since(self.changed, transcript.possible(elements)?)?;
        let pass = |tool: &'static str, arguments: Value| -> Step<&str> {
            let call = transcript.call_since(self.changed, tool, arguments)?;
            self.fix(call.fixes(), spares)?;
            Ok(call.required()?)
        };
        if transcript.offers("validate_and_finalize")? {
            pass("validate_and_finalize", json!({"newspaper_id": self.id}))?;
        }
        let review = if transcript.offers("chat")? { self.review(spares)? } else { String::new() };
        let delivery = mails.then_some("both");
        let published = pass("publish_newspaper", json!({"newspaper_id": self.id, "delivery_method": delivery}))?;
        let needed = transcript.calls.iter().filter(|call| call.result.is_err()).find_map(|call| call.fixes().first());
        let grown = needed.map(|fix| format!(" I added stories, because validation told me to {fix}."));
        let missing = transcript.made("discover_stories").find_map(|call| find("(?m)^(Missing: .*)", call.text()));
        let missing = missing.map(|line| format!("\n\n{line}")).unwrap_or_default();
        Ok(format!("{published}{}{review}{missing}", grown.unwrap_or_default()))
    }

    /// Asks the reviewer, and makes its fixes, until it approves or nothing more can be done.
    fn review(&self, spares: Spares) -> Step<String> {
        let transcript = self.transcript;
        let request = json!({"message": "Please review.", "newspaper_id": self.id});
        let verdict = transcript.call_since(self.changed, "chat", request.clone())?;
        verdict.required()?;
        let denials: Vec<_> =
            transcript.made("chat").filter(|it| it.arguments == request && !it.is_approval()).collect();
        if !verdict.is_approval() && denials.len() < REVIEWS {
            let fixes = verdict.fixes();
            self.fix(fixes, spares)?;
            // Nothing could be changed. After two requests for a story that can't be found, the paper goes out anyway.
            if denials.len() < 2 || fixes.is_empty() || !fixes.iter().all(|fix| matches!(fix, Fix::Add(_))) {
                transcript.call_since(transcript.calls.len(), "chat", request)?;
            }
        }
        let Some(first) = denials.first() else { return Ok(" The reviewer approved it at once.".into()) };
        let habit = first.verdict.as_ref().and_then(|verdict| verdict.habits.first());
        let habit = habit.map(|habit| format!(", for \"{habit}\"")).unwrap_or_default();
        let times = if denials.len() == 1 { "once".into() } else { format!("{} times", denials.len()) };
        Ok(format!("\n\nThe reviewer sent it back {times}{habit}."))
    }

    fn fix(&self, fixes: &[Fix], spares: Spares) -> Step<()> {
        if fixes.is_empty() {
            return Ok(());
        }
        let transcript = self.transcript;
        // A story that has been in the draft, and is no longer, was taken out for a reason.
        let placed: Vec<_> = transcript.made(CLUSTER).flat_map(|call| call.list("content_ids")).collect();
        let is_new = |story: &ListedStory| !placed.contains(&&*story.id);
        let spares = || -> Step<Vec<_>> { Ok(spares()?.into_iter().filter(is_new).collect()) };
        let mut draft = self.clone();
        let mut length = self.stories().len();
        let mut wanted = Vec::new();
        for fix in fixes {
            match fix {
                Fix::Remove(id) if draft.holds(id) => {
                    draft.remove(id);
                    length -= usize::from(draft.layout.front == 0);
                }
                Fix::Remove(_) => {}
                Fix::CutTo(stories) => length = length.min(*stories),
                Fix::GrowTo(stories) => length = length.max(*stories),
                Fix::Treat(treatment) => draft.treat(*treatment),
                Fix::Add(topic) => {
                    wanted.extend(discover(transcript, &json!({"query": topic, "count": 3}))?.into_iter().find(is_new))
                }
            }
        }
        // A story that was asked for takes the place of the weakest, so that the paper keeps its length.
        draft.resize(length.saturating_sub(wanted.len()), &spares)?;
        draft.resize(length, &|| Ok(unique([wanted.clone(), spares()?].concat())))?;
        draft.save()
    }
}

/// The ID of the draft that this call starts.
pub fn create(transcript: &Transcript, (tool, arguments): PlannedCall) -> Step<String> {
    Ok(draft_id_in(transcript.read(tool, arguments)?).ok_or("I was given no newspaper ID.")?)
}

pub fn has_begun(transcript: &Transcript) -> bool {
    transcript.made(CLUSTER).next().is_some()
}
