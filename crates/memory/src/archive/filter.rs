//! A search's filters: by source, topic, date and read mark.

use anyhow::Result;
use jiff::Timestamp;

use super::Archive;
use super::labels::{Label, Labels};
use super::search::Query;
use crate::database::Sql;
use crate::index::{Key, Scope};

impl Archive {
    /// The keys that pass the query's filters, or `None` if it has none.
    pub(super) fn scope(&self, query: &Query) -> Result<Option<Scope>> {
        let tidy = |text: &Option<String>| Some(text.as_ref()?.trim().to_lowercase()).filter(|text| !text.is_empty());
        let source = tidy(&query.source);
        let topic = tidy(&query.topic);
        if !query.has_filter() {
            return Ok(None);
        }
        let source = source.as_deref().map(|source| source.trim_start_matches("www."));
        // A topic is looked for, quotes and all, in the JSON array's text.
        let topic = topic.map(|topic| serde_json::json!(topic).to_string());
        let dates =
            query.since.map_or(i64::MIN, Timestamp::as_second)..query.before.map_or(i64::MAX, Timestamp::as_second);
        let read = "SELECT key FROM stories JOIN read_links USING (canonical)
            UNION SELECT key FROM stories JOIN marks USING (content_id) WHERE mark = 'read'";
        let read = if query.is_unread { self.0.db.read(|db| db.column::<Key>(read, []))? } else { Vec::new() };
        let read = Scope::from_iter(read);
        let passes = |label: &Label| {
            source.is_none_or(|source| label.is_from(source))
                && topic.as_ref().is_none_or(|topic| label.topics.contains(topic))
        };

        let mut labels = self.0.labels.lock();
        let revision = Some(self.revision()?);
        if labels.revision != revision {
            *labels = Labels { revision, all: self.0.db.read(Label::read_all)? };
        }
        // Counted first, so that the set is made at its full size.
        let stories = labels.all.iter().filter(|(label, _)| passes(label)).flat_map(|(_, stories)| stories);
        let keys: Vec<Key> =
            stories.filter(|(key, date)| dates.contains(date) && !read.contains(key)).map(|(key, _)| *key).collect();
        Ok(Some(Scope::from_iter(keys)))
    }
}
