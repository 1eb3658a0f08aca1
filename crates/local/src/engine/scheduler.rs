//! Runs many jobs at once, one forward pass at a time (continuous batching).
//!
//! Every reply that is being written takes part in every pass, and one prompt fills the rest of it. Prompts are read
//! in turn, so that each starts from the longest prefix that an earlier job has left in a cache.

use std::collections::VecDeque;

use anyhow::Result;
use copydesk_context::Usage;

use super::loaded::Engine;
use super::reply::ReplyWriter;
use super::template;
use crate::protocol::{Job, Order, Outcome, Report};
use crate::transformer::{Input, KvCache, PAGE_TOKENS};

/// More tokens in a pass are no faster, and would hold up streaming and cancelling.
const PASS_TOKENS: usize = 128;
const MAX_RUNNING: usize = 16;
/// Whatever a request allows, since a small model can repeat itself for ever.
const MAX_OUTPUT: usize = 1024;

pub struct Scheduler<'a> {
    engine: &'a Engine,
    waiting: VecDeque<Sequence<'a>>,
    running: Vec<Sequence<'a>>,
    /// The caches of jobs that have ended, the oldest first.
    kept: VecDeque<KvCache>,
    reports: Vec<(u64, Report)>,
}

struct Sequence<'a> {
    job: u64,
    reply: ReplyWriter<'a>,
    cache: KvCache,
    /// The prompt, then the reply so far. The model has yet to read those that the cache lacks.
    tokens: Vec<u32>,
    prompt_length: usize,
    max_length: usize,
    /// How much of the prompt was found in a cache.
    reused: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self { engine, waiting: VecDeque::new(), running: Vec::new(), kept: VecDeque::new(), reports: Vec::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty() && self.reports.is_empty()
    }

    pub fn obey(&mut self, order: Order) {
        match order {
            Order::Start(number, job) => match self.sequence(number, job) {
                Ok(sequence) => self.waiting.push_back(sequence),
                Err(outcome) => self.reports.push((number, Report::End(outcome))),
            },
            Order::Cancel(number) => {
                self.waiting.retain(|sequence| sequence.job != number);
                self.retire(number);
            }
        }
    }

    /// Makes one pass, and returns what there is to tell each job.
    pub fn step(&mut self) -> Result<Vec<(u64, Report)>> {
        self.admit();
        if !self.running.is_empty() {
            self.evict();
            let logits = self.pass()?;
            let mut ended = Vec::new();
            for (sequence, logits) in self.running.iter_mut().filter(|sequence| sequence.unread() == 0).zip(logits) {
                let outcome = sequence.advance(&logits);
                ended.extend(outcome.is_some().then_some(sequence.job));
                let reports = sequence.reply.reports().into_iter().chain(outcome.map(Report::End));
                self.reports.extend(reports.map(|report| (sequence.job, report)));
            }
            ended.into_iter().for_each(|job| self.retire(job));
        }
        Ok(std::mem::take(&mut self.reports))
    }

    /// The pages that every cache takes together.
    pub fn pages(&self) -> usize {
        KvCache::distinct_pages(self.caches())
    }

    fn sequence(&self, number: u64, job: Job) -> Result<Sequence<'a>, Outcome> {
        let Engine { vocabulary, grammars, window, .. } = self.engine;
        let tokens = template::render(&job.tools, &job.messages, vocabulary).map_err(failure)?;
        let prompt_length = tokens.len();
        if prompt_length >= *window {
            return Err(Outcome::TooLarge { tokens: prompt_length as u32, window: *window as u32 });
        }
        let max_output = job.max_output.map_or(MAX_OUTPUT, |tokens| (tokens as usize).clamp(1, MAX_OUTPUT));
        let max_length = (prompt_length + max_output).min(*window);
        let reply = ReplyWriter::new(&job, vocabulary, grammars).map_err(failure)?;
        Ok(Sequence { job: number, reply, cache: KvCache::default(), tokens, prompt_length, max_length, reused: 0 })
    }

    /// Starts the next job if no prompt is being read, and memory will hold every reply at its longest.
    fn admit(&mut self) {
        let pages = |sequence: &Sequence| sequence.max_length.div_ceil(PAGE_TOKENS);
        let free = self.max_pages() - self.running.iter().map(pages).sum::<usize>();
        let is_busy = self.running.len() == MAX_RUNNING || self.running.iter().any(Sequence::is_reading_prompt);
        let Some(mut next) = self.waiting.pop_front_if(|next| !is_busy && pages(next) <= free) else { return };
        // The last token is always read, for the logits that follow it.
        let prompt = &next.tokens[..next.prompt_length - 1];
        if let Some(best) = self.caches().max_by_key(|cache| cache.shared_length(prompt)) {
            next.reused = best.shared_length(prompt);
            next.cache = best.prefix(next.reused);
        }
        self.running.push(next);
    }

    /// Drops the oldest kept caches, until there is room for what the next pass may add or copy.
    fn evict(&mut self) {
        let growth = PASS_TOKENS / PAGE_TOKENS + 2 * self.running.len();
        while self.pages() + growth > self.max_pages() && self.kept.pop_front().is_some() {}
    }

    fn pass(&mut self) -> Result<Vec<Vec<f32>>> {
        let mut room = PASS_TOKENS;
        let mut inputs = Vec::new();
        for Sequence { cache, tokens, .. } in &mut self.running {
            let unread = &tokens[cache.tokens().len()..];
            let tokens = &unread[..unread.len().min(room)];
            room -= tokens.len();
            inputs.push(Input { cache, tokens, wants_logits: tokens.len() == unread.len() });
        }
        self.engine.transformer.forward(&mut inputs)
    }

    fn retire(&mut self, job: u64) {
        for Sequence { cache, .. } in self.running.extract_if(.., |sequence| sequence.job == job) {
            self.kept.retain(|older| !cache.tokens().starts_with(older.tokens()));
            self.kept.push_back(cache);
        }
    }

    fn caches(&self) -> impl Iterator<Item = &KvCache> {
        self.running.iter().map(|sequence| &sequence.cache).chain(&self.kept)
    }

    fn max_pages(&self) -> usize {
        self.engine.window.div_ceil(PAGE_TOKENS)
    }
}

impl Sequence<'_> {
    fn unread(&self) -> usize {
        self.tokens.len() - self.cache.tokens().len()
    }

    fn is_reading_prompt(&self) -> bool {
        self.cache.tokens().len() < self.prompt_length
    }

    /// Writes more of the reply. Returns its outcome if that was the end of it.
    fn advance(&mut self, logits: &[f32]) -> Option<Outcome> {
        match self.reply.advance(logits, self.max_length - self.tokens.len()) {
            Ok(tokens) => self.tokens.extend(tokens),
            Err(error) => return Some(failure(error)),
        }
        (self.reply.has_ended() || self.tokens.len() == self.max_length).then(|| {
            let (input, output) = (self.prompt_length as u32, (self.tokens.len() - self.prompt_length) as u32);
            let usage = Usage { input, cached: self.reused as u32, output, cost: Some(0.0), ..Usage::default() };
            Outcome::Replied { message: Box::new(self.reply.message()), usage, truncated: !self.reply.has_ended() }
        })
    }
}

fn failure(error: anyhow::Error) -> Outcome {
    Outcome::Failed(format!("{error:#}"))
}
