use std::collections::HashSet;

use anyhow::Result;
use copydesk_paper::{Article, Edition, FetchFailure, Link, RankedStory, Section, Story, TextAvailability};
use copydesk_platform::{Clock, Retention, Source};
use jiff::Timestamp;
use jiff::civil::date;
use tempfile::TempDir;

use super::drafts::{ReviewVerdict, draft_hash};
use super::related::Relation;
use super::search::{Hit, Query};
use super::{Archive, Mark, Totals};
use crate::embed::Embedder;
use copydesk_platform::sha256;

fn day(number: i64) -> Timestamp {
    Timestamp::from_second(1_773_129_600 + number * 86_400).unwrap()
}

fn story(path: &str, title: &str, text: &str, seen: i64) -> Story {
    let url = format!("https://news.example/{path}");
    Story { url, title: title.into(), text: text.into(), first_seen: day(seen), ..Story::default() }
}

/// Two stories about one ferry, and two about other things.
fn stock(archive: &Archive) -> Vec<Story> {
    let compiler = Story {
        source: Source::Feeds,
        url: "https://blog.tools.example/cc".into(),
        outlet: "Tool Notes".into(),
        topics: vec!["Compilers".into()],
        ..story("", "A faster compiler", "Builds now need half the time.", 1)
    };
    let stories = vec![
        story("strike", "Ferry crews strike", "The island ferry stays in harbour.", 0),
        compiler,
        story("bees", "Bees return to orchards", "Growers expect more apples.", 2),
        story("deal", "Ferry strike ends", "Crews take the island ferry out again.", 3),
    ];
    archive.store(stories).unwrap()
}

fn stocked() -> (Archive, Vec<Story>) {
    let archive = Archive::scratch(Embedder::off()).unwrap();
    let stories = stock(&archive);
    (archive, stories)
}

fn query(text: &str) -> Query {
    Query { text: text.into(), ..Query::default() }
}

fn titles(hits: Result<Vec<Hit>>) -> Vec<String> {
    hits.unwrap().into_iter().map(|hit| hit.story.title).collect()
}

fn draft_of(archive: &Archive, story: &Story, made: i64) -> Edition {
    let also = vec![Link { url: "https://other.example/same".into(), ..Link::default() }];
    let content_id = story.content_id.clone();
    let url = story.url.clone();
    let sections =
        vec![Section { articles: vec![Article { content_id, url, also, ..Article::default() }], ..Section::default() }];
    let edition = Edition {
        title: "Harbour Times".into(),
        date: date(2026, 3, 10),
        created: day(made),
        sections,
        ..Edition::default()
    };
    archive.create_draft(edition).unwrap()
}

#[test]
fn a_story_seen_again_keeps_its_id_and_its_better_text() {
    let archive = Archive::scratch(Embedder::off()).unwrap();
    let store = |story| archive.store(vec![story]).unwrap().remove(0);
    let first =
        store(Story { basis: TextAvailability::Blurb, ..story("a", "Tides", "A rather long blurb on pelicans.", 0) });
    assert_eq!(first.content_id, format!("cnt_hn_20260310_{}", &sha256::of("news.example/a")[..4]));
    assert_eq!(titles(archive.search(&query("pelican"))), ["Tides"]);

    let second = store(Story { points: Some(9), ..story("a/?utm_source=x", "Tides", "All about walruses.", 5) });
    assert_eq!(
        second,
        Story { points: Some(9), text: "All about walruses.".into(), basis: TextAvailability::Full, ..first }
    );
    assert_eq!(store(Story { basis: TextAvailability::LinkOnly, ..story("a", "Tides", "", 6) }), second);
    assert_eq!(archive.story_at("http://www.news.example/a#top").unwrap(), Some(second));
    assert_eq!(
        (titles(archive.search(&query("pelican"))).len(), titles(archive.search(&query("walrus"))).len()),
        (0, 1)
    );
}

