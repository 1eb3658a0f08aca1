//! Tells cargo to rebuild when a file that `src/shipped.rs` embeds is changed, added or removed.

fn main() {
    for folder in ["sessions", "templates", "data", "exercises"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
