//! A step, made real: its anchor is found in the runs, and its figures are filled in from them.

use std::collections::HashMap;

use anyhow::Result;
use minijinja::ErrorKind;
use serde_json::{Map, Value};

use super::anchor::Moment;
use super::{Lesson, Passage, Show, Step, Take, figures, frames, parse};
use crate::trace::{NodeKind, Scene};
use crate::types::Form;

pub type Takes = HashMap<String, Take>;

/// Who plays the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    BuiltIn,
    Connected,
}

pub struct Page {
    pub narration: String,
    pub notes: String,
    pub show: Show,
    pub slide: Slide,
    pub runs: Vec<String>,
    /// Where the last of the runs stands.
    pub moment: Option<Moment>,
    /// The exhibit at which the inspector opens.
    pub exhibit: Option<usize>,
    pub form: Option<Form>,
    pub question: Option<Question>,
    /// The question of the step before, which this step answers.
    pub answers: Option<Question>,
    /// The step needs a model, and there is none.
    pub lacks_model: bool,
}

#[derive(Default)]
pub struct Slide {
    pub title: String,
    pub remark: &'static str,
    /// Markdown at the even places, and the text of code blocks, to be shown as it is, at the odd ones.
    pub pieces: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub choices: Vec<String>,
    pub right: usize,
}

impl Lesson {
    /// The runs that must have ended before this step can be shown. Those on its stage come first, the anchor's leading.
    pub fn needs(&self, index: usize, cast: Cast) -> Vec<&str> {
        let step = &self.steps[index];
        let (staged, narration) = self.as_cast(step, cast);
        let asked = self.asking_before(index, cast).into_iter().flat_map(|asking| [&asking.narration, &asking.answer]);
        let passages = [narration, &step.slide, &step.notes].into_iter().chain(asked);
        let answer = (!self.lacks_model(step, cast)).then_some(&step.answer);
        let mut names = Vec::new();
        for name in staged.iter().rev().chain(passages.chain(answer).flat_map(|passage| &passage.runs)) {
            if !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }

    /// Fails if the runs hold no such event, or no such figure.
    pub fn page(&self, index: usize, takes: &Takes, cast: Cast) -> Result<Page> {
        let step = &self.steps[index];
        let ((runs, narration), lacks_model) = (self.as_cast(step, cast), self.lacks_model(step, cast));
        let mut figures: Map<_, _> = takes.iter().map(|(name, take)| (name.clone(), take.figures.clone())).collect();
        let mut place = None;
        if let Some((name, take)) = runs.last().and_then(|name| takes.get_key_value(name)) {
            let never = || self.fault(step.line, format!("the run `{name}` has no `{}`", step.anchor));
            let moment = step.anchor.find(take).ok_or_else(never)?;
            let scene = take.scene_at(moment);
            figures.insert(figures::NOW.into(), figures::of_moment(&scene, moment));
            place = Some((scene, moment));
        }
        let (narration, question) = self.ask(narration, &step.answer, &figures)?;
        let asked = self.asking_before(index, cast).map(|asking| self.ask(&asking.narration, &asking.answer, &figures));
        let mut page = Page {
            narration,
            notes: self.fill(&step.notes, &figures)?,
            show: if lacks_model { Show::Slide } else { step.show() },
            slide: Slide { pieces: pieces(&self.fill(&step.slide, &figures)?), ..Slide::default() },
            runs: runs.into(),
            moment: place.as_ref().map(|(_, moment)| *moment),
            exhibit: None,
            form: None,
            question,
            answers: asked.transpose()?.and_then(|(_, question)| question),
            lacks_model,
        };
        if let Some((scene, moment)) = place {
            let missing =
                || self.fault(step.line, format!("`{}` has no such form, block or frame to show", step.anchor));
            page.dress(&scene, moment.node).ok_or_else(missing)?;
        }
        Ok(page)
    }

    pub fn needs_model(&self, step: &Step) -> bool {
        step.runs.iter().chain(&step.narration.runs).chain(&step.answer.runs).any(|name| self.runs[name].needs_model)
    }

    fn lacks_model(&self, step: &Step, cast: Cast) -> bool {
        cast == Cast::BuiltIn && self.needs_model(step)
    }

    fn as_cast<'a>(&self, step: &'a Step, cast: Cast) -> (&'a [String], &'a Passage) {
        if self.lacks_model(step, cast) { (&[], &step.without_model) } else { (&step.runs, &step.narration) }
    }

    fn asking_before(&self, index: usize, cast: Cast) -> Option<&Step> {
        let step = self.steps.get(index.checked_sub(1)?)?;
        (step.is_question() && !self.lacks_model(step, cast)).then_some(step)
    }

    /// Fills a narration in, and takes its choices out of it.
    fn ask(
        &self,
        text: &Passage,
        answer: &Passage,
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
        let right = right.ok_or_else(|| self.fault(text.line, unsettled))?;
        Ok((prose.join("\n"), Some(Question { choices, right })))
    }

    fn fill(&self, passage: &Passage, figures: &Map<String, Value>) -> Result<String> {
        let filled = figures::fill(&passage.text, figures).map_err(|error| self.template_fault(passage, &error))?;
        Ok(filled.trim().into())
    }

    pub(super) fn template_fault(&self, passage: &Passage, error: &minijinja::Error) -> anyhow::Error {
        let row = error.line().unwrap_or(1).saturating_sub(1);
        let source = error.range().and_then(|range| passage.text.get(range)).unwrap_or_default();
        let cause = match (error.kind(), error.detail()) {
            (ErrorKind::UndefinedError, _) => format!("unknown figure at `{source}`"),
            (kind, detail) => detail.map_or_else(|| kind.to_string(), |detail| format!("{kind}: {detail}")),
        };
        self.fault(passage.line + row, cause)
    }
}

impl Step {
    pub fn fires_in(&self, takes: &Takes) -> bool {
        self.runs.last().and_then(|name| takes.get(name)).is_none_or(|take| self.anchor.find(take).is_some())
    }

    pub fn is_question(&self) -> bool {
        self.narration.text.lines().any(|line| choice(line).is_some() || line.contains("[{{ tick("))
    }
}

impl Page {
    /// Finds what the stage is to show of this node.
    fn dress(&mut self, scene: &Scene, node: usize) -> Option<()> {
        let inspection = scene.inspect(node);
        let (exhibits, title) = (&inspection.exhibits, inspection.title.clone());
        let code = |remark, text| Slide { title, remark, pieces: vec![String::new(), text] };
        match (&self.show, &scene.nodes[node].kind) {
            (Show::Inspector(Some(name)), _) => {
                self.exhibit = Some(exhibits.iter().position(|each| each.name.to_lowercase().contains(name))?)
            }
            (Show::Frames, _) => self.slide = code("JSON-RPC frames", frames::sequence(exhibits)?),
            (Show::Frame(name), _) => self.slide = code("less its _meta", frames::single(exhibits, name)?),
            (Show::Form, NodeKind::Form { form, .. }) => self.form = Some(form.clone()),
            (Show::Form, _) => return None,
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
