use copydesk_memory::Embedder;
use copydesk_paper::SummaryDepth::{Brief, Detailed, Technical};
use copydesk_paper::TimeOfDay::{Evening, Morning, Weekend};
use copydesk_paper::{Fix, Preference, PreferenceKind, TimeOfDay};

use super::{BriefDefaults, Review, ReviewedStory, plan, read, review};

fn draft() -> Vec<ReviewedStory> {
    let stories = [
        ("fund", "Ledger", "Brightloom raises $40 million", "The startup closed a funding round led by two investors."),
        (
            "ball",
            "Daily Post",
            "Reserve keeper wins the football cup tie",
            "The football club's goalkeeper saved two penalties.",
        ),
        (
            "moon",
            "sky.example",
            "Lander drills into lunar frost",
            "The spacecraft found ice near the Moon's south pole.",
        ),
        ("rust", "Ledger", "A compiler that explains itself", "Public funding paid for a new round of error messages."),
    ];
    let item = |(id, source, title, summary): (&str, &str, &str, &str)| ReviewedStory {
        content_id: id.into(),
        source: source.into(),
        title: title.into(),
        summary: summary.into(),
        ..ReviewedStory::default()
    };
    stories.map(item).into()
}

/// The fixes for one habit on a six-minute draft, or "?" if it can't be checked.
fn verdict(habit: &str, now: &[TimeOfDay], embedder: &Embedder) -> String {
    let review = review(&draft(), 6, &[read(habit)], now, embedder);
    let fixes = review.broken.iter().flat_map(|violation| &violation.fixes).map(Fix::to_string);
    fixes.chain(review.unchecked.iter().map(|_| "?".to_owned())).collect::<Vec<_>>().join("; ")
}