#[test]
fn a_correction_replaces_a_text_and_a_part_of_it_does_not() {
    use TextAvailability::{Blurb, Full, LinkOnly};
    let first = "The pier shut on Monday.\n\nRepairs will take nine weeks, the council said.\n\nA pelican is blamed.";
    for (text, basis, replaces) in [
        ("The pier shut on Monday.\n\nRepairs will take two days.", Full, true),
        ("The pier shut on Monday.\n\nRepairs will take nine weeks, the council said.", Full, true),
        ("This report was withdrawn.", Full, true),
        ("The pier shut on Monday. Repairs will…", Full, false),
        (&"A long blurb about the pier. ".repeat(9), Blurb, false),
        ("", Full, false),
        ("", LinkOnly, false),
    ] {
        let archive = Archive::scratch(Embedder::off()).unwrap();
        archive.store(vec![Story { description: Some("Nine weeks.".into()), ..story("a", "Pier", first, 0) }]).unwrap();
        let stored = archive.store(vec![Story { basis, ..story("a", "Pier", text, 1) }]).unwrap().remove(0);
        assert_eq!((&*stored.text, stored.basis), (if replaces { text } else { first }, Full));
        assert_eq!(
            (stored.description.is_none(), titles(archive.search(&query("pelican"))).is_empty()),
            (replaces, replaces)
        );
    }
}

#[test]
fn clashing_hashes_are_lengthened() {
    let archive = Archive::scratch(Embedder::off()).unwrap();
    let stored = archive.store((0..800).map(|number| story(&number.to_string(), "", "", 0)).collect()).unwrap();
    let ids: HashSet<String> = stored.into_iter().map(|story| story.content_id).collect();
    assert_eq!(ids.len(), 800);
    assert!(ids.iter().any(|id| id.len() == "cnt_hn_20260310_".len() + 5));
}

#[test]
fn a_query_is_words_never_syntax() {
    let (archive, _) = stocked();
    assert_eq!(titles(archive.search(&query("title:(\"bees* AND -apples^2 [ '; --"))), ["Bees return to orchards"]);
    assert!(titles(archive.search(&query("*"))).is_empty());
    assert_eq!(titles(archive.search(&Query { limit: usize::MAX, ..query("ferry") })).len(), 2);
    assert_eq!(titles(archive.search(&Query { limit: 1, ..query(" ") })), ["Ferry strike ends"]);
}

#[test]
fn filters_narrow_a_search() {
    let (archive, _) = stocked();
    let wide = || query("ferry compiler");
    for source in ["feeds", "tool notes", "www.Tools.example", "blog.tools.example"] {
        assert_eq!(titles(archive.search(&Query { source: Some(source.into()), ..wide() })), ["A faster compiler"]);
    }
    assert!(titles(archive.search(&Query { source: Some("ools.example".into()), ..wide() })).is_empty());
    assert_eq!(titles(archive.search(&Query { topic: Some("COMPILERS".into()), ..wide() })), ["A faster compiler"]);
    assert_eq!(titles(archive.search(&Query { since: Some(day(2)), ..wide() })), ["Ferry strike ends"]);
    assert_eq!(archive.topics(None).unwrap(), [("Compilers".to_owned(), 1)]);
    assert_eq!(archive.topics(Some(day(2))).unwrap(), []);

    let relabelled = Story { topics: vec!["Labour".into()], ..story("deal", "Ferry strike ends", "", 3) };
    Archive::open(archive.dir(), Embedder::off()).unwrap().store(vec![relabelled]).unwrap();
    assert_eq!(titles(archive.search(&Query { topic: Some("labour".into()), ..wide() })), ["Ferry strike ends"]);
}

#[tokio::test]
async fn the_model_finds_other_words_for_a_thing_and_nothing_for_nonsense() {
    let archive = Archive::scratch(Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap()).unwrap();
    stock(&archive);
    assert_eq!(titles(archive.search(&query("insects pollinating fruit trees"))), ["Bees return to orchards"]);
    assert!(titles(archive.search(&query("xqzvbn plorgh"))).is_empty());
}

