//! The `dtspump` command: its arguments, what each of its commands does, and its exit code.

mod args;
mod command_line;
mod commands;
mod copy;
mod plugin;
mod preview;
mod progress;
mod run;
mod save;
mod signals;
mod summary;
mod table;
mod terminal;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

use args::Common;
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser};
use commands::{Arguments, Command};
use dtspump::package::{Package, PackageError, hide_passwords};
use dtspump::variables::Secrets;
use dtspump::{Error, Isolation, Report};
use terminal::Label;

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
/// Unlike the rest of the library, this takes the process over: it prints, handles signals and may exit. Call it
/// once, and exit when it returns.
///
/// To outlive a plugin's crash, it starts this program again, with [`Isolation::COMMAND`] in place of the
/// `arguments`. So it does that only if they are the last of the program's own.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let words = Vec::from_iter(arguments.into_iter().map(Into::into));
    let own_words = Vec::from_iter(env::args_os().skip(1));
    let leading = words.get(1..).and_then(|given| own_words.strip_suffix(given));
    let child = env::current_exe().ok().zip(leading);
    main_with_child(words, child.map(|(program, leading)| Isolation::new(program).arguments(leading)))
}

/// Runs the command as [`main`] does, and starts it again as `child` says. With `None`, plugins run in this process.
pub fn main_with_child(arguments: Vec<OsString>, child: Option<Isolation>) -> u8 {
    command_line::hide_passwords_in(&arguments);
    dtspump::process::prepare_signals();
    let exit = match &arguments[..] {
        // A child does not spend time on building the parser.
        [_, command] if command == Isolation::COMMAND => serve_parent(),
        words => dispatch(words, child),
    };
    exit as u8
}

fn serve_parent() -> Exit {
    let Err(cause) = dtspump::serve_isolated_run() else { return Exit::Done };
    terminal::say(Label::ERROR, &cause.to_string());
    Exit::Refused
}

fn dispatch(words: &[OsString], child: Option<Isolation>) -> Exit {
    let (command, common) = match Arguments::try_parse_from(words) {
        Ok(Arguments { command, common }) => (command, Common { child, ..common }),
        Err(error) => return explain_usage(&error, words),
    };
    match command {
        Command::Run { package, preview, start } => run::run(package, preview.rows, start.start(), &common),
        Command::Check(package) => run::check(package, &common),
        Command::Copy(arguments) => run::copy(*arguments, &common),
        Command::Plugin(command) => command.run(&common),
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
    let made =
        fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Arguments::command(), folder));
    let Err(cause) = made else { return Exit::Done };
    terminal::say(Label::ERROR, &format!("cannot write man pages in {}: {cause}", folder.display()));
    Exit::TaskFailed
}

/// Shows the help, the version, or what is wrong with the arguments.
fn explain_usage(error: &clap::Error, words: &[OsString]) -> Exit {
    if !error.use_stderr() {
        return written(error.print());
    }
    let text = error.render();
    let secrets = Secrets::default();
    let context = |kind| if let Some(ContextValue::String(text)) = error.get(kind) { &**text } else { "" };
    let (argument, value) = (context(ContextKind::InvalidArg), context(ContextKind::InvalidValue));
    // With no `--set` before it, nothing tells whether the value in NAME=VALUE is a secret.
    let stray = argument.split_once('=').filter(|_| !argument.starts_with('-'));
    // A mistyped `--set NAME:VALUE` has its value in it too.
    let mistyped = value.split_once([':', ' ', '=']).filter(|_| argument.starts_with("--set "));
    stray.into_iter().chain(mistyped).for_each(|(_, value)| secrets.add_password(value));
    let plain = hide_passwords(&dtspump::redact(&text.to_string(), &secrets));
    let (has_password, colored) = (plain != text.to_string(), text.ansi().to_string());
    terminal::write(if terminal::has_color() && !has_password { &colored } else { &plain });
    if Path::new(argument).is_file() && words.iter().any(|word| word == "copy") {
        terminal::say(Label::HELP, "to read several files, put their pattern in quotes: 'data/*.csv'");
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
    written(dtspump::process::standard_output().and_then(|mut output| output.write_all(bytes)))
}

/// The exit code after a write to standard output. A reader that closes the pipe has seen all that it wants.
fn written(result: io::Result<()>) -> Exit {
    match result {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            terminal::say(Label::ERROR, &format!("cannot write to standard output: {cause}"));
            Exit::TaskFailed
        }
        _ => Exit::Done,
    }
}
