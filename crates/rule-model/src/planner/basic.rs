//! Makes a paper with Session 1's small tools. The agent reads the articles in its own context, chooses among them,
//! and writes each summary into a tool call. Where results get hidden, it reads a few at a time and keeps notes.

use copydesk_context::Role;
use copydesk_memory::{cosine, stems};
use copydesk_news::extract::blocks::of_markdown;
use copydesk_news::text::delimit::unfence;
use copydesk_news::text::extractive::summarise;
use copydesk_platform::text::{count, first_words, minutes, one_line, word_count};
use serde_json::json;

use super::call::{Call, PlannedCall};
use super::draft::create;
use super::plan::{MORE_STORIES, Plan};
use super::slots::{find, list, rows, unique};
use super::stories::about;
use super::transcript::{Step, Transcript, say};
use crate::themes::themes;

/// Two leads this alike report one event.
const SAME_EVENT: f32 = 0.7;
const LONG_READ_MINUTES: usize = 10;
const BATCH: usize = 5;
const READ: &str = "fetch_article_content";
const ADD: &str = "add_article_to_newspaper";
pub const TOOLS: [&str; 5] = ["fetch_hn_stories", READ, "create_newspaper_draft", ADD, "send_newspaper_email"];

/// A story, with as much of it as is known: its headline, a preview, our note or its whole text.
#[derive(Clone, Default)]
struct Candidate {
    url: String,
    title: String,
    text: String,
    minutes: usize,
    is_noted: bool,
}

pub fn is_on_offer(transcript: &Transcript) -> bool {
    transcript.sees(ADD)
}

pub fn make(transcript: &Transcript, plan: &Plan) -> Step<String> {
    if transcript.made(ADD).next().is_none() {
        write_up(transcript, plan)?;
    }
    // The server replaces a summary that fails the grounding check twice, so one more try always settles it.
    if let Some(last) = transcript.calls.iter().rposition(|call| call.tool == ADD) {
        let tries = |call: &Call| transcript.made(ADD).filter(|other| other.arguments == call.arguments).count();
        let rejected = transcript.made(ADD).filter(|call| call.result.is_err() && tries(call) == 1);
        transcript.run_since(last + 1, rejected.map(|call| (ADD, call.arguments.clone())).collect())?;
    }
    let paper = json!({"newspaper_id": transcript.made(ADD).next().map(|call| call.argument("newspaper_id"))});
    if plan.previews && transcript.offers("preview_newspaper")? {
        transcript.run(vec![("preview_newspaper", paper.clone())])?;
    }
    let sent = transcript.read("send_newspaper_email", paper)?;
    let failure = |call: &Call| Some(format!("{} ({})", call.argument("url"), call.result.as_ref().err()?));
    Ok(match transcript.made(READ).filter_map(failure).collect::<Vec<_>>() {
        none if none.is_empty() => sent.into(),
        unread => format!("{sent}\n\nMissing, {}: {}", count(unread.len(), "story", "stories"), unread.join("; ")),
    })
}

