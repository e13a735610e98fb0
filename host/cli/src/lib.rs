//! The `dtspump` command: its arguments, what each of its commands does, and its exit code.

mod args;
mod command_line;
mod commands;
mod copy;
mod os;
mod plugin;
mod preview;
mod run;
mod save;
mod signals;
mod summary;
mod supervisor;
mod table;
mod terminal;
mod watcher;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser};
use commands::{Arguments, Command};
use dtspump::package::{Package, PackageError, hide_passwords};
use dtspump::variables::Secrets;
use dtspump::{Error, Redact, Report};
use terminal::Tone;

/// How the command ends. The numbers are its exit codes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    TaskFailed = 1,
    /// The command or the package is wrong, and nothing was written.
    Refused = 2,
}

/// Runs the command, and gives its exit code. The first of the `arguments` is the program's name.
///
/// Unlike the rest of the library, this takes the process over: it prints, handles signals, forks and may exit.
/// Call it once, while the process has one thread, and exit when it returns.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let words = Vec::from_iter(arguments.into_iter().map(Into::into));
    command_line::hide_passwords_in(&words);
    os::ignore_the_file_size_signal();
    dispatch(&words) as u8
}

fn dispatch(words: &[OsString]) -> Exit {
    let Arguments { command, common } = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => return explain_usage(&error, words),
    };
    match command {
        Command::Run { package, preview, start } => run::run(package, preview.rows, start.start(), &common),
        Command::Check(package) => run::check(package, &common),
        Command::Copy(arguments) => run::copy(*arguments, &common),
        Command::Plugin(command) => command.run(&common),
        Command::IsolatedRun => supervisor::serve_a_program(),
        Command::Schema => print(Package::json_schema().as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "dtspump", &mut script);
            print(&script)
        }
        Command::Man { folder } => write_man_pages(&folder),
    }
}

fn write_man_pages(folder: &Path) -> Exit {
    match fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Arguments::command(), folder)) {
        Ok(()) => Exit::Done,
        Err(cause) => {
            terminal::say(Tone::Error, &format!("cannot write man pages in {}: {cause}", folder.display()));
            Exit::TaskFailed
        }
    }
}

/// Shows the help, the version, or what is wrong with the arguments.
fn explain_usage(error: &clap::Error, words: &[OsString]) -> Exit {
    if !error.use_stderr() {
        return written(error.print());
    }
    let text = error.render();
    let (mut plain, secrets) = (text.to_string(), Secrets::default());
    // With no `--set` before it, nothing tells whether the value in NAME=VALUE is a secret.
    if let Some(ContextValue::String(extra)) = error.get(ContextKind::InvalidArg)
        && let Some((_, value)) = extra.split_once('=').filter(|_| !extra.starts_with('-'))
    {
        secrets.add_password(value);
    }
    // A mistyped `--set NAME:VALUE` has its value in it too.
    if let Some(ContextValue::String(setting)) = error.get(ContextKind::InvalidValue)
        && error.get(ContextKind::InvalidArg).is_some_and(|flag| flag.to_string().starts_with("--set "))
        && let Some((_, value)) = setting.split_once([':', ' ', '='])
    {
        secrets.add_password(value);
    }
    plain.redact(&secrets);
    let plain = hide_passwords(&plain);
    let has_password = plain != text.to_string();
    terminal::write(&if terminal::has_color() && !has_password {
        text.ansi().to_string()
    } else {
        plain.clone()
    });
    if let Some(ContextValue::String(extra)) = error.get(ContextKind::InvalidArg)
        && Path::new(extra).is_file()
        && words.iter().any(|word| word == "copy")
    {
        terminal::say(Tone::Help, "to read several files, put their pattern in quotes: 'data/*.csv'");
    }
    if words.iter().take_while(|&word| word != "--").any(|word| word == "--json") {
        let cause = plain.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        print_json(&Report::failed(Error::Package(PackageError::new(cause))));
    }
    Exit::Refused
}

fn print_json(report: &impl serde::Serialize) -> Exit {
    match serde_json::to_string(report) {
        Ok(json) => print((json + "\n").as_bytes()),
        Err(cause) => written(Err(cause.into())),
    }
}

fn print(bytes: &[u8]) -> Exit {
    written(dtspump::standard_output().and_then(|mut output| output.write_all(bytes)))
}

/// A reader that closes the pipe has seen all that it wants.
fn written(result: io::Result<()>) -> Exit {
    match result {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            terminal::say(Tone::Error, &format!("cannot write to standard output: {cause}"));
            Exit::TaskFailed
        }
        _ => Exit::Done,
    }
}
