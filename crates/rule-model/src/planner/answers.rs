//! Answers that change no paper: about its stories, the archive, the reader's interests and the editor itself.
//! A question that they don't fit is declined, and never answered with the nearest thing.

use copydesk_context::{count_message, count_tool};
use copydesk_news::text::words::{share, terms};
use copydesk_news::text::{delimit, passages};
use copydesk_platform::text::{count, thousands};
use copydesk_writing::EVERYDAY;
use serde_json::json;

use super::paper::{NO_PAPER, contents, latest, named, preview};
use super::router::{Clause, Intent};
use super::slots::{list, rows};
use super::stories::{Evidence, ListedStory, bulleted, discover, headlines, ids};
use super::transcript::{NextAction, Step, Transcript};
use super::{assistant, basic};

const WHO: &str = "I am the built-in editor: rules, not a language model";
/// The share of a question's telling words that a passage must have.
const ANSWERED: f32 = 0.66;

pub fn answer(transcript: &Transcript, clause: &Clause) -> Step<String> {
    let subject = &clause.subject;
    match clause.intent {
        errand if errand.is_errand() => assistant::answer(transcript, clause),
        // These take no subject, so words that are left over ask for something else.
        Intent::Contents | Intent::Past | Intent::Tools | Intent::Cost | Intent::ShowInterests
            if !subject.is_empty() =>
        {
            last_resort(transcript, clause)
        }
        // In Session 3 the reader's preferences are another agent's business.
        Intent::ShowInterests | Intent::AddInterests | Intent::RemoveInterests | Intent::Prefer
            if transcript.sees("chat") && !transcript.sees("read_interests") =>
        {
            if clause.intent == Intent::Prefer && clause.is_guess {
                transcript.confirm(&format!("keep \"{}\" as a habit", clause.text))?;
            }
            transcript.relay("chat", json!({"message": transcript.task}))
        }
        Intent::ShowInterests => transcript.relay("read_interests", json!({})),
        Intent::AddInterests => transcript.relay("add_interests", json!({"topics": list(subject)})),
        Intent::RemoveInterests => transcript.relay("remove_interests", json!({"topics": list(subject)})),
        Intent::Prefer => Ok(format!("I can't store a habit in this session. `/prefer {}` does.", clause.text)),
        Intent::Mail => match latest(transcript).ok_or(NO_PAPER)? {
            id if basic::is_on_offer(transcript) => {
                transcript.relay("send_newspaper_email", json!({"newspaper_id": id}))
            }
            id => transcript.relay("publish_newspaper", json!({"newspaper_id": id, "delivery_method": "email"})),
        },
        Intent::Search if clause.is_question && clause.is_guess => last_resort(transcript, clause),
        Intent::Search => search(transcript, subject),
        Intent::Tell => tell(transcript, clause),
        Intent::Contents => {
            let heading = preview(transcript, "structure")?.lines().next().unwrap_or_default();
            Ok(heading.to_owned() + &bulleted(&contents(transcript)?.stories()))
        }
        Intent::Why => why(transcript, clause),
        Intent::Past => past(transcript),
        Intent::Tools => {
            let names: Vec<_> = transcript.request.tools.iter().map(|tool| format!("`{}`", tool.name)).collect();
            Ok(format!("I am offered {}. {}", count(names.len(), "tool", "tools"), names.join(", ")))
        }
        Intent::Cost => {
            let request = transcript.request;
            let tokens = request.tools.iter().map(count_tool).chain(request.messages.iter().map(count_message));
            let tokens = thousands(tokens.sum::<u32>());
            Ok(format!("My context holds {tokens} tokens, and I see no more. The meter has the whole run's cost."))
        }
        Intent::Hello => Ok(format!("{WHO}. Ask \"what can you do?\", or connect a real model with `/model`.")),
        Intent::Leave if clause.is_question => {
            Ok("That is a question, so I changed nothing. To have it done, say it as a request.".into())
        }
        Intent::Leave => Ok("Understood: I changed nothing.".into()),
        _ => last_resort(transcript, clause),
    }
}

/// A story may answer a question. Anything else is refused, with the nearest thing that can be done.
fn last_resort(transcript: &Transcript, clause: &Clause) -> Step<String> {
    if (clause.is_question || clause.intent == Intent::Question)
        && latest(transcript).is_some()
        && let Some(passage) = passage(transcript, &clause.text)?
    {
        return Ok(passage);
    }
    let nearest = if clause.nearest.is_empty() { "what can you do" } else { clause.nearest };
    let nearest = nearest.replace('X', "…").replace('N', "5");
    let refusal = if clause.is_question { "I can't answer that, and changed nothing" } else { "I can't do that" };
    Err(NextAction::Decline(format!("{WHO}. {refusal}. Try \"{nearest}\", or connect a real model with `/model`.")))
}

/// The stories that a clause surely names. Any other word in a question asks for a fact, which a summary need not hold.
fn surely_named(transcript: &Transcript, clause: &Clause) -> Step<Vec<ListedStory>> {
    let needed = if clause.is_question { Evidence::Subject } else { Evidence::Most };
    Ok(named(transcript, clause)?.into_iter().filter(|(_, fit)| fit.evidence >= needed).map(|(it, _)| it).collect())
}

