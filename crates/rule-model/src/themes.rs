//! Clusters ranked headlines into a deep dive's sections. The tightest cluster is taken first, then the tightest of
//! what is left, so a headline that belongs nowhere is left out and never pads a theme.

use copydesk_memory::{Embedder, cosine};
use copydesk_news::text::words::{Terms, terms, words};
use copydesk_writing::EVERYDAY;

/// How alike, on average, a headline must be to a theme's members to join them.
const BELONGS: f32 = 0.2;

/// A cluster of headlines, which becomes a section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Theme {
    pub name: String,
    /// Indexes into the headlines, in their ranked order.
    pub members: Vec<usize>,
}

struct Headline<'a> {
    text: &'a str,
    tags: Vec<&'a str>,
    terms: Terms,
}

/// Each title may end in tags: "Headline [clean energy, science]". Unrelated titles give one plain section.
pub fn themes(titles: &[String], embedder: &Embedder, max_themes: usize, per_theme: usize) -> Vec<Theme> {
    let headlines: Vec<_> = titles.iter().map(|title| Headline::read(title)).collect();
    let alike = similarity(&headlines, embedder);
    let mut free: Vec<_> = (0..titles.len()).collect();
    let mut themes: Vec<Theme> = Vec::new();
    while themes.len() < max_themes {
        let groups = free.iter().map(|seed| grow(*seed, &free, &alike, per_theme)).filter(|group| group.len() > 1);
        let worth = |group: &[usize]| {
            // Capped, so that two reports of one event don't outrank a full theme.
            let pull = |member: &usize| affinity(*member, group, &alike).min(0.45);
            group.iter().map(|member| pull(member) * (2.0 - *member as f32 / titles.len() as f32)).sum::<f32>()
        };
        let Some(members) = groups.min_by(|a, b| worth(b).total_cmp(&worth(a))) else { break };
        free.retain(|index| !members.contains(index));
        let group: Vec<_> = members.iter().map(|index| &headlines[*index]).collect();
        let unused = |name: &String| themes.iter().all(|theme| theme.name != *name);
        let name = names(&group, &headlines).into_iter().find(unused);
        themes.push(Theme { name: name.unwrap_or_else(|| format!("Theme {}", themes.len() + 1)), members });
    }
    if themes.is_empty() && titles.len().min(max_themes).min(per_theme) > 0 {
        free.truncate(per_theme);
        themes.push(Theme { name: "In the News".to_owned(), members: free });
    }
    themes
}

impl<'a> Headline<'a> {
    fn read(title: &'a str) -> Self {
        let tagged = title.trim_end().strip_suffix(']').and_then(|open| open.rsplit_once('['));
        let (text, tags) = tagged.unwrap_or((title, ""));
        let text = ["Ask HN:", "Show HN:"].iter().fold(text, |text, prefix| text.trim_start_matches(prefix)).trim();
        let tags = tags.split(',').map(str::trim).filter(|tag| !tag.is_empty()).collect();
        let significant = (&terms(text) - &terms(EVERYDAY)).into_iter().filter(|term| !term.contains(char::is_numeric));
        Self { text, tags, terms: significant.collect() }
    }
}

fn similarity(headlines: &[Headline], embedder: &Embedder) -> Vec<Vec<f32>> {
    let vectors = embedder.embed(&headlines.iter().map(|one| one.text.to_owned()).collect::<Vec<_>>());
    let pair = |a: usize, b: usize| {
        let one = &headlines[a];
        let other = &headlines[b];
        let tags = one.tags.iter().filter(|tag| other.tags.contains(tag)).count() as f32;
        let tags = tags / (one.tags.len() * other.tags.len()).max(1).isqrt() as f32;
        let words = one.terms.intersection(&other.terms).count().min(2) as f32;
        match &vectors {
            Some(vectors) => 0.7 * cosine(&vectors[a], &vectors[b]) + 0.3 * tags + 0.05 * words,
            None => 0.4 * tags + 0.2 * words,
        }
    };
    (0..headlines.len()).map(|a| (0..headlines.len()).map(|b| pair(a, b)).collect()).collect()
}

/// A headline's mean similarity to the others in a group.
fn affinity(index: usize, group: &[usize], alike: &[Vec<f32>]) -> f32 {
    let others: Vec<_> = group.iter().filter(|member| **member != index).map(|other| alike[index][*other]).collect();
    others.iter().sum::<f32>() / others.len().max(1) as f32
}

