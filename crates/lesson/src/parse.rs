//! Parses a lesson file: `#` is the title, `##` a step, and `###` a part of a step.
//! Every mistake that can be found without a run is reported here, with its line.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use copydesk_platform::Shipped;
use copydesk_platform::files::{line_at, with_line_feeds};
use copydesk_platform::text::one_line;
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use regex::Regex;

use super::display::StepDisplay;
use super::{Lesson, Step, Template, placeholders};

const SETTINGS: [&str; 4] = ["run", "at", "show", "answer"];

/// A heading, and the text from there to the next.
struct Heading<'a> {
    level: HeadingLevel,
    title: String,
    line: usize,
    body: &'a str,
}

impl Lesson {
    pub fn parse(id: &str, file: PathBuf, text: &str, shipped: Shipped) -> Result<Self> {
        let mut lesson = Self {
            id: id.into(),
            title: String::new(),
            about: String::new(),
            runs: BTreeMap::new(),
            steps: Vec::new(),
            file,
            shipped,
        };
        let text = with_line_feeds(text);
        for heading in headings(&text) {
            match (heading.level, lesson.title.is_empty()) {
                (HeadingLevel::H1, true) => lesson.read_opening(&heading)?,
                (HeadingLevel::H2, false) => lesson.steps.push(lesson.read_step(&heading)?),
                (HeadingLevel::H3, false) => lesson.read_part(&heading)?,
                _ => return Err(lesson.error_at(heading.line, "a lesson has one `# Title`, and then `## Steps`")),
            }
        }
        if lesson.steps.is_empty() {
            return Err(lesson.error_at(1, "a lesson needs a `# Title` and at least one `## Step`"));
        }
        for step in &lesson.steps {
            lesson.problem(step).map_or(Ok(()), |problem| Err(lesson.error_at(step.line, problem)))?;
        }
        Ok(lesson)
    }

