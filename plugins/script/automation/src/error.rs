//! Script errors, with the numbers that Microsoft's engines give them.

use std::borrow::Cow;
use std::fmt;

/// The result of anything that a script does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! faults {
    ($($name:ident = $number:literal $description:literal,)*) => {
        /// The standard run-time errors. Each converts into an [`Error`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Fault {
            $(#[doc = $description] $name = $number,)*
        }

        impl Fault {
            /// The standard error with this `Err.Number`.
            pub fn from_number(number: i32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// The error's `Err.Description`.
            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$name => $description,)*
                }
            }
        }
    };
}

faults! {
    InvalidArgument = 5 "Invalid procedure call or argument",
    Overflow = 6 "Overflow",
    OutOfMemory = 7 "Out of memory",
    SubscriptOutOfRange = 9 "Subscript out of range",
    ArrayFixed = 10 "This array is fixed or temporarily locked",
    DivisionByZero = 11 "Division by zero",
    TypeMismatch = 13 "Type mismatch",
    OutOfStringSpace = 14 "Out of string space",
    CannotPerform = 17 "Can't perform requested operation",
    Interrupted = 18 "User interrupt occurred",
    OutOfStackSpace = 28 "Out of stack space",
    ProcedureNotDefined = 35 "Sub or Function not defined",
    LibraryNotLoaded = 48 "Error in loading DLL",
    Internal = 51 "Internal error",
    BadFileName = 52 "Bad file name or number",
    FileNotFound = 53 "File not found",
    BadFileMode = 54 "Bad file mode",
    FileAlreadyOpen = 55 "File already open",
    DeviceIo = 57 "Device I/O error",
    FileAlreadyExists = 58 "File already exists",
    DiskFull = 61 "Disk full",
    InputPastEnd = 62 "Input past end of file",
    TooManyFiles = 67 "Too many files",
    DeviceUnavailable = 68 "Device unavailable",
    PermissionDenied = 70 "Permission denied",
    DiskNotReady = 71 "Disk not ready",
    RenameAcrossDrives = 74 "Can't rename with different drive",
    PathAccess = 75 "Path/File access error",
    PathNotFound = 76 "Path not found",
    ObjectNotSet = 91 "Object variable not set",
    LoopNotInitialized = 92 "For loop not initialized",
    InvalidUseOfNull = 94 "Invalid use of Null",
    TemporaryFile = 322 "Can't create necessary temporary file",
    ObjectRequired = 424 "Object required",
    CannotCreateObject = 429 "ActiveX component can't create object",
    NoAutomation = 430 "Class doesn't support Automation",
    ClassNotFound = 432 "File name or class name not found during Automation operation",
    NoSuchMember = 438 "Object doesn't support this property or method",
    Automation = 440 "Automation error",
    UnsupportedAction = 445 "Object doesn't support this action",
    NamedArguments = 446 "Object doesn't support named arguments",
    UnsupportedLocale = 447 "Object doesn't support current locale setting",
    NamedArgumentNotFound = 448 "Named argument not found",
    ArgumentNotOptional = 449 "Argument not optional",
    WrongArgumentCount = 450 "Wrong number of arguments or invalid property assignment",
    NotACollection = 451 "Object not a collection",
    DuplicateKey = 457 "This key is already associated with an element of this collection",
    UnsupportedType = 458 "Variable uses an Automation type not supported in VBScript",
    ServerUnavailable = 462 "The remote server machine does not exist or is unavailable",
    InvalidPicture = 481 "Invalid picture",
    VariableUndefined = 500 "Variable is undefined",
    IllegalAssignment = 501 "Illegal assignment",
    UnqualifiedReference = 505 "Invalid or unqualified reference",
    ClassNotDefined = 506 "Class not defined",
    ExceptionOccurred = 507 "An exception occurred",
    NameRedefined = 1041 "Name redefined",
    RegExpSyntax = 5017 "Syntax error in regular expression",
    RegExpQuantifier = 5018 "Unexpected quantifier",
    RegExpBracket = 5019 "Expected ']' in regular expression",
    RegExpParenthesis = 5020 "Expected ')' in regular expression",
    RegExpRange = 5021 "Invalid range in character set",
    ElementNotFound = 32811 "Element not found",
}

