//! `DTSErrorRecords`.

use std::rc::Rc;

use dtspump_automation::{Arguments, MemberId, Object, Result, Variant, members};

use crate::Host;

pub(crate) struct ErrorRecords(pub Rc<dyn Host>);

members!(Member { Add, Clear });

impl Object for ErrorRecords {
    fn type_name(&self) -> &str {
        "DTSErrorRecords"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        Member::find(name)
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match Member::of(member)? {
            // Add(number, nativeError, description, source, helpFile, helpId)
            Member::Add => self.0.add_record(&arguments.expect(3..=6)?.text(2)?.to_str_lossy()),
            Member::Clear => self.0.clear_records(),
        }
        Ok(Variant::Empty)
    }
}
