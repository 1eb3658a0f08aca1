//! The reader screen, with the real effect runner behind it.

use std::sync::Arc;
use std::time::Duration;

use copydesk_memory::Mark;
use copydesk_news::sources::feeds::Subscription;
use copydesk_news::sources::{Comment, Wire};
use copydesk_paper::{Article, Edition, PreferenceKind, RankedStory, Section, Story};
use copydesk_session::SessionConfig;
use copydesk_test_support::editions::{hostile_edition, morning_brief};
use copydesk_test_support::stories::{bus, ferry};
use copydesk_tui::state::{App, Effect, Input, PageContent, PageItem, ReaderPage};
use ratatui::crossterm::event::{Event as TerminalEvent, KeyCode};
use tokio::sync::mpsc;

use super::Drive;
use crate::daily::fixture::DailyFixture;
use crate::daily::{BriefOptions, LAST_FAILURE};
use crate::runtime::Runtime;
use crate::runtime::harness::Harness;
use crate::shipped::SHIPPED;
use crate::tui::runner::EffectRunner;
use crate::tui::runner::reader::article_of;
use crate::tui::status::status_of;

/// The app and its runner, without a terminal.
struct Driver {
    app: App,
    runner: EffectRunner,
    inputs: mpsc::UnboundedReceiver<Input>,
    /// What was opened or copied.
    links: Vec<String>,
}

impl Driver {
    fn at(runtime: &Runtime) -> Self {
        let (inbox, inputs) = mpsc::unbounded_channel();
        let app =
            App::new(status_of(runtime), &runtime.backend.config, &SessionConfig::load("2", SHIPPED).unwrap().into())
                .unwrap();
        let mut driver = Self { app, runner: EffectRunner::new(runtime.clone(), inbox), inputs, links: Vec::new() };
        driver.take(Input::Redraw);
        driver
    }

    fn take(&mut self, input: Input) {
        for effect in self.app.update(input) {
            match effect {
                Effect::Task(task) => self.runner.start(task),
                Effect::Open(url) => self.links.push(url.into()),
                Effect::Copy { text, .. } => self.links.push(text),
                _ => {}
            }
        }
    }

    /// Types each character: a new line is Enter, and `~` is Esc.
    fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '~' => KeyCode::Esc,
                letter => KeyCode::Char(letter),
            };
            self.screen(80, 24);
            self.take(Input::Terminal(TerminalEvent::Key(code.into())));
        }
        self
    }

    fn screen(&mut self, width: u16, height: u16) -> String {
        self.app.screen_text(width, height)
    }

    async fn sees(&mut self, words: &str) -> String {
        loop {
            let screen = self.screen(80, 24);
            if screen.contains(words) {
                return screen;
            }
            let input = tokio::time::timeout(Duration::from_secs(15), self.inputs.recv()).await;
            self.take(input.ok().flatten().ok_or_else(|| eprintln!("no {words:?} in\n{screen}")).unwrap());
        }
    }
}

/// A home whose paper of today holds the ferry story, and that passed over the bus story.
async fn ferry_home() -> (Harness, Runtime, String) {
    let harness = Harness::with(&[], Runtime::daily).await;
    let runtime = harness.runtime.clone().at("2026-03-10T12:00[UTC]".parse().ok());
    let archive = &runtime.backend.archive;
    let now = runtime.backend.clock.now();
    let at = |story: Story, url: &str| Story { url: url.into(), published: Some(now.timestamp()), ..story };
    let stories = archive.store(vec![at(ferry(), "https://example.org/ferry"), at(bus(), "file:///bus")]).unwrap();
    let reason = "Matches your interest in boats; 120 points".to_owned();
    let picks: Vec<_> = stories
        .into_iter()
        .map(|story| RankedStory { story, reason: reason.clone(), ..RankedStory::default() })
        .collect();
    archive.save_picks(&picks, now.timestamp()).unwrap();
    let mut paper = Edition { created: now.timestamp(), ..morning_brief() };
    let lead = article_of(picks[0].clone());
    let id = lead.content_id.clone();
    paper.sections.insert(0, Section { title: "Harbour".into(), articles: vec![lead], ..Section::default() });
    archive.publish(&paper).unwrap();
    (harness, runtime, id)
}

#[tokio::test]
async fn todays_paper_and_every_page_over_it_open_with_no_network() {
    let (harness, runtime, _) = ferry_home().await;
    let mut driver = Driver::at(&runtime);
    insta::assert_snapshot!("paper_80", driver.sees("1 of 8").await);
    insta::assert_snapshot!("paper_160", driver.screen(160, 48));
    insta::assert_snapshot!("text", driver.keys("\n").sees("Full text").await);
    insta::assert_snapshot!("why", driver.keys("i").sees("Why this story").await);
    insta::assert_snapshot!("answer", driver.keys("aWhat are the fares?\n").sees("[6]").await.replace("Working…", ""));
    insta::assert_snapshot!("unchosen", driver.keys("~u").sees("Not chosen today").await);
    insta::assert_snapshot!("found", driver.keys("~fferry\n").sees("Found for").await);
    driver.keys("~e").sees("8 stories · 1 read").await;
    driver.keys("\n").sees("1 of 8").await;
    driver.keys("~~h").sees("0 feeds, 0 failing").await;
    driver.keys("~?").sees("Reading your paper").await;
    driver.keys("~").sees("1 of 8").await;
    assert_eq!(harness.server.received_requests().await.unwrap().len(), 0);
}

