//! `copy`.

use dtspump_plugin::{Column, Host, Output, Result, Row, Schema, Status, Transform};

use crate::pairs;

pub struct CopyColumns {
    pairs: usize,
}

impl Transform for CopyColumns {
    const NAME: &str = "copy";
    const DESCRIPTION: &str = "Copies columns, converting each to its destination's type";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ROW_INDEPENDENT: bool = true;
    type Parameters = ();

    fn new((): (), _: &Host) -> Result<Self> {
        Ok(Self { pairs: 0 })
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        pairs::describe(source, listed, Column::column_type)
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        self.pairs = pairs::validate(schema, Column::column_type)?;
        Ok(())
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        for column in 0..self.pairs {
            row.copy(column, column)?;
        }
        Ok(Status::OK)
    }
}
