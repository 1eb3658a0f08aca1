//! Takes a model's thinking out of its text. Some servers pass it on between tags, which differ from model to model and
//! arrive split over chunks. Thinking is no part of the answer, and need not be paid for in later requests.

/// Each opening tag, and the tag that closes it.
const TAGS: [(&str, &str); 12] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
    ("[BEGIN THINKING]", "[END THINKING]"),
];

/// Splits text into thinking and answer as it arrives.
#[derive(Default)]
pub struct ThinkingFilter {
    /// Text that may be the start of a tag.
    pending: String,
    /// The tags of the block of thinking that is open, and where in `thinking` it began.
    open: Option<(&'static str, &'static str, usize)>,
    /// Between backticks a tag is only being quoted.
    in_code: bool,
    thinking: String,
    answer: String,
}

impl ThinkingFilter {
    /// Adds a piece of text, and returns what it adds to the answer.
    pub fn push(&mut self, piece: &str) -> String {
        let text = std::mem::take(&mut self.pending) + piece;
        let mut rest = text.as_str();
        let mut shown = self.answer.len();
        while let Some(next) = rest.chars().next() {
            let awaited = |tag: &&str| self.open.map_or(!self.in_code, |(_, close, _)| *tag == close);
            let mut tags = TAGS.into_iter().flat_map(|(open, close)| [open, close]).filter(awaited);
            match tags.find(|tag| rest.bytes().zip(tag.bytes()).all(|(a, b)| a.eq_ignore_ascii_case(&b))) {
                Some(tag) if rest.len() < tag.len() => break,
                Some(tag) => {
                    rest = &rest[tag.len()..];
                    self.meet(tag);
                    shown = shown.min(self.answer.len());
                }
                None => {
                    rest = &rest[next.len_utf8()..];
                    self.add(next);
                }
            }
        }
        self.pending = rest.into();
        self.answer[shown..].into()
    }

    /// The thinking and the answer in a whole text.
    pub fn split(text: &str) -> (String, String) {
        let mut filter = Self::default();
        filter.push(text);
        std::mem::take(&mut filter.pending).chars().for_each(|next| filter.add(next));
        // A tag that comes in the middle of an answer and is never closed was only mentioned.
        if let Some((open, _, start)) = filter.open.filter(|_| !filter.answer.is_empty()) {
            filter.answer = format!("{}{open}{}", filter.answer, filter.thinking.split_off(start));
        }
        (filter.thinking, filter.answer)
    }

    fn meet(&mut self, tag: &str) {
        match TAGS.into_iter().find(|(open, _)| *open == tag) {
            Some((open, close)) => self.open = Some((open, close, self.thinking.len())),
            None if self.open.take().is_some() => {}
            // Some chat templates write the opening tag themselves, so that the reply has only the closing one.
            None => self.thinking += &std::mem::take(&mut self.answer),
        }
    }

    fn add(&mut self, next: char) {
        if self.open.is_some() {
            self.thinking.push(next);
        } else if !(self.answer.is_empty() && next.is_whitespace()) {
            self.in_code ^= next == '`';
            self.answer.push(next);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_never_shown_however_it_is_tagged_and_split() {
        for (open, close) in TAGS.into_iter().chain([("<THINK>", "</THINK>")]) {
            let text = format!("\n{open}Is 1 < `2?{close}\n\nYes: 1 < 2 [sic].");
            let mut filter = ThinkingFilter::default();
            let shown: String = text.chars().map(|next| filter.push(&next.to_string())).collect();
            assert_eq!(shown, "Yes: 1 < 2 [sic].");
            assert_eq!(ThinkingFilter::split(&text), ("Is 1 < `2?".into(), shown));
        }
    }

    #[test]
    fn a_lone_tag_is_read_by_its_place() {
        for (text, answer) in [
            ("Let me see.\n</think>\nNoon.", "Noon."),
            ("<think>Cut off in the mid", ""),
            ("It writes <think> first.", "It writes <think> first."),
            ("Strip `<think>` and `</think>`.", "Strip `<think>` and `</think>`."),
            ("Less than is <", "Less than is <"),
        ] {
            assert_eq!(ThinkingFilter::split(text).1, answer);
        }
    }
}
