//! `DTSErrorRecords`.

use std::rc::Rc;

use dtspump_automation::{Arguments, MemberId, Object, Result, Variant, members, object_class};
use dtspump_plugin::{ErrorRecord, Host};

pub(crate) struct ErrorRecords(pub Rc<Host>);

members!(Member { Add, Clear });

impl Object for ErrorRecords {
    object_class!("DTSErrorRecords", Member);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match Member::of(member)? {
            // Add(number, nativeError, description, source, helpFile, helpId)
            Member::Add => {
                let description = &arguments.expect(3..=6)?.text(2)?.to_string();
                self.0.add_record(ErrorRecord { description, ..ErrorRecord::default() });
            }
            Member::Clear => self.0.clear_records(),
        }
        Ok(Variant::Empty)
    }
}
