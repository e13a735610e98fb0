//! Lines on standard error.

use std::io::{self, Write};
use std::sync::OnceLock;

use clap::builder::styling::AnsiColor;
use dtspump::package::PackageError;
use dtspump::variables::Secrets;

/// What kind of line it is, which gives its label and its colour.
#[derive(Clone, Copy)]
pub enum Tone {
    Done,
    Checked,
    Previewed,
    Passed,
    Skipped,
    Failed,
    Note,
    Log,
    Help,
    Warning,
    Stopped,
    Error,
}

pub fn has_color() -> bool {
    // Finding out takes a system call, and each line of a log asks.
    static HAS_COLOR: OnceLock<bool> = OnceLock::new();
    *HAS_COLOR.get_or_init(|| anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never)
}

/// Writes `label: text`, with any further lines of the text indented.
pub fn say(tone: Tone, text: &str) {
    let (label, color) = match tone {
        Tone::Done => ("done", AnsiColor::BrightGreen),
        Tone::Checked => ("checked", AnsiColor::BrightGreen),
        Tone::Previewed => ("previewed", AnsiColor::BrightGreen),
        Tone::Passed => ("passed", AnsiColor::Green),
        Tone::Skipped => ("skipped", AnsiColor::BrightBlack),
        Tone::Failed => ("failed", AnsiColor::BrightRed),
        Tone::Note => ("note", AnsiColor::BrightCyan),
        Tone::Log => ("log", AnsiColor::BrightBlue),
        Tone::Help => ("help", AnsiColor::BrightCyan),
        Tone::Warning => ("warning", AnsiColor::Yellow),
        Tone::Stopped => ("stopped", AnsiColor::BrightRed),
        Tone::Error => ("error", AnsiColor::BrightRed),
    };
    let style = if has_color() { color.on_default().bold() } else { Default::default() };
    let mut line = format!("{style}{label}{style:#}: ");
    // The command's own messages quote its arguments, which no run has redacted.
    let text = dtspump::redact(text, &Secrets::default());
    // Names and log lines come from users' data, which must not steer the terminal.
    for character in text.trim_end().replace("\r\n", "\n").chars() {
        match character {
            '\n' => line.push_str("\n  "),
            control if control.is_control() && control != '\t' => line.extend(control.escape_default()),
            plain => line.push(plain),
        }
    }
    write(&(line + "\n"));
}

/// Shows the error, with its line of the package if it has one.
pub fn show_package_error(error: &PackageError) {
    if error.line().is_some() {
        return write(&(error.render(has_color()) + "\n"));
    }
    say(Tone::Error, &error.message);
    error.help.iter().for_each(|help| say(Tone::Help, help));
}

/// A closed standard error is no reason to give up a load, and leaves nowhere to complain.
pub fn write(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}