fn write_up(transcript: &Transcript, plan: &Plan) -> Step<()> {
    transcript.needs(&[READ, "send_newspaper_email"])?;
    transcript.note(plan.shown(true));
    let creation = ("create_newspaper_draft", json!({"title": plan.name()}));
    let mut urls: Vec<String> = match transcript.said.iter().find_map(|line| line.strip_prefix("Note: to read ")) {
        Some(urls) => urls.split(' ').map(String::from).collect(),
        None => transcript.made(READ).map(|call| call.argument("url").into()).collect(),
    };
    if urls.is_empty() {
        let listing = json!({"count": plan.to_list()});
        transcript.run(vec![("fetch_hn_stories", listing.clone()), creation.clone()])?;
        let listed = rows(r"^\d+\. (.*) \| \d+ points \| (.*)", transcript.read("fetch_hn_stories", listing)?);
        let mut stories: Vec<_> = listed.map(|[title, url]| Candidate { url, title, ..Candidate::default() }).collect();
        if let Some(count) = plan.read {
            stories = best(stories, count, plan, transcript);
        }
        urls = stories.into_iter().map(|story| story.url).collect();
    }
    let read = read_all(transcript, plan, &unique(urls))?;
    let paper = create(transcript, creation)?;
    let mut chosen = best(read, plan.to_print(), plan, transcript);
    if chosen.is_empty() {
        let why = transcript.made(READ).find_map(|call| call.result.as_ref().err()).map(|why| format!(" ({why})"));
        return say(format!("No article that fits could be read{}, so there is no paper.", why.unwrap_or_default()));
    }
    // A preview is enough to choose by, but not to write from, so one more page of each is read.
    let mut pages = Vec::new();
    for story in chosen.iter_mut().filter(|story| !story.is_noted) {
        let Some(call) = fetched(transcript, &story.url) else { continue };
        match &call.read_back {
            Some(text) => *story = article(&story.url, text).unwrap_or(story.clone()),
            None => pages.extend(call.next_page.clone().filter(|page| transcript.may_try(page))),
        }
    }
    transcript.run_since(transcript.calls.len(), pages)?;
    transcript.run(additions(&chosen, &paper, plan, transcript)).map(drop)
}

/// The articles that can be read. Before each further batch, it notes what it has learned of those so far.
fn read_all(transcript: &Transcript, plan: &Plan, urls: &[String]) -> Step<Vec<Candidate>> {
    let (mut read, mut unread) = (Vec::new(), Vec::new());
    for url in urls {
        let call = fetched(transcript, url);
        match recall(transcript, url).or_else(|| article(url, call?.shown())) {
            Some(story) => read.push(story),
            None if call.is_some_and(|call| call.result.is_err()) => {}
            None => unread.push((READ, json!({"url": url}))),
        }
    }
    if let Some(size) = plan.batch.or(transcript.forgets.then_some(BATCH)).filter(|_| !unread.is_empty()) {
        transcript.note(format!("Note: to read {}", urls.join(" ")));
        for story @ Candidate { url, title, minutes, .. } in read.iter().filter(|story| !story.is_noted) {
            let summary = one_line(&summary(story, plan, transcript));
            transcript.note(format!("Note: {url} | {minutes} min | {} | {summary}", title.replace('|', "/")));
        }
        unread.truncate(size);
    }
    transcript.run_since(transcript.calls.len(), unread).map(|_| read)
}

fn fetched<'a>(transcript: &'a Transcript, url: &str) -> Option<&'a Call> {
    transcript.made(READ).rfind(|call| call.argument("url") == url)
}

fn summary(story: &Candidate, plan: &Plan, transcript: &Transcript) -> String {
    match story.is_noted {
        true => story.text.clone(),
        false => summarise(&story.title, &story.text, plan.treatment.unwrap_or_default(), transcript.embedder).summary,
    }
}

fn additions(chosen: &[Candidate], paper: &str, plan: &Plan, transcript: &Transcript) -> Vec<PlannedCall> {
    let titles: Vec<_> = chosen.iter().map(|story| story.title.clone()).collect();
    let subjects = if plan.by_subject { themes(&titles, transcript.embedder, 4, 4) } else { Vec::new() };
    let section = |at: usize| match subjects.iter().find(|theme| theme.members.contains(&at)) {
        Some(theme) => &theme.name,
        None if plan.by_subject => MORE_STORIES,
        None => plan.sections.name(at, chosen[at].minutes >= LONG_READ_MINUTES),
    };
    let names: Vec<_> = subjects.iter().map(|theme| &theme.name).chain(&plan.sections.names).collect();
    let mut print_order: Vec<_> = (0..chosen.len()).collect();
    print_order.sort_by_key(|at| names.iter().position(|name| *name == section(*at)));
    let addition = |at: usize| {
        let Candidate { title, url, .. } = &chosen[at];
        let content = summary(&chosen[at], plan, transcript);
        (ADD, json!({"newspaper_id": paper, "section": section(at), "title": title, "content": content, "url": url}))
    };
    print_order.into_iter().map(addition).collect()
}

