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
    // Scripts set these three as a habit, and they change nothing.
    command_timeout: Cell<i32>,
    connection_timeout: Cell<i32>,
    cursor_location: Cell<i32>,
}

members!(Member {
    Open, Close, Execute, Query, BeginTrans, CommitTrans, RollbackTrans, State, ConnectionString,
    CommandTimeout, ConnectionTimeout, CursorLocation,
} default ConnectionString);

impl Connection {
    pub fn new(object: Com<IDispatch>) -> Self {
        let [command_timeout, connection_timeout, cursor_location] = [30, 15, 2].map(Cell::new);
        let (is_open, string) = Default::default();
        Self { object, is_open, string, command_timeout, connection_timeout, cursor_location }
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
            Member::CommandTimeout => self.command_timeout.get().into(),
            Member::ConnectionTimeout => self.connection_timeout.get().into(),
            Member::CursorLocation => self.cursor_location.get().into(),
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        match Member::of(member)? {
            Member::ConnectionString => *self.string.borrow_mut() = value.to_text(arguments.locale)?,
            Member::CommandTimeout => self.command_timeout.set(value.to_long(arguments.locale)?),
            Member::ConnectionTimeout => self.connection_timeout.set(value.to_long(arguments.locale)?),
            Member::CursorLocation => self.cursor_location.set(value.to_long(arguments.locale)?),
            other => return Err(Error::read_only(format_args!("{other:?}"))),
        }
        Ok(())
    }
}
