use copydesk_memory::Embedder;
use copydesk_paper::SummaryDepth::{Brief, Detailed, Technical};
use copydesk_paper::TimeOfDay::{Evening, Morning, Weekend};
use copydesk_paper::{Fix, Preference, PreferenceKind, RankedStory, Story, TimeOfDay};
use copydesk_test_support::stories::story;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Arranged, BriefDefaults, Matcher, ReviewedStory, Wishes, form, plan, read, review, syntax, withdrawn};
use crate::ranking::{Judge, Question};

const PROPOSALS: [(&str, &str); 46] = [
    ("No more than three stories", "stories:<=3"),
    ("I don't want more than 3 articles in the morning.", "stories:<=3 when:morning"),
    ("Fewer than 4 stories, please", "stories:<=3"),
    ("Two stories, tops", "stories:<=2"),
    ("Between six and 9 stories", "stories:6-9"),
    ("At least a dozen stories", "stories:>=12"),
    ("I only have ten minutes", "minutes:<=10"),
    ("Five minutes on weekday mornings", "minutes:<=5 when:weekday-morning"),
    ("Keep mornings brief", "summaries:brief when:morning"),
    ("In the evening I like detailed summaries", "summaries:detailed,technical when:evening"),
    ("On weekends give me technical depth", "summaries:technical when:weekend"),
    ("No deep learning", "mute topic:\"deep learning\""),
    ("I'm not interested in sports news", "mute topic:sports"),
    ("Keep sport out of my paper", "mute topic:sport"),
    ("No Formula 1 stories", "mute topic:\"Formula 1\""),
    ("No Node.js", "mute topic:Node.js"),
    ("Skip politics, crypto or space", "mute topic:politics; mute topic:crypto; mute topic:space"),
    ("No golf or chess", "mute topic:golf; mute topic:chess"),
    ("I love compilers but hate sport", "at-least 1 topic:compilers; mute topic:sport"),
    ("Mute the word F#", "mute word:F#"),
    ("Hide headlines containing \"one more thing\"", "mute word:\"one more thing\""),
    ("Nothing from the Daily Post", "mute source:\"the Daily Post\""),
    ("Never show me sky.example", "mute source:sky.example"),
    ("No Hacker News", "mute source:\"Hacker News\""),
    ("No Ask HN threads", "mute kind:ask-hn"),
    ("No videos or PDFs", "mute kind:video; mute kind:pdf"),
    ("Nothing written in German", "mute language:de"),
    ("Anything but golf", "mute topic:golf"),
    ("English only", "mute -language:en"),
    ("Hide stories with fewer than 40 points", "mute points:<40"),
    ("Nothing older than a week", "mute age:>7d"),
    ("Fewer AI stories", "at-most 1 topic:AI"),
    ("At most two stories about Rust", "at-most 2 topic:Rust"),
    ("At most one story from the Ledger", "at-most 1 source:\"the Ledger\""),
    ("More astronomy", "at-least 1 topic:astronomy"),
    ("Always include something on chess", "at-least 1 topic:chess"),
    ("Always include a story about chess", "at-least 1 topic:chess"),
    ("At least one story on health or space", "at-least 1 topic:\"health or space\""),
    ("Plot News is a must-read", "must-read source:\"Plot News\""),
    ("Keep following the ferry strike", "follow topic:\"ferry strike\""),
    ("No sport, except at weekends", "mute topic:sport when:weekday"),
    ("No sport in the evening and on weekends", "mute topic:sport when:evening,weekend"),
    ("Mornings: at most 3 stories, no sport", "stories:<=3 when:morning; mute topic:sport when:morning"),
    ("No sport. No crypto at night", "mute topic:sport; mute topic:crypto when:evening"),
    ("MUTE source:hn points:<=9 -word:“a; b”", "mute source:hn points:<10 -word:\"a; b\""),
    ("note:\"Use a serif font\"", "note:\"Use a serif font\""),
];

#[test]
fn words_propose_rules_that_come_back_the_same_from_their_syntax_and_their_form() {
    let rules = |habit| read(habit).map_or_else(|error| error.to_string(), |habit| habit.rules.unwrap());
    let wrong: Vec<_> =
        PROPOSALS.iter().map(|(habit, want)| (habit, rules(habit), want)).filter(|it| it.1 != *it.2).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    for (_, exact) in PROPOSALS {
        assert_eq!(rules(exact), exact);
        for rule in syntax::parse(exact).unwrap() {
            assert_eq!(form::rule(&form::values(&rule)).unwrap(), Some(rule));
        }
    }
}

