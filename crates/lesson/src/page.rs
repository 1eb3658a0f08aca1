//! Builds what a step displays: finds its anchor in the finished runs, and fills its placeholders from them.

use std::collections::HashMap;

use anyhow::Result;
use copydesk_context::{Elicitation, EventKind, NodeKind, TraceState};
use minijinja::ErrorKind;
use serde_json::{Map, Value};

use super::anchor::EventIndex;
use super::display::StepDisplay;
use super::finished_run::FinishedRun;
use super::{Lesson, RunSpec, Step, Template, frames, parse, placeholders};

/// A lesson's finished runs, by name.
pub type FinishedRuns = HashMap<String, FinishedRun>;

/// Whether a lesson runs on the built-in editor or on a real model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelKind {
    BuiltIn,
    Connected,
}

/// A step with its placeholders filled in, ready to draw.
pub struct StepView {
    pub narration: String,
    pub notes: String,
    pub show: StepDisplay,
    pub slide: Slide,
    pub runs: Vec<String>,
    /// The anchor's event, in the last of the runs.
    pub moment: Option<EventIndex>,
    /// The section at which the inspector opens.
    pub section: Option<usize>,
    pub form: Option<Elicitation>,
    pub question: Option<Question>,
    /// The question of the step before, which this step answers.
    pub answers: Option<Question>,
    /// The step needs a model, and there is none.
    pub lacks_model: bool,
    /// The step shows a recording of this model.
    pub recorded_by: Option<String>,
}

/// Text that a step displays in place of the panes.
#[derive(Default)]
pub struct Slide {
    pub title: String,
    pub remark: &'static str,
    /// Markdown at the even places, and the text of code blocks, to be shown as it is, at the odd ones.
    pub pieces: Vec<String>,
}

/// A multiple-choice question. `right` indexes `choices`.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub choices: Vec<String>,
    pub right: usize,
}

impl Lesson {
    /// The runs that must have ended before this step can be shown. Those that it displays come first, led by the
    /// anchor's.
    pub fn needs(&self, index: usize, model: ModelKind) -> Vec<&str> {
        let step = &self.steps[index];
        let (shown, narration) = self.content_for(step, model);
        let asked = self.asking_before(index, model).into_iter().flat_map(|asking| [&asking.narration, &asking.answer]);
        let templates = [narration, &step.slide, &step.notes].into_iter().chain(asked);
        let answer = (!self.lacks_model(step, model)).then_some(&step.answer);
        let mut names = Vec::new();
        for name in shown.iter().rev().chain(templates.chain(answer).flat_map(|template| &template.runs)) {
            if !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }

    /// Fails if the runs hold no such event, or no such figure.
    pub fn page(&self, index: usize, finished: &FinishedRuns, model: ModelKind) -> Result<StepView> {
        let step = &self.steps[index];
        let (runs, narration) = self.content_for(step, model);
        let lacks_model = self.lacks_model(step, model);
        let mut figures: Map<_, _> = finished.iter().map(|(name, run)| (name.clone(), run.figures.clone())).collect();
        let mut position = None;
        if let Some((name, run)) = runs.last().and_then(|name| finished.get_key_value(name)) {
            let never = || self.error_at(step.line, format!("the run `{name}` has no `{}`", step.anchor));
            let moment = run.find(&step.anchor).ok_or_else(never)?;
            let trace = run.trace_at(moment);
            figures.insert(placeholders::NOW.into(), placeholders::of_event(&trace, moment));
            position = Some((trace, moment));
        }
        let (narration, question) = self.ask(narration, &step.answer, &figures)?;
        let asked =
            self.asking_before(index, model).map(|asking| self.ask(&asking.narration, &asking.answer, &figures));
        let mut page = StepView {
            narration,
            notes: self.fill(&step.notes, &figures)?,
            show: if lacks_model { StepDisplay::Slide } else { step.show() },
            slide: Slide { pieces: pieces(&self.fill(&step.slide, &figures)?), ..Slide::default() },
            runs: runs.into(),
            moment: position.as_ref().map(|(_, moment)| *moment),
            section: None,
            form: None,
            question,
            answers: asked.transpose()?.and_then(|(_, question)| question),
            lacks_model,
            recorded_by: self.recorded_by(step, model),
        };
        if let Some((trace, moment)) = position {
            let missing =
                || self.error_at(step.line, format!("`{}` has no such form, block or frame to show", step.anchor));
            page.fill_from_node(&trace, moment.node).ok_or_else(missing)?;
        }
        Ok(page)
    }

    /// Whether the step can only be shown with a real model connected.
    pub fn needs_model(&self, step: &Step) -> bool {
        self.runs_of(step).any(|run| run.needs_model && run.recording.is_none())
    }

    fn runs_of<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a RunSpec> {
        step.runs.iter().chain(&step.narration.runs).chain(&step.answer.runs).map(|name| &*self.runs[name])
    }

    /// The model of the recording that stands in for a live run in this step.
    fn recorded_by(&self, step: &Step, model: ModelKind) -> Option<String> {
        let events =
            self.runs_of(step).filter(|_| model == ModelKind::BuiltIn).find_map(|run| run.recording.as_ref())?;
        events
            .iter()
            .find_map(|event| if let EventKind::RunStarted(run) = &event.kind { Some(run.model.clone()) } else { None })
    }

    fn lacks_model(&self, step: &Step, model: ModelKind) -> bool {
        model == ModelKind::BuiltIn && self.needs_model(step)
    }

    fn content_for<'a>(&self, step: &'a Step, model: ModelKind) -> (&'a [String], &'a Template) {
        if self.lacks_model(step, model) { (&[], &step.without_model) } else { (&step.runs, &step.narration) }
    }

