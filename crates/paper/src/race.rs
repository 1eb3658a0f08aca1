//! A race is one job run under several sessions. This puts what each run delivered beside what it cost, for the
//! command line, the comparison screen and the handout alike. The baseline is the first run that succeeded.

use std::collections::BTreeSet;

use copydesk_context::{Job, Speaker, Table, TraceState, UsageTotals, caveats, findings, missing_approval};
use copydesk_platform::text::{count, one_line};
use serde::Serialize;

use crate::edition::{Article, Edition};
use crate::quality::Quality;
use crate::snapshot::published;

/// The runs of one race, in order.
pub struct Race<'a> {
    pub runs: Vec<RaceRun<'a>>,
    /// Set if the runs are judged by their answers, and not by a paper.
    pub job: Option<Job>,
}

/// One session's run. One that is still going has no paper, answer or failure.
#[derive(Clone)]
pub struct RaceRun<'a> {
    pub name: String,
    pub trace: &'a TraceState,
    pub paper: Option<Edition>,
    pub answer: Option<String>,
    pub failure: Option<String>,
    pub quality: Option<Quality>,
}

/// How a headline stands against the baseline's paper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Difference {
    Shared,
    Added,
    Dropped,
}

impl Difference {
    pub fn mark(self) -> &'static str {
        match self {
            Self::Shared => " ",
            Self::Added => "+",
            Self::Dropped => "-",
        }
    }
}

impl<'a> Race<'a> {
    pub fn of(runs: impl IntoIterator<Item = (String, &'a TraceState)>) -> Self {
        let run = |(name, trace): (String, &'a TraceState)| {
            let outcome = (trace.run.is_some() && !trace.is_running()).then(|| published(trace));
            let failure = outcome.as_ref().and_then(|outcome| Some(format!("{:#}", outcome.as_ref().err()?)));
            let failure = failure.map(|failure| missing_approval(trace).unwrap_or(failure));
            let paper = outcome.and_then(Result::ok).map(|snapshot| snapshot.edition);
            let quality = Quality::of(trace);
            let failure = failure.or_else(|| quality.as_ref()?.wrong_size.clone());
            RaceRun { name, trace, paper, answer: None, failure, quality }
        };
        Self { runs: runs.into_iter().map(run).collect(), job: None }
    }

    /// With a job, a run succeeds by its answer.
    pub fn judged_by(mut self, job: Option<&Job>) -> Self {
        let Some(job) = job else { return self };
        for run in self.runs.iter_mut().filter(|run| run.has_succeeded() || run.failure.is_some()) {
            let outcome = job.judge(run.trace);
            run.paper = None;
            run.failure = outcome.as_ref().err().cloned();
            run.answer = outcome.ok();
        }
        Self { job: Some(job.clone()), ..self }
    }

    pub fn baseline(&self) -> Option<&RaceRun<'a>> {
        self.succeeded().next()
    }

    /// The baseline, for a run that has succeeded and is not itself the baseline.
    pub fn baseline_for(&self, run: &RaceRun<'a>) -> Option<&RaceRun<'a>> {
        self.baseline().filter(|baseline| run.has_succeeded() && !std::ptr::eq(*baseline, run))
    }

    fn succeeded(&self) -> impl Iterator<Item = &RaceRun<'a>> {
        self.runs.iter().filter(|run| run.has_succeeded())
    }

    /// Every run's name and token totals.
    pub fn usage(&self) -> Vec<(&str, &UsageTotals)> {
        self.runs.iter().map(RaceRun::usage).collect()
    }

    /// Each run's cost without and with caching, and the quality of its paper.
    pub fn delivered(&self) -> Table {
        if self.job.is_some() {
            return self.answered();
        }
        let row = |run: &RaceRun| {
            let measured = |figure: fn(&Quality) -> String| run.quality.as_ref().map_or("-".into(), figure);
            let counted = |number: usize| if run.paper.is_some() { number.to_string() } else { "-".into() };
            let quality = [
                counted(run.articles().count()),
                measured(|quality| format!("{} of {}", quality.interests_covered.len(), quality.interests())),
                measured(|quality| quality.habits_broken.len().to_string()),
                measured(|quality| quality.grounding_faults.len().to_string()),
                counted(self.stories_shared(run)),
            ];
            (run.name.clone(), run.trace.totals.costs_in_figures().into_iter().chain(quality).collect())
        };
        Table {
            headings: vec!["no cache", "cached", "stories", "interests", "habits broken", "faults", "shared"],
            rows: self.runs.iter().map(row).collect(),
        }
    }

    fn answered(&self) -> Table {
        let row = |run: &RaceRun| {
            let outcome = if run.has_succeeded() { "answered" } else { run.failure.as_ref().map_or("-", |_| "failed") };
            let cells = run.trace.totals.costs_in_figures().into_iter().chain([outcome.to_owned()]);
            (run.name.clone(), cells.collect())
        };
        Table { headings: vec!["no cache", "cached", "outcome"], rows: self.runs.iter().map(row).collect() }
    }

    /// How many of a run's stories the baseline printed too.
    pub fn stories_shared(&self, run: &RaceRun) -> usize {
        self.headlines(run).iter().filter(|(difference, _)| *difference == Difference::Shared).count()
    }

    /// A run's headlines in its own order, then those of the baseline that it dropped.
    pub fn headlines(&self, run: &RaceRun) -> Vec<(Difference, String)> {
        let Some(baseline) = self.baseline().filter(|_| run.paper.is_some()) else { return Vec::new() };
        let own = run.articles().map(|article| match baseline.prints(article) {
            true => (Difference::Shared, one_line(&article.title)),
            false => (Difference::Added, one_line(&article.title)),
        });
        let dropped = baseline.articles().filter(|article| !run.prints(article));
        own.chain(dropped.map(|article| (Difference::Dropped, one_line(&article.title)))).collect()
    }

