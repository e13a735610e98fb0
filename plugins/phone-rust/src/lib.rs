//! Formats ten-digit phone numbers, and skips other rows.

use dtspump_plugin::{Host, Result, Row, Schema, Status, Transform};

struct Phone;

impl Transform for Phone {
    const NAME: &str = "phone";
    const DESCRIPTION: &str = "Formats ten-digit phone numbers";
    const ROW_INDEPENDENT: bool = true;
    type Parameters = ();

    fn new((): (), _: &Host) -> Result<Self> {
        Ok(Phone)
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        schema.expect_columns(1, 1)
    }

    #[inline]
    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        let Some(text) = row.source.text(0)? else { return Ok(Status::SKIP_ROW) };
        let (mut digits, mut count) = ([0; 11], 0);
        for byte in text.bytes() {
            let Some(place) = digits.get_mut(count) else { break };
            *place = byte;
            count += usize::from(byte.is_ascii_digit());
        }
        let ([a, b, c, d, e, f, g, h, i, j, _], 10) = (digits, count) else { return Ok(Status::SKIP_ROW) };
        row.destination.write_text(0, 14, move |cell| {
            cell.copy_from_slice(&[b'(', a, b, c, b')', b' ', d, e, f, b'-', g, h, i, j]);
        })?;
        Ok(Status::OK)
    }
}

dtspump_plugin::export!(Phone);

#[cfg(test)]
mod tests {
    use dtspump_test::{Null, Outcome, Setup, values};

    #[test]
    fn it_formats_ten_digits_and_skips_the_rest() {
        let mut pump = Setup::new::<super::Phone>().columns("phone text").start().unwrap();
        pump.expect(values!["555.010.4477"], values!["(555) 010-4477"]);
        for row in [values!["010-3391"], values!["+1 555 010 4477"], values![Null]] {
            assert_eq!(pump.row(row), Ok(Outcome::Skipped));
        }
    }
}
