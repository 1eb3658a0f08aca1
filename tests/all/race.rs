//! `compare` as an honest race: the fair baseline, prompt caching, quality and the handout.

use dom_query::Document;
use serde_json::Value;

use crate::support::Home;

#[test]
fn skim_reads_less_than_session_1_and_caching_lowers_the_bill_but_not_the_context() {
    let runs = Home::new().run(&["compare", "--json", "--sessions", "1,skim,2"]).json()["runs"].take();
    let figures = |key: &str| [0, 1, 2].map(|run| runs[run][key].as_f64().unwrap());
    assert_eq!(figures("stories"), [7.0; 3]);
    assert!(figures("peak_context").is_sorted_by(|a, b| *a > 1.5 * b), "{:?}", figures("peak_context"));
    assert!(figures("cost_with_cache")[0] < 0.7 * figures("cost")[0]);

    let requests = runs[0]["by_request"].as_array().unwrap();
    let tokens = |request: &Value, key: &str| request[key].as_u64().unwrap();
    for pair in requests.windows(2) {
        let earlier = tokens(&pair[0], "cached") + tokens(&pair[0], "fresh");
        assert_eq!(tokens(&pair[1], "cached"), if earlier >= 1_024 { earlier } else { 0 });
    }
    assert_eq!(runs[0]["cached_input"], requests.iter().map(|request| tokens(request, "cached")).sum::<u64>());
    assert_eq!(runs[0]["cache_estimated"], true);
}

#[test]
fn a_session_that_saves_tokens_by_doing_less_is_shown_to_deliver_less() {
    let mut home = Home::new();
    home.variables.remove("COPYDESK_EMBED");
    let brief = "Make my morning brief. List 2 stories, read the best 2 and write them up. Then send it.";
    home.write("lazy/session.toml", &format!("servers = ['basic']\nsystem = 'Edit.'\nbrief = '{brief}'"));
    let ran = home.run(&["compare", "--json", "--sessions", "2,3,./lazy"]);
    let runs = serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["runs"].take();
    let quality = |key: &str| [0, 1, 2].map(|run| runs[run]["quality"][key].as_u64().unwrap());
    assert!(quality("interests_covered")[2] < quality("interests_covered")[0]);
    assert!(quality("stories_shared")[0] == 7 && quality("stories_shared")[2] <= 2);
    assert_eq!((&quality("habits_broken")[..2], quality("grounding_faults")), (&[1, 0][..], [0; 3]));
    assert!(runs[2]["success"] == false && ran.failure().contains("its paper has 2 stories, and the job is 7"));
}

#[test]
fn the_handout_holds_every_run_and_a_sessions_title_is_only_text() {
    let home = Home::new();
    home.write("odd/session.toml", "title = '<script>x</script>'\nsystem = 'Edit.'\nbrief = 'Make my morning brief.'");
    assert!(home.run(&["compare", "--export", "trace.jsonl"]).failure().contains("such as handout.html"));
    home.run(&["compare", "--sessions", "skim,2,./odd", "--export", "race.html"]).failure();
    let page = Document::from(std::fs::read_to_string(home.path("race.html")).unwrap());
    assert_eq!((page.select("svg").length(), page.select("script").length()), (6, 0));
    assert_eq!(page.select("li.shared, li.added").length(), 14);
    assert!(page.select(".finding").text().contains("<script>x</script> failed"));
}
