//! A forum's thread, as its opening post and the replies. They are summarised apart, since one poster's sentence after
//! another's reads as the same person's.

use copydesk_paper::OPENING_POST_LABEL;
use copydesk_platform::text::word_count;

use super::sentences;
use super::words::bare;

/// A paragraph of fewer words, such as "Thanks.", may be anyone's.
const FEWEST_WORDS: usize = 6;

pub struct Thread<'a> {
    pub opening_post: &'a str,
    /// What follows it. In a story's source text that is the whole page, the opening post included.
    pub text: &'a str,
}

impl<'a> Thread<'a> {
    /// None unless this is the source text of a thread.
    pub fn of(source_text: &'a str) -> Option<Self> {
        let rest = source_text.strip_prefix(OPENING_POST_LABEL)?;
        let (opening_post, text) = rest.split_once("\n\n").unwrap_or((rest, ""));
        Some(Self { opening_post, text })
    }

    /// The whole thread, with the opening post only once.
    pub fn in_full(&self) -> String {
        let post = bare(self.opening_post);
        let is_repeat = |paragraph: &&str| word_count(paragraph) >= FEWEST_WORDS && post.contains(&bare(paragraph));
        let rest: Vec<_> = self.text.split("\n\n").filter(|paragraph| !is_repeat(paragraph)).collect();
        format!("{OPENING_POST_LABEL}{}\n\n{}", self.opening_post, rest.join("\n\n"))
    }

    /// The paragraphs after the opening post has begun that are neither part of it, nor a quotation of it.
    pub fn replies(&self) -> String {
        let post = bare(self.opening_post);
        let is_of_post = |paragraph: &&str| {
            sentences::split(paragraph).iter().any(|it| word_count(it) >= FEWEST_WORDS && post.contains(&bare(it)))
        };
        let rest = self.text.split("\n\n").skip_while(|paragraph| !is_of_post(paragraph));
        let is_reply = |paragraph: &&str| !is_of_post(paragraph) && word_count(paragraph) >= FEWEST_WORDS;
        rest.filter(is_reply).collect::<Vec<_>>().join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POST: &str = "Which rope do you use for mooring a small boat? Mine is eight years old and has begun to fray.";
    const REPLY: &str = "Nylon rope is the best for mooring, since it stretches.";

    #[test]
    fn a_reply_is_never_shown_as_the_opening_post_nor_a_quotation_of_that_as_a_reply() {
        let quoted =
            "Ann said: Mine is eight years old and has begun to fray. Mine is eight years old and has begun to fray.";
        let text = format!(
            "Opening post: {POST}\n\nPlease read the rules of this forum first.\n\n{POST}\n\n{quoted}\n\n{REPLY}"
        );
        let thread = Thread::of(&text).unwrap();
        assert_eq!((thread.opening_post, thread.replies().as_str()), (POST, REPLY));
        assert!(Thread::of(REPLY).is_none());
    }

    #[test]
    fn a_thread_in_full_has_its_opening_post_once_and_every_reply() {
        let text = format!("Opening post: {POST}\n\n{POST}\n\n{REPLY}\n\nThanks.");
        assert_eq!(Thread::of(&text).unwrap().in_full(), format!("Opening post: {POST}\n\n{REPLY}\n\nThanks."));
    }
}
