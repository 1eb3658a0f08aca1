use std::path::Path;

use copydesk_context::{EventKind, Log, Run, TraceState};
use copydesk_paper::DraftSnapshot;
use copydesk_platform::text::thousands;
use copydesk_test_support::editions::hostile_edition;
use copydesk_test_support::templates;
use dom_query::Document;

use super::handout;
use crate::runtime::harness::{Harness, TraceQueries};

fn page(trace: &TraceState) -> Document {
    Document::from(handout(trace, &templates(tempfile::tempdir().unwrap().path())).unwrap())
}

#[tokio::test]
async fn a_handout_has_the_figures_every_step_each_block_once_and_the_paper() {
    let trace = Harness::workshop().await.run("3", "/brief 3").await;
    let page = page(&trace);
    let totals = &trace.totals;
    assert_eq!(page.select(".step").length(), trace.nodes.len());
    assert_eq!(page.select("svg .column").length(), totals.requests.len());
    let figures = page.select(".figures").text();
    assert!(figures.contains(&thousands(totals.peak().total())) && figures.contains(&thousands(totals.total_input())));
    assert_eq!(page.select(".paper .story").length(), trace.paper().articles().count());

    let printed: Vec<String> = page.select(".step pre").iter().map(|block| block.text().to_string()).collect();
    let messages = trace.model_calls().flat_map(|call| &call.blocks).filter_map(|block| block.message());
    for message in messages.filter(|message| message.calls.is_empty()) {
        assert_eq!(printed.iter().filter(|text| **text == message.text).count(), 1, "{}", message.text);
    }
    let links = page.select(".step a");
    assert!(links.length() > 10 && links.iter().all(|link| page.select(&link.attr("href").unwrap()).length() == 1));
}

#[test]
fn untrusted_text_is_escaped_and_an_unfinished_run_is_marked() {
    let log = Log::default();
    let hostile = "</pre></title>\"><script>x</script><img src=x>\u{1b}";
    let [session, title, wire, model, typed] = [hostile; 5].map(String::from);
    let run = log.span(hostile);
    run.emit(EventKind::RunStarted(Run { session, title, wire, model, typed, ..Run::default() }));
    run.note(hostile);
    let [server, tool, arguments] = [hostile; 3].map(String::from);
    run.child().emit(EventKind::ToolCall { server, tool, arguments, metered: false });
    let mut trace = TraceState::of(&log.events_from(0));
    trace.artifact = Some(DraftSnapshot { edition: hostile_edition(), published: false, page: None }.into());

    let page = page(&trace);
    assert_eq!(page.select("script, img, link, [src], a:not([href^='#'])").length(), 0);
    assert_eq!(&*page.select(".step pre").text(), hostile);
    assert!(page.select(".handout header").text().contains("stops before the run's end"));
}

#[test]
fn a_recording_with_no_run_is_refused() {
    assert!(
        handout(&TraceState::default(), &templates(Path::new("none")))
            .unwrap_err()
            .to_string()
            .contains("holds no run")
    );
}
