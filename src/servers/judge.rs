//! Lets the writer's model decide the borderline cases of ranking. Only a model that can be held to Yes or No is asked:
//! the questions are many, and any other model may answer each at length, and charge for it.

use std::sync::atomic::{AtomicUsize, Ordering};

use copydesk_backend::Backend;
use copydesk_context::Span;
use copydesk_llm::MeteredModel;
use copydesk_news::ranking::Judge;
use copydesk_writing::judging;
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::sampling::sample_own;

/// Past this many in one piece of work, the embedding model's verdicts stand.
const MAX_QUESTIONS: usize = 200;

/// The backend with `model` as its judge, until the guard is dropped. Ranking is blocking work, which goes on when its
/// run is cancelled, so the guard is what stops the questions.
pub fn with_judge(backend: &Backend, model: MeteredModel, span: Span) -> (Backend, DropGuard) {
    let (stop, runtime, asked) = (CancellationToken::new(), Handle::current(), AtomicUsize::new(0));
    let guard = stop.clone().drop_guard();
    if !model.model.info().holds_formats {
        return (backend.clone(), guard);
    }
    let judge = Judge::new(move |question| {
        if asked.fetch_add(1, Ordering::Relaxed) == MAX_QUESTIONS {
            span.note(format!("The model has judged {MAX_QUESTIONS} cases. The embedding model decides the rest."));
            stop.cancel();
        }
        let replies = stop.run_until_cancelled(sample_own(&model, vec![judging::prompt(question)], &span));
        let reply = runtime.block_on(replies)?.pop()?.inspect_err(|_| stop.cancel());
        reply.ok().map(|reply| judging::is_yes(&reply))
    });
    (Backend { judge, ..backend.clone() }, guard)
}
