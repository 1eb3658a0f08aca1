//! Which tools a reply may call. A small model gives a person's name for their ID, and gives up when that is refused.
//! So tools that need an ID wait until there is a sign of one, and a name that has failed as an ID is searched for.

use copydesk_context::{Message, Role, ToolSpec, names_an_id};
use serde_json::{Map, Value};

use super::arguments;

/// Only a tool whose name starts with one of these is ever forced on the model, since any other may change something.
const SEARCH_VERBS: [&str; 4] = ["search", "find", "list", "look"];

pub struct ToolChoice {
    /// Each tool that can be called, with the schema of its arguments.
    pub callable: Vec<(String, Value)>,
    /// Those of them that the grammar offers once a call is opened.
    pub offered: Vec<String>,
    /// The reply must be a call.
    pub is_required: bool,
}

impl ToolChoice {
    pub fn of(tools: &[ToolSpec], messages: &[Message]) -> Self {
        let schemas = tools.iter().map(|tool| (tool.name.clone(), arguments::schema(tool, messages)));
        let callable: Vec<_> = schemas.filter(|(_, schema)| arguments::can_be_met(schema)).collect();
        let without_id = callable.iter().filter(|(_, schema)| !arguments::required(schema).any(names_an_id));
        let without_id = without_id.map(|(name, _)| name.clone());
        let mut searches = without_id.clone().filter(|name| SEARCH_VERBS.iter().any(|verb| name.starts_with(verb)));
        let needed: Vec<_> = searches.clone().filter(|search| is_needed(search, messages)).collect();
        let is_required = !needed.is_empty();
        let offered = if is_required {
            needed
        } else if searches.next().is_some() && !messages.iter().any(may_give_an_id) {
            without_id.collect()
        } else {
            callable.iter().map(|(name, _)| name.clone()).collect()
        };
        Self { callable, offered, is_required }
    }
}

/// `find_members` is needed if the last call failed with a `member_id` that has no digit, and it has not been tried.
fn is_needed(search: &str, messages: &[Message]) -> bool {
    let this_task = messages.rsplit(|message| message.role == Role::User).next().unwrap_or_default();
    let [.., reply, Message { is_error: true, .. }] = this_task else { return false };
    let arguments = reply.calls.iter().flat_map(|call| serde_json::from_str::<Map<_, _>>(&call.arguments)).flatten();
    let mut names = arguments.filter(|(name, id)| names_an_id(name) && !id.to_string().contains(char::is_numeric));
    let finds = |name: String| {
        search.to_lowercase().contains(name.trim_end_matches('s').trim_end_matches("id").trim_end_matches('_'))
    };
    let was_tried = this_task.iter().flat_map(|message| &message.calls).any(|call| call.name == search);
    !was_tried && names.any(|(name, _)| finds(name.to_lowercase()))
}

/// Data may, and so may a user who writes a code or a number, or says "ID".
fn may_give_an_id(message: &Message) -> bool {
    let is_code =
        |word: &str| !word.starts_with(['$', '£', '€']) && word.contains(|c: char| c.is_numeric() || "_@".contains(c));
    let has_one = message.text.split_whitespace().any(|word| is_code(word) || names_an_id(word));
    matches!(message.role, Role::Tool | Role::Resource) || (message.role == Role::User && has_one)
}

#[cfg(test)]
mod tests {
    use copydesk_context::ToolCall;
    use serde_json::json;

    use super::*;

    fn choice(tools: &[&str], messages: &[Message]) -> (Vec<String>, bool) {
        let tool = |name: &&str| {
            let argument = if name.starts_with("moor") { "boat_id" } else { "name" };
            let parameters = json!({"properties": {argument: {"type": "string"}}, "required": [argument]});
            ToolSpec { name: (*name).into(), description: String::new(), parameters }
        };
        let choice = ToolChoice::of(&tools.iter().map(tool).collect::<Vec<_>>(), messages);
        (choice.offered, choice.is_required)
    }

    #[test]
    fn a_tool_that_needs_an_id_waits_for_one_only_if_there_is_a_search() {
        let may_moor = |tools, text| choice(tools, &[Message::new(Role::User, text)]).0.contains(&"moor".into());
        assert!(!may_moor(&["moor", "find_boat"], "Moor the Petrel, for $5."));
        assert!(may_moor(&["moor", "find_boat"], "Moor boat B7."));
        assert!(may_moor(&["moor", "find_boat"], "Moor the boat whose ID is petrel."));
        assert!(may_moor(&["moor", "sell_boat"], "Moor the Petrel."));
    }

    #[test]
    fn a_name_that_fails_as_an_id_is_followed_by_a_search_and_never_by_a_forced_change() {
        let after = |tools, id: &str| {
            let call = ToolCall { id: "1".into(), name: "moor".into(), arguments: json!({"boat_id": id}).to_string() };
            let reply = Message { calls: vec![call.clone()], ..Message::new(Role::Assistant, "") };
            choice(tools, &[Message::new(Role::User, "Moor the Petrel."), reply, Message::error(&call, "Refused.")])
        };
        assert_eq!(after(&["moor", "sell_boat", "list_crew", "find_boat"], "Petrel"), (vec!["find_boat".into()], true));
        assert!(!after(&["moor", "sell_boat", "delete_list"], "Petrel").1);
        assert!(!after(&["moor", "find_boat"], "B7").1);
    }
}
