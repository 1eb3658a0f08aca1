//! The workflows of the smart tools: brief, deep dive, follow and research. The planner sees IDs and titles, and never
//! an article. Each chooses its stories only while no section is set, so it never needs an early result again.

use copydesk_paper::SummaryDepth;
use copydesk_platform::text::first_words;
use copydesk_writing::prompts::Angle;
use serde_json::{Value, json};

use super::call::{Call, PlannedCall};
use super::draft::{Draft, create, has_begun};
use super::plan::{MORE_STORIES, Plan};
use super::reviewer::ABOUT_ONE_STORY;
use super::slots::{capitalised, find};
use super::stories::{ListedStory, allowed, bulleted, described, discover, headlines, ids, on_topics};
use super::transcript::{NextAction, Step, Transcript, say};
use crate::themes::themes;

/// The tools that any paper is made with.
pub const TOOLS: [&str; 5] =
    ["discover_stories", "create_newspaper", "add_content_cluster", "validate_and_finalize", "publish_newspaper"];
const MAX_THEMES: usize = 4;
/// The stories in a follow-up's section, or in one step of research.
const FEW: usize = 3;

/// A brief, or a deep dive, which has its stories in themes and an editorial on each.
pub fn make(transcript: &Transcript, plan: &Plan) -> Step<String> {
    let search = json!({"query": plan.topic, "count": plan.to_list()});
    let spares = || candidates(transcript, plan, &search);
    let treatment = plan.treatment.or(plan.is_deep_dive.then_some(SummaryDepth::Detailed));
    let mut draft = Draft::after(&transcript.calls, transcript, treatment);
    if !plan.is_deep_dive {
        draft.layout = plan.sections.clone();
    }
    if !has_begun(transcript) {
        transcript.note(plan.shown(false));
        let creation = json!({"title": plan.name(), "type": plan.is_deep_dive.then_some("deep_dive")});
        draft.id = begin(transcript, &search, creation)?;
        match plan.is_deep_dive {
            true => group_in_themes(transcript, &mut draft, spares()?, plan.to_print())?,
            false => plan.sections.names.iter().for_each(|name| _ = draft.section(name)),
        }
        draft.resize(plan.to_print(), &spares)?;
        draft.save()?;
    }
    draft.publish(if plan.is_deep_dive { theme_elements(&draft) } else { Vec::new() }, &spares, plan.mails)
}

/// Discovers stories and starts a draft, in one turn.
fn begin(transcript: &Transcript, search: &Value, creation: Value) -> Step<String> {
    transcript.needs(&["publish_newspaper"])?;
    transcript.run(vec![("discover_stories", search.clone()), ("create_newspaper", creation.clone())])?;
    create(transcript, ("create_newspaper", creation))
}

/// The discovered stories that the plan allows. There is at least one.
fn candidates(transcript: &Transcript, plan: &Plan, search: &Value) -> Step<Vec<ListedStory>> {
    let mut stories = allowed(transcript, discover(transcript, search)?, &plan.without)?;
    if plan.asks_about_each && transcript.offers("chat")? {
        // The costly way to use a sub-agent: one question for every story.
        let question =
            |it: &ListedStory| ("chat", json!({"message": format!("{ABOUT_ONE_STORY}{} {}", it.id, it.title)}));
        let mut verdicts = transcript.run(stories.iter().map(question).collect())?.into_iter();
        stories.retain(|_| verdicts.next().is_some_and(Call::is_approval));
    }
    if stories.is_empty() && !has_begun(transcript) {
        transcript.read("discover_stories", search.clone())?;
        return say("No new story fits that, so there is no paper.");
    }
    Ok(stories)
}

fn group_in_themes(
    transcript: &Transcript,
    draft: &mut Draft,
    mut ranked: Vec<ListedStory>,
    wanted: usize,
) -> Step<()> {
    ranked.truncate(wanted.max(30));
    let past = json!({"query": ranked[0].title, "context_type": "newspapers", "limit": 3});
    let looks = vec![("quick_look", json!({"content_ids": ids(&ranked)})), ("search_context", past)];
    transcript.run(transcript.possible(looks)?)?;
    // A headline with its tags clusters better than one without.
    let tagged = described(transcript, &ranked)?;
    let tagged: Vec<_> = tagged.iter().filter_map(|text| text.lines().next()).map(String::from).collect();
    let count = wanted.div_ceil(3).min(MAX_THEMES);
    for theme in themes(&tagged, transcript.embedder, count, wanted.div_ceil(count)) {
        draft.section(&theme.name).stories = theme.members.iter().map(|at| ranked[*at].clone()).collect();
    }
    Ok(())
}

fn theme_elements(draft: &Draft) -> Vec<PlannedCall> {
    let paper = &draft.id;
    let element = |kind: &str, place: Option<&str>| {
        ("add_editorial_element", json!({"newspaper_id": paper, "element_type": kind, "placement": place}))
    };
    let angles = [Angle::Analytical, Angle::Skeptical, Angle::ForwardLooking, Angle::Educational];
    let themed = draft.sections.iter().filter(|section| section.name != MORE_STORIES && section.stories.len() > 1);
    let of_themes = themed.zip(angles).flat_map(|(section, angle)| {
        let ids = ids(&section.stories);
        let links = json!({"newspaper_id": paper, "article_title": ids[0], "related_titles": ids[1..]});
        let place = Some(&*section.name);
        [
            editorial(paper, &section.stories, angle, place),
            element("resource_box", place),
            ("link_related_articles", links),
        ]
    });
    of_themes.chain([element("theme_highlight", None), element("stats_callout", None)]).collect()
}