#[tokio::test]
async fn related_stories_are_alike_and_in_the_right_direction() {
    for embedder in [Embedder::off(), Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap()] {
        let archive = Archive::scratch(embedder).unwrap();
        let stories = stock(&archive);
        let related = |index: usize, relation| titles(archive.related(&stories[index].content_id, relation, 5));
        assert_eq!(related(0, Relation::FollowUp), ["Ferry strike ends"]);
        assert_eq!(related(3, Relation::Background), ["Ferry crews strike"]);
        assert!(related(0, Relation::Background).is_empty() && related(2, Relation::Similar).is_empty());
    }
}

#[test]
fn the_index_follows_another_handle_and_is_rebuilt_after_damage() {
    let home = TempDir::new().unwrap();
    let open = || Archive::open(home.path(), Embedder::off()).unwrap();
    let ferries = |archive: &Archive| titles(archive.search(&query("ferry"))).len();
    let first = open();
    assert_eq!(ferries(&first), 0);
    stock(&open());
    assert_eq!(ferries(&first), 2);
    drop(first);

    let files = || std::fs::read_dir(home.path().join("index-v2/keywords")).unwrap().map(|entry| entry.unwrap().path());
    for extension in ["idx", "term", "json"] {
        for path in files().filter(|path| path.extension().is_some_and(|found| found == extension)) {
            let mut bytes = std::fs::read(&path).unwrap();
            bytes[0] ^= 0xff;
            std::fs::write(path, bytes).unwrap();
        }
        assert_eq!(ferries(&open()), 2);
    }
    std::fs::remove_dir_all(home.path().join("index-v2")).unwrap();
    std::fs::write(home.path().join("index-v2"), "no folder can be made here").unwrap();
    assert_eq!(ferries(&open()), 2);
}

#[test]
fn edits_from_several_handles_all_count_and_a_failed_one_changes_nothing() {
    let (archive, stories) = stocked();
    let id = draft_of(&archive, &stories[0], 0).id;
    assert_eq!([id.clone(), draft_of(&archive, &stories[1], 0).id], ["np_20260310_1", "np_20260310_2"]);
    let add_section = |edition: &mut Edition| {
        edition.sections.push(Section::default());
        archive.story(&stories[0].content_id)
    };
    let edit = || Archive::open(archive.dir(), Embedder::off()).unwrap().edit_draft(&id, add_section).unwrap();
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(edit))));
    let failing = |edition: &mut Edition| add_section(edition).and(Err::<(), _>(anyhow::anyhow!("no")));
    assert!(archive.edit_draft(&id, failing).is_err());
    assert_eq!(archive.draft(&id).unwrap().unwrap().sections.len(), 5);
    let error = archive.edit_draft("../x", add_section).unwrap_err().to_string();
    assert!(error.ends_with("open drafts: np_20260310_2, np_20260310_1"), "{error}");
}

#[test]
fn verdicts_keep_their_order_and_an_edit_changes_the_hash() {
    let (archive, stories) = stocked();
    let draft = draft_of(&archive, &stories[0], 0);
    let verdicts = [false, true].map(|approved| ReviewVerdict {
        hash: draft_hash(&draft),
        approved,
        text: "why".into(),
        fixes: vec![],
    });
    verdicts.iter().for_each(|verdict| archive.record_verdict(&draft.id, verdict).unwrap());
    assert_eq!(archive.verdicts(&draft.id).unwrap(), verdicts);
    assert_eq!(draft_hash(&archive.draft(&draft.id).unwrap().unwrap()), verdicts[1].hash);
    assert_ne!(draft_hash(&Edition { title: "Other".into(), ..draft }), verdicts[1].hash);
}

