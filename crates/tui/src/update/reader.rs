//! Opens the daily paper, and applies the results of reader tasks.

use crate::state::{
    App, FrontPage, PageContent, PageItem, ReaderMsg, ReaderPage, ReaderTask, Screen, Scroll, StoryMarks, Task,
};

impl App {
    /// Shows the reader's paper, and has today's printed if there is none.
    pub(super) fn open_paper(&mut self) {
        self.screen = Screen::Reader;
        self.typing = false;
        self.reader.in_front = true;
        self.reader.stack.clear();
        self.queue_reader(ReaderTask::Front);
    }

    pub(super) fn queue_reader(&mut self, task: ReaderTask) {
        self.queue(Task::Reader(task));
    }

    pub(super) fn print(&mut self, again: bool) {
        if self.reader.printing.is_none() && self.check_idle() {
            self.tab_mut().busy = true;
            self.reader.printing = Some(self.tab().id);
            self.queue_reader(ReaderTask::Print(self.tab().id, self.tab().session_config.clone(), again));
        }
    }

    /// The chat is about to grow. Over the paper, where it has no pane, it opens as a page.
    pub(super) fn reveal_chat(&mut self) {
        if !self.is_reading() {
            return;
        }
        self.tab_mut().player.skip_to_end();
        if !matches!(self.reader.page().content, PageContent::Chat { .. }) {
            let from = self.trace().chat.len();
            let story = self.reader.page().story().cloned();
            self.reader.open(ReaderPage::new("Conversation", PageContent::Chat { from }, story.map(PageItem::from)));
        }
        self.reader.page_mut().scroll = Scroll::following();
    }

    /// Runs when a command has ended. If it made a follow-up paper, that opens.
    pub(super) fn show_follow_up(&mut self) {
        if !self.tab().busy && std::mem::take(&mut self.reader.is_following) && self.is_reading() {
            self.tab_mut().player.skip_to_end();
            if let Ok(snapshot) = copydesk_paper::published(self.trace()) {
                self.reader.open(ReaderPage::paper(snapshot.edition.into()));
            }
        }
    }

    /// Runs after every input. Over the paper, the prompt shows only while it holds something.
    pub(super) fn sync_reader_prompt(&mut self) {
        match self.screen {
            Screen::Reader if self.typing && !self.prompt.text().is_empty() => {}
            Screen::Reader => {
                self.typing = false;
                self.prompt.set("");
            }
            Screen::Panes => self.reader.in_front = false,
            _ => {}
        }
    }

    pub(super) fn receive_reader_msg(&mut self, message: ReaderMsg) {
        let reader = &mut self.reader;
        match message {
            ReaderMsg::Front(FrontPage { paper, is_current, failure, starred, read }) => {
                reader.is_current = is_current;
                reader.marks = StoryMarks { selected: None, starred, read };
                reader.failure = failure.or(reader.failure.take());
                paper.into_iter().for_each(|paper| reader.put_in_front(paper));
                if self.status.policy.opens_on_paper && !is_current {
                    self.print(false);
                }
            }
            ReaderMsg::Page(page) => {
                reader.open(*page);
                self.toast = None;
            }
            ReaderMsg::List(page, read) => {
                reader.marks.read.extend(read);
                reader.reload(*page);
                self.toast = None;
            }
            ReaderMsg::Connected(model) => self.status.model = model,
            ReaderMsg::Printing(id, log) => self
                .tabs
                .iter_mut()
                .chain(&mut self.other_mode_tabs)
                .filter(|tab| tab.id == id)
                .for_each(|tab| tab.show(log.clone())),
            ReaderMsg::Printed(Ok(paper)) => {
                reader.printing = None;
                reader.is_current = true;
                reader.put_in_front(paper);
                self.notify("Today's paper is here.");
            }
            ReaderMsg::Printed(Err(why)) => {
                reader.printing = None;
                reader.failure = Some(format!("No new paper: {why} (R tries again.)"));
            }
            ReaderMsg::SetUp(report) => {
                reader.remark = Some(report.join("\n"));
                self.queue(Task::ApplySetup);
            }
            ReaderMsg::Notice(text) if self.is_reading() => {
                self.reader.remark = Some(text);
                self.toast = None;
            }
            ReaderMsg::Notice(text) => self.post_notice(&text),
        }
    }
}
