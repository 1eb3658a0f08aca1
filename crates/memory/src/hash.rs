//! SHA-256 in hexadecimal: the same in every process and every version, unlike the standard library's hash.

pub use copydesk_platform::download::sha256 as of_file;
use sha2::{Digest, Sha256};

pub fn of_text(text: &str) -> String {
    of_bytes(text.as_bytes())
}

pub fn of_bytes(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
