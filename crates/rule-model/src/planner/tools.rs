//! Recognises a tool that a session's `[names]` has renamed, as a model would: by its arguments and its description.

use copydesk_context::ToolSpec;
use copydesk_news::text::words::{share, terms};

/// A line for each tool that the planner calls: its usual name, some of its arguments, and its description.
const KNOWN: &str = include_str!("tools.txt");

/// Each tool's usual name, and the name that it is offered under.
pub fn usual_names(specs: &[ToolSpec]) -> Vec<(&str, &str)> {
    let known = || KNOWN.lines().filter_map(|line| <[&str; 3]>::try_from(line.split('|').collect::<Vec<_>>()).ok());
    let mut tools: Vec<_> = specs.iter().map(|spec| (&*spec.name, &*spec.name)).collect();
    for (at, spec) in specs.iter().enumerate().filter(|(_, spec)| known().all(|[name, ..]| name != spec.name)) {
        let taken = spec.parameters["properties"].as_object().map_or(0, |arguments| arguments.len());
        let likeness = |[name, arguments, description]: [&'static str; 3]| {
            let count = arguments.split_whitespace().count();
            let fits = arguments.split_whitespace().all(|argument| spec.parameters["properties"][argument].is_object());
            if !fits || taken > count + 1 || tools.iter().any(|(usual, _)| *usual == name) {
                return None;
            }
            let own = terms(&format!("{} {}", spec.name, spec.description));
            let words = share(&terms(description), &own).min(share(&terms(&spec.description), &terms(description)));
            // Three arguments in common identify a tool whatever its description. With none, only its words do.
            Some((words + count as f32 / 4.0, name)).filter(|(likeness, _)| *likeness >= 0.75)
        };
        let likeliest = known().filter_map(likeness).max_by(|a, b| a.0.total_cmp(&b.0));
        tools[at].0 = likeliest.map_or(&spec.name, |(_, usual)| usual);
    }
    tools
}
