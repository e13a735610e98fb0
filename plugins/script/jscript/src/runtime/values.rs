//! Automation values as JavaScript values, and back. Each comes back with all its digits.

use std::rc::Rc;

use dtspump_automation::{
    Arguments, Date, Decimal, Fault, Locale, MemberId, Object, Result, Variant, with_stack_room,
};
use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use rquickjs::{Ctx, TypedArray, Value};

use super::native::{helper, undefined};
use super::script_object::ScriptObject;
use super::{Outcome, RealmState, host_objects, raw};

const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;
/// A number keeps any decimal with fewer units than this.
const SAFE_DECIMAL_UNITS: u128 = 10_u128.pow(15);
const UNIX_EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// A decimal with more digits than a number holds. The prelude lets it turn into text or a number.
pub struct WideDecimal(Decimal);

impl Object for WideDecimal {
    fn type_name(&self) -> &str {
        "Decimal"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        name.eq_ignore_ascii_case("Value").then_some(MemberId(1))
    }

    fn get(&self, member: MemberId, _: Arguments<'_>) -> Result<Variant> {
        let wants_text = member == MemberId::DEFAULT;
        Ok(if wants_text { self.0.to_string().as_str().into() } else { Variant::Decimal(self.0) })
    }

    fn stands_for_value(&self) -> bool {
        true
    }
}

#[inline]
pub fn from_variant<'js>(ctx: &Ctx<'js>, state: &Rc<RealmState>, value: &Variant) -> Outcome<Value<'js>> {
    let number = |number| Value::new_number(ctx.clone(), number);
    Ok(match value {
        Variant::Empty => undefined(ctx),
        Variant::Null | Variant::Nothing => Value::new_null(ctx.clone()),
        Variant::Boolean(truth) => Value::new_bool(ctx.clone(), *truth),
        Variant::Byte(integer) => number((*integer).into()),
        Variant::Integer(integer) => number((*integer).into()),
        Variant::Long(integer) | Variant::Error(integer) => Value::new_int(ctx.clone(), *integer),
        Variant::LongLong(integer) if integer.unsigned_abs() <= MAX_SAFE_INTEGER as u64 => {
            number(*integer as f64)
        }
        Variant::LongLong(integer) => Value::new_big_int(ctx.clone(), *integer)?,
        // By way of its digits, so that 0.1 does not become 0.10000000149.
        Variant::Single(float) => number(float.to_string().parse().unwrap_or(f64::from(*float))),
        Variant::Double(float) => number(*float),
        Variant::Currency(_) | Variant::Decimal(_) => match value.to_decimal(Locale::unspecified())? {
            decimal if decimal.normalized().units().unsigned_abs() < SAFE_DECIMAL_UNITS => {
                number(decimal.normalized().to_f64())
            }
            decimal => host_objects::wrap(ctx, state, Rc::new(WideDecimal(decimal)))?,
        },
        Variant::Date(date) => {
            let (time, form) = date_parts(*date);
            helper(ctx, "newDate", (time, form))?
        }
        Variant::String(text) => raw::new_string(ctx, text)?,
        Variant::Bytes(bytes) => TypedArray::<u8>::new_copy(ctx.clone(), bytes.as_slice())?.into_value(),
        Variant::Array(array) => {
            let items = array.items().iter().map(|item| with_stack_room(|| from_variant(ctx, state, item)));
            let lengths: Vec<_> = (0..).map_while(|dimension| array.length(dimension)).collect();
            helper(ctx, "newVBArray", (items.collect::<Outcome<Vec<_>>>()?, lengths))?
        }
        Variant::Object(object) => match object.downcast::<ScriptObject>().and_then(|own| own.restore(ctx)) {
            Some(own) => own,
            None => host_objects::wrap(ctx, state, object.clone())?,
        },
    })
}