/// The stories that the plan allows and that are nearest the reader's interests, helped by their place in the list,
/// with each event once and the interests taking turns.
fn best(stories: Vec<Candidate>, count: usize, plan: &Plan, transcript: &Transcript) -> Vec<Candidate> {
    let embedder = transcript.embedder;
    let interests = interests(transcript);
    let leads: Vec<_> =
        stories.iter().map(|story| format!("{}.\n{}", story.title, first_words(&story.text, 110))).collect();
    let vectors = embedder.embed(&leads).zip(embedder.embed_queries(&interests));
    let affinity = |story: usize, interest: usize| match &vectors {
        Some((leads, interests)) => cosine(&leads[story], &interests[interest]),
        None => {
            let said = stems(&leads[story]);
            let wanted = stems(&interests[interest]);
            0.4 * wanted.iter().filter(|stem| said.contains(stem)).count() as f32 / wanted.len().max(1) as f32
        }
    };
    let score = |story: usize| {
        let nearest = (0..interests.len()).map(|at| (affinity(story, at), at)).max_by(|a, b| a.0.total_cmp(&b.0));
        let (affinity, interest) = nearest.unwrap_or_default();
        (story, interest, affinity + 0.2 * (1.0 - story as f32 / stories.len() as f32))
    };
    let mut open: Vec<_> = (0..stories.len()).map(score).collect();
    for (topic, is_wanted) in plan.topic.iter().map(|it| (it, true)).chain(plan.without.iter().map(|it| (it, false))) {
        let near = about(topic, &leads, embedder);
        open.retain(|(story, ..)| near.iter().any(|(at, _)| at == story) == is_wanted);
    }
    let mut chosen = Vec::new();
    while chosen.len() < count && !open.is_empty() {
        open.sort_by(|a, b| b.2.total_cmp(&a.2));
        let (story, interest, _) = open.remove(0);
        // When all that were read are to be printed, none can be spared as a second report.
        let is_needed = stories.len() <= count;
        open.retain(|other| {
            is_needed || vectors.as_ref().is_none_or(|(leads, _)| cosine(&leads[story], &leads[other.0]) < SAME_EVENT)
        });
        open.iter_mut().filter(|other| other.1 == interest).for_each(|other| other.2 *= 0.8);
        chosen.push(stories[story].clone());
    }
    chosen
}

fn article(url: &str, result: &str) -> Option<Candidate> {
    let page = unfence(result).unwrap_or(result.trim_start_matches("<page>\n"));
    let title = page.lines().next()?.trim_start_matches("# ").into();
    let text = of_markdown(page).map_or_else(|_| page.into(), |page| page.text);
    Some(Candidate { url: url.into(), title, minutes: minutes(word_count(&text)), text, is_noted: false })
}

fn recall(transcript: &Transcript, url: &str) -> Option<Candidate> {
    let note = transcript.said.iter().find_map(|line| line.strip_prefix(&format!("Note: {url} | ")))?;
    let [minutes, title, text] = rows(r"^(\d+) min \| (.*?) \|(.*)", note).next()?;
    Some(Candidate { url: url.into(), title, text, minutes: minutes.parse().ok()?, is_noted: true })
}

/// The interests that the system prompt gives.
pub fn interests(transcript: &Transcript) -> Vec<String> {
    let system = transcript.request.messages.iter().find(|message| message.role == Role::System);
    let listed = system.and_then(|system| find(r"interests:\s*(.+)", &system.text));
    listed.filter(|listed| listed != "none yet").map(|listed| list(&listed)).unwrap_or_default()
}
