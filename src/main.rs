//! The `copydesk` binary. The code map is in `lib.rs`.

fn main() -> std::process::ExitCode {
    copydesk::main()
}