fn grow(seed: usize, free: &[usize], alike: &[Vec<f32>], size: usize) -> Vec<usize> {
    let mut group = vec![seed];
    while group.len() < size {
        let outside = free.iter().filter(|index| !group.contains(index));
        match outside.map(|index| (affinity(*index, &group, alike), *index)).min_by(|a, b| b.0.total_cmp(&a.0)) {
            Some((affinity, index)) if affinity >= BELONGS => group.push(index),
            _ => break,
        }
    }
    group.sort_unstable();
    group
}

/// Names for a group, best first: a tag that most of it holds, words that most of it holds, then its first headline.
fn names(group: &[&Headline], all: &[Headline]) -> Vec<String> {
    let most = |holders: usize| holders >= 2 && holders * 2 >= group.len();
    let holders = |tag: &str| group.iter().filter(|one| one.tags.contains(&tag)).count();
    let mut tags: Vec<_> = group.iter().flat_map(|one| one.tags.clone()).filter(|tag| most(holders(tag))).collect();
    // Of two tags held equally, the rarer says more.
    tags.sort_by_key(|tag| (std::cmp::Reverse(holders(tag)), all.iter().filter(|one| one.tags.contains(tag)).count()));
    let mut names: Vec<_> = tags.iter().map(|tag| title_case(tag)).collect();

    let shared =
        |word: &str| terms(word).iter().any(|term| most(group.iter().filter(|one| one.terms.contains(term)).count()));
    let phrases = group.iter().flat_map(|one| {
        let all: Vec<_> = words(one.text).map(|(_, word)| word).collect();
        all.split(|word| !shared(word)).map(|run| run[..run.len().min(3)].join(" ")).collect::<Vec<_>>()
    });
    let phrase = phrases.filter(|phrase| !phrase.is_empty()).min_by_key(|phrase| std::cmp::Reverse(phrase.len()));
    names.extend(phrase.map(|phrase| title_case(&phrase)));
    names.extend(tags.iter().map(|tag| format!("More on {}", title_case(tag))));

    let mut own: Vec<_> = group.iter().filter_map(|one| one.tags.first()).map(|tag| title_case(tag)).collect();
    own.dedup();
    names.extend(own.get(..2).map(|pair| pair.join(" and ")));
    names.extend(["Related Stories", "Also Connected", "Further Reading"].map(str::to_owned));
    names
}

fn title_case(phrase: &str) -> String {
    let capital = |word: &str| match word {
        "and" | "of" | "the" | "in" | "for" => word.to_owned(),
        "ai" => word.to_uppercase(),
        _ if word.contains(char::is_uppercase) => word.to_owned(),
        _ => word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect(),
    };
    phrase.split_whitespace().map(capital).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(titles: &[&str], embedder: &Embedder) -> Vec<(String, Vec<usize>)> {
        let titles: Vec<_> = titles.iter().map(|title| title.to_string()).collect();
        themes(&titles, embedder, 4, 3).into_iter().map(|theme| (theme.name, theme.members)).collect()
    }

    #[test]
    fn tags_and_shared_words_group_and_name_and_a_loner_is_left_out() {
        let titles = [
            "Tidal array powers an island [clean energy]",
            "Night buses now wait for each other",
            "A chess game ends",
            "Mine water heats homes [clean energy, science]",
            "Why night buses run empty",
            "Rust battery passes its test [clean energy]",
        ];
        let expected = [("Clean Energy".to_owned(), vec![0, 3, 5]), ("Night Buses".to_owned(), vec![1, 4])];
        assert_eq!(found(&titles, &Embedder::off()), expected);
        assert_eq!(found(&titles[1..3], &Embedder::off()), [("In the News".to_owned(), vec![0, 1])]);
        assert_eq!(found(&[], &Embedder::off()), []);
    }

    #[tokio::test]
    async fn meaning_groups_headlines_that_share_no_word_under_distinct_names() {
        let titles = [
            "Rocket reaches orbit",
            "Hackers steal passwords",
            "NASA launches a satellite",
            "Cyber attack leaks logins",
        ];
        let mut found = found(&titles, &Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap());
        found.sort_by_key(|(_, members)| members[0]);
        assert_eq!([&found[0].1, &found[1].1], [&[0, 2], &[1, 3]]);
        assert_ne!(found[0].0, found[1].0);
    }
}
