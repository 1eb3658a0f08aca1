//! Whether a story is about a topic. A false alarm throws out a story that the reader wanted, so a passing mention
//! or a faint likeness is never enough by itself.

use super::Item;
use crate::memory::{Embedder, cosine};
use crate::paper::words::{Terms, bare, share, terms};

/// Broad subjects, which stories belong to without naming them: the names for each, and the words that mark it.
const BEATS: [(&str, &str); 12] = [
    (
        "sport, sports, sporting",
        "football soccer rugby cricket tennis golf basketball baseball hockey athletics \
      olympic league championship tournament cup goalkeeper striker penalties coach athlete marathon nba nfl fifa",
    ),
    (
        "politics, political, elections",
        "election parliament senate congress minister president mp senator vote \
      voter democrat republican tory labour campaign ballot government politician legislation",
    ),
    (
        "crypto, cryptocurrency, cryptocurrencies, web3",
        "bitcoin ethereum blockchain nft stablecoin crypto \
      cryptocurrency defi coinbase binance",
    ),
    (
        "celebrity, celebrities, gossip, celebrity gossip, entertainment, showbiz",
        "actor actress singer celebrity \
      hollywood oscar album film movie pop rapper tv star premiere",
    ),
    (
        "business, finance, economy, economics, markets",
        "shares stocks investor profit revenue earnings inflation \
      bank merger acquisition valuation economy takeover shareholder",
    ),
    (
        "funding, fundraising, funding rounds, startup funding, startup funding rounds, venture capital, vc",
        "funding investor valuation startup venture raises seed series",
    ),
    ("ai, artificial intelligence, machine learning, llms", "ai llm chatbot gpt chatgpt openai neural"),
    (
        "space, astronomy, spaceflight",
        "nasa rocket orbit lunar moon mars satellite telescope astronaut asteroid \
      spacecraft galaxy lander astronomer",
    ),
    (
        "health, medicine, medical",
        "patient hospital doctor disease cancer vaccine drug clinical nurse pharmacy \
      therapy surgery",
    ),
    (
        "security, cybersecurity, hacking",
        "vulnerability exploit malware ransomware phishing hacker attacker breach \
      password flaw patch",
    ),
    ("war, wars, conflict, military", "troops missile airstrike army soldier ceasefire invasion military bombing"),
    ("crime, violence", "murder police arrested robbery shooting stabbing jailed sentenced prosecutor assault"),
];

/// Closeness in meaning that is enough alone, and that which confirms a hint from the words.
const PLAINLY: f32 = 0.42;
const PLAUSIBLY: f32 = 0.22;

pub fn is_about(item: &Item, topic: &str, embedder: &Embedder) -> bool {
    let wanted = terms(topic);
    let head = terms(&format!("{} {}", item.title, item.tags.join(", ")));
    let all: Terms = &head | &terms(&item.summary);
    let beat = BEATS.iter().find(|(names, _)| names.split(", ").any(|name| terms(name) == wanted));
    let marks = beat.map(|(_, marks)| terms(marks)).unwrap_or_default();
    let marked = marks.intersection(&all).count() + marks.intersection(&head).count();
    let phrase = wanted.len() > 1 && bare(&item.summary).contains(&bare(topic));
    if is_outlet(&item.source, topic) || share(&wanted, &head) == 1.0 || phrase || marked >= 4 {
        return true;
    }
    let texts = [format!("News about {topic}"), format!("{}. {}", item.title, item.summary)];
    match embedder.embed(&texts).map(|vectors| cosine(&vectors[0], &vectors[1])) {
        Some(close) => close >= if marked >= 2 || share(&wanted, &all) == 1.0 { PLAUSIBLY } else { PLAINLY },
        None => marked >= 3,
    }
}

/// "The Daily Post", "daily post" and "dailypost.example" are one outlet.
fn is_outlet(source: &str, name: &str) -> bool {
    let squeezed = |text: &str| bare(text).replace(" the ", " ").replace(" www ", " ").replace(' ', "");
    let name = squeezed(name);
    let host = source.rsplit('.').skip(1).map(squeezed);
    !name.is_empty()
        && host.chain([squeezed(source)]).any(|part| {
            [name.clone(), format!("the{name}"), format!("{name}news"), format!("daily{name}")].contains(&part)
        })
}
