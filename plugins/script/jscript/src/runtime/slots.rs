//! The accessors that stand for columns and variables with constant names. Each is found once.

use std::cell::OnceCell;
use std::rc::Rc;

use dtspump_automation::{Arguments, Error, Fault, MemberId, ObjectRef, Result};
use dtspump_plugin::Value as CellValue;
use dtspump_script::{LONG_VALUE, Side};
use rquickjs::{Ctx, Persistent, Value};

use super::native::{argument, function, undefined};
use super::values::{from_variant, to_variant};
use super::{Outcome, RealmState};
use crate::dialect::{Access, Slot};

enum SlotTarget {
    /// A column of the source or of the destination.
    Column(Side, usize),
    /// A column whose text stands for a number.
    Number(Side, usize),
    /// A global variable of the package.
    Variable(ObjectRef),
    /// A copy from a source column to a destination column.
    Copy { destination: usize, source: usize },
}

impl SlotTarget {
    fn find(state: &RealmState, access: &Access) -> Result<Self> {
        let environment = &state.environment;
        let column = |side, name: &String| environment.row.column(side, &name.as_str().into());
        Ok(match access {
            Access::Copy { destination, source } => Self::Copy {
                destination: column(Side::Destination, destination)?,
                source: column(Side::Source, source)?,
            },
            Access::Value(collection, name) if let Some(side) = collection.side() => {
                match column(side, name)? {
                    at if environment.row.is_number_text(side, at) => Self::Number(side, at),
                    at => Self::Column(side, at),
                }
            }
            Access::Value(variables, name) => {
                let variables = environment.object(variables.name()).ok_or(Fault::ObjectRequired)?;
                let key = [name.as_str().into()];
                let variable = Arguments::new(&key, environment.locale()).element_of(&variables)?;
                Self::Variable(variable.into_object().ok_or(Fault::ObjectRequired)?)
            }
        })
    }

    #[inline]
    fn get<'js>(&self, ctx: &Ctx<'js>, state: &Rc<RealmState>) -> Outcome<Value<'js>> {
        let environment = &state.environment;
        match *self {
            Self::Column(side, column) => {
                let text = environment.row.with_cells(|cells| {
                    let CellValue::Text(text) = cells.get(side, column)? else { return Ok(None) };
                    Ok(Some(match (side, text.len()) {
                        (Side::Source, LONG_VALUE..) => long_text(ctx, state, column, text),
                        _ => rquickjs::String::from_str(ctx.clone(), text),
                    }))
                })?;
                match text {
                    Some(text) => Ok(text?.into_value()),
                    None => from_variant(ctx, state, &environment.row.get(side, column)?),
                }
            }
            Self::Number(side, column) => from_variant(ctx, state, &environment.row.get(side, column)?),
            Self::Variable(ref variable) => {
                let value = variable.get(MemberId::DEFAULT, Arguments::new(&[], environment.locale()))?;
                from_variant(ctx, state, &value)
            }
            Self::Copy { destination, source } => {
                environment.row.copy(destination, source)?;
                Ok(undefined(ctx))
            }
        }
    }

    #[inline]
    fn set(&self, state: &Rc<RealmState>, value: Value<'_>) -> Outcome<()> {
        let environment = &state.environment;
        Ok(match *self {
            Self::Column(Side::Destination, column) | Self::Number(Side::Destination, column) => {
                match value.as_string().and_then(|text| text.clone().to_cstring().ok()?.validate().ok()) {
                    Some(text) => environment.row.set_text(column, text.as_str()),
                    None => environment.row.set(column, &to_variant(state, &value)?),
                }
            }
            Self::Variable(ref variable) => {
                let value = to_variant(state, &value)?;
                variable.put(MemberId::DEFAULT, Arguments::new(&[], environment.locale()), value)
            }
            _ => Err(Error::read_only("a column of DTSSource")),
        }?)
    }
}

fn long_text<'js>(
    ctx: &Ctx<'js>,
    state: &RealmState,
    column: usize,
    text: &str,
) -> rquickjs::Result<rquickjs::String<'js>> {
    if let Some(known) = state.long_texts.borrow().get(&column) {
        return known.clone().restore(ctx);
    }
    let string = rquickjs::String::from_str(ctx.clone(), text)?;
    state.long_texts.borrow_mut().insert(column, Persistent::save(ctx, string.clone()));
    Ok(string)
}

/// A function that reads when it has no argument, and writes when it has one. It looks its name up at
/// its first call, since that makes a variable, and since a branch not taken may name anything.
pub fn accessor<'js>(ctx: &Ctx<'js>, state: &Rc<RealmState>, slot: Slot) -> Outcome<Value<'js>> {
    let found = OnceCell::new();
    function(ctx, state, move |state, params| {
        let access = || match found.get_or_init(|| SlotTarget::find(state, &slot.access)) {
            Ok(target) if params.is_empty() => target.get(params.ctx(), state),
            Ok(target) => target.set(state, argument(params, 0)).map(|()| undefined(params.ctx())),
            Err(error) => Err(error.clone().into()),
        };
        access().map_err(|failure| failure.at(state, slot.offset))
    })
}