#[tokio::test]
async fn stars_marks_and_reactions_are_stored_and_only_web_links_leave() {
    let (_harness, runtime, id) = ferry_home().await;
    let mut driver = Driver::at(&runtime);
    driver.sees("1 of 8").await;
    driver.keys("sssx+-oyS").sees("Starred · 1 of 1").await;
    driver.sees("★ ✓ Harbour Post").await;
    let marked = [Mark::Starred, Mark::Read].map(|mark| Vec::from_iter(runtime.backend.archive.marked(mark).unwrap()));
    assert_eq!(marked, [[id.clone()], [id]]);
    let kinds = || Vec::from_iter(runtime.backend.reader.preferences().unwrap().into_iter().map(|one| one.kind));
    assert_eq!(kinds(), [PreferenceKind::Less]);

    driver.keys("~u").sees("Not chosen today").await;
    driver.keys("oy").sees("no http or https link").await;
    assert_eq!(driver.links, ["https://example.org/ferry"; 2]);
    driver.keys("/prefer\n").sees("#1 [less] Electric ferry enters service").await;
    while driver.app.tab().busy {
        let input = driver.inputs.recv().await.unwrap();
        driver.take(input);
    }
    driver.keys("/prefer remove 1\n").sees("Removed #1").await;
    assert_eq!(kinds(), []);
}

#[tokio::test]
async fn the_down_key_shows_every_row_of_the_paper_and_stops_at_every_story() {
    let (_harness, runtime, _) = ferry_home().await;
    let mut driver = Driver::at(&runtime);
    driver.sees("1 of 8").await;
    for (width, height) in [(80, 24), (40, 9)] {
        driver.screen(width, height);
        driver.take(Input::Terminal(TerminalEvent::Key(KeyCode::Home.into())));
        let mut rows = std::collections::BTreeSet::new();
        let mut stories = Vec::new();
        for _ in 0..80 {
            driver.screen(width, height);
            rows.extend(driver.app.reader.front.shown.clone());
            stories.push(driver.app.reader.front.cursor);
            driver.take(Input::Terminal(TerminalEvent::Key(KeyCode::Down.into())));
        }
        stories.dedup();
        let lines = driver.app.reader.front.rows.lines.iter().enumerate();
        let unseen = Vec::from_iter(lines.filter(|(row, line)| line.width() > 0 && !rows.contains(row)));
        assert_eq!((stories, unseen), (Vec::from_iter(0..8), Vec::new()));
    }
}

#[tokio::test]
async fn yesterdays_paper_shows_dated_with_the_last_failure_until_todays_is_printed_and_mailed_on_a_yes() {
    let fixture = DailyFixture::start(&[]).await;
    fixture.on(0, 7).scheduled_run(BriefOptions { email: false, ..BriefOptions::by_mail() }).await.unwrap();
    let runtime = fixture.on(1, 7);
    runtime.backend.archive.set_note(LAST_FAILURE, Some("Tue 17 Mar, 06:00: no network")).unwrap();
    let turn = runtime.lock().await.unwrap();
    let mut driver = Driver::at(&runtime);
    let screen = driver.sees("This is the paper of Monday 16 March. Printing today's paper").await;
    assert!(screen.contains("failed on Tue 17 Mar, 06:00: no network"), "{screen}");
    drop(turn);
    driver.sees("Tuesday 17 March · 1 of 2").await;

    driver.keys("~M").sees("to me@example.org?").await;
    assert!(!driver.keys("n").sees("Not mailed.").await.contains("no network") && fixture.mails() == 0);
    driver.keys("M").sees("to me@example.org?").await;
    driver.keys("y").sees("Mailed to me@example.org.").await;
    assert_eq!(fixture.mails(), 1);

    driver.keys("\t").sees("Trace").await;
    driver.keys("tw").sees("workshop ·").await;
    driver.keys("/today\n").sees("Tuesday 17 March · 1 of 2").await;
}

#[tokio::test]
async fn init_in_the_workshop_hides_the_key_and_ends_on_a_first_paper() {
    let fixture = DailyFixture::start(&[]).await;
    let mut driver = Driver::at(&fixture.on(0, 7).workshop_on(Wire::sample(SHIPPED).unwrap()).unwrap());
    driver.keys("/init\n").sees("Interests").await;
    driver.keys("violins\n\n\n\ngroq\n\n\n").sees("GROQ_API_KEY").await;
    assert!(!driver.keys("gsk_hush").sees("••••••••").await.contains("hush"));
    assert!(!driver.keys("\t").sees("••••••••").await.contains("hush"));
    driver.keys("~").sees("Set-up was cancelled.").await;

    driver.keys("/init\n").sees("Interests").await;
    driver.keys("violins\n\n\n\n\n\n\n").sees("Set up in").await;
    assert!(driver.sees("1 of 2").await.contains("Violin makers"));
}

