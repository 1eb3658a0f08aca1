//! The model's three files, pinned by checksum. Hashing 90 MB would slow every start, so a file is
//! hashed again only when its size or time has changed.

use std::path::Path;

use anyhow::{Result, bail};
use copydesk_platform::download::Pinned;
use copydesk_platform::files::write_atomic;

pub const CONFIG: Pinned = Pinned {
    name: "config.json",
    bytes: 612,
    sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
};
pub const TOKENIZER: Pinned = Pinned {
    name: "tokenizer.json",
    bytes: 466_247,
    sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
};
pub const WEIGHTS: Pinned = Pinned {
    name: "model.safetensors",
    bytes: 90_868_376,
    sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
};
const ALL: [&Pinned; 3] = [&CONFIG, &TOKENIZER, &WEIGHTS];

/// Holds the sizes and times that the files had when their checksums last matched.
const CHECKSUM_CACHE: &str = ".verified";

/// Hashes the files, and returns those that are absent or damaged.
pub fn verify(folder: &Path) -> Result<Vec<&'static Pinned>> {
    let before = sizes_and_times(folder);
    let wanted: Vec<_> = ALL.into_iter().filter(|file| !file.matches(&folder.join(file.name))).collect();
    // Damage leaves broken JSON. Valid JSON that is not ours is somebody's file, and must not be replaced.
    let config = std::fs::read(folder.join(CONFIG.name)).unwrap_or_default();
    if wanted.iter().any(|file| file.name == CONFIG.name)
        && serde_json::from_slice::<serde_json::Value>(&config).is_ok()
    {
        bail!(
            "{} holds something other than all-MiniLM-L6-v2; set COPYDESK_EMBED_DIR to another folder",
            folder.display()
        );
    }
    if wanted.is_empty() {
        // In a read-only folder the model still works, and is hashed at each start.
        write_atomic(&folder.join(CHECKSUM_CACHE), before).ok();
    }
    Ok(wanted)
}

pub fn look_whole(folder: &Path) -> bool {
    ALL.iter().all(|file| file.has_size(&folder.join(file.name)))
}

pub fn checksums_cached(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join(CHECKSUM_CACHE)).is_ok_and(|voucher| voucher == sizes_and_times(folder))
}

pub fn total_bytes() -> u64 {
    ALL.iter().map(|file| file.bytes).sum()
}

fn sizes_and_times(folder: &Path) -> String {
    let line = |file: &Pinned| {
        let found = folder.join(file.name).metadata().ok()?;
        let time = found.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        Some(format!("{} {} {}\n", file.sha256, found.len(), time.as_nanos()))
    };
    ALL.into_iter().filter_map(line).collect()
}
