//! `WScript.Shell`: programs and environment variables.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::time::Duration;

use dtspump_automation::{
    Arguments, Error, Fault, Items, MemberId, Object, Result, Variant, members, object_class,
};
use dtspump_plugin::{Host, Level};

use crate::files::{Disk, io_error, path_text, string};

const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// `WScript.Shell`. All the shells of a script are one, since they share an environment.
pub(crate) struct Shell {
    variables: ShellVariables,
    /// Programs that nobody waits for, kept until they can be reaped.
    running: RefCell<Vec<Child>>,
    disk: Rc<Disk>,
    host: Rc<Host>,
}

members!(Member { Run, Environment, ExpandEnvironmentStrings, CurrentDirectory, Popup });

/// The environment variables with which a shell starts.
pub(crate) fn first_environment() -> BTreeMap<String, String> {
    let all = std::env::vars_os();
    all.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))).collect()
}

impl Shell {
    pub fn new(disk: Rc<Disk>, host: Rc<Host>) -> Self {
        let variables = ShellVariables(Rc::new(first_environment().into()));
        Self { variables, running: RefCell::default(), disk, host }
    }

    /// Replaces each `%NAME%` that is set.
    fn expand(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('%') {
            let variables = self.variables.0.borrow();
            let known = rest.split_once('%').and_then(|(name, after)| Some((variables.get(name)?, after)));
            expanded.extend([before, known.map_or("%", |(value, _)| value)]);
            text = known.map_or(rest, |(_, after)| after);
        }
        expanded + text
    }

    /// Starts a program, and gives its exit code if it waits. As on Windows, no shell reads the line, so a
    /// value from a row cannot start a second command.
    fn run(&self, line: &str, wait: bool) -> Result<i32> {
        let words: Vec<String> = split_words(line).iter().map(|word| self.expand(word)).collect();
        let (name, words) =
            words.split_first().ok_or_else(|| Fault::InvalidArgument.because("no command"))?;
        let program = if name.contains(['/', '\\']) { self.disk.resolve(name)? } else { PathBuf::from(name) };
        self.disk.flush()?;
        if self.disk.settings.is_preview {
            return Ok(0);
        }
        self.running.borrow_mut().retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        let mut process = Command::new(&program);
        process.args(words).current_dir(&self.disk.settings.folder);
        process.env_clear().envs(&*self.variables.0.borrow());
        process.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = unblock_signals(&mut process).spawn().map_err(|error| {
            let error = Fault::FileNotFound.because(format_args!("cannot start {name}: {error}"));
            if is_windows_program(name) { error.into_refusal() } else { error }
        })?;
        if wait {
            return self.wait_for(&mut child, &program);
        }
        self.running.borrow_mut().push(child);
        Ok(0)
    }

    fn wait_for(&self, child: &mut Child, program: &Path) -> Result<i32> {
        let mut pause = Duration::from_micros(200);
        while !self.host.is_cancelled() {
            if let Some(status) = child.try_wait().map_err(|error| io_error(program, error))? {
                return Ok(status.code().unwrap_or(-1));
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        // If this fails, the program has ended already.
        let _ = child.kill().and_then(|()| child.wait());
        Err(Error::cancelled())
    }
}

fn is_windows_program(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["cmd", "%comspec%", "cscript", "wscript", "powershell"].contains(&name.as_str())
        || [".exe", ".com", ".bat", ".cmd", ".vbs"].iter().any(|ending| name.ends_with(ending))
}

/// Starts the program with no signal blocked. A host may block SIGPIPE on its threads, and a program would
/// inherit that.
fn unblock_signals(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    // SAFETY: both calls may be made between fork and exec, and the set is filled in before it is read.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            let mut none = std::mem::zeroed();
            libc::sigemptyset(&mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
            Ok(())
        });
    }
    command
}

/// Splits a command line. Spaces part the words, except between double quotes. There, `""` is a quote.
fn split_words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            ' ' | '\t' if !is_quoted => words.extend(word.take()),
            '"' if !(is_quoted && characters.next_if_eq(&'"').is_some()) => {
                is_quoted = !is_quoted;
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

impl Object for Shell {
    object_class!(
        "IWshShell3",
        Member,
        lacking =
            "AppActivate CreateShortcut Exec LogEvent RegDelete RegRead RegWrite SendKeys SpecialFolders"
    );

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        Ok(match Member::of(member)? {
            Member::Run => self.run(&string(arguments, 0)?, arguments.bool_or(2, false)?)?.into(),
            Member::Environment => Variant::object(self.variables.clone()),
            Member::ExpandEnvironmentStrings => self.expand(&string(arguments, 0)?).as_str().into(),
            Member::CurrentDirectory => path_text(&self.disk.settings.folder),
            Member::Popup => {
                self.host.log(Level::Info, &string(arguments, 0)?);
                Variant::Long(1)
            }
        })
    }

    fn put(&self, member: MemberId, _: Arguments<'_>, _: Variant) -> Result<()> {
        Err(match Member::of(member)? {
            Member::CurrentDirectory => Error::read_only("CurrentDirectory").into_refusal(),
            other => Error::read_only(format_args!("{other:?}")),
        })
    }
}

/// A copy of the environment: the process's own belongs to the embedder.
#[derive(Clone)]
struct ShellVariables(Rc<RefCell<BTreeMap<String, String>>>);

members!(VariablesMember { Item, Count, Length, Remove } default Item);

impl Object for ShellVariables {
    object_class!("IWshEnvironment", VariablesMember);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        Ok(match VariablesMember::of(member)? {
            VariablesMember::Item => {
                let name = string(arguments, 0)?;
                self.0.borrow().get(&name).map_or("", String::as_str).into()
            }
            VariablesMember::Count | VariablesMember::Length => Variant::count(self.0.borrow().len()),
            VariablesMember::Remove => {
                let name = string(arguments, 0)?;
                self.0.borrow_mut().remove(&name);
                Variant::Empty
            }
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        if VariablesMember::of(member)? != VariablesMember::Item {
            return Err(Error::read_only("this member"));
        }
        let (name, value) = (string(arguments, 0)?, value.to_text(arguments.locale)?.to_string());
        self.0.borrow_mut().insert(name, value);
        Ok(())
    }

    fn items(&self) -> Result<Items> {
        Ok(self.0.borrow().iter().map(|(name, value)| format!("{name}={value}").as_str().into()).collect())
    }
}
