//! Lines on standard error.

use std::io::{self, Write};
use std::sync::OnceLock;

use clap::builder::styling::AnsiColor;
use dtspump::Error;
use dtspump::variables::Secrets;

/// The word that starts a line, and its colour.
#[derive(Clone, Copy)]
pub struct Label(&'static str, AnsiColor);

impl Label {
    pub const DONE: Self = Self("done", AnsiColor::BrightGreen);
    pub const CHECKED: Self = Self("checked", AnsiColor::BrightGreen);
    pub const PREVIEWED: Self = Self("previewed", AnsiColor::BrightGreen);
    pub const PASSED: Self = Self("passed", AnsiColor::Green);
    pub const SKIPPED: Self = Self("skipped", AnsiColor::BrightBlack);
    pub const FAILED: Self = Self("failed", AnsiColor::BrightRed);
    pub const NOTE: Self = Self("note", AnsiColor::BrightCyan);
    pub const LOG: Self = Self("log", AnsiColor::BrightBlue);
    pub const HELP: Self = Self("help", AnsiColor::BrightCyan);
    pub const WARNING: Self = Self("warning", AnsiColor::Yellow);
    pub const STOPPED: Self = Self("stopped", AnsiColor::BrightRed);
    pub const ERROR: Self = Self("error", AnsiColor::BrightRed);
}

pub fn has_color() -> bool {
    // Finding out takes a system call, and each line of a log asks.
    static HAS_COLOR: OnceLock<bool> = OnceLock::new();
    *HAS_COLOR.get_or_init(|| anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never)
}

/// Writes one [`labelled`] line.
pub fn say(label: Label, text: &str) {
    write(&labelled(label, text));
}

/// The line `label: text`, with any further lines of the text indented.
pub fn labelled(Label(word, color): Label, text: &str) -> String {
    let style = if has_color() { color.on_default().bold() } else { Default::default() };
    let mut line = format!("{style}{word}{style:#}: ");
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
    line + "\n"
}

/// Shows an error, with its line of the package if it has one.
pub fn show_error(error: &Error) {
    let Error::Package(error) = error else { return say(Label::ERROR, &error.to_string()) };
    if error.line().is_some() {
        return write(&(error.render(has_color()) + "\n"));
    }
    say(Label::ERROR, &error.message);
    error.help.iter().for_each(|help| say(Label::HELP, help));
}

/// Writes to standard error. A closed one is no reason to give up a load, and leaves nowhere to complain.
pub fn write(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}
