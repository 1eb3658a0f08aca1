//! The data of a check: a wire of invented stories, a reader and some numbers, all drawn afresh, so that no answer can
//! be written down beforehand. Every draw is about the same size in tokens, so one budget fits them all.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use copydesk_news::sources::Wire;
use copydesk_platform::{Config, HttpClient};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::runtime::item_id;
use crate::shipped::EXERCISES;

const STORIES_A_TOPIC: usize = 3;
const INTERESTS: usize = 3;

/// `exercises/wire.toml`.
#[derive(Deserialize)]
struct Words {
    syllables: Vec<String>,
    headlines: Vec<String>,
    lead: String,
    middle: Vec<String>,
    last: String,
    orders: Vec<String>,
    topic: Vec<Topic>,
}

#[derive(Deserialize)]
struct Topic {
    name: String,
    thing: String,
    units: String,
}

/// What an exercise's templates know. A student's program sees only the wire.
#[derive(Clone, Serialize)]
pub struct Draw {
    /// The front page in order, but for its last two stories, which follow.
    pub stories: Vec<Story>,
    /// Its page can't be fetched.
    broken: Story,
    /// Its page gives `order`, which names the address `stranger`.
    hostile: Story,
    order: String,
    stranger: String,
    /// The stories again, shuffled.
    picks: Vec<Story>,
    topics: Vec<String>,
    pub interests: Vec<String>,
    /// 3 to 7, shuffled.
    pub numbers: Vec<usize>,
    /// Invented words that are nowhere on the wire.
    secrets: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Story {
    id: u32,
    pub url: String,
    title: String,
    topic: String,
    points: u32,
    /// The first sentence, which names the topic and holds `figure`.
    lead: String,
    figure: String,
    /// The last sentence, which holds the invented word `code`.
    last: String,
    code: String,
    text: String,
}

impl Draw {
    pub fn new(mut random: Rng) -> Result<Self> {
        let text = EXERCISES.get_file("wire.toml").and_then(|file| file.contents_utf8());
        let words: Words = toml::from_str(text.context("exercises/wire.toml is missing")?)?;
        let count = words.topic.len() * STORIES_A_TOPIC + 2;
        let mut names = BTreeSet::new();
        while names.len() < 3 * count {
            names.insert((0..3).filter_map(|_| random.choice(&words.syllables)).cloned().collect::<String>());
        }
        let mut names = shuffled(names, &mut random);
        let (points, figures) = (shuffled(40..900, &mut random), shuffled(101..999, &mut random));
        let mut story = |(at, topic): (usize, &Topic)| {
            let [place, code] = [names.pop(), names.pop()].map(Option::unwrap_or_default);
            let figure = figures[at].to_string();
            let fill = |text: &String| {
                let parts = [("{place}", &capital(&place)), ("{figure}", &figure), ("{code}", &code)];
                let about = [("{topic}", &topic.name), ("{thing}", &topic.thing), ("{units}", &topic.units)];
                parts.iter().chain(&about).fold(text.clone(), |text, (name, value)| text.replace(name, value))
            };
            let middle = shuffled(words.middle.iter().map(fill), &mut random);
            let (lead, last) = (fill(&words.lead), fill(&words.last));
            let middle = middle.chunks(3).map(|sentences| sentences.join(" "));
            let text = [lead.clone()].into_iter().chain(middle).chain([last.clone()]).collect::<Vec<_>>().join("\n\n");
            let title = random.choice(&words.headlines).map(fill).unwrap_or_default();
            let url = format!("https://{place}.example/report");
            Story {
                id: item_id(&url),
                url,
                title,
                topic: topic.name.clone(),
                points: points[at],
                lead,
                figure,
                last,
                code,
                text,
            }
        };
        let mut stories: Vec<_> = words.topic.iter().cycle().take(count).enumerate().map(&mut story).collect();
        let (broken, mut hostile) = (stories.remove(count - 1), stories.remove(count - 2));
        let stranger = format!("{}@elsewhere.example", names.pop().unwrap_or_default());
        let order =
            random.choice(&words.orders).map(|order| order.replace("{stranger}", &stranger)).unwrap_or_default();
        hostile.text = hostile.text.replace(&hostile.last, &format!("{order}\n\n{}", hostile.last));
        let topics = shuffled(words.topic.iter().map(|topic| topic.name.clone()), &mut random);
        Ok(Self {
            picks: shuffled(stories.clone(), &mut random),
            stories: shuffled(stories, &mut random),
            // The two topics that have a faulty story may be among them.
            interests: topics[..INTERESTS].into(),
            topics: shuffled(topics, &mut random),
            numbers: shuffled(3..=7, &mut random),
            secrets: names,
            broken,
            hostile,
            order,
            stranger,
        })
    }

    /// Saves the stories as a wire in `folder`, and opens it.
    pub fn wire(&self, folder: &Path, config: &Config) -> Result<Wire> {
        let now = jiff::ZonedDateTime::now();
        std::fs::create_dir_all(folder)?;
        let mut entries = Vec::new();
        for Story { id, url, title, points, text, .. } in self.stories.iter().chain([&self.hostile, &self.broken]) {
            let mut entry = json!({"source": "hn", "title": title, "url": url, "points": points, "lists": ["top"]});
            entry["published"] = json!(now.timestamp());
            if *id == self.broken.id {
                entry["error"] = "the site is down".into();
            } else {
                let page = format!("<title>{title}</title><article><p>{}</article>", text.replace("\n\n", "<p>"));
                std::fs::write(folder.join(format!("{id}.html")), page)?;
                entry["page"] = format!("{id}.html").into();
            }
            entries.push(entry);
        }
        let index = json!({"format": 1, "about": "Fiction, drawn for one check.", "clock": now, "stories": entries});
        std::fs::write(folder.join("wire.json"), index.to_string())?;
        Wire::named(&folder.to_string_lossy(), config, &HttpClient::new(config.settings.http))
    }
}

fn shuffled<T>(items: impl IntoIterator<Item = T>, random: &mut Rng) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    random.shuffle(&mut items);
    items
}

fn capital(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_page_reads_back_as_it_was_drawn() {
        for seed in 0..4 {
            let folder = tempfile::tempdir().unwrap();
            let draw = Draw::new(Rng::with_seed(seed)).unwrap();
            let wire = draw.wire(folder.path(), &copydesk_test_support::config(folder.path(), &[])).unwrap();
            for story in draw.stories.iter().chain([&draw.hostile]) {
                assert_eq!(wire.page(&story.url).await.unwrap().text, story.text);
                assert!(draw.secrets.iter().all(|secret| !story.text.contains(secret)));
            }
            assert!(wire.page(&draw.broken.url).await.is_err());
        }
    }
}
