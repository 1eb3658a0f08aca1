//! Each story's latest ranking, kept so that another process can print the story, and the reader can ask why.

use anyhow::Result;
use copydesk_paper::{FetchFailure, RankedStory, Story};
use jiff::Timestamp;
use rusqlite::Params;

use super::Archive;
use crate::database::{Sql, parse};

const MISSING: &str = "archive.missing";
const PICKS: &str = "SELECT pick, story FROM picks JOIN stories USING (content_id) JOIN bodies USING (content_id)";

impl Archive {
    /// Each replaces the last pick of its story, which must have been stored.
    pub fn save_picks(&self, picks: &[RankedStory], at: Timestamp) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO picks SELECT content_id, ?, ?, ? FROM stories WHERE content_id = ?";
        self.0.db.write(|db| {
            for pick in picks {
                // JSON has no NaN, and one such row would spoil every list that held it.
                let score = if pick.score.is_finite() { pick.score } else { 0.0 };
                let judgement = serde_json::to_string(&RankedStory { story: Story::default(), score, ..pick.clone() })?;
                db.run(sql, (at.as_second(), score, judgement, &pick.story.content_id))?;
            }
            Ok(())
        })
    }

    pub fn pick(&self, content_id: &str) -> Result<Option<RankedStory>> {
        Ok(self.picks("content_id = ?", [content_id])?.pop())
    }

    /// Picked since then and never printed, best first.
    pub fn unchosen(&self, since: Timestamp) -> Result<Vec<RankedStory>> {
        let clause = "at >= ? AND canonical NOT IN (SELECT canonical FROM printed) ORDER BY score DESC, picks.rowid";
        self.picks(clause, [since.as_second()])
    }

    /// Every story that was ranked since then, printed or not, best first.
    pub fn ranked(&self, since: Timestamp) -> Result<Vec<RankedStory>> {
        self.picks("at >= ? ORDER BY score DESC, picks.rowid", [since.as_second()])
    }

    fn picks(&self, clause: &str, params: impl Params) -> Result<Vec<RankedStory>> {
        self.0.db.read(|db| {
            let rows = db.pairs::<String, String>(&format!("{PICKS} WHERE {clause}"), params)?;
            rows.iter().map(|(pick, story)| Ok(RankedStory { story: parse(story)?, ..parse(pick)? })).collect()
        })
    }

    pub fn save_missing(&self, missing: &[FetchFailure]) -> Result<()> {
        self.set_note(MISSING, Some(&serde_json::to_string(missing)?))
    }

    /// What the latest discovery could not get.
    pub fn missing(&self) -> Result<Vec<FetchFailure>> {
        let missing = self.0.db.read(|db| db.document("SELECT value FROM notes WHERE key = ?", [MISSING]))?;
        Ok(missing.unwrap_or_default())
    }
}
