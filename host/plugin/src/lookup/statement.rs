//! A lookup as the host's objects run it.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use dtspump_core::mutex::lock;
use dtspump_plugin::Value;
use dtspump_plugin::com::{ComError, Variant};
use dtspump_runtime::objects::{self, Statement, answer_of};

use super::{FirstRow, Lookup};

impl objects::Lookup for Lookup {
    fn name(&self) -> &str {
        &self.name
    }

    fn cache(&self) -> usize {
        self.cache
    }

    fn statement(self: Arc<Self>) -> Box<dyn Statement> {
        self.threads.fetch_add(1, Ordering::Relaxed);
        let (found, undone_rows) = (FirstRow::default(), self.connections.undone_rows());
        Box::new(LookupStatement { lookup: self, found, key: String::new(), undone_rows })
    }
}

struct LookupStatement {
    lookup: Arc<Lookup>,
    found: FirstRow,
    key: String,
    undone_rows: u64,
}

impl Drop for LookupStatement {
    fn drop(&mut self) {
        self.lookup.threads.fetch_sub(1, Ordering::Relaxed);
    }
}

impl LookupStatement {
    fn ask(&mut self, keys: &[Value<'_>]) -> Result<(Variant, u64), ComError> {
        self.lookup.run(keys, &mut self.found).map_err(|failure| self.lookup.connections.report(failure))?;
        Ok((answer_of(self.found.values()), self.found.count))
    }
}

impl Statement for LookupStatement {
    fn run(&mut self, keys: &[Value<'_>]) -> Result<(Variant, u64), ComError> {
        // There are several threads only if nothing can make an answer void, or change a cache.
        if self.lookup.cache == 0 || self.lookup.threads.load(Ordering::Relaxed) == 1 {
            return self.ask(keys);
        }
        // This text tells the types of the keys apart, and shows where each ends.
        self.key.clear();
        write!(self.key, "{keys:?}").expect("a string takes any text");
        if let Some(answer) = lock(&self.lookup.shared_cache).get(&self.key) {
            return Ok(answer);
        }
        self.ask(keys)
            .inspect(|_| lock(&self.lookup.shared_cache).put(&self.key, &self.found, self.lookup.cache))
    }

    fn take_staleness(&mut self) -> bool {
        self.lookup.is_on_destination && {
            let now = self.lookup.connections.undone_rows();
            std::mem::replace(&mut self.undone_rows, now) != now
        }
    }
}
