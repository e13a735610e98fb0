//! The `dtspump` command.

fn main() -> std::process::ExitCode {
    dtspump::cli::main(std::env::args_os()).into()
}
