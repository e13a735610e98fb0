//! What a transform has told the host's objects.

use std::cell::{Cell, RefCell};

use dtspump_plugin::com::ComError;
use dtspump_plugin::sys::{DBBINDING, DTSLogLevel, HRESULT};

/// What a transform said, and what happened to it, during a call.
#[derive(Debug, Default)]
pub struct CallMessages {
    /// The text of each error record, in order.
    pub records: Vec<String>,
    /// The lines for the log, in order.
    pub log: Vec<(DTSLogLevel, String)>,
    /// The last value that did not convert. It matters only if the call then failed.
    pub conversion: Option<ConversionFailure>,
}

/// A value that the converter refused.
#[derive(Debug)]
pub struct ConversionFailure {
    /// The cause, and the way out.
    pub reason: String,
    /// The start of the value as text, unless it was NULL or could not be read.
    pub value: Option<String>,
    /// The binding that the value was meant for, to tell the column by. Null after `DataConvert`.
    pub binding: *const DBBINDING,
}

/// Where one transform's objects collect its [`CallMessages`].
#[derive(Default)]
pub(super) struct Journal {
    has_messages: Cell<bool>,
    messages: RefCell<CallMessages>,
    /// Whether the transform's instances may share out the rows.
    pub is_row_independent: Cell<bool>,
}

impl Journal {
    #[inline]
    pub fn has_messages(&self) -> bool {
        self.has_messages.get()
    }

    pub fn write(&self, change: impl FnOnce(&mut CallMessages)) {
        let messages = &mut *self.messages.borrow_mut();
        change(messages);
        self.has_messages
            .set(!messages.records.is_empty() || !messages.log.is_empty() || messages.conversion.is_some());
    }

    pub fn add_record(&self, text: String) {
        self.write(|messages| messages.records.push(text));
    }

    /// Adds an error as a record and gives its code, for a slot that has no other way to say why it fails.
    pub fn report(&self, error: ComError) -> HRESULT {
        self.add_record(error.message);
        error.code
    }

    pub fn take(&self) -> CallMessages {
        self.has_messages.set(false);
        self.messages.take()
    }
}