#[tokio::test]
async fn a_rule_is_shown_with_its_effect_before_it_is_stored_and_can_be_edited_and_removed() {
    let fixture = DailyFixture::start(&[]).await;
    let runtime = fixture.on(0, 7);
    let rules = || Vec::from_iter(runtime.backend.reader.preferences().unwrap().into_iter().flat_map(|it| it.rules));
    let mut driver = Driver::at(&runtime);
    driver.sees("1 of 2").await;
    assert!(driver.keys("/prefer Mute the word Violin\n").sees("it would leave out").await.contains("“Violin makers"));
    assert!(rules().is_empty());
    driver.keys("y").sees("Your rules · 1 of 2").await;
    driver.keys("\n").sees("And also").await;
    driver.keys("\n\nOrchard\n\n\n\n").sees("“Orchard frost").await;
    driver.keys("y").sees("Your rules · 1 of 2").await;
    driver.keys("L").sees("There are none").await;
    assert_eq!(rules(), ["mute word:Orchard"]);
    driver.keys("~\n").sees("And also").await;
    driver.take(Input::Terminal(TerminalEvent::Key(KeyCode::Up.into())));
    driver.keys("\n\n\n\n\n\n").sees("Your rules · 1 of 1").await;
    assert!(rules().is_empty());
}

#[tokio::test]
async fn the_unread_list_is_worked_through_by_key_and_a_mark_is_taken_back() {
    let fixture = DailyFixture::start(&[]).await;
    let runtime = fixture.on(0, 7);
    let mut driver = Driver::at(&runtime);
    driver.sees("1 of 2").await;
    driver.keys("U").sees("Unread · 1 of 5").await;
    driver.keys("jxkN").sees("Unread · 3 of 5").await;
    driver.keys("X").sees("Marked 4 stories read").await;
    driver.keys("N").sees("Nothing here is unread").await;
    driver.keys("zS").sees("Nothing is starred").await;
    driver.keys("~r").sees("Unread · 2 of 4").await;
}

#[tokio::test]
async fn a_text_keeps_its_shape_and_a_digit_opens_its_link() {
    let (_harness, runtime, _) = ferry_home().await;
    let mut driver = Driver::at(&runtime);
    let page = copydesk_news::extract::blocks::of_fragment(
        "<h2>Set-up</h2><ol><li>Read <a href='https://a.example/'>the guide</a><li>Sail</ol><blockquote>Mind the gap\
         </blockquote><table><tr><th><th>Knots<tr><td>Old ferry<td>9</table><pre>if tide:\n    sail()</pre>",
    );
    let story = Story { text: page.text, markup: page.markup, ..ferry() };
    driver.app.reader.open(ReaderPage::new("Full text", PageContent::Text(story.into()), []));
    insta::assert_snapshot!("shaped", driver.screen(60, 20));
    driver.keys("12");
    assert_eq!(driver.links, ["https://a.example/"]);
}

#[tokio::test]
async fn every_page_draws_at_every_small_size_and_untrusted_text_stays_text() {
    let (_harness, runtime, _) = ferry_home().await;
    let mut driver = Driver::at(&runtime);
    let paper = Arc::new(hostile_edition());
    let text = "東京\u{1b}[2J\n\n\ttwo".to_owned();
    let article: Article = paper.articles().next().unwrap().clone();
    let mut feed = Subscription::default();
    feed.title = text.clone();
    feed.health.error = Some(text.clone());
    driver.app.reader.failure = Some(text.clone());
    driver.app.reader.remark = Some(text.clone());
    let contents = [
        PageContent::Blank,
        PageContent::List(""),
        PageContent::Text(Story { text: text.clone(), ..ferry() }.into()),
        PageContent::Comments(vec![Comment { author: text.clone(), text: text.clone(), ..Comment::default() }]),
        PageContent::Why,
        PageContent::Unread,
        PageContent::Feeds(vec![feed]),
        PageContent::Chat { from: 9 },
    ];
    let items = [article.into(), PageItem::Edition(paper.clone())];
    for page in contents
        .map(|content| ReaderPage::new(&text, content, items.clone()))
        .into_iter()
        .chain([ReaderPage::paper(paper)])
    {
        driver.app.reader.front = page;
        for (width, height) in (1..=12).chain([30, 31]).flat_map(|width| (1..=9).map(move |height| (width, height))) {
            driver.screen(width, height);
        }
        assert!(!driver.screen(80, 24).contains(['\u{1b}', '\t']));
    }
}

#[tokio::test]
async fn a_session_that_makes_no_paper_opens_on_its_chat_even_in_daily_mode() {
    let (_harness, runtime, _) = ferry_home().await;
    let assistant = SessionConfig::load("assistant", SHIPPED).unwrap().into();
    let mut app = App::new(status_of(&runtime), &runtime.backend.config, &assistant).unwrap();
    app.type_text("What is on tomorrow?");
    insta::assert_snapshot!("assistant", app.screen_text(80, 24));
    app.keys("Tab Tab Tab");
    assert!(app.typing, "Tab passes over the paper, and comes back to the chat");
}