    /// Each successful run against the baseline, in words. One whose paper is worse says how.
    pub fn findings(&self) -> Vec<String> {
        let mut lines = findings(&self.succeeded().map(RaceRun::usage).collect::<Vec<_>>());
        for (line, run) in lines.iter_mut().zip(self.succeeded()) {
            let losses = self.baseline_for(run).map(|baseline| run.losses(baseline)).unwrap_or_default();
            if !losses.is_empty() {
                *line += &format!(" Its paper {}.", losses.join(", and "));
            }
        }
        lines
    }

    /// What the headings mean, which figures are estimates, and what the wire was missing.
    pub fn notes(&self) -> Vec<String> {
        let key = self.baseline().filter(|_| self.job.is_none()).map(|baseline| {
            format!("Faults are claims that the source lacks. Shared stories are also in {}.", baseline.name)
        });
        let missing = self.runs.iter().flat_map(|run| &run.paper).flat_map(|paper| &paper.missing);
        let missing: BTreeSet<_> = missing.map(|each| format!("Missing: {} ({})", each.what, each.why)).collect();
        // What the app told a run's user, such as that a server is down, explains many a poor answer.
        let lines = self.runs.iter().filter(|_| self.job.is_some()).flat_map(|run| &run.trace.chat);
        let told: BTreeSet<_> =
            lines.filter(|line| line.speaker == Speaker::App).map(|line| one_line(&line.text)).collect();
        key.into_iter().chain(caveats(&self.usage())).chain(missing).chain(told).collect()
    }
}

impl RaceRun<'_> {
    pub fn has_succeeded(&self) -> bool {
        self.failure.is_none() && (self.paper.is_some() || self.answer.is_some())
    }

    pub fn articles(&self) -> impl Iterator<Item = &Article> {
        self.paper.iter().flat_map(Edition::articles)
    }

    fn usage(&self) -> (&str, &UsageTotals) {
        (&self.name, &self.trace.totals)
    }

    /// Two reports of one event are the same story, whichever of them a paper led with.
    fn prints(&self, story: &Article) -> bool {
        let also_covers = |article: &Article, url: &str| article.also.iter().any(|link| link.url == url);
        let mut listed = self.quality.iter().flat_map(|quality| &quality.other_reports);
        listed.any(|url| *url == story.url)
            || self
                .articles()
                .any(|own| own.url == story.url || also_covers(own, &story.url) || also_covers(story, &own.url))
    }

    /// Each way in which this paper is worse than the baseline's.
    fn losses(&self, baseline: &Self) -> Vec<String> {
        let fewer = baseline.articles().count().saturating_sub(self.articles().count());
        let mut losses = vec![("has", fewer, "story fewer", "stories fewer")];
        if let Some((own, base)) = self.quality.as_ref().zip(baseline.quality.as_ref()) {
            let more = |list: fn(&Quality) -> &Vec<String>| list(own).len().saturating_sub(list(base).len());
            losses.extend([
                ("misses", more(|quality| &quality.interests_missed), "more interest", "more interests"),
                ("breaks", more(|quality| &quality.habits_broken), "more habit", "more habits"),
                ("has", more(|quality| &quality.grounding_faults), "more fault", "more faults"),
            ]);
        }
        let real = losses.into_iter().filter(|(_, number, ..)| *number > 0);
        real.map(|(verb, number, one, many)| format!("{verb} {}", count(number, one, many))).collect()
    }
}

#[cfg(test)]
mod tests {
    use copydesk_context::{Artifact, Outcome, Run};

    use super::*;
    use crate::edition::Section;
    use crate::snapshot::DraftSnapshot;

    /// An ended run that printed a story for each letter, or failed if there is none.
    fn trace(stories: &str, missed: &[&str]) -> TraceState {
        let article = |letter: char| Article { title: letter.into(), url: letter.into(), ..Article::default() };
        let section = Section { articles: stories.chars().map(article).collect(), ..Section::default() };
        let edition = Edition { sections: vec![section], ..Edition::default() };
        let interests_missed = missed.iter().map(|interest| (*interest).into()).collect();
        let mut trace = TraceState::default();
        trace.run = Some((Run::default(), Some(Outcome::Failed("too large".into()))));
        if !stories.is_empty() {
            trace.artifact = Some(DraftSnapshot { edition, published: true, page: None }.into());
            trace.assessment = Some(Artifact::new(&Quality { interests_missed, ..Quality::default() }));
        }
        trace
    }

    #[test]
    fn papers_are_compared_with_the_first_that_was_published_and_a_worse_one_is_called_worse() {
        let traces = [trace("", &[]), trace("abc", &[]), trace("db", &["tides"])];
        let race = Race::of(["failed", "whole", "thin"].map(String::from).into_iter().zip(&traces));
        assert_eq!(race.runs[0].failure.as_deref(), Some("too large"));
        assert_eq!(race.runs.iter().map(|run| race.stories_shared(run)).collect::<Vec<_>>(), [0, 3, 1]);

        let (marks, titles): (Vec<_>, String) = race.headlines(&race.runs[2]).into_iter().unzip();
        assert_eq!(marks, [Difference::Added, Difference::Shared, Difference::Dropped, Difference::Dropped]);
        assert_eq!(titles, "dbac");
        let findings = race.findings();
        assert_eq!(findings[0], "Against whole:");
        assert!(findings[1].ends_with("Its paper has 1 story fewer, and misses 1 more interest."), "{findings:?}");
    }
}
