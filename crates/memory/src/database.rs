//! A versioned SQLite file that several threads and processes share. A file that is damaged, or from a
//! newer copydesk, is reported and never touched.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use backon::{BlockingRetryable, ConstantBuilder};
use parking_lot::Mutex;
use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, ErrorCode, Params, TransactionBehavior};
use serde::de::DeserializeOwned;

/// How long a write waits for another's to end.
const BUSY_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Database {
    path: PathBuf,
    durability: Durability,
    /// Each call borrows a connection of its own, so a read never waits, even from inside a write.
    idle: Mutex<Vec<Connection>>,
}

#[derive(Clone, Copy)]
pub enum Durability {
    /// A commit outlives a power cut.
    Durable,
    /// A commit outlives a crash, and waits for no disk.
    Quick,
    Scratch,
}

impl Database {
    /// Opens or creates the file. Version N is what the first N of `migrations` make.
    pub fn open(path: &Path, migrations: &[&str], durability: Durability) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
        let database = Self { path: path.into(), durability, idle: Mutex::default() };
        let version = database.read(|db| database.version(db, migrations.len()))?;
        if version < migrations.len() {
            // A migration may touch only sound pages, and so write to a file that is damaged elsewhere.
            if version > 0 {
                database.check()?;
            }
            database.read(switch_to_wal)?;
            database.write(|db| {
                // Another process may have got here first.
                for migration in &migrations[database.version(db, migrations.len())?..] {
                    db.execute_batch(migration)?;
                }
                Ok(db.pragma_update(None, "user_version", migrations.len() as i64)?)
            })?;
        }
        Ok(database)
    }

    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.borrow(|db| work(db))
    }

    /// All of `work` or none of it, with every other writer kept out meanwhile.
    pub fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.borrow(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
    }

    /// Reads every page and every value, to find damage that opening doesn't meet.
    pub fn check(&self) -> Result<()> {
        self.read(|db| {
            if let Some(problem) = db.value::<String>("PRAGMA integrity_check(1)", [])?.filter(|said| said != "ok") {
                return Err(damage(problem));
            }
            // SQLite checks its own structures, and not that text is still text.
            for table in db.column::<String>("SELECT name FROM sqlite_schema WHERE type = 'table'", [])? {
                let mut statement = db.prepare(&format!("SELECT * FROM \"{table}\""))?;
                let columns = statement.column_count();
                let mut rows = statement.query([])?;
                while let Some(row) = rows.next()? {
                    for column in 0..columns {
                        if let ValueRef::Text(bytes) = row.get_ref(column)? {
                            str::from_utf8(bytes).map_err(|error| damage(format!("{table}: {error}")))?;
                        }
                    }
                }
            }
            Ok(())
        })
    }

    fn borrow<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let mut db = idle.map_or_else(|| self.connect(), Ok).map_err(|error| self.explain(error))?;
        let outcome = work(&mut db);
        self.idle.lock().push(db);
        outcome.map_err(|error| self.explain(error))
    }

    fn connect(&self) -> Result<Connection> {
        let db = Connection::open(&self.path)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        db.set_prepared_statement_cache_capacity(64);
        db.pragma_update(None, "foreign_keys", true)?;
        let synchronous = match self.durability {
            Durability::Durable => "FULL",
            Durability::Quick => "NORMAL",
            Durability::Scratch => "OFF",
        };
        db.pragma_update(None, "synchronous", synchronous)?;
        Ok(db)
    }

    fn version(&self, db: &Connection, newest: usize) -> Result<usize> {
        let sql = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
        let (version, tables): (u32, u32) = db.query_row(sql, [], |row| row.try_into())?;
        let path = self.path.display();
        match version as usize {
            0 if tables > 0 => bail!("{path} is not copydesk's database; move it away, or set COPYDESK_HOME"),
            version if version > newest => {
                bail!("{path} is from a newer copydesk (format {version}; this one reads {newest}); upgrade copydesk")
            }
            version => Ok(version),
        }
    }

    /// Adds the file and the remedy to SQLite's own errors.
    fn explain(&self, error: Error) -> Error {
        let path = self.path.display();
        let code = match error.downcast_ref::<rusqlite::Error>() {
            None => return error,
            // A value that can't be read as what we wrote.
            Some(
                rusqlite::Error::FromSqlConversionFailure(..)
                | rusqlite::Error::InvalidColumnType(..)
                | rusqlite::Error::IntegralValueOutOfRange(..)
                | rusqlite::Error::Utf8Error(..),
            ) => Some(ErrorCode::DatabaseCorrupt),
            Some(error) => error.sqlite_error_code(),
        };
        let advice = match code {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                format!(
                    "{path} is damaged, and was left as it is; restore a backup, or move it away with its -wal file to start afresh"
                )
            }
            Some(ErrorCode::DiskFull) => format!("no room to write {path}; free some space and try again"),
            Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
                format!("can't use {path}; see that its disk has room, and that you may write there")
            }
            Some(ErrorCode::DatabaseBusy) => {
                format!("another program is keeping {path} locked; close it and try again")
            }
            _ => format!("can't use {path}"),
        };
        // SQLite's chain of causes says one thing three times.
        anyhow!("{advice} ({error})")
    }
}

