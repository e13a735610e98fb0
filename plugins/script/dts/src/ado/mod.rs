//! `ADODB.Connection`, on the host's `DTSPump.Connection`.

mod recordset;

use std::cell::{Cell, RefCell};

use dtspump_automation::{
    Arguments, Error, Fault, MemberId, Object, Result, Text, Variant, members, object_class,
};
use dtspump_plugin::com::Com;
use dtspump_plugin::sys::IDispatch;
use recordset::Recordset;

use crate::bridge::{call, export, export_parameter};

pub(crate) struct Connection {
    object: Com<IDispatch>,
    is_open: Cell<bool>,
    string: RefCell<Text>,
    /// The two timeouts and the cursor's location. Scripts set these as a habit, and they change nothing.
    hints: RefCell<[Variant; 3]>,
}

members!(Member {
    Open, Close, Execute, Query, BeginTrans, CommitTrans, RollbackTrans, State, ConnectionString,
    CommandTimeout, ConnectionTimeout, CursorLocation,
} default ConnectionString);

impl Member {
    fn hint(self) -> Option<usize> {
        (self as usize).checked_sub(Self::CommandTimeout as usize)
    }
}

impl Connection {
    pub fn new(object: Com<IDispatch>) -> Self {
        let hints = RefCell::new([30, 15, 2].map(Variant::Long));
        Self { object, is_open: Cell::new(false), string: RefCell::new("".into()), hints }
    }

    fn execute(&self, arguments: Arguments<'_>, values: &[Variant]) -> Result<Variant> {
        let mut all = vec![export(&arguments.text(0)?.into_owned().into())?];
        for value in values {
            all.push(export_parameter(value, arguments.locale)?);
        }
        Recordset::open(call(&self.object, "Execute", &all)?.query().ok_or(Fault::NoAutomation)?)
    }
}

impl Object for Connection {
    object_class!(
        "Connection",
        Member,
        lacking = "Attributes Cancel DefaultDatabase Errors IsolationLevel Mode OpenSchema Properties Provider \
         Version"
    );

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let member = Member::of(member)?;
        Ok(match member {
            Member::Open => {
                if arguments.optional(0).is_some() {
                    self.string.replace(arguments.text(0)?.into_owned());
                }
                call(&self.object, "Open", &[export(&self.string.borrow().clone().into())?])?;
                self.is_open.set(true);
                Variant::Empty
            }
            Member::Execute => self.execute(arguments.expect(1..=3)?, &[])?,
            Member::Query => self.execute(arguments, arguments.values.get(1..).unwrap_or_default())?,
            Member::Close | Member::BeginTrans | Member::CommitTrans | Member::RollbackTrans => {
                call(&self.object, &format!("{member:?}"), &[])?;
                self.is_open.set(member != Member::Close);
                if member == Member::BeginTrans { 1.into() } else { Variant::Empty }
            }
            Member::State => i32::from(self.is_open.get()).into(),
            Member::ConnectionString => self.string.borrow().clone().into(),
            _ => self.hints.borrow()[member.hint().ok_or(Fault::Internal)?].clone(),
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        let member = Member::of(member)?;
        match member.hint() {
            Some(hint) => self.hints.borrow_mut()[hint] = value.to_long(arguments.locale)?.into(),
            None if member == Member::ConnectionString => {
                drop(self.string.replace(value.to_text(arguments.locale)?))
            }
            None => return Err(Error::read_only(format_args!("{member:?}"))),
        }
        Ok(())
    }
}
