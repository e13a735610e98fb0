//! `Err`.

use std::cell::RefCell;

use dtspump_automation::{
    Arguments, Error, ErrorDetails, Fault, MemberId, Object, Result, Variant, members, object_class,
};

members!(Member { Number, Description, Source, HelpFile, HelpContext, Clear, Raise } default Number);

/// The `Err.Source` of the engine's own errors. Scripts compare with this text.
const ENGINE: &str = "Microsoft VBScript runtime error";

/// The last error that was handled.
#[derive(Default)]
pub(crate) struct ErrObject(RefCell<Option<Box<ErrorDetails>>>);

/// The number by which VBScript knows a COM error code.
fn script_number(code: i32) -> i32 {
    let fault = match code.cast_unsigned() {
        0x800A_0000..=0x800A_FFFF => return code & 0xFFFF,
        0x8000_4001 => Fault::UnsupportedAction,
        0x8000_4002 => Fault::NoAutomation,
        0x8002_0001 | 0x8002_0003 | 0x8002_0006 => Fault::NoSuchMember,
        0x8002_0005 => Fault::TypeMismatch,
        0x8002_000A => Fault::Overflow,
        0x8002_000B => Fault::SubscriptOutOfRange,
        0x8002_000E => Fault::WrongArgumentCount,
        0x8007_0005 => Fault::PermissionDenied,
        0x8007_000E => Fault::OutOfMemory,
        0x8007_0057 => Fault::InvalidArgument,
        _ => return code,
    };
    fault as i32
}

impl ErrObject {
    #[inline]
    pub fn clear(&self) {
        self.0.take();
    }

    pub fn record(&self, error: &Error) {
        let mut details = ErrorDetails::clone(error);
        if details.source.is_empty() {
            details.source = ENGINE.into();
        }
        self.0.replace(Some(details.into()));
    }

    /// `Err.Raise`. What is left out keeps its value from the last error, unless that was cleared.
    fn raise(&self, arguments: Arguments<'_>) -> Result<Error> {
        let number = arguments.expect(1..=5)?.long(0)?;
        if number == 0 || number > 0xFFFF {
            return Err(Fault::InvalidArgument.because(format_args!("{number} is not an error number")));
        }
        let last = self.0.borrow().clone().unwrap_or_default();
        let mut error =
            ErrorDetails { number: script_number(number), cause: String::new(), position: None, ..*last };
        let text = |index| {
            arguments.optional(index).map(|_| Ok::<_, Error>(arguments.text(index)?.to_string())).transpose()
        };
        error.source = text(1)?.map_or(error.source, Into::into);
        error.description = text(2)?.map_or(error.description, Into::into);
        error.help_file = text(3)?.unwrap_or(error.help_file);
        error.help_context = arguments.long_or(4, error.help_context)?;
        if error.description.is_empty() && arguments.optional(2).is_none() {
            let standard = Fault::from_number(error.number).map(Fault::description);
            error.description = standard.unwrap_or("Unknown runtime error").into();
        }
        Ok(error.into())
    }
}

impl Object for ErrObject {
    object_class!("Object", Member);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let member = Member::of(member)?;
        if member == Member::Raise {
            return Err(self.raise(arguments)?);
        }
        arguments.expect(0..=0)?;
        let (mut state, none) = (self.0.borrow_mut(), ErrorDetails::default());
        let details = state.as_deref().unwrap_or(&none);
        Ok(match member {
            Member::Number => details.number.into(),
            Member::Description => (*details.description).into(),
            Member::Source => (*details.source).into(),
            Member::HelpFile => (*details.help_file).into(),
            Member::HelpContext => details.help_context.into(),
            Member::Clear | Member::Raise => {
                *state = None;
                Variant::Empty
            }
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        let locale = arguments.expect(0..=0)?.locale;
        let value = value.resolved(locale)?;
        let mut state = self.0.borrow_mut();
        let details = state.get_or_insert_default();
        match Member::of(member)? {
            Member::Number => details.number = value.to_long(locale)?,
            Member::Description => details.description = value.to_text(locale)?.to_string().into(),
            Member::Source => details.source = value.to_text(locale)?.to_string().into(),
            Member::HelpFile => details.help_file = value.to_text(locale)?.to_string(),
            Member::HelpContext => details.help_context = value.to_long(locale)?,
            Member::Clear | Member::Raise => return Err(Fault::WrongArgumentCount.into()),
        }
        Ok(())
    }
}
