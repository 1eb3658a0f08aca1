//! Drafts live in the database, not in a server, so that a reviewer in another process judges the real thing.

use anyhow::{Result, bail, ensure};
use copydesk_paper::{Edition, Fix};
use copydesk_platform::text::one_line;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::Archive;
use crate::database::Sql;
use copydesk_platform::sha256;

/// A review of a draft as it stood when its hash was `hash`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewVerdict {
    pub hash: String,
    pub approved: bool,
    pub text: String,
    #[serde(default)]
    pub fixes: Vec<Fix>,
}

/// Changes with any edit, so an approval can't outlive the draft that earned it.
pub fn draft_hash(edition: &Edition) -> String {
    sha256::of(serde_json::json!(edition).to_string())[..16].to_owned()
}

impl Archive {
    /// Stores a draft under a new ID, such as `np_20260310_1`.
    pub fn create_draft(&self, edition: Edition) -> Result<Edition> {
        self.create_draft_avoiding(edition, |_| false)
    }

    /// The same, skipping the IDs that are in use outside the archive.
    pub fn create_draft_avoiding(&self, mut edition: Edition, is_taken: impl Fn(&str) -> bool) -> Result<Edition> {
        let day = format!("np_{}_", edition.date.strftime("%Y%m%d"));
        let last = "SELECT coalesce(max(CAST(substr(id, length(?1) + 1) AS INTEGER)), 0)
            FROM editions WHERE id GLOB ?1 || '*'";
        self.0.db.write(|db| {
            let next = db.value::<i64>(last, [&day])?.unwrap_or(0) + 1;
            edition.id = (next..).map(|number| format!("{day}{number}")).find(|id| !is_taken(id)).unwrap_or_default();
            save(db, &edition)?;
            Ok(edition)
        })
    }

    /// The paper with this ID as it stands, even once it is published.
    pub fn draft(&self, id: &str) -> Result<Option<Edition>> {
        self.0.db.read(|db| db.document("SELECT edition FROM editions WHERE id = ?", [id]))
    }

    /// The unpublished drafts, oldest first.
    pub fn drafts(&self) -> Result<Vec<Edition>> {
        self.0.db.read(|db| db.documents("SELECT edition FROM editions WHERE published IS NULL ORDER BY rowid", []))
    }

    /// Applies `edit` whole or, if it fails, not at all. It may read the archive, but not write to it or search it.
    pub fn edit_draft<T>(&self, id: &str, edit: impl FnOnce(&mut Edition) -> Result<T>) -> Result<(T, Edition)> {
        self.0.db.write(|db| {
            let sql = "SELECT edition FROM editions WHERE id = ? AND published IS NULL";
            let Some(mut edition) = db.document::<Edition>(sql, [id])? else {
                ensure!(self.edition(id)?.is_none(), "{id} is published, and can't be changed; create a new newspaper");
                return no_such_draft(db, id);
            };
            let value = edit(&mut edition)?;
            edition.id = id.to_owned();
            save(db, &edition)?;
            Ok((value, edition))
        })
    }

    pub fn record_verdict(&self, id: &str, verdict: &ReviewVerdict) -> Result<()> {
        let sql = "INSERT INTO verdicts SELECT id, ? FROM editions WHERE id = ?";
        self.0.db.write(|db| match db.run(sql, (serde_json::to_string(verdict)?, id))? {
            0 => no_such_draft(db, id),
            _ => Ok(()),
        })
    }

    /// Oldest first.
    pub fn verdicts(&self, id: &str) -> Result<Vec<ReviewVerdict>> {
        self.0.db.read(|db| db.documents("SELECT verdict FROM verdicts WHERE edition = ? ORDER BY rowid", [id]))
    }
}

pub(super) fn save(db: &Connection, edition: &Edition) -> Result<()> {
    let sql = "INSERT INTO editions (id, created, edition) VALUES (?1, ?2, ?3)
        ON CONFLICT (id) DO UPDATE SET created = ?2, edition = ?3";
    db.run(sql, (&edition.id, edition.created.as_second(), serde_json::to_string(edition)?))?;
    Ok(())
}

fn no_such_draft<T>(db: &Connection, id: &str) -> Result<T> {
    let id: String = one_line(id).chars().take(60).collect();
    let open =
        db.column::<String>("SELECT id FROM editions WHERE published IS NULL ORDER BY rowid DESC LIMIT 10", [])?;
    if open.is_empty() {
        bail!("there is no draft \"{id}\", and none is open; create a newspaper first");
    }
    bail!("there is no draft \"{id}\"; open drafts: {}", open.join(", "))
}