    fn asking_before(&self, index: usize, model: ModelKind) -> Option<&Step> {
        let step = self.steps.get(index.checked_sub(1)?)?;
        (step.is_question() && !self.lacks_model(step, model)).then_some(step)
    }

    /// Fills a narration in, and takes its choices out of it.
    fn ask(
        &self,
        text: &Template,
        answer: &Template,
        figures: &Map<String, Value>,
    ) -> Result<(String, Option<Question>)> {
        let filled = self.fill(text, figures)?;
        let prose: Vec<_> = filled.lines().filter(|line| choice(line).is_none()).collect();
        let (marks, choices): (Vec<_>, Vec<_>) = filled.lines().filter_map(choice).unzip();
        if choices.is_empty() {
            return Ok((filled, None));
        }
        let right = match answer.is_empty() {
            true => marks.iter().position(|marked| *marked),
            false => nearest(&choices, &self.fill(answer, figures)?),
        };
        let unsettled = "mark the right choice with [x], or give choices with numbers and a figure as `answer:`";
        let right = right.ok_or_else(|| self.error_at(text.line, unsettled))?;
        Ok((prose.join("\n"), Some(Question { choices, right })))
    }

    fn fill(&self, template: &Template, figures: &Map<String, Value>) -> Result<String> {
        let filled =
            placeholders::fill(&template.text, figures).map_err(|error| self.template_error(template, &error))?;
        Ok(filled.trim().into())
    }

    pub(super) fn template_error(&self, template: &Template, error: &minijinja::Error) -> anyhow::Error {
        let row = error.line().unwrap_or(1).saturating_sub(1);
        let source = error.range().and_then(|range| template.text.get(range)).unwrap_or_default();
        let cause = match (error.kind(), error.detail()) {
            (ErrorKind::UndefinedError, _) => format!("unknown figure at `{source}`"),
            (kind, detail) => detail.map_or_else(|| kind.to_string(), |detail| format!("{kind}: {detail}")),
        };
        self.error_at(template.line + row, cause)
    }
}

impl Step {
    pub fn fires_in(&self, finished: &FinishedRuns) -> bool {
        self.runs.last().and_then(|name| finished.get(name)).is_none_or(|run| run.find(&self.anchor).is_some())
    }

    pub fn is_question(&self) -> bool {
        self.narration.text.lines().any(|line| choice(line).is_some() || line.contains("[{{ tick("))
    }
}

impl StepView {
    /// Finds the form, frame or inspector section of this node that the step displays.
    fn fill_from_node(&mut self, trace: &TraceState, node: usize) -> Option<()> {
        let inspection = trace.inspect(node);
        let sections = &inspection.sections;
        let title = inspection.title.clone();
        let code = |remark, text| Slide { title, remark, pieces: vec![String::new(), text] };
        match (&self.show, &trace.nodes[node].kind) {
            (StepDisplay::Inspector(Some(name)), _) => {
                self.section = Some(sections.iter().position(|each| each.name.to_lowercase().contains(name))?)
            }
            (StepDisplay::Frames, _) => self.slide = code("JSON-RPC frames", frames::sequence(sections)?),
            (StepDisplay::Frame(name), _) => self.slide = code("less its _meta", frames::single(sections, name)?),
            (StepDisplay::Form, NodeKind::Elicitation { form, .. }) => self.form = Some(form.clone()),
            (StepDisplay::Form, _) => return None,
            _ => {}
        }
        Some(())
    }
}

fn pieces(slide: &str) -> Vec<String> {
    let lines: Vec<_> = slide.lines().collect();
    lines.split(|line| parse::is_fence(line)).map(|piece| piece.join("\n")).collect()
}

/// A line of a task list: whether it is ticked, and its words.
fn choice(line: &str) -> Option<(bool, String)> {
    let (mark, words) = line.trim_start().strip_prefix(['-', '*'])?.strip_prefix(" [")?.split_once("] ")?;
    matches!(mark, " " | "" | "x" | "X").then(|| (!mark.trim().is_empty(), words.trim().into()))
}

/// Nearest by ratio, since choices such as 100, 1,000 and 10,000 are guesses at a size.
fn nearest(choices: &[String], figure: &str) -> Option<usize> {
    let size = |text: &str| {
        let text = text.replace(',', "");
        let digits = text.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
        digits.filter_map(|word| word.trim_end_matches('.').parse().ok()).next().map(f64::ln_1p)
    };
    let wanted = size(figure)?;
    let gaps: Vec<_> = choices.iter().map(|choice| Some((size(choice)? - wanted).abs())).collect::<Option<_>>()?;
    (0..gaps.len()).min_by(|a, b| gaps[*a].total_cmp(&gaps[*b]))
}