#[test]
fn what_is_not_understood_whole_is_refused() {
    let habits = "Not only chess~Not just golf~Stop following the strike~No clickbait~Put science first~Nothing depressing~\
        No sport on Mondays~Only space~🙂~No sport, and use a friendly tone~Keep space stories detailed~No French news~\
        No politics unless it is local~Don't hide golf~Never hide golf~I want fewer stories~No news~No long articles~I want less~mute colour:red~mute word:~\
        mute word:\"open~at-most topic:golf~stories:0~stories:9-4~mute kind:poem~mute word:a when:never~mute topic:a b";
    let stored: Vec<_> = habits.split('~').filter_map(|habit| read(habit).ok()).collect();
    assert!(stored.is_empty(), "{stored:#?}");
    assert_eq!(withdrawn("Stop following the strike."), Some("strike"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_is_stored_parses_again(
        text in "(no |mute |at-most 2 |word:|topic:|age:|when:|the word |\"|;|, |'|\\$|é|<|3| |golf|morning){1,7}"
    ) {
        if let Some(rules) = read(&text).ok().and_then(|habit| habit.rules) {
            prop_assert_eq!(syntax::print(&syntax::parse(&rules).unwrap()), rules);
        }
    }
}

fn arranged(habits: &[&str], stories: &[Story], embedder: &Embedder, judge: &Judge) -> Arranged {
    let habits: Vec<_> = habits.iter().map(|habit| read(habit).unwrap()).collect();
    let mut wishes = Wishes::of(&habits, &[Morning]);
    wishes.is_daily = true;
    let pick = |story: &Story| RankedStory {
        story: Story { content_id: story.title.clone(), ..story.clone() },
        ..RankedStory::default()
    };
    wishes.arrange(stories.iter().map(pick).collect(), Matcher { embedder, judge, now: Timestamp::UNIX_EPOCH })
}

fn titles(picks: &[RankedStory]) -> Vec<&str> {
    picks.iter().map(|pick| pick.story.title.as_str()).collect()
}

fn headline(title: &str) -> Story {
    Story { title: title.into(), ..Story::default() }
}

#[test]
fn a_word_matches_as_it_was_written_in_any_script() {
    for (word, hidden, kept) in [
        ("F#", "Why F#?", "F is for fast"),
        ("C", "Sorting in C, again", "Sorting in C++"),
        ("Swift", "SWIFT 7 IS OUT", "A swift reply"),
        ("yak", "Yak shaving", "Kayak hire"),
        (".NET", "ASP.NET at twenty", "A net loss"),
        ("Zig", "Zigで書く", "Zigzag"),
        ("電車", "新しい電車が走る", "電気で走る車"),
        ("кот", "Кот на крыше", "Котлета"),
    ] {
        let stories = [hidden, kept].map(headline);
        let arranged = arranged(&[&format!("mute word:{word}")], &stories, &Embedder::off(), &Judge::default());
        assert_eq!(titles(&arranged.left_out), [hidden]);
    }
}

#[test]
fn every_condition_must_hold_and_one_that_cannot_be_told_does_not() {
    let old = Timestamp::UNIX_EPOCH - SignedDuration::from_hours(49);
    let stories = [
        Story { points: Some(5), ..headline("Ask HN: Oars?") },
        Story { points: Some(90), published: Some(old), url: "https://a.example/oars.pdf".into(), ..headline("Oars") },
        headline("Новый паром вышел на линию между островами"),
    ];
    for (rule, hidden) in [
        ("points:<50", &[0][..]),
        ("-points:<50", &[1]),
        ("age:>2d", &[1]),
        ("age:>3d", &[]),
        ("kind:pdf", &[1]),
        ("word:oars -kind:ask-hn", &[1]),
        ("-language:en", &[2]),
    ] {
        let arranged = arranged(&[&format!("mute {rule}")], &stories, &Embedder::off(), &Judge::default());
        assert_eq!(titles(&arranged.left_out), Vec::from_iter(hidden.iter().map(|at| &*stories[*at].title)), "{rule}");
    }
}

#[tokio::test]
async fn a_topic_mutes_only_what_is_surely_on_it_and_a_judge_decides_the_rest() {
    let embedder = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
    let stories = [
        story("Records come to Java", "Post", "The language gains compact classes."),
        story(
            "Kotlin coroutines on the JVM",
            "Post",
            "Suspending functions compile to bytecode for the virtual machine.",
        ),
        story("Reserve keeper wins the cup tie", "Post", "The football club's goalkeeper saved two penalties."),
        story("The polite robot pays more", "Post", "Shopping bots that said please were charged more for a kettle."),
    ];
    let hidden = |habit, judge| arranged(&[habit], &stories, &embedder, judge).left_out.len();
    let (none, yes) = (Judge::default(), Judge::new(|question| Some(matches!(question, Question::IsAbout(..)))));
    assert_eq!(["No Java", "No sport", "No politics"].map(|habit| hidden(habit, &none)), [1, 1, 0]);
    assert_eq!(hidden("No Java", &yes), 2);
}

#[test]
fn the_top_story_moves_up_a_must_read_takes_no_place_and_the_notes_agree_with_the_paper() {
    let voted = [("Oars", 40), ("Chess clocks", 30), ("Sails", 50), ("Ropes", 20), ("Keels", 700)];
    let mut stories = voted.map(|(title, points)| Story { points: Some(points), ..headline(title) }).to_vec();
    stories.insert(1, Story { outlet: "Plot News".into(), ..headline("Gates") });
    let habits = ["More chess", "More opera", "Plot News is a must-read"];
    let arranged = arranged(&habits, &stories, &Embedder::off(), &Judge::default());
    assert_eq!(titles(&arranged.picks), ["Oars", "Chess clocks", "Keels", "Sails", "Ropes"]);
    assert_eq!(titles(&arranged.extras), ["Gates"]);
    assert_eq!(arranged.notes_for(2), ["Nothing new was found for “More opera”."]);
    assert_eq!(arranged.notes_for(1)[0], "There was no room for all of “More chess”.");
}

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
fn verdict(habit: &str, now: &[TimeOfDay]) -> String {
    let review = review(&draft(), 6, &[read(habit).unwrap()], now, &Embedder::off());
    let fixes = review.broken.iter().flat_map(|violation| &violation.fixes).map(Fix::to_string);
    fixes.chain(review.unchecked.iter().map(|_| "?".to_owned())).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_review_gives_the_fixes_and_names_what_a_draft_does_not_show() {
    for (habit, fixes) in [
        ("stories:<=3; summaries:detailed", "cut to 3 stories; use the detailed treatment"),
        ("stories:6-9", "grow to 6 stories"),
        ("minutes:<=3", "cut to 2 stories"),
        ("No startup funding rounds", "remove fund"),
        ("Nothing from the Daily Post", "remove ball"),
        ("At most one story from the Ledger", "remove rust"),
        ("Always include something about gardening", "add a story about gardening"),
        ("mute points:<50", "?"),
        ("note:friendly", "?"),
    ] {
        assert_eq!(verdict(habit, &[Morning]), fixes, "{habit}");
    }
}

#[test]
fn a_rule_applies_only_at_its_time() {
    let times: [&[TimeOfDay]; 4] = [&[Morning], &[Evening], &[Morning, Weekend], &[Evening, Weekend]];
    for (when, expected) in [
        ("morning", [true, false, true, false]),
        ("weekday-evening", [false, true, false, false]),
        ("evening,weekend", [false, true, true, true]),
    ] {
        assert_eq!(
            times.map(|now| verdict(&format!("mute word:football when:{when}"), now) == "remove ball"),
            expected
        );
    }
}

#[test]
fn the_narrower_habit_sets_the_plan_and_one_stored_as_words_alone_still_counts() {
    let words = |content: &str| Preference { content: content.into(), ..Preference::default() };
    let habits = [
        read("On weekends give me technical depth").unwrap(),
        words("Keep summaries brief in the morning"),
        words("In the evening I like detailed summaries, twelve stories"),
        words("Five minutes on weekday mornings"),
        words("Surprise me"),
        Preference { kind: PreferenceKind::Less, ..words("No more than 2 stories") },
    ];
    assert_eq!((habits[0].time, habits[0].depth), (Some(Weekend), Some(Technical)));
    assert_eq!(plan(&habits, &[Morning]), BriefDefaults { stories: Some(7), treatment: Some(Brief) });
    assert_eq!(plan(&habits, &[Evening]), BriefDefaults { stories: Some(12), treatment: Some(Detailed) });
    assert_eq!(plan(&habits, &[Morning, Weekend]), BriefDefaults { stories: None, treatment: Some(Technical) });
    assert_eq!(review(&draft(), 5, &habits, &[Morning], &Embedder::off()).unchecked, ["Surprise me"]);
}

#[test]
fn a_thin_day_gives_a_short_paper_and_not_a_sales_page() {
    let sales = |title| Story { is_sales_or_index: true, ..headline(title) };
    let stories = [sales("Buy rope"), headline("Pier reopens"), sales("Show HN: Knots")];
    let picks = |stories| arranged(&[], stories, &Embedder::off(), &Judge::default()).picks;
    assert_eq!(titles(&picks(&stories)), ["Pier reopens", "Show HN: Knots"]);
    assert_eq!(titles(&picks(&stories[..1])), ["Buy rope"]);
}

#[test]
fn a_wish_that_another_rule_defeats_is_not_said_to_have_found_nothing() {
    let stories = [headline("Pier reopens"), Story { points: Some(3), ..headline("Chess on the quay") }];
    let habits = ["mute points:<10", "at-least 1 word:chess"];
    let notes = arranged(&habits, &stories, &Embedder::off(), &Judge::default()).notes_for(7);
    assert_eq!(notes.last().unwrap(), "Another rule left out what was found for “at-least 1 word:chess”.");
}
