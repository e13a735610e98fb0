//! Shorthands over the driver.

use dtspump_plugin::sys::DTSPluginInfo;
use dtspump_plugin::{Column, Phases, Status, TransformFlags, Value};
pub use dtspump_runtime::objects::Context;
pub use dtspump_test::{Driver, Parameter};

pub fn create(info: &'static DTSPluginInfo, class: usize, context: &Context) -> Driver {
    Driver::create(info, class, context, TransformFlags::default())
}

pub fn columns(list: &str) -> Vec<Column> {
    dtspump_test::columns(list).unwrap()
}

pub fn fatal<T>(message: &str) -> Result<T, dtspump_test::Error> {
    Err(dtspump_test::Error(message.into()))
}

/// Unlike those of a `Pump`, these convert nothing on the way out.
pub trait Expect {
    /// Transforms one row, which must come out as `expected`.
    fn expect(&mut self, values: &[Value], expected: &[Value]);
    /// Transforms one row, which must fail alone, and gives the reason.
    fn reject(&mut self, values: &[Value]) -> String;
}

impl Expect for Driver {
    #[track_caller]
    fn expect(&mut self, values: &[Value], expected: &[Value]) {
        assert_eq!(self.phase(Phases::TRANSFORM, values), Ok(Status::OK), "{}", self.take_message());
        assert_eq!(self.written().unwrap().values(), expected);
    }

    #[track_caller]
    fn reject(&mut self, values: &[Value]) -> String {
        assert_eq!(self.phase(Phases::TRANSFORM, values), Ok(Status::EXCEPTION_ROW));
        self.take_message()
    }
}
