//! Hides all but the last `keep` characters of a column. Make `transform` do your own job.
//! `cargo doc -p dtspump-plugin -p dtspump-test --open` describes the SDK.

use dtspump_plugin::{Host, Result, Row, Schema, Status, Transform};

#[derive(serde::Deserialize)]
struct Parameters {
    keep: Option<usize>,
}

struct Mask {
    keep: usize,
    /// A field, so that its memory serves every row.
    masked: String,
}

impl Transform for Mask {
    const NAME: &str = "@NAME@";
    const DESCRIPTION: &str = "Hides all but the last characters";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    // Take this out if a row's result comes to depend on earlier rows.
    const ROW_INDEPENDENT: bool = true;
    type Parameters = Parameters;

    fn new(parameters: Parameters, _: &Host) -> Result<Self> {
        Ok(Self {
            keep: parameters.keep.unwrap_or(4),
            masked: String::new(),
        })
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        schema.expect_columns(1, 1)
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        // NULL stays NULL.
        if let Some(text) = row.source.text(0)? {
            let hidden = text.chars().count().saturating_sub(self.keep);
            self.masked.clear();
            self.masked.extend(std::iter::repeat_n('*', hidden));
            self.masked.extend(text.chars().skip(hidden));
            row.destination.set(0, &self.masked)?;
        }
        Ok(Status::OK)
    }
}

dtspump_plugin::export!(Mask);

#[cfg(test)]
mod tests {
    use dtspump_test::{Null, Setup, values};

    use super::Mask;

    #[test]
    fn it_keeps_the_last_characters() {
        let setup = Setup::new::<Mask>().columns("card text");
        let mut pump = setup.parameter("keep", 2).start().unwrap();
        pump.expect(values!["4000 1234"], values!["*******34"]);
        pump.expect(values!["über"], values!["**er"]);
        pump.expect(values![Null], values![Null]);
    }
}
