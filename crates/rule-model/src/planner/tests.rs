use copydesk_memory::Embedder;
use copydesk_paper::SummaryDepth;

use super::plan::{Plan, Sections};
use super::router::{Intent, Router};

fn routed(text: &str, embedder: &Embedder) -> Vec<(Intent, String)> {
    let router = Router::new(&["any", "paper"], embedder);
    router.clauses(text).map(|clause| (clause.intent, clause.subject)).collect()
}

#[tokio::test]
async fn wordings_that_are_no_example_find_their_intent_and_subject_with_the_embedder_and_without() {
    let cases = [
        ("Please delete that article about beekeeping.", Intent::Remove, "beekeeping"),
        ("I don't want any cricket", Intent::Remove, "cricket"),
        ("Could you include something on the night ferry?", Intent::Add, "night ferry"),
        ("move the canal piece to the top", Intent::Lead, "canal"),
        ("cut the paper to four articles", Intent::Count, ""),
        ("One story, please", Intent::Count, ""),
        ("What are we interested in?", Intent::ShowInterests, ""),
        ("What did we print about tides?", Intent::Search, "tides"),
        ("Add Rust, chess and jazz to my interests", Intent::AddInterests, "Rust, chess and jazz"),
        ("I'm no longer interested in golf.", Intent::RemoveInterests, "golf"),
        ("follow the story of the Petrel lander", Intent::Follow, "Petrel lander"),
        ("Research café culture", Intent::Research, "café culture"),
    ];
    for embedder in [Embedder::off(), Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap()] {
        for (text, intent, subject) in cases {
            assert_eq!(routed(text, &embedder), [(intent, subject.into())], "{text}");
        }
    }
}

#[test]
fn a_question_or_a_negation_never_takes_an_intent_that_changes_the_paper() {
    for order in ["make a paper", "drop the second story", "lead with golf", "call it Tides", "add a story on golf"] {
        for frame in
            ["don't {}", "please do not {}", "should we {}?", "why did you {}", "I don't want you to {}", "{}?"]
        {
            let text = frame.replace("{}", order);
            let intent = routed(&text, &Embedder::off())[0].0;
            assert!(!intent.makes_paper() && !intent.edits_paper(), "{text}: {intent:?}");
        }
    }
}

#[test]
fn a_message_is_cut_where_a_new_request_begins() {
    let intents = |text| routed(text, &Embedder::off()).into_iter().map(|(intent, _)| intent).collect::<Vec<_>>();
    assert_eq!(intents("drop golf and tennis, then call it \"Stop. Add Salt\""), [Intent::Remove, Intent::Retitle]);
}

#[test]
fn a_briefs_numbers_are_read_however_they_are_worded() {
    for (text, numbers) in [
        ("List 20 stories and read them all. Write up the best 7.", (Some(20), None, Some(7))),
        ("List 20 stories and read only the best 7.", (Some(20), Some(7), Some(7))),
        ("List twelve, pick four by headline, and read only those.", (Some(12), Some(4), Some(4))),
        ("List 30 stories, read the top ten and print 5.", (Some(30), Some(10), Some(5))),
        ("Print the best 3 of 15 stories.", (Some(15), None, Some(3))),
        ("a 6-story paper please", (None, None, Some(6))),
        ("Make a paper of three stories", (None, None, Some(3))),
    ] {
        let plan = Plan::read(text);
        assert_eq!(((plan.listed, plan.read, plan.stories), plan.ignored), (numbers, vec![]), "{text}");
    }
}

#[test]
fn topics_sections_and_a_title_are_read_and_the_rest_is_named() {
    let plan = Plan::read(
        "Make a paper called Sea Notes about shipping, with no piracy or oil. Print the best 5 in about 200 words: \
         the top 2 in Page One, the rest in Odds & Ends. Rhyme every line.",
    );
    let expected = Plan {
        title: Some("Sea Notes".into()),
        topic: Some("shipping".into()),
        without: vec!["piracy".into(), "oil".into()],
        stories: Some(5),
        treatment: Some(SummaryDepth::Detailed),
        sections: Sections { front: 2, names: vec!["Page One".into(), "Odds & Ends".into()] },
        ignored: vec!["Rhyme every line".into()],
        ..Plan::default()
    };
    assert_eq!(plan, expected);
    let usual = Sections::default();
    assert_eq!(
        [usual.name(2, true), usual.name(3, true), usual.name(3, false)],
        ["Top Stories", "Long Reads", "More Stories"]
    );
}