fn assert_verdicts(now: &[TimeOfDay], embedder: &Embedder, cases: &[(&str, &str)]) {
    let found = cases.iter().map(|(habit, expected)| (habit, verdict(habit, now, embedder), expected));
    let wrong: Vec<_> = found.filter(|(_, found, expected)| found != *expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn length_is_understood_in_stories_and_minutes() {
    let cases = [
        ("No more than three stories", "cut to 3 stories"),
        ("I don't want more than 3 articles in the morning.", "cut to 3 stories"),
        ("Fewer than 4 stories, please", "cut to 3 stories"),
        ("Two stories, tops", "cut to 2 stories"),
        ("Keep it to five stories", ""),
        ("At least a dozen stories", "grow to 12 stories"),
        ("Between six and 9 stories", "grow to 6 stories"),
        ("I only have three minutes over breakfast", "cut to 2 stories"),
        ("A 3-minute read", "cut to 2 stories"),
        ("Keep my morning brief under ten minutes", ""),
        ("Three detailed stories", "cut to 3 stories; use the detailed treatment"),
    ];
    assert_verdicts(&[Morning], &Embedder::off(), &cases);
}

#[test]
fn depth_is_understood_and_not_confused_with_a_topic() {
    let cases = [
        ("Keep summaries short and sweet", ""),
        ("I prefer in-depth coverage", "use the detailed treatment"),
        ("Give me the technical details", "use the technical treatment"),
        ("Nothing too technical", ""),
        ("No long summaries", ""),
        ("Summaries shouldn't be too short", "use the detailed treatment"),
        ("No deep learning", ""),
        ("Keep space stories detailed", "?"),
    ];
    assert_verdicts(&[Morning], &Embedder::off(), &cases);
}

const TOPICS: [(&str, &str); 19] = [
    ("No startup funding rounds in the morning", "remove fund"),
    ("No sport", "remove ball"),
    ("I'm not interested in sports news", "remove ball"),
    ("Keep sport out of my paper", "remove ball"),
    ("Anything but football", "remove ball"),
    ("I get bored by startup funding announcements", "remove fund"),
    ("Sport bores me", "remove ball"),
    ("Skip politics, crypto and space", "remove moon"),
    ("I can't stand celebrity gossip or war", ""),
    ("Nothing from the Daily Post", "remove ball"),
    ("Never show me sky.example", "remove moon"),
    ("At most one story from the Ledger", "remove rust"),
    ("Always include something about gardening", "add a story about gardening"),
    ("Never miss space news", ""),
    ("At least one story on health or space", ""),
    ("I love compilers but hate sport", "remove ball"),
    ("No Formula 1 stories", ""),
    (
        "Mornings: at most 3 stories, no sport, and some cooking",
        "cut to 3 stories; remove ball; add a story about cooking",
    ),
    ("No sport, and use a friendly tone", "remove ball; ?"),
];

#[test]
fn topics_and_outlets_are_understood_without_the_model() {
    // Words alone can't tell that football is sport.
    let literal = TOPICS.map(|(habit, fixes)| {
        (habit.replace("sports", "sport").replace("sport", "football").replace("Sport", "Football"), fixes)
    });
    assert_verdicts(&[Morning], &Embedder::off(), &literal.each_ref().map(|(habit, fixes)| (habit.as_str(), *fixes)));
}

#[tokio::test]
async fn the_model_confirms_a_faint_hint_and_raises_no_false_alarm() {
    let embedder = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
    assert_verdicts(&[Morning], &embedder, &TOPICS);
    assert_verdicts(&[Morning], &embedder, &[("No programming", "remove rust")]);
    assert_verdicts(&[Morning], &Embedder::off(), &[("No programming", "")]);
}

#[test]
fn what_rules_cannot_check_is_named() {
    let habits = ["No clickbait", "Put science first", "Nothing depressing", "No sport on Mondays", "Only space", "🙂"];
    assert_verdicts(&[Morning], &Embedder::off(), &habits.map(|habit| (habit, "?")));
}

#[test]
fn a_habit_applies_only_at_its_time() {
    let times: [&[TimeOfDay]; 4] = [&[Morning], &[Evening], &[Morning, Weekend], &[Evening, Weekend]];
    for (habit, expected) in [
        ("No sport before work", [true, false, true, false]),
        ("No sport on weekday evenings", [false, true, false, false]),
        ("No sport, except at weekends", [true, true, false, false]),
        ("No sport in the evening and on weekends", [false, true, true, true]),
        ("Evenings and weekends, no sport", [false, true, true, true]),
        ("No sport and no crypto at night", [false, true, false, true]),
        ("Brief in the morning but no sport in the evening", [false, true, false, true]),
    ] {
        assert_eq!(
            times.map(|now| verdict(&habit.replace("sport", "football"), now, &Embedder::off()) == "remove ball"),
            expected,
            "{habit}"
        );
    }
}

#[test]
fn the_narrower_habit_sets_the_plan_and_reactions_do_not_count() {
    let mut habits = [
        "On weekends give me technical depth",
        "Keep summaries brief in the morning",
        "In the evening I like detailed summaries, twelve stories",
        "Five minutes on weekday mornings",
    ]
    .map(read)
    .to_vec();
    habits.push(Preference { kind: PreferenceKind::Less, ..read("No more than 2 stories") });
    assert_eq!((habits[0].time, habits[0].depth), (Some(Weekend), Some(Technical)));
    assert_eq!(plan(&habits, &[Morning]), BriefDefaults { stories: Some(7), treatment: Some(Brief) });
    assert_eq!(plan(&habits, &[Evening]), BriefDefaults { stories: Some(12), treatment: Some(Detailed) });
    assert_eq!(plan(&habits, &[Morning, Weekend]), BriefDefaults { stories: None, treatment: Some(Technical) });
    let broken = review(&draft(), 5, &habits, &[Morning, Weekend], &Embedder::off()).broken;
    assert_eq!(broken.iter().map(|violation| &violation.preference).collect::<Vec<_>>(), [&habits[0].content]);
}

#[tokio::test]
async fn a_word_that_only_shares_a_stem_with_the_topic_is_no_match() {
    let embedder = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
    let summary = "Shopping bots that said please were charged more for the same kettle than the blunt ones.".into();
    let items = [ReviewedStory { title: "The polite robot pays more".into(), summary, ..ReviewedStory::default() }];
    assert_eq!(review(&items, 1, &[read("No politics")], &[Morning], &embedder), Review::default());
}