fn tell(transcript: &Transcript, clause: &Clause) -> Step<String> {
    let named = surely_named(transcript, clause)?;
    let Some((story, others)) = named.split_first() else {
        return last_resort(transcript, clause).map_err(|action| match action {
            NextAction::Decline(_) if !clause.is_guess && !clause.subject.is_empty() => {
                format!("I found nothing in the paper on \"{}\".", clause.subject).into()
            }
            action => action,
        });
    };
    let others = if others.is_empty() { String::new() } else { format!("\n\nAlso:{}", bulleted(others)) };
    Ok(format!("**{}**\n\n{}{others}", story.title, summary(transcript, story)?))
}

/// A story's summary as it was printed. In Session 1 that is what we wrote ourselves.
fn summary(transcript: &Transcript, story: &ListedStory) -> Step<String> {
    if basic::is_on_offer(transcript) {
        let written = transcript.earlier_calls.iter().rfind(|call| call.argument("title") == story.title);
        return Ok(written.map_or("", |call| call.argument("content")).into());
    }
    let page = preview(transcript, "full")?;
    let is_heading = |line: &str| line.starts_with(char::is_numeric) && line.ends_with(&story.title);
    let lines = page.lines().skip_while(|line| !is_heading(line)).skip(2).take_while(|line| !line.is_empty());
    Ok(lines.filter(|line| !line.starts_with("http")).take(1).collect())
}

/// The passage of a printed story that answers a question. Session 1 has the articles in its context.
fn passage(transcript: &Transcript, question: &str) -> Step<Option<String>> {
    let stories = contents(transcript)?.stories();
    let found = if transcript.offers("quick_look")? {
        let found = transcript.read("quick_look", json!({"content_ids": ids(&stories), "question": question}))?;
        headlines(found).pop().zip(found.lines().nth(1)).map(|(story, text)| (story.title, text.trim().to_owned()))
    } else {
        let pages = transcript.earlier_calls.iter().filter_map(|call| delimit::unfence(call.text()));
        let pages = pages.filter_map(|page| page.strip_prefix("# ")?.split_once('\n'));
        let pages: Vec<_> = pages.filter(|(title, _)| stories.iter().any(|story| story.title == *title)).collect();
        passages::answering_among(question, &pages, transcript.embedder)
            .map(|(at, text)| (pages[at].0.to_owned(), text))
    };
    let asked = &terms(question) - &terms(&format!("{EVERYDAY} much many"));
    let found = found.filter(|(title, text)| share(&asked, &terms(&format!("{title} {text}"))) >= ANSWERED);
    Ok(found.map(|(title, text)| format!("The nearest text is in **{title}**:\n\n> {text}")))
}

fn why(transcript: &Transcript, clause: &Clause) -> Step<String> {
    let named = surely_named(transcript, clause)?;
    if named.is_empty() && !clause.subject.is_empty() {
        return last_resort(transcript, clause);
    } else if basic::is_on_offer(transcript) {
        let interests = basic::interests(transcript).join(", ");
        return Ok(format!(
            "I chose the stories nearest your interests ({interests}), helped by their place in the list."
        ));
    }
    let is_asked = |line: &&str| {
        !line.starts_with("- ") || named.is_empty() || named.iter().any(|story| line.contains(&story.title))
    };
    Ok(preview(transcript, "reasons")?.lines().filter(is_asked).collect::<Vec<_>>().join("\n"))
}

fn past(transcript: &Transcript) -> Step<String> {
    let is_ours = |id: &str| {
        transcript
            .earlier_calls
            .iter()
            .any(|call| call.argument("newspaper_id") == id && call.tool == "publish_newspaper")
    };
    let recent = json!({"query": "", "context_type": "newspapers", "days_back": 14, "limit": 10});
    let papers = rows(r"^(np_\w+) (.*?)(?:, led by|$)", transcript.read("search_context", recent)?);
    let mut answer = Vec::new();
    for [id, name] in papers.filter(|[id, _]| !is_ours(id)).take(3) {
        let outline = transcript.look("preview_newspaper", json!({"newspaper_id": id, "preview_type": "structure"}))?;
        answer.push(format!("{name}:{}", bulleted(&headlines(outline))));
    }
    answer.extend(answer.is_empty().then(|| "The archive has no other paper from the last two weeks.".into()));
    Ok(answer.join("\n\n"))
}

/// Searches the archive, and the wire too if the archive has nothing.
fn search(transcript: &Transcript, query: &str) -> Step<String> {
    let listed = |place, found: Vec<ListedStory>| (!found.is_empty()).then(|| format!("{place}:{}", bulleted(&found)));
    let archived = headlines(transcript.read("search_context", json!({"query": query}))?);
    let mut answer = listed("The nearest in the archive", archived);
    if answer.is_none() && transcript.offers("discover_stories")? {
        let new = discover(transcript, &json!({"query": query, "count": 5}))?;
        answer = listed("Not in the archive, but on the wire", new);
    }
    Ok(answer.unwrap_or(format!("I found nothing on \"{query}\".")))
}
