//! A lookup whose answers a test gives.

use std::sync::Arc;

use dtspump_plugin::Value;
use dtspump_plugin::com::{ComError, Variant};
use dtspump_plugin::sys::DB_E_ERRORSOCCURRED;
use dtspump_runtime::convert::{Rules, convert};
use dtspump_runtime::objects::{Lookup, Statement, answer_of};
use dtspump_runtime::variables::Scalar;

#[derive(Clone)]
pub(crate) struct Canned {
    pub name: String,
    /// Each row's keys and values, or else why every run fails.
    pub rows: Result<Vec<[Vec<Scalar>; 2]>, String>,
}

impl Lookup for Canned {
    fn name(&self) -> &str {
        &self.name
    }

    /// Keeps every answer, so that what a transform adds to the cache has an effect.
    fn cache(&self) -> usize {
        usize::MAX
    }

    fn statement(self: Arc<Self>) -> Box<dyn Statement> {
        Box::new(Arc::unwrap_or_clone(self))
    }
}

impl Statement for Canned {
    fn run(&mut self, keys: &[Value<'_>]) -> Result<(Variant, u64), ComError> {
        let refused = |message: String| ComError { code: DB_E_ERRORSOCCURRED, message };
        let rows = self.rows.as_ref().map_err(|message| refused(message.clone()))?;
        let count = rows.first().map_or(0, |[known, _]| known.len());
        if count > 0 && count != keys.len() {
            return Err(refused(format!("it takes {count} keys, and was given {}", keys.len())));
        }
        // As in SQL, NULL equals nothing, and a key takes the type of what it is compared with.
        let is_equal = |(known, &key): (&Scalar, &Value<'_>)| {
            key != Value::Null
                && convert(key, known.data_type(), &Rules::default(), &mut Vec::new()) == Ok(known.value())
        };
        let found: Vec<_> = rows.iter().filter(|[known, _]| known.iter().zip(keys).all(is_equal)).collect();
        let first = found.first().map_or(&[][..], |[_, values]| values);
        Ok((answer_of(first.iter().map(Scalar::value)), found.len() as u64))
    }
}
