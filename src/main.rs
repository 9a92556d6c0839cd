//! The `reckond` command.

fn main() -> std::process::ExitCode {
    reckond::cli::main()
}
