//! One temporary folder for all of this process's workshop stores, removed at exit.
//!
//! A store removes itself with its last handle, but the program exits without waiting for background tasks, which may
//! still hold one.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use copydesk_platform::files;

use super::signals::on_unhandled_signal;

/// How long the stores get to close their files. Windows can't remove an open one.
const CLOSING: Duration = Duration::from_millis(100);

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Removes the folder when it is dropped. `main` holds it.
pub struct ScratchFolder(());

impl ScratchFolder {
    /// Only chooses the name, so a command that opens no workshop needs no temporary folder.
    pub fn reserve() -> Self {
        let random = RandomState::new().hash_one(std::process::id());
        FOLDER.get_or_init(|| std::env::temp_dir().join(format!("copydesk-{random:016x}")));
        Self(())
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let began = Instant::now();
        let is_in_use = |folder: &PathBuf| folder.read_dir().is_ok_and(|mut stores| stores.next().is_some());
        while FOLDER.get().is_some_and(is_in_use) && began.elapsed() < CLOSING {
            std::thread::sleep(Duration::from_millis(1));
        }
        remove();
    }
}

/// Makes the reserved folder, and has `tempfile` use it. If that fails, so does the store, which reports why.
pub(super) fn create() {
    let Some(folder) = FOLDER.get() else { return };
    on_unhandled_signal(remove);
    if std::fs::create_dir(folder).is_ok() && files::private_folder(folder).is_ok() {
        // An error only says that it is set already.
        let _ = tempfile::env::override_temp_dir(folder);
    }
}

fn remove() {
    // A task that adds a file meanwhile makes one try fail.
    let _ = FOLDER.get().map(|folder| std::fs::remove_dir_all(folder).or_else(|_| std::fs::remove_dir_all(folder)));
}
