//! The keys and commands of the reader screen, which win over the app's own.

use crossterm::event::KeyCode::*;

use super::action::Action::*;
use super::action::ReaderAction as R;
use super::binding::{Binding, HELP, SLASH, Table, command, hint, key};
use super::commands;
use crate::state::{App, PageContent};

#[rustfmt::skip]
pub const READER: Table = &[
    command("/down", &[Down, Char('j')], "On, by story or by row", Scroll(1)),
    command("/up", &[Up, Char('k')], "Back up the page", Scroll(-1)),
    command("/next", &[Right, Char('n')], "The next story", Sideways(1)),
    command("/previous", &[Left, Char('p')], "The story before", Sideways(-1)),
    command("/page-down", &[Char(' '), PageDown], "A screen on", Page(1)),
    command("/page-up", &[PageUp], "A screen back", Page(-1)),
    command("/top", &[Home, Char('g')], "To the top", Scroll(isize::MIN)),
    command("/bottom", &[End, Char('G')], "To the bottom", Scroll(isize::MAX)),
    command("/read", &[Enter], "The stored text, or the edition", Select),
    command("/close", &[Esc, Backspace], "Back, or dismiss a failure", Close),
    command("/ask QUESTION", &[Char('a')], "Ask about the story", Reader(R::Ask)),
    command("/comments", &[Char('c')], "Its top comments, with replies", Reader(R::Comments)),
    command("/why", &[Char('i')], "Why it was chosen", Reader(R::Why)),
    command("/earlier", &[Char('b')], "The earlier story that it follows up", Reader(R::Earlier)),
    command("/open", &[Char('o')], "Open its link in the browser", Open),
    command("/link N", &[Char('#')], "Open a numbered link; 1 to 9 do at once", Reader(R::Link)),
    command("/copy", &[Char('y')], "Copy its link", Copy),
    command("/star", &[Char('s')], "Star it, or take the star off", Reader(R::Star)),
    command("/mark", &[Char('x')], "Mark it read, or unread", Reader(R::Mark)),
    command("/more", &[Char('+'), Char('=')], "More like this", Reader(R::More)),
    command("/less", &[Char('-')], "Less like this", Reader(R::Less)),
    command("/list", &[Char('l')], "The front page and every feed, in full", Reader(R::List)),
    command("/unread", &[Char('U')], "Everything unread, in one list", Reader(R::Unread)),
    command("/next-unread", &[Char('N')], "The next story that is unread", Reader(R::NextUnread)),
    command("/reload", &[Char('r')], "Fetch the list again", Reader(R::Reload)),
    command("/undo", &[Char('z')], "Take back the last mark or star", Reader(R::Undo)),
    command("/mark-all", &[Char('X')], "Mark this list or source read", Reader(R::MarkAll)),
    command("/unchosen", &[Char('u')], "Today's stories that were not printed", Reader(R::Unchosen)),
    command("/rules", &[Char('P')], "Your rules: add, edit or remove one", Reader(R::Rules)),
    command("/left-out", &[Char('L')], "Stories that a rule left out", Reader(R::LeftOut)),
    command("/restore", &[Char('B')], "Bring it back, in the next paper", Reader(R::Restore)),
    command("/starred", &[Char('S')], "Starred stories", Reader(R::Starred)),
    command("/editions", &[Char('e')], "Past editions", Reader(R::Editions)),
    command("/find WORDS", &[Char('f')], "Search past editions and stories", Reader(R::Find)),
    command("/feeds", &[Char('h')], "The health of your feeds", Reader(R::Feeds)),
    command("/mail", &[Char('M')], "Mail this paper, after asking", Reader(R::Mail)),
    command("/again", &[Char('R')], "Print a new paper", Reader(R::Again)),
    command("/panes", &[Tab], "The four panes: how the paper was made", Reader(R::Panes)),
];

#[rustfmt::skip]
const LINKS: Table = &[
    key(&[Char('1')], Pick(0), ""), key(&[Char('2')], Pick(1), ""), key(&[Char('3')], Pick(2), ""),
    key(&[Char('4')], Pick(3), ""), key(&[Char('5')], Pick(4), ""), key(&[Char('6')], Pick(5), ""),
    key(&[Char('7')], Pick(6), ""), key(&[Char('8')], Pick(7), ""), key(&[Char('9')], Pick(8), ""),
];

const ON_A_STORY: Table = &[
    hint(Reader(R::Ask), "ask"),
    hint(Reader(R::Star), "star"),
    hint(Reader(R::More), "more, less"),
    hint(Reader(R::Less), "more, less"),
    hint(Open, "open"),
    hint(Reader(R::Comments), "comments"),
    hint(Reader(R::Why), "why"),
    hint(Reader(R::List), "list"),
    hint(Reader(R::Unchosen), "unchosen"),
    hint(Reader(R::Editions), "editions"),
    hint(Reader(R::Find), "find"),
    hint(Quit, "quit"),
];

pub fn bindings(app: &App) -> Vec<Binding> {
    let page = app.reader.page();
    let (read, panes, workshop) = (hint(Select, "read"), hint(Reader(R::Panes), "panes"), hint(Workshop, "workshop"));
    let moving = match page.story() {
        Some(_) => "story",
        None if page.content.is_list() => "choose",
        None => "scroll",
    };
    let (up, down) = (hint(Scroll(-1), moving), hint(Scroll(1), moving));
    let is_front = app.reader.stack.is_empty();
    let own: &[Binding] = match (&page.content, page.story()) {
        (PageContent::Blank, _) => &[panes, workshop, hint(Init, "set up"), HELP, hint(Quit, "quit")],
        _ if is_front => &[up, down, read, HELP, workshop, panes],
        (PageContent::Unread, _) => {
            &[up, down, read, hint(Reader(R::NextUnread), "next unread"), hint(Reader(R::Mark), "mark"), HELP]
        }
        (PageContent::LeftOut, _) => &[up, down, read, hint(Reader(R::Restore), "bring back"), HELP],
        (PageContent::Rules, _) => {
            &[up, down, hint(Select, "edit or remove"), hint(Reader(R::LeftOut), "left out"), HELP]
        }
        (content, Some(_)) if content.is_list() => &[up, down, read, HELP],
        (PageContent::List(_), None) => &[
            up,
            down,
            read,
            hint(Reader(R::MarkAll), "all read"),
            hint(Reader(R::Unread), "unread"),
            hint(Reader(R::Find), "find"),
            HELP,
        ],
        (_, None) => &[up, down, HELP],
        (PageContent::Text(_), _) => {
            &[hint(Page(1), "on"), hint(Sideways(-1), "stories"), hint(Sideways(1), "stories"), HELP]
        }
        _ => &[hint(Select, "full text"), HELP],
    };
    let back = [hint(Close, if is_front { "" } else { "back" })];
    let on_a_story = if page.story().is_some() { ON_A_STORY } else { &[] };
    let shared = commands::with_keys_for(&[Workshop, Today, Mouse, Help, Quit]);
    [&back, own, on_a_story, READER, LINKS, &[SLASH], &shared].concat()
}
