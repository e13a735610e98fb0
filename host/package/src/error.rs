//! The error for a mistake in a package, whether the reader or the engine finds it.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::password::{hide_passwords, passwords_in_text};
use crate::secret_lines::secrets_in;
use crate::suggest::suggestion;

/// A range of bytes in a package's text.
pub type Span = Range<usize>;

/// The result of a step that may find a mistake in a package.
pub type Checked<T = ()> = Result<T, PackageError>;

/// The text that a package was read from, kept so that errors can quote it.
#[derive(PartialEq, Eq)]
pub struct Origin {
    /// The package's file.
    pub path: PathBuf,
    /// The whole text, with any secrets and passwords that it has.
    pub text: String,
}

impl Origin {
    /// The text with a `*` for each byte of a secret or a password, so that places in it still hold.
    fn shown(&self) -> String {
        let mut shown = hide_passwords(&self.text).into_bytes();
        for place in secrets_in(&self.text).0.into_iter().chain(passwords_in_text(&self.text)) {
            shown[place].iter_mut().filter(|byte| !b"\r\n".contains(byte)).for_each(|byte| *byte = b'*');
        }
        String::from_utf8(shown).expect("whole characters are replaced")
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Origin").field("path", &self.path).finish_non_exhaustive()
    }
}

/// A mistake in a package.
///
/// `Display` gives `file:line: message` and the help; [`render`](Self::render) quotes the line too.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct PackageError {
    /// What is wrong.
    pub message: String,
    /// The place in the package's text.
    pub span: Option<Span>,
    /// The way out.
    pub help: Option<String>,
    /// The text that `span` refers to. [`Package::locate`](crate::Package::locate) sets it.
    pub origin: Option<Arc<Origin>>,
    /// The transform whose plugin did not load or start.
    pub transform: Option<Box<str>>,
}

thread_local! {
    static UNREAD: Cell<Option<PackageError>> = const { Cell::new(None) };
}

impl PackageError {
    /// An error with no place and no help.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, help: None, origin: None, transform: None }
    }

    /// Points the error at a place, unless it has one.
    pub fn at(mut self, span: Option<Span>) -> Self {
        self.span = self.span.or(span);
        self
    }

    /// Records that the transform of this name is the one that did not load or start.
    pub fn of_transform(mut self, name: &str) -> Self {
        self.transform = Some(name.into());
        self
    }

    /// Adds the way out.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds the candidate nearest to `name` as help, or else a list of them.
    pub fn suggest<S: AsRef<str>>(mut self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        self.help = suggestion(name, candidates).or(self.help);
        self
    }

    /// The line of the package that the error points at, from 1.
    pub fn line(&self) -> Option<usize> {
        let (origin, span) = self.place()?;
        Some(origin.text[..span.start].matches('\n').count() + 1)
    }

    /// The error as a compiler would show it, with the package's line quoted and marked.
    pub fn render(&self, color: bool) -> String {
        let snippet = self.place().map(|(origin, span)| {
            Snippet::source(origin.shown())
                .path(origin.path.to_string_lossy())
                .annotation(AnnotationKind::Primary.span(span))
        });
        let help = self.help.as_deref().map(|help| Level::HELP.message(help));
        let report =
            Group::with_title(Level::ERROR.primary_title(&self.message)).elements(snippet).elements(help);
        if color { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }

    /// The error as serde wants it, which is only text. The reader gets the fields back from [`Self::take_unread`].
    pub(crate) fn into_serde<E: serde::de::Error>(self) -> E {
        let error = E::custom(&self);
        UNREAD.set(Some(self));
        error
    }

    /// The last error that this thread gave to serde.
    pub(crate) fn take_unread() -> Option<Self> {
        UNREAD.take()
    }

    fn place(&self) -> Option<(&Origin, Span)> {
        let (origin, span) = (self.origin.as_deref()?, self.span.as_ref()?);
        Some((origin, origin.text.floor_char_boundary(span.start)..origin.text.ceil_char_boundary(span.end)))
    }
}

impl fmt::Display for PackageError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(origin), Some(line)) = (&self.origin, self.line()) {
            write!(formatter, "{}:{line}: ", origin.path.display())?;
        }
        formatter.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(formatter, "\nhelp: {help}"))
    }
}
