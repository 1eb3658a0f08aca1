//! A second opinion on borderline cases. Embeddings decide what is clear, which is nearly everything and costs nothing.
//! Where they are unsure, a language model is asked one short question, if there is one to ask.

use std::sync::Arc;

use copydesk_paper::Story;

/// A question that Yes or No answers.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    IsAbout(&'a Story, &'a str),
    SameEvent(&'a Story, &'a Story),
    Follows { later: &'a Story, earlier: &'a Story },
}

type Answer = dyn Fn(Question) -> Option<bool> + Send + Sync;

/// The default has no model, and answers nothing.
#[derive(Clone, Default)]
pub struct Judge(Option<Arc<Answer>>);

impl Judge {
    /// `answer` may block.
    pub fn new(answer: impl Fn(Question) -> Option<bool> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(answer)))
    }

    pub fn answer(&self, question: Question) -> Option<bool> {
        self.0.as_ref()?(question)
    }
}
