//! A script's state, for a checkpoint and from one.
//!
//! The state is all that can be reached from the script's globals, and from the objects and arrays in the
//! package's variables. A resumed script first runs its top-level code and `PreSourceMain` again. Each saved
//! object is then paired with the one that now stands in its place, if any, and that one is filled anew. So
//! what cannot be made from bytes, such as a function or a connection, is still found.

mod capture;
mod image;
mod objects;
mod restore;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use capture::{Capture, CaptureError};
use dtspump_automation::{Error, Fault, ObjectRef, Result, Variant};
use dtspump_plugin::SavedState;
use image::{Image, ImageReader, ImageWriter};

use crate::Environment;

/// The version of the saved state. Raise it for any change to the bytes.
const FORMAT: u64 = 1;

/// The most that is noted of the globals as the top-level code leaves them.
const START_LIMIT: usize = 4 << 20;

/// What sets the root of a package's variable apart from that of a global.
const VARIABLE: &str = "variable ";

/// The root of the script's one shell, which outlasts the globals that refer to it.
const SHELL: &str = "the shell";

/// An object's keys and values.
pub type Parts = Vec<(Variant, Variant)>;

/// What an object is made of.
pub enum Contents {
    /// The object's kind, which is all that it takes to make an empty one, and its parts. Two objects whose
    /// kind has a `#` can stand in for each other wherever they are. A part under Null leads to no pairs.
    Parts(String, Parts),
    /// The object cannot be saved. The text says what it is, as in "a Promise".
    Unsaved(String),
    /// Only the plugin or the script that made the object could save it.
    Foreign,
}

/// How a language lets its state be saved and restored.
pub trait Stateful {
    /// The globals of a script that has started, and whatever else it keeps, under names of their own.
    fn globals(&mut self) -> Result<Vec<(String, Variant)>>;

    /// Sets one of [`globals`](Self::globals). A script that has been edited may no longer have it.
    fn set_global(&mut self, name: &str, value: Variant) -> Result<()>;

    /// The address of what an object stands for, if several objects can stand for one.
    fn address(&self, _object: &ObjectRef) -> Option<usize> {
        None
    }

    /// What an object is made of, or `None` if it is not of this language.
    fn take_apart(&mut self, object: &ObjectRef) -> Result<Option<Contents>>;

    /// An empty object, if the language can make one of this kind.
    fn make(&mut self, kind: &str) -> Result<Option<ObjectRef>>;

    /// Gives an object these parts in place of its own, and says whether it is of this language.
    fn fill(&mut self, object: &ObjectRef, parts: &Parts) -> Result<bool>;
}

/// A short stand-in for a value. Another build may give another, which at worst refuses a resume.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The error for a state that cannot be restored. It is shown by its description alone.
pub fn cannot_restore(reason: impl std::fmt::Display) -> Error {
    Error::new(Fault::CannotPerform as i32, reason.to_string()).into_fatal()
}

/// Saves and restores the state of one script.
pub(crate) struct StateSaver {
    environment: Rc<Environment>,
    source: u64,
    /// The globals as the top-level code left them, until their digests are needed.
    at_start: Option<Vec<u8>>,
    start_digests: Vec<u64>,
    /// Whether the state has been too large. After that, to measure it for each batch would only cost time.
    has_outgrown: bool,
}

impl StateSaver {
    pub fn new(environment: Rc<Environment>, source: &str) -> Self {
        let source = digest(source);
        Self { environment, source, at_start: None, start_digests: Vec::new(), has_outgrown: false }
    }

    /// Notes what the top-level code has set. What rows never change is a setting, which an edit may mend.
    pub fn note_start(&mut self, engine: &mut dyn Stateful) -> Result<()> {
        let written = engine.globals().map_err(CaptureError::Failed).and_then(|globals| {
            let mut capture = Capture::lenient(engine, &self.environment, START_LIMIT);
            globals.iter().try_for_each(|(name, value)| capture.add(name, value))?;
            Ok(capture.finish().0)
        });
        match written {
            Err(CaptureError::Failed(error)) if error.is(Fault::Interrupted) => return Err(error),
            written => self.at_start = written.ok(),
        }
        Ok(())
    }

