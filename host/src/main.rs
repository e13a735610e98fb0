//! The `dtspump` command: a thin front on the library's public API.

mod cli;

fn main() -> std::process::ExitCode {
    cli::main().into()
}