/// SQLite doesn't wait for this one lock, which two first starts may want at once.
fn switch_to_wal(db: &Connection) -> Result<()> {
    let busy = |error: &rusqlite::Error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
    let backoff = ConstantBuilder::new().with_delay(Duration::from_millis(20)).with_max_times(100);
    Ok((|| db.pragma_update(None, "journal_mode", "WAL")).retry(backoff).sleep(std::thread::sleep).when(busy).call()?)
}

/// Short forms for the usual statements, each prepared once.
pub trait Sql {
    /// Returns how many rows changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    /// The first column of every row.
    fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>>;

    /// The first two columns of every row.
    fn pairs<A: FromSql, B: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<(A, B)>>;

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.column(sql, params)?.pop())
    }

    /// The first column of every row, parsed as JSON.
    fn documents<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.column::<String>(sql, params)?.iter().map(|json| parse(json)).collect()
    }

    fn document<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.documents(sql, params)?.pop())
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        Ok(self.prepare_cached(sql)?.query_map(params, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    fn pairs<A: FromSql, B: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<(A, B)>> {
        Ok(self.prepare_cached(sql)?.query_map(params, |row| row.try_into())?.collect::<Result<_, _>>()?)
    }
}

/// Stored JSON that doesn't parse is damage, and is reported as such.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| damage(error.to_string()))
}

/// An error that is reported as damage to the file.
pub fn damage(detail: String) -> Error {
    rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT), Some(detail)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIGRATIONS: [&str; 2] = ["CREATE TABLE t(n); INSERT INTO t VALUES (1)", "UPDATE t SET n = n + 1"];

    #[test]
    fn first_starts_at_once_migrate_once() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Database::open(&folder.path().join("x.db"), &MIGRATIONS, Durability::Scratch).unwrap();
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(open))));
        assert_eq!(open().read(|db| db.column::<i64>("SELECT n FROM t", [])).unwrap(), [2]);
    }

    #[test]
    fn a_newer_or_damaged_file_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x.db");
        let refusal = || {
            let before = std::fs::read(&path).unwrap();
            let error = Database::open(&path, &MIGRATIONS[..1], Durability::Scratch).err().unwrap();
            assert_eq!(std::fs::read(&path).unwrap(), before);
            error.to_string()
        };
        Database::open(&path, &MIGRATIONS, Durability::Scratch).unwrap();
        assert!(refusal().contains("newer copydesk (format 2"));
        std::fs::write(&path, [7; 5_000]).unwrap();
        assert!(refusal().contains("x.db is damaged"));
    }
}
