//! Functions that reach beyond their arguments: the clock, the host, and the script itself.

use dtspump_automation::{Arguments, Date, Fault, Locale, Result, Variant};
use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};

use super::{Body, Builtin, ObjectPassing, impure, pure};
use crate::Host;

/// The parts of a script that an impure function may use.
pub(crate) struct CallContext<'a> {
    pub host: &'a dyn Host,
    pub locale: &'a mut &'static Locale,
    pub first_locale: &'static Locale,
    pub random: &'a mut Random,
}

const fn dynamic(name: &'static str, body: Body) -> Builtin {
    Builtin { name, arity: 1..=1, objects: ObjectPassing::Resolved, body }
}

pub(super) const FUNCTIONS: &[Builtin] = &[
    impure("now", 0..=0, |_, _| Ok(Date::Stamp(now()).into())),
    impure("date", 0..=0, |_, _| Ok(Date::Day(now().date()).into())),
    impure("time", 0..=0, |_, _| Ok(Date::Clock(now().time()).into())),
    impure("timer", 0..=0, |_, _| Ok(Variant::Single(timer()))),
    impure("rnd", 0..=1, |script, it| {
        let number = it.optional(0).map_or(Ok(1.0), |number| number.to_single(it.locale))?;
        Ok(Variant::Single(script.random.draw(number)))
    }),
    impure("randomize", 0..=1, |script, it| {
        script.random.stir(it.optional(0).map_or(Ok(timer().into()), |seed| seed.to_double(it.locale))?);
        Ok(Variant::Empty)
    }),
    dynamic("eval", Body::Eval),
    dynamic("execute", Body::Execute),
    dynamic("executeglobal", Body::ExecuteGlobal),
    dynamic("getref", Body::GetRef),
    impure("createobject", 1..=1, |script, it| script.host.create_object(&*it.text(0)?)),
    impure("getobject", 0..=2, |_, _| {
        Err(Fault::CannotCreateObject.refusal("there are no running COM objects"))
    }),
    impure("loadpicture", 1..=1, |_, _| Err(Fault::InvalidPicture.refusal("there are no picture objects"))),
    impure("inputbox", 1..=7, |_, _| {
        Err(Fault::PermissionDenied.refusal("nobody is there to answer InputBox"))
    }),
    impure("msgbox", 1..=5, message_box),
    impure("setlocale", 0..=1, set_locale),
    pure("getlocale", 0..=0, |it| Ok(it.locale.id.into())),
    pure("getuilanguage", 0..=0, |_| Ok(Locale::us_english().id.into())),
    pure("scriptengine", 0..=0, |_| Ok("VBScript".into())),
    pure("scriptenginemajorversion", 0..=0, |_| Ok(Variant::Long(5))),
    pure("scriptengineminorversion", 0..=0, |_| Ok(Variant::Long(8))),
    pure("scriptenginebuildversion", 0..=0, |_| Ok(Variant::Long(16384))),
];

/// The machine's wall clock, in whole seconds.
fn now() -> DateTime {
    let now = ZonedDateTime::now().datetime();
    now.with().subsec_nanosecond(0).build().unwrap_or(now)
}

fn timer() -> f32 {
    ZonedDateTime::now().time().duration_since(Time::MIN).as_secs_f32()
}

/// Shows the prompt, and answers as if the default button was pressed.
fn message_box(script: CallContext<'_>, arguments: Arguments<'_>) -> Result<Variant> {
    const BUTTONS: [&[i32]; 6] = [&[1], &[1, 2], &[3, 4, 5], &[6, 7, 2], &[6, 7], &[4, 2]];
    let style = arguments.long_or(1, 0)? as usize;
    script.host.show(&*arguments.text(0)?);
    let buttons = BUTTONS.get(style & 0xF).unwrap_or(&BUTTONS[0]);
    Ok((*buttons.get(style >> 8 & 0xF).unwrap_or(&buttons[0])).into())
}

fn set_locale(script: CallContext<'_>, arguments: Arguments<'_>) -> Result<Variant> {
    let name = arguments.optional(0).map_or(Ok("".into()), |name| name.to_text(arguments.locale))?;
    *script.locale = match &*name.to_str_lossy() {
        // Windows's numbers for the user's and the system's own.
        "" | "0" | "1024" | "2048" => script.first_locale,
        name => Locale::find(name)?,
    };
    Ok(arguments.locale.id.into())
}

/// Visual Basic's generator, so that a seeded script draws the numbers that it always drew.
pub(crate) struct Random(pub u32);

impl Random {
    /// The generator before any `Randomize`.
    pub const UNSEEDED: Self = Self(0x5_0000);
    const MODULUS: u32 = 1 << 24;

    /// Draws a number, as `Rnd` does. A negative `number` is a seed, and zero repeats the last draw.
    fn draw(&mut self, number: f32) -> f32 {
        if number < 0.0 {
            self.0 = number.to_bits().wrapping_add(number.to_bits() >> 24);
        }
        if number != 0.0 {
            self.0 = self.0.wrapping_mul(0x43FD_43FD).wrapping_add(0xC3_9EC3) % Self::MODULUS;
        }
        self.0 as f32 / Self::MODULUS as f32
    }

    fn stir(&mut self, seed: f64) {
        let high = (seed.to_bits() >> 32) as u32;
        self.0 = self.0 & 0xFF | ((high ^ high >> 16) & 0xFFFF) << 8;
    }
}