    fn read_opening(&mut self, heading: &Heading) -> Result<()> {
        let mut events = Parser::new(heading.body).into_offset_iter();
        let block = events.find(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))));
        let about = &heading.body[..block.map_or(heading.body.len(), |(_, range)| range.start)];
        self.title = heading.title.clone();
        self.about = one_line(about);
        if let Some((Event::Text(_), range)) = events.next() {
            let block = heading.body[range.start..].lines().take_while(|line| !is_fence(line));
            let first_line = heading.line + line_at(heading.body, range.start);
            self.runs = self.read_runs(&block.collect::<Vec<_>>().join("\n"), first_line)?;
        }
        Ok(())
    }

    /// The step's first lines may be settings, such as `at: request 2`. The rest is its narration.
    fn read_step(&self, heading: &Heading) -> Result<Step> {
        static SETTING: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^\s*(?:[-*] )?([A-Za-z]+):(.*)$").expect("a valid pattern"));
        let mut step = Step { title: heading.title.clone(), line: heading.line, ..Step::default() };
        let mut lines = (heading.line + 1..).zip(heading.body.lines()).skip_while(|(_, text)| text.trim().is_empty());
        let mut next = lines.next();
        while let Some((line, found)) = next.and_then(|(line, text)| Some((line, SETTING.captures(text)?))) {
            let key = found[1].to_lowercase();
            let value = found[2].trim();
            match key.as_str() {
                "run" => step.runs = self.run_names(value, line)?,
                "at" => step.anchor = value.parse().map_err(|error| self.error_at(line, error))?,
                "show" => step.show = Some(value.parse().map_err(|error| self.error_at(line, error))?),
                "answer" => step.answer = self.template(&format!("{{{{ {value} }}}}"), line)?,
                // A sentence may open with a word and a colon too, but it opens with a capital.
                _ if key != found[1] => break,
                _ => return Err(self.error_at(line, format!("`{key}` is no setting; use {}", SETTINGS.join(", ")))),
            }
            next = lines.next();
        }
        let narration: Vec<_> = next.into_iter().chain(lines).map(|(_, text)| text).collect();
        step.narration = self.template(&narration.join("\n"), next.map_or(heading.line, |(line, _)| line))?;
        Ok(step)
    }

    fn read_part(&mut self, heading: &Heading) -> Result<()> {
        let template = self.template(heading.body, heading.line + 1)?;
        let part = match (self.steps.last_mut(), heading.title.to_lowercase().as_str()) {
            (Some(step), "slide") => &mut step.slide,
            (Some(step), "notes") => &mut step.notes,
            (Some(step), "without a model") => &mut step.without_model,
            _ => {
                let known = "the parts of a `## Step` are `### Slide`, `### Notes` and `### Without a model`";
                return Err(self.error_at(heading.line, known));
            }
        };
        if !std::mem::replace(part, template).is_empty() {
            return Err(self.error_at(heading.line, format!("this step already has its `### {}`", heading.title)));
        }
        Ok(())
    }

    fn run_names(&self, list: &str, line: usize) -> Result<Vec<String>> {
        list.to_lowercase().split(',').map(|name| self.run_name(name.trim(), line)).collect()
    }

    fn run_name(&self, name: &str, line: usize) -> Result<String> {
        if self.runs.contains_key(name) {
            return Ok(name.into());
        }
        let declared: Vec<_> = self.runs.keys().map(String::as_str).collect();
        Err(self
            .error_at(line, format!("no run is called `{name}`; the TOML block declares [{}]", declared.join(", "))))
    }

    fn template(&self, text: &str, line: usize) -> Result<Template> {
        let mut template = Template { text: text.into(), line, ..Template::default() };
        for name in placeholders::runs_named(text).map_err(|error| self.template_error(&template, &error))? {
            let uses = |row: &str| row.contains('{') && row.contains(&name);
            template.runs.insert(self.run_name(&name, line + text.lines().position(uses).unwrap_or(0))?);
        }
        Ok(template)
    }

    /// What is wrong with a step as a whole.
    fn problem(&self, step: &Step) -> Option<&'static str> {
        let is_for_model = |name: &String| self.runs[name].needs_model && self.runs[name].recording.is_none();
        let shown_anyway = [&step.without_model, &step.slide, &step.notes];
        Some(match step.show() {
            _ if step.narration.is_empty() => "this step has no narration",
            StepDisplay::Slide if step.slide.is_empty() => "this step shows nothing; give it a `run:` or a `### Slide`",
            show if show != StepDisplay::Slide && step.runs.is_empty() => "this step needs a `run:` to show",
            _ if self.needs_model(step) && step.without_model.is_empty() => {
                "this step needs a model, so it needs a `### Without a model` too, or a recording (`teach --record`)"
            }
            _ if shown_anyway.iter().flat_map(|template| &template.runs).any(is_for_model) => {
                "only the narration can take figures from a run that needs a model"
            }
            _ => return None,
        })
    }
}

impl Template {
    pub(super) fn is_empty(&self) -> bool {
        self.text.trim().is_empty()
    }
}

pub(super) fn is_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence))
}

/// The parser finds the headings, so that a `#` in a code block is none.
fn headings(text: &str) -> Vec<Heading<'_>> {
    let heading = |(event, range): (Event, std::ops::Range<usize>)| match event {
        Event::Start(Tag::Heading { level, .. })
            if level <= HeadingLevel::H3 && text[range.clone()].starts_with('#') =>
        {
            Some((level, range))
        }
        _ => None,
    };
    let headings: Vec<_> = Parser::new(text).into_offset_iter().filter_map(heading).collect();
    let ends = headings.iter().skip(1).map(|(_, next)| next.start).chain([text.len()]);
    let with_body = |((level, range), end): (&(HeadingLevel, std::ops::Range<usize>), usize)| {
        let (title, body) = text[range.start..end].split_once('\n').unwrap_or((&text[range.clone()], ""));
        Heading {
            level: *level,
            title: one_line(title.trim_start_matches('#')),
            line: line_at(text, range.start),
            body,
        }
    };
    headings.iter().zip(ends).map(with_body).collect()
}