fn editorial(paper: &str, stories: &[ListedStory], angle: Angle, place: Option<&str>) -> PlannedCall {
    let arguments = json!({"newspaper_id": paper, "content_ids": ids(stories), "angle": angle, "placement": place});
    ("create_editorial_synthesis", arguments)
}

/// What is new on one topic, set against what was printed before.
pub fn follow(transcript: &Transcript, topic: &str) -> Step<String> {
    if topic.is_empty() {
        return say("Name what to follow, as in `/follow the lunar lander`.");
    }
    let search = json!({"query": topic, "count": 8});
    let standing = format!("`/prefer Keep following {topic}` brings it to later papers.");
    let mut draft = Draft::after(&transcript.calls, transcript, Some(SummaryDepth::Detailed));
    if !has_begun(transcript) {
        let recall = json!({"query": topic, "limit": 5});
        let calls = transcript.run(vec![("search_context", recall.clone()), ("discover_stories", search.clone())])?;
        let mut new = discover(transcript, &search)?;
        new.truncate(FEW);
        // A search always has a nearest story, which need not be on the topic.
        let mut past = headlines(transcript.call_since(0, "search_context", recall)?.text());
        past.retain(|story| story.title.ends_with("printed)") && !ids(&new).contains(&&*story.id));
        let past: Vec<_> =
            on_topics(transcript, &past, &[topic.into()])?.into_iter().take(FEW).map(|it| it.0).collect();
        if new.is_empty() {
            let why = calls[1].result.as_ref().err().map(|why| format!(" ({why})")).unwrap_or_default();
            let known = if past.is_empty() { String::new() } else { format!("\n\nPrinted before:{}", bulleted(&past)) };
            return say(format!(
                "I found nothing new on \"{topic}\"{why}, so there is no follow-up. {standing}{known}"
            ));
        }
        let creation = json!({"title": "The Follow-Up", "subtitle": first_words(topic, 12), "type": "follow_up"});
        draft.id = create(transcript, ("create_newspaper", creation))?;
        draft.section("What Changed").stories = new;
        draft.treatment = Some(SummaryDepth::Technical);
        draft.section("Deep Analysis").stories = past;
        draft.save()?;
    }
    let elements = vec![editorial(&draft.id, &draft.stories(), Angle::ForwardLooking, None)];
    Ok(format!("{}\n\n{standing}", draft.publish(elements, &|| discover(transcript, &search), false)?))
}

/// Builds a paper a section at a time, and asks the reader what to do after each.
pub fn research(transcript: &Transcript, topic: &str) -> Step<String> {
    let mut answers = transcript.answers.iter().map(|(answer, _)| *answer);
    let mut ask = |question: String| answers.next().ok_or(NextAction::Ask(question));
    let topic = if topic.is_empty() { ask("What shall we research?".into())? } else { topic };
    let treatment = match ask(format!("How deep shall I go on {topic}: **brief**, **detailed** or **technical**?"))? {
        depth if find(r"\b(tech|deep)", depth).is_some() => SummaryDepth::Technical,
        depth if find(r"\b(brief|short|quick)", depth).is_some() => SummaryDepth::Brief,
        _ => SummaryDepth::Detailed,
    };
    let is_done =
        |answer: &&str| find(r"^(publish|done|enough|finish|stop|no|that's all|that is all)\b", answer).is_some();
    let is_turn =
        |answer: &&str| !is_done(answer) && find(r"^(go on|more|continue|yes|keep going|deeper)\W*$", answer).is_none();
    let turn = answers
        .clone()
        .rfind(is_turn)
        .and_then(|it| find(r"^(?:(?:turn|switch|go) to |what about |now |try )?(.+)", it));
    let angle = turn.as_deref().unwrap_or(topic);
    let step = transcript.answers.last().map_or(0, |(_, calls)| *calls);
    let before = Draft::after(&transcript.calls[..step], transcript, Some(treatment));
    let search = json!({"query": angle, "count": (before.stories().len() + 8).min(50)});
    let found = || -> Step<Vec<_>> {
        Ok(discover(transcript, &search)?.into_iter().filter(|story| !before.holds(&story.id)).collect())
    };
    if answers.any(|answer| is_done(&answer)) {
        let draft = Draft::after(&transcript.calls, transcript, Some(treatment));
        let elements = vec![editorial(&draft.id, &draft.stories(), Angle::Educational, None)];
        return match has_begun(transcript) {
            true => draft.publish(elements, &found, false),
            false => say("We found no stories, so there is nothing to publish."),
        };
    }
    let creation = json!({"title": "The Research Desk", "subtitle": first_words(topic, 12), "type": "thematic"});
    let mut draft = before.clone();
    draft.id = begin(transcript, &search, creation)?;
    let new: Vec<_> = found()?.into_iter().take(FEW).collect();
    let section = first_words(&capitalised(angle), 8);
    draft.section(&section).stories.extend(new.clone());
    draft.save()?;
    let report = match new.is_empty() {
        true => format!("I found nothing more on {angle}."),
        false => format!("Added to {section}:{}", bulleted(&new)),
    };
    Err(NextAction::Ask(format!("{report}\n\nShall I **go on**, turn to another angle (name it), or **publish**?")))
}
