//! Sessions 2 and 3: tools that each do a whole job on the server, and speak to the model in content IDs.
//! To add one, write its arguments and body in the file of its kind, and list it here.

mod arrange;
mod compose;
mod editorial;
mod find;
mod finish;
mod resources;

use super::{Bureau, Gate, interests, workflows};
use crate::mcp::{Server, Tool};

/// Session 2: all twenty tools.
pub fn server(bureau: &Bureau) -> Server {
    let mut tools = news_tools(bureau);
    tools.extend([
        Tool::new("add_section", "Add an empty section.", bureau, arrange::add_section),
        Tool::new("highlight_article", "Badge an article.", bureau, arrange::highlight),
        Tool::new("link_related_articles", "Cross-link articles.", bureau, arrange::link),
    ]);
    tools.extend(interests::tools(bureau));
    Server::new("smart", tools).with_resources(resources::all(bureau)).with_prompts(workflows::smart(bureau))
}

/// Session 3: the first fourteen, with nothing that shows a preference, and a press that needs approval.
pub fn news_server(bureau: &Bureau) -> Server {
    let bureau = &Bureau { gate: Gate::Review, ..bureau.clone() };
    Server::new("news", news_tools(bureau))
        .with_resources(resources::all(bureau))
        .with_prompts(workflows::smart(bureau))
}

fn news_tools(bureau: &Bureau) -> Vec<Tool> {
    let cluster = "Set a section to these stories, summarised. Call again to revise; no IDs removes it.";
    vec![
        Tool::new("discover_stories", "Fetch and rank stories. Returns content IDs.", bureau, find::discover),
        Tool::new("quick_look", "Preview stories.", bureau, find::quick_look).read_only(),
        Tool::new("create_newspaper", "Start a draft. Returns its ID.", bureau, compose::create),
        Tool::new("add_content_cluster", cluster, bureau, compose::add_cluster),
        Tool::new("create_editorial_synthesis", "Write an editorial on these stories.", bureau, editorial::synthesis),
        Tool::new("set_section_style", "Set a section's layout.", bureau, arrange::set_style),
        Tool::new("enhance_article", "Add a quote or key points from the source.", bureau, compose::enhance),
        Tool::new("reorder_and_emphasize", "Put these titles first, and badge some.", bureau, arrange::reorder),
        Tool::new(
            "add_editorial_element",
            "Add a box; it is written for you if no content.",
            bureau,
            editorial::element,
        ),
        Tool::new("preview_newspaper", "Show the draft.", bureau, finish::preview).read_only(),
        Tool::new("validate_and_finalize", "List what stops publishing.", bureau, finish::validate).read_only(),
        Tool::new("publish_newspaper", "Publish a valid draft.", bureau, finish::publish),
        Tool::new("search_context", "Search the archive.", bureau, find::search).read_only(),
        Tool::new("get_related_content", "Find stored stories related to one.", bureau, find::related).read_only(),
    ]
}