    fn roots(&self, engine: &mut dyn Stateful, has_started: bool) -> Result<Vec<(String, Variant)>> {
        let variables = objects::variables(&self.environment)?.into_iter();
        let mut roots = Vec::from_iter(variables.map(|(name, value)| (format!("{VARIABLE}{name}"), value)));
        roots.extend(self.environment.shell.get().map(|shell| (SHELL.to_owned(), shell.clone())));
        if has_started {
            roots.extend(engine.globals()?);
        }
        Ok(roots)
    }

    pub fn save(&mut self, engine: &mut dyn Stateful, has_started: bool, limit: usize) -> Result<SavedState> {
        // A resumed run would not write again what a kill had left in a buffer.
        self.environment.flush()?;
        match self.write(engine, has_started, limit) {
            // A script may have replaced something that the reading needs. That is no reason to stop its run.
            Err(error) if !error.is(Fault::Interrupted) => {
                Ok(SavedState::Unsaved(format!("its globals could not be read: {error}")))
            }
            written => written,
        }
    }

    fn write(&mut self, engine: &mut dyn Stateful, has_started: bool, limit: usize) -> Result<SavedState> {
        let unsaved = |reason| Ok(SavedState::Unsaved(reason));
        let too_large =
            || unsaved(format!("its globals have more than the {} KiB that a checkpoint keeps", limit >> 10));
        if self.has_outgrown {
            return too_large();
        } else if let Some(path) = &*self.environment.disk.refilled.borrow() {
            let path = path.display();
            return unsaved(format!("the script adds to {path}, which it would first empty again"));
        }
        if let Some(bytes) = self.at_start.take() {
            let image = Image::read(ImageReader::new(&bytes))?;
            self.start_digests = image.roots.iter().map(|root| image.digest(root)).collect();
        }

        let roots = self.roots(engine, has_started)?;
        let mut capture = Capture::strict(engine, &self.environment, limit);
        for (name, value) in &roots {
            let what = match capture.add(name, value) {
                Ok(()) => continue,
                // Its own transform may save it. If none does, the host refuses the resume.
                Err(CaptureError::Foreign) if name.starts_with(VARIABLE) => continue,
                Err(CaptureError::Foreign) => "an object from outside the script".to_owned(),
                Err(CaptureError::Unsaved(what)) => what,
                Err(CaptureError::Failed(error)) => return Err(error),
                Err(CaptureError::TooLarge) => {
                    self.has_outgrown = true;
                    return too_large();
                }
            };
            let (kind, name) = name.strip_prefix(VARIABLE).map_or(("global", &**name), |it| ("variable", it));
            return unsaved(format!("{kind} `{name}` holds {what}"));
        }
        let mut head = ImageWriter::default();
        let numbers = [FORMAT, self.source, has_started.into(), self.start_digests.len() as u64];
        numbers.iter().chain(&self.start_digests).for_each(|&number| head.number(number));
        Ok(SavedState::Bytes([head.bytes, capture.finish().0].concat()))
    }

    /// Reads what [`Self::save`] gave.
    pub fn read(&self, bytes: &[u8]) -> Result<SavedScript> {
        let mut reader = ImageReader::new(bytes);
        if reader.number()? != FORMAT {
            return Err(cannot_restore("it was saved by another plugin, or another version of this one"));
        }
        let (is_edited, has_started) = (reader.number()? != self.source, reader.number()? != 0);
        let start_digests = (0..reader.number()?).map(|_| reader.number()).collect::<Result<Vec<_>>>()?;
        let image = Image::read(reader)?;
        let is_setting = |root| is_edited && start_digests.contains(&image.digest(root));
        Ok(SavedScript { has_started, is_setting: image.roots.iter().map(is_setting).collect(), image })
    }

    pub fn restore(&self, engine: &mut dyn Stateful, has_started: bool, saved: &SavedScript) -> Result<()> {
        let roots = self.roots(engine, has_started)?;
        let mut capture = Capture::lenient(engine, &self.environment, usize::MAX);
        for (name, value) in &roots {
            if let Err(CaptureError::Failed(error)) = capture.add(name, value) {
                return Err(error);
            }
        }
        let (bytes, values) = capture.finish();
        restore::restore(engine, &self.environment, saved, &Image::read(ImageReader::new(&bytes))?, &values)
    }
}

/// The state of a stopped run.
pub(crate) struct SavedScript {
    /// Whether the script's top-level code had run.
    pub has_started: bool,
    image: Image,
    /// For each root, whether it is to stay as the script, which has been edited, now sets it.
    is_setting: Vec<bool>,
}