#[test]
fn publishing_is_final_and_marks_what_was_printed() {
    let (archive, stories) = stocked();
    let pick = |(story, score): (&Story, f32)| RankedStory {
        story: story.clone(),
        score,
        reason: "why".into(),
        ..RankedStory::default()
    };
    let picks: Vec<RankedStory> = stories.iter().zip([0.9, 0.2, 0.5]).map(pick).collect();
    archive.save_picks(&picks, day(3)).unwrap();
    let edition = draft_of(&archive, &stories[0], 3);
    assert_eq!(archive.edition(&edition.id).unwrap(), None);
    archive.publish(&edition).and_then(|()| archive.publish(&edition)).unwrap();

    assert!(archive.publish(&Edition { title: "Other".into(), ..edition.clone() }).is_err());
    assert!(archive.edit_draft(&edition.id, |_| Ok(())).unwrap_err().to_string().contains("is published"));
    assert_eq!((archive.editions(9).unwrap(), archive.drafts().unwrap()), (vec![edition], vec![]));
    assert_eq!(archive.totals().unwrap(), Totals { articles: 4, editions: 1 });
    assert_eq!(archive.printed_since(day(3)).unwrap(), stories[..1]);
    assert!(
        archive.was_printed("http://other.example/same/").unwrap() && !archive.was_printed(&stories[1].url).unwrap()
    );
    assert_eq!(archive.unchosen(day(3)).unwrap(), [picks[2].clone(), picks[1].clone()]);
    assert_eq!(archive.pick(&stories[0].content_id).unwrap().as_ref(), Some(&picks[0]));
}

#[test]
fn a_paper_is_found_by_its_stories_or_its_own_words() {
    let (archive, stories) = stocked();
    stories[..2].iter().for_each(|story| archive.publish(&draft_of(&archive, story, 3)).unwrap());
    let ids =
        |query| archive.search_editions(&query).unwrap().into_iter().map(|(found, _)| found.id).collect::<Vec<_>>();
    assert_eq!(ids(query("island")), ["np_20260310_1"]);
    assert_eq!(ids(query("harbour")), ["np_20260310_1", "np_20260310_2"]);
    assert_eq!(ids(Query { topic: Some("compilers".into()), ..query("") }), ["np_20260310_2"]);
    assert!(ids(query("bees")).is_empty() && ids(Query { since: Some(day(4)), ..query("island") }).is_empty());
}

fn on_day(number: i64) -> Clock {
    Clock::Simulated(day(number).to_zoned_datetime(jiff::tz::TimeZone::UTC))
}

fn ranked_on(archive: &Archive, story: &Story, number: i64) {
    archive.save_picks(&[RankedStory { story: story.clone(), ..RankedStory::default() }], day(number)).unwrap();
}

#[test]
fn a_story_ages_from_its_last_ranking_and_one_just_ranked_survives_any_limit() {
    let (archive, stories) = stocked();
    ranked_on(&archive, &stories[0], 100);
    ranked_on(&archive, &stories[1], 150);
    assert_eq!(archive.prune(Retention::default(), &on_day(150)).unwrap(), stories.len() - 2);
    assert_eq!(archive.prune(Retention { days: 0, articles: 0 }, &on_day(150)).unwrap(), 1);
    assert_eq!(titles(archive.search(&query(""))), [stories[1].title.clone()]);
}

#[test]
fn a_pretend_clock_deletes_no_story_and_no_draft() {
    let (archive, stories) = stocked();
    draft_of(&archive, &stories[0], 0);
    archive.prune(Retention { days: 0, articles: 0 }, &Clock::Fixed(on_day(900).now())).unwrap();
    assert_eq!((archive.totals().unwrap().articles, archive.drafts().unwrap().len()), (stories.len(), 1));
}

#[test]
fn any_damage_to_stored_text_is_found_by_the_check_and_named() {
    let changes = [
        "UPDATE bodies SET story = replace(story, 'compiler', CAST(x'636fff' AS TEXT))",
        "UPDATE bodies SET story = replace(story, 'compiler', 'compilex')",
        "UPDATE bodies SET story = substr(story, 2)",
        "UPDATE editions SET edition = '['",
        "UPDATE stories SET outlet = CAST(x'c3' AS TEXT)",
    ];
    for change in changes {
        let (archive, stories) = stocked();
        draft_of(&archive, &stories[0], 0);
        archive.check().unwrap();
        rusqlite::Connection::open(archive.dir().join("archive.db")).unwrap().execute(change, []).unwrap();
        let reads = stories.iter().filter_map(|story| archive.story(&story.content_id).err());
        for error in reads.chain([archive.check().expect_err(change)]) {
            assert!(error.to_string().contains("archive.db is damaged"), "{change}: {error}");
        }
    }
}