#[inline]
pub fn to_variant(state: &Rc<RealmState>, value: &Value<'_>) -> Outcome<Variant> {
    Ok(if let Some(integer) = value.as_int() {
        Variant::Long(integer)
    } else if value.is_string() {
        raw::text(value)?.into()
    } else if let Some(float) = value.as_float() {
        match float as i64 {
            whole if whole as f64 != float || whole.unsigned_abs() > MAX_SAFE_INTEGER as u64 => float.into(),
            whole => integer(whole),
        }
    } else if let Some(truth) = value.as_bool() {
        truth.into()
    } else if value.is_null() {
        Variant::Null
    } else if value.is_undefined() {
        Variant::Empty
    } else {
        uncommon_variant(state, value)?
    })
}

fn integer(whole: i64) -> Variant {
    i32::try_from(whole).map_or(Variant::LongLong(whole), Variant::Long)
}

fn uncommon_variant(state: &Rc<RealmState>, value: &Value<'_>) -> Outcome<Variant> {
    let Some(object) = value.as_object() else {
        // A BigInt. A symbol has no text, and throws.
        let digits = raw::text(value)?;
        return Ok(match digits.to_str_lossy().parse::<i128>() {
            Ok(whole) if let Ok(whole) = i64::try_from(whole) => integer(whole),
            Ok(whole) if whole.unsigned_abs() < 10_u128.pow(38) => Variant::Decimal(Decimal::new(whole, 0)),
            _ => digits.into(),
        });
    };
    Ok(if let Some(held) = host_objects::unwrap(value) {
        let held = held?;
        held.downcast::<WideDecimal>().map(|wide| Variant::Decimal(wide.0)).unwrap_or(Variant::Object(held))
    } else if raw::is_date(value) {
        let time = helper(value.ctx(), "timeOf", (value.clone(),))?.get()?;
        date_from_parts(time, object.get::<_, Option<f64>>("$form")?)?.into()
    } else if let Some(bytes) = object.as_typed_array::<u8>() {
        Variant::Bytes(Rc::new(raw::bytes(bytes)))
    } else {
        ScriptObject::keep(state, value)?
    })
}

/// What a Date cannot hold is attached to it as one number: the nanoseconds past its millisecond, times
/// `FORMS`, plus one of these or, for a date with an offset, `UTC` plus its minutes.
const FORMS: i64 = 8192;
const DAY: i64 = 0;
const CLOCK: i64 = 1;
const STAMP: i64 = 2;
const UTC: i64 = FORMS / 2;

/// A date's wall-clock time as if it were UTC, in milliseconds, and its form.
pub fn date_parts(date: Date) -> (f64, f64) {
    let form = match date.moved_to(date.civil()) {
        Date::Day(_) => DAY,
        Date::Clock(_) => CLOCK,
        Date::Zoned(_, minutes) => UTC + i64::from(minutes),
        Date::Stamp(_) | Date::Serial(_) => STAMP,
    };
    let nanoseconds = date.civil().duration_since(UNIX_EPOCH).as_nanos();
    let (milliseconds, rest) = (nanoseconds.div_euclid(1_000_000), nanoseconds.rem_euclid(1_000_000));
    (milliseconds as f64, (rest as i64 * FORMS + form) as f64)
}

fn date_from_parts(time: f64, form: Option<f64>) -> Result<Date> {
    let form = form.map_or(DAY, |form| form as i64);
    let since = SignedDuration::from_millis(time as i64) + SignedDuration::from_nanos(form / FORMS);
    let civil = UNIX_EPOCH.checked_add(since).ok().filter(|civil| time.is_finite() && civil.year() >= 1);
    let civil = civil
        .ok_or_else(|| Fault::TypeMismatch.refusal("the Date is invalid, or outside the years 1 to 9999"))?;
    let like = match form % FORMS {
        DAY => Date::Day(civil.date()),
        CLOCK => Date::Clock(civil.time()),
        STAMP => Date::Stamp(civil),
        zoned => Date::Zoned(civil, (zoned - UTC) as i16),
    };
    Ok(like.moved_to(civil))
}
