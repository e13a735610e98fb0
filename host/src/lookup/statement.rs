//! A lookup as the host's objects run it.

use std::sync::Arc;

use dtspump_plugin::Value;
use dtspump_plugin::com::{ComError, Variant};
use dtspump_plugin::sys::{DB_E_ERRORSOCCURRED, E_ABORT};
use dtspump_runtime::objects::{self, Statement, answer_of};

use super::{Found, Lookup};
use crate::connector::database::Failure;

impl objects::Lookup for Lookup {
    fn name(&self) -> &str {
        &self.name
    }

    fn cache(&self) -> usize {
        self.cache
    }

    fn statement(self: Arc<Self>) -> Box<dyn Statement> {
        Box::new(OnThread { undone_rows: self.links.undone_rows(), lookup: self, found: Found::default() })
    }
}

struct OnThread {
    lookup: Arc<Lookup>,
    found: Found,
    undone_rows: u64,
}

impl Statement for OnThread {
    fn run(&mut self, keys: &[Value<'_>]) -> Result<(Variant, u64), ComError> {
        self.lookup.run(keys, &mut self.found).map_err(|failure| match failure {
            Failure::Refused(refusal) => ComError { code: DB_E_ERRORSOCCURRED, message: refusal.message },
            Failure::Fatal(error) => {
                let message = error.to_string();
                self.lookup.links.fail(error);
                ComError { code: E_ABORT, message }
            }
        })?;
        let Found { count, width, first, .. } = &self.found;
        Ok((answer_of((0..*width).map(|column| first.get(0, column))), *count))
    }

    fn take_staleness(&mut self) -> bool {
        self.lookup.is_on_destination && {
            let now = self.lookup.links.undone_rows();
            std::mem::replace(&mut self.undone_rows, now) != now
        }
    }
}