impl Fault {
    /// This error, with the particulars that a person needs to mend it.
    #[cold]
    pub fn because(self, cause: impl fmt::Display) -> Error {
        Error::from(self).because(cause)
    }

    /// This error as a [refusal](Severity::Refusal), with its particulars.
    #[cold]
    pub fn refusal(self, cause: impl fmt::Display) -> Error {
        self.because(cause).into_refusal()
    }
}

/// Who may deal with an error. The place that raises it decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Microsoft's engines raise the error too, so `On Error Resume Next` and `catch` handle it.
    #[default]
    Catchable,
    /// Only dtspump raises the error. A script's handler was not written for it, and would go on with a wrong
    /// value, so it always fails the row.
    Refusal,
    /// The error ends the task.
    Fatal,
}

/// A place in a script. Both numbers count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The character in that line.
    pub column: u32,
}

/// What an [`Error`] holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ErrorDetails {
    /// `Err.Number`.
    pub number: i32,
    /// `Err.Description`.
    pub description: Cow<'static, str>,
    /// `Err.Source`; empty for the engine itself.
    pub source: Cow<'static, str>,
    /// `Err.HelpFile`.
    pub help_file: String,
    /// `Err.HelpContext`.
    pub help_context: i32,
    /// The particulars. They stay out of the description, which scripts compare with fixed texts.
    pub cause: String,
    /// Where in the script the error happened.
    pub position: Option<Position>,
    /// Who may deal with the error.
    pub severity: Severity,
}

/// A syntax error or run-time error. It displays without its position.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{}{} (error {})", .0.description, if .0.cause.is_empty() { "" } else { ": " }, .0.cause, .0.number)]
pub struct Error(Box<ErrorDetails>);

impl Error {
    /// An error with any number and description.
    #[cold]
    pub fn new(number: i32, description: impl Into<Cow<'static, str>>) -> Self {
        ErrorDetails { number, description: description.into(), ..ErrorDetails::default() }.into()
    }

    /// The error that ends a script when the run is cancelled.
    #[cold]
    pub fn cancelled() -> Self {
        Self::from(Fault::Interrupted).into_fatal()
    }

    /// The error for an assignment to `what`, which takes none.
    #[cold]
    pub fn read_only(what: impl fmt::Display) -> Self {
        Fault::WrongArgumentCount.because(format_args!("{what} cannot be assigned to"))
    }

    /// Makes the error [fatal](Severity::Fatal).
    pub fn into_fatal(mut self) -> Self {
        self.severity = Severity::Fatal;
        self
    }

    /// Makes the error a [refusal](Severity::Refusal), unless it is fatal.
    pub fn into_refusal(mut self) -> Self {
        self.severity = self.severity.max(Severity::Refusal);
        self
    }

    /// Whether a script may handle the error.
    pub fn is_catchable(&self) -> bool {
        self.severity == Severity::Catchable
    }

    /// Adds the particulars, unless the error has some.
    #[cold]
    pub fn because(mut self, cause: impl fmt::Display) -> Self {
        if self.cause.is_empty() {
            self.cause = cause.to_string();
        }
        self
    }

    /// Adds the position, unless the error has one.
    pub fn at(mut self, position: Position) -> Self {
        self.position.get_or_insert(position);
        self
    }

    /// Whether the error has the number of `fault`.
    pub fn is(&self, fault: Fault) -> bool {
        self.number == fault as i32
    }
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        Self::new(fault as i32, fault.description())
    }
}

impl From<ErrorDetails> for Error {
    fn from(details: ErrorDetails) -> Self {
        Self(Box::new(details))
    }
}

impl std::ops::Deref for Error {
    type Target = ErrorDetails;

    fn deref(&self) -> &ErrorDetails {
        &self.0
    }
}

impl std::ops::DerefMut for Error {
    fn deref_mut(&mut self) -> &mut ErrorDetails {
        &mut self.0
    }
}