#[test]
fn pruning_spares_what_was_printed_starred_or_drafted() {
    let (archive, stories) = stocked();
    archive.publish(&draft_of(&archive, &stories[0], 0)).unwrap();
    archive.set_mark(&stories[1].content_id, Mark::Starred, true).unwrap();
    draft_of(&archive, &stories[2], 60);
    archive.store(vec![story("x", "Older", "", 61), story("y", "Newer", "", 62)]).unwrap();
    let left = || titles(archive.search(&query("")));

    assert_eq!(archive.prune(Retention::default(), &on_day(64)).unwrap(), 1);
    assert_eq!(titles(archive.search(&query("ferry"))), ["Ferry crews strike"]);
    assert_eq!(archive.prune(Retention { days: 90, articles: 1 }, &on_day(70)).unwrap(), 2);
    assert_eq!(left(), ["Newer", "A faster compiler", "Ferry crews strike"]);
    assert_eq!(archive.marked(Mark::Starred).unwrap(), [stories[1].content_id.clone()].into());
}

#[test]
fn a_read_mark_comes_before_its_story_and_outlives_it() {
    let archive = Archive::scratch(Embedder::off()).unwrap();
    archive.set_read(&["https://news.example/strike".into()], true).unwrap();
    let stories = stock(&archive);
    assert_eq!(archive.marked(Mark::Read).unwrap(), [stories[0].content_id.clone()].into());
    // Release 0.1.0 marked only the story.
    archive.set_mark(&stories[2].content_id, Mark::Read, true).unwrap();
    assert_eq!(archive.prune(Retention::default(), &on_day(99)).unwrap(), stories.len());
    assert_eq!(archive.read_links().unwrap(), ["news.example/strike", "news.example/bees"].map(String::from).into());
}

#[test]
fn notes_and_missing_sources_are_seen_by_the_next_start() {
    let (archive, _) = stocked();
    archive.set_note("mailed", Some("yes")).unwrap();
    archive.save_missing(&[FetchFailure::new("a feed", "HTTP 500")]).unwrap();
    let next = Archive::open(archive.dir(), Embedder::off()).unwrap();
    assert_eq!((next.note("mailed").unwrap().unwrap(), next.missing().unwrap().len()), ("yes".into(), 1));
    next.set_note("mailed", None).unwrap();
    assert_eq!(archive.note("mailed").unwrap(), None);
}

#[tokio::test]
async fn another_embedding_model_embeds_the_archive_anew_and_the_first_keeps_its_vectors() {
    let home = tempfile::tempdir().unwrap();
    let default = copydesk_test_support::default_config();
    let first = Embedder::loaded(&default).await.unwrap();
    // Named as a folder, the default model's own files are another model, run by candle-transformers.
    let folder = [("COPYDESK_EMBED_MODEL", default.embed_dir.to_str().unwrap())];
    let second = Embedder::loaded(&copydesk_test_support::config(home.path(), &folder)).await.unwrap();
    for (embedder, vectors) in [(first.clone(), 1), (second, 2), (first, 2)] {
        let archive = Archive::open(home.path(), embedder).unwrap();
        archive.store(vec![copydesk_test_support::stories::ferry()]).unwrap();
        let hits = archive.search(&Query { text: "battery-powered boats".into(), ..Query::default() }).unwrap();
        let stored = archive.0.db.read(|db| crate::Sql::value::<u32>(db, "SELECT count(*) FROM vectors", []));
        assert_eq!((hits.len(), stored.unwrap()), (1, Some(vectors)));
    }
}
