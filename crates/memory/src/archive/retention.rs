//! Retention: deletes old stories and stale drafts. Whatever was printed or starred, or is in an open draft, is kept.

use std::collections::HashSet;

use anyhow::Result;
use copydesk_paper::Edition;
use copydesk_platform::{Clock, Retention};

use super::Archive;
use crate::database::Sql;

const HOUR: i64 = 60 * 60;
const DAY: i64 = 24 * HOUR;
const DRAFT_DAYS: i64 = 7;

impl Archive {
    /// Removes stale drafts, then old stories, and returns how many stories went. Kept stories don't count
    /// towards the cap, or years of papers would leave no room for today's news.
    ///
    /// A story's age runs from when it was last ranked, since a quiet feed lists the same entries for months. One
    /// ranked within the hour always stays: a run may be about to print it.
    pub fn prune(&self, retention: Retention, clock: &Clock) -> Result<usize> {
        if clock.is_pretend() {
            return Ok(0);
        }
        let now = clock.now().timestamp().as_second();
        let days_ago = |days: i64| now - days * DAY;
        let newest_first = "SELECT content_id, max(first_seen, coalesce(picks.at, first_seen)) AS last_seen
            FROM stories LEFT JOIN picks USING (content_id)
            WHERE canonical NOT IN (SELECT canonical FROM printed WHERE role = 'article')
            AND content_id NOT IN (SELECT content_id FROM marks WHERE mark = 'starred')
            ORDER BY last_seen DESC, stories.rowid DESC";
        let keep_read_mark = "INSERT OR IGNORE INTO read_links
            SELECT canonical FROM stories JOIN marks USING (content_id) WHERE content_id = ? AND mark = 'read'";
        self.0.db.write(|db| {
            db.run("DELETE FROM editions WHERE published IS NULL AND created < ?", [days_ago(DRAFT_DAYS)])?;
            let drafts: Vec<Edition> = db.documents("SELECT edition FROM editions WHERE published IS NULL", [])?;
            let drafted: HashSet<&String> =
                drafts.iter().flat_map(Edition::articles).map(|article| &article.content_id).collect();

            let stories = db.pairs::<String, i64>(newest_first, [])?;
            let mut removed = 0;
            for (place, (id, last_seen)) in stories.iter().filter(|(id, _)| !drafted.contains(id)).enumerate() {
                let is_due = place >= retention.articles || *last_seen < days_ago(retention.days.into());
                if is_due && *last_seen < now - HOUR {
                    db.run(keep_read_mark, [id])?;
                    removed += db.run("DELETE FROM stories WHERE content_id = ?", [id])?;
                }
            }
            Ok(removed)
        })
    }
}
