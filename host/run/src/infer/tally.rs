//! What the values of one column have in common. A type stays in the running while each value, converted to
//! it and written again, comes back as it was typed.

use bitflags::bitflags;
use dtspump_core::nested::Json;
use dtspump_core::rows::{Content, Item};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert, convert_in_line, write_in_line, write_text};

/// The digits that any float keeps.
const FLOAT_DIGITS: usize = 15;

/// A decimal gets the first of these that holds it, which leaves room for later rows: as many digits as
/// SQLite keeps in a number, as fit 64 bits, and as there can be.
const PRECISIONS: [u8; 3] = [15, 18, 38];

bitflags! {
    /// The types that a column may yet get.
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Candidates: u16 {
        const BOOL = 1;
        const INTEGER = 2;
        const FLOAT = 4;
        const DECIMAL = 8;
        const DATE = 16;
        const TIMESTAMP = 32;
        const TIME = 64;
        const BINARY = 128;
        /// Floats, of which no whole one is spelt as a float, like `6.0` and `1e+16`.
        const BARE = 256;
        /// Values of JSON Lines, of which none is a string.
        const JSON = 512;
        const TEXT_LIST = 1024;
        const BOOL_LIST = 2048;
        const INTEGER_LIST = 4096;
        const FLOAT_LIST = 8192;
        const NUMBERS = Self::INTEGER.bits() | Self::FLOAT.bits() | Self::DECIMAL.bits();
        const TEMPORAL = Self::DATE.bits() | Self::TIMESTAMP.bits() | Self::TIME.bits();
    }
}

impl Default for Candidates {
    fn default() -> Self {
        Self::all()
    }
}

const TEMPORAL: [(Candidates, DataType); 3] = [
    (Candidates::DATE, DataType::Date),
    (Candidates::TIMESTAMP, DataType::Timestamp),
    (Candidates::TIME, DataType::Time),
];

const LISTS: [(Candidates, DataType); 4] = [
    (Candidates::TEXT_LIST, DataType::TEXT),
    (Candidates::BOOL_LIST, DataType::Bool),
    (Candidates::INTEGER_LIST, DataType::Int64),
    (Candidates::FLOAT_LIST, DataType::Float64),
];

/// How a source's values are judged.
pub struct TallyRules {
    rules: Rules,
    mark: u8,
    /// Whether the source tells text from numbers, as JSON and SQLite do, so a string is no number.
    has_kinds: bool,
    with_dates: bool,
}

impl TallyRules {
    pub fn new(rules: Rules, has_kinds: bool, with_dates: bool) -> Self {
        Self { mark: rules.spelling.decimal.map_or(b'.', |mark| mark as u8), rules, has_kinds, with_dates }
    }

    fn converts(&self, text: &str, to: DataType) -> bool {
        convert(Value::Text(text), to, &self.rules, &mut Vec::new()).is_ok()
    }

    /// Whether `text`, converted to the type `to` and written again, is as it was.
    #[inline(always)]
    pub fn reads_back(&self, text: &str, to: DataType, written: &mut Vec<u8>) -> bool {
        let mut scratch = Vec::new();
        let Ok(value) = convert_in_line(Value::Text(text), to, &self.rules, &mut scratch) else {
            return false;
        };
        // Not every destination keeps nanoseconds.
        let nanoseconds = match value {
            Value::Time(time) => time.subsec_nanosecond(),
            Value::Timestamp(moment) => moment.subsec_nanosecond(),
            _ => 0,
        };
        written.clear();
        write_in_line(value, const { &Spelling { date_format: None, decimal: None } }, written);
        if written != text.as_bytes() {
            written.clear();
            write_text(value, &self.rules.spelling, written);
            if written != text.as_bytes() {
                return false;
            }
        }
        nanoseconds % 1000 == 0
    }

    /// The date and time types among `kinds` that hold `text`.
    #[inline(never)]
    fn temporal_kinds(&self, text: &str, kinds: Candidates, written: &mut Vec<u8>) -> Candidates {
        let mut found = Candidates::empty();
        // Spelt out, so that each has code for its own type.
        found.set(
            Candidates::DATE,
            kinds.contains(Candidates::DATE) && self.reads_back(text, DataType::Date, written),
        );
        found.set(
            Candidates::TIME,
            kinds.contains(Candidates::TIME) && self.reads_back(text, DataType::Time, written),
        );
        found.set(
            Candidates::TIMESTAMP,
            kinds.contains(Candidates::TIMESTAMP) && self.reads_back(text, DataType::Timestamp, written),
        );
        found
    }
}

/// What one column's values have in common. A tally does not depend on the order of the values, or on how
/// they were shared among threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// The kinds that hold every value so far.
    kinds: Candidates,
    has_values: bool,
    /// The most digits before the decimal mark.
    whole_digits: usize,
    /// Bit `n` is set if a number has `n` digits after the mark.
    scales: u64,
    /// Whether the numbers are JSON's, whose spelling means nothing.
    is_json: bool,
    /// Whether there is an array or an object of JSON.
    has_nested: bool,
}

impl Tally {
    pub fn is_text(&self) -> bool {
        self.kinds.is_empty()
    }

    /// Takes one more value into account. `is_json` is for a number or a nested value of a JSON source.
    #[inline(always)]
    pub fn add(&mut self, value: Value<'_>, is_json: bool, rules: &TallyRules, written: &mut Vec<u8>) {
        let kinds = match value {
            Value::Null => return,
            // Programs that quote every field write a missing number so.
            Value::Text("") if !rules.has_kinds => return,
            Value::Bool(_) => Candidates::BOOL | Candidates::JSON,
            Value::Int(number) if number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => {
                Candidates::INTEGER | Candidates::FLOAT
            }
            Value::Int(_) => Candidates::INTEGER,
            Value::Float64(_) => Candidates::FLOAT,
            Value::Binary(_) => Candidates::BINARY,
            Value::Text("true" | "false") if !rules.has_kinds => Candidates::BOOL,
            Value::Text(text) if is_json => {
                self.is_json = true;
                Candidates::JSON
                    | match text.starts_with(['[', '{']) {
                        true => self.list_kinds(text, rules),
                        false => self.number_kinds(text, rules, written),
                    }
            }
            Value::Text(text) => {
                let may_be_number = !rules.has_kinds && self.kinds.intersects(Candidates::NUMBERS);
                let mut kinds =
                    if may_be_number { self.number_kinds(text, rules, written) } else { Candidates::empty() };
                if rules.with_dates && self.kinds.intersects(Candidates::TEMPORAL) {
                    kinds |= rules.temporal_kinds(text, self.kinds, written);
                }
                kinds
            }
            _ => Candidates::empty(),
        };
        self.kinds &= kinds;
        self.has_values = true;
    }

    /// The kinds of list that hold an array or an object.
    #[inline(never)]
    fn list_kinds(&mut self, text: &str, rules: &TallyRules) -> Candidates {
        self.has_nested = true;
        let lists = self.kinds & LISTS.into_iter().map(|(kind, _)| kind).collect();
        let items = if lists.is_empty() { None } else { Json::parse(text).ok().and_then(Json::items) };
        let Some(items) = items else { return Candidates::empty() };
        items.filter(|item| !item.is_null()).fold(lists, |lists, item| {
            let (text, mut kinds) = (item.as_str(), Candidates::empty());
            kinds.set(Candidates::TEXT_LIST, item.is_string() && item.text().is_ok());
            kinds.set(Candidates::BOOL_LIST, matches!(text, "true" | "false"));
            kinds.set(Candidates::INTEGER_LIST, text != "-0" && text.parse::<i64>().is_ok());
            kinds.set(Candidates::FLOAT_LIST, item.is_number() && rules.converts(text, DataType::Float64));
            lists & kinds
        })
    }

    #[inline(always)]
    fn number_kinds(&mut self, text: &str, rules: &TallyRules, written: &mut Vec<u8>) -> Candidates {
        let digits = text.as_bytes();
        if !matches!(digits, [b'1'..=b'9', ..] if digits.len() <= FLOAT_DIGITS && digits.iter().all(u8::is_ascii_digit))
        {
            return self.any_number_kinds(text, rules, written);
        }
        (self.whole_digits, self.scales) = (self.whole_digits.max(digits.len()), self.scales | 1);
        Candidates::NUMBERS | Candidates::BARE
    }

    #[inline(never)]
    fn any_number_kinds(&mut self, text: &str, rules: &TallyRules, written: &mut Vec<u8>) -> Candidates {
        let body = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let (whole, rest) = body.split_at(body.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let fraction = match rest {
            _ if whole.is_empty() || (whole.len() > 1 && whole[0] == b'0') => return Candidates::empty(),
            [] => rest,
            [mark, digits @ ..]
                if *mark == rules.mark && !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) =>
            {
                digits
            }
            _ if self.is_json && rules.converts(text, DataType::Float64) => return Candidates::FLOAT,
            _ if rest.contains(&b'e') && rules.reads_back(text, DataType::Float64, written) => {
                return if text.contains("e-") {
                    Candidates::FLOAT | Candidates::BARE
                } else {
                    Candidates::FLOAT
                };
            }
            _ => return Candidates::empty(),
        };
        self.whole_digits = self.whole_digits.max(whole.len());
        self.scales |= 1 << fraction.len().min(63);

        // Only a float has a negative zero.
        let is_minus_zero =
            body.len() < text.len() && whole == b"0" && fraction.iter().all(|&digit| digit == b'0');
        let is_shortest = fraction.len() < 2 || !fraction.ends_with(b"0");
        // A float this small may be written with an exponent.
        let is_tiny = whole == b"0" && fraction.starts_with(b"0000");
        let mut kinds = if is_minus_zero { Candidates::empty() } else { Candidates::DECIMAL };
        kinds.set(Candidates::BARE, fraction != b"0");
        kinds.set(
            Candidates::INTEGER,
            fraction.is_empty() && !is_minus_zero && (whole.len() < 19 || text.parse::<i64>().is_ok()),
        );
        kinds.set(
            Candidates::FLOAT,
            self.kinds.contains(Candidates::FLOAT)
                && match (whole.len() + fraction.len() <= FLOAT_DIGITS && !is_tiny, self.is_json) {
                    (true, is_json) => is_json || (is_shortest && text != "-0"),
                    (false, true) => rules.converts(text, DataType::Float64),
                    (false, false) => rules.reads_back(text, DataType::Float64, written),
                },
        );
        kinds
    }

    pub fn merge(&mut self, other: Self) {
        self.kinds &= other.kinds;
        self.has_values |= other.has_values;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scales |= other.scales;
        self.is_json |= other.is_json;
        self.has_nested |= other.has_nested;
    }

    /// What a column of JSON Lines that has arrays or objects, and no strings beside them, holds.
    pub fn nested_content(&self) -> Option<Content> {
        let list = LISTS.into_iter().find(|(kind, _)| self.kinds.contains(*kind));
        let list = list.map(|(_, data_type)| Content::List(Box::new(Item::new(data_type, Content::Plain))));
        (self.has_nested && self.kinds.contains(Candidates::JSON)).then(|| list.unwrap_or(Content::Json))
    }

    /// Whether there are whole numbers, and all are spelt like `6`.
    pub fn has_bare_wholes(&self) -> bool {
        self.scales & 1 == 1 && self.kinds.contains(Candidates::BARE)
    }

    /// Whether a column of this type gives back each value so far as it was.
    pub fn fits(&self, data_type: DataType, to_json: bool) -> bool {
        let kind = match data_type {
            _ if !self.has_values => return true,
            DataType::Text { .. } => return true,
            DataType::Bool => Candidates::BOOL,
            DataType::Int64 => Candidates::INTEGER,
            DataType::Float64 => Candidates::FLOAT,
            DataType::Decimal { scale, .. }
                if self.is_json || to_json || self.scales == 1 << scale.min(63) =>
            {
                Candidates::DECIMAL
            }
            _ => TEMPORAL.into_iter().filter(|it| it.1 == data_type).map(|it| it.0).collect(),
        };
        self.kinds.intersects(kind)
    }

    /// The column's type. `None` leaves it text. JSON output keeps each number's own digits, whatever its type.
    pub fn best_type(&self, to_json: bool) -> Option<DataType> {
        let must_keep_wholes = self.scales & 1 == 1 && !self.is_json && !to_json;
        let if_all_are =
            |(kind, data_type)| (self.has_values && self.kinds.contains(kind)).then_some(data_type);
        let scale = self.scales.checked_ilog2().unwrap_or(0) as usize;
        let precision =
            PRECISIONS.into_iter().find(|&precision| self.whole_digits + scale <= precision.into());
        // `1.10` and `1.1` would become one value. So would `6` and `6.00`.
        let has_one_scale = (self.scales >> u8::from(!must_keep_wholes)).count_ones() <= 1;
        let float = if must_keep_wholes { Candidates::FLOAT | Candidates::BARE } else { Candidates::FLOAT };
        let decimal = precision.filter(|_| has_one_scale || self.is_json).and_then(|precision| {
            if_all_are((Candidates::DECIMAL, DataType::Decimal { precision, scale: scale as u8 }))
        });
        let looks_like_money = scale >= 2 && self.scales.count_ones() == 1;

        // A `date_format` such as yyyyMMdd says that these digits are dates.
        (TEMPORAL
            .into_iter()
            .chain([(Candidates::BOOL, DataType::Bool), (Candidates::INTEGER, DataType::Int64)]))
        .find_map(if_all_are)
        .or(decimal.filter(|_| looks_like_money || scale == 0))
        .or(if_all_are((float, DataType::Float64)))
        .or(decimal)
        .or(if_all_are((Candidates::BINARY, DataType::Binary { width: None })))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn type_of<'a>(values: impl IntoIterator<Item = &'a str>, is_json: bool) -> Option<DataType> {
        let (mut tally, rules) = (Tally::default(), TallyRules::new(Rules::default(), is_json, true));
        values.into_iter().for_each(|text| tally.add(Value::Text(text), is_json, &rules, &mut Vec::new()));
        tally.best_type(false)
    }

    #[test]
    fn picks_the_type_that_changes_nothing() {
        for (values, expected) in [
            ("1|-20|0|", "int64"),
            ("9223372036854775807|-9223372036854775808", "int64"),
            ("9223372036854775808|1", "decimal(38,0)"),
            ("6|6.75", "float64"),
            ("0.5|1.0|0.30000000000000004|1e-7", "float64"),
            ("19.99|5.00", "decimal(15,2)"),
            ("0.0000001|0.1234567", "decimal(15,7)"),
            ("12345678901234567.8901", "decimal(38,4)"),
            ("true|false", "bool"),
            ("2031-03-09|0001-01-01", "date"),
            ("2031-03-09 02:30:00|2031-03-09 02:30:00.25", "timestamp"),
            ("02:30:00", "time"),
        ] {
            assert_eq!(
                type_of(values.split('|'), false).map(|it| it.to_string()).as_deref(),
                Some(expected),
                "{values}"
            );
        }
        let kept =
            "|00420|+17|3E2|3e2|NA|NaN|inf|null|-0| 1|1.|.5|1,234|TRUE|12-3-4|2031-3-9|2031-02-30|14:30";
        for text in kept.split('|') {
            assert_eq!(type_of([text], false), None, "{text}");
        }
        for mixed in [
            ["1.10", "1.1"],
            ["6", "6.50"],
            ["6", "6.0"],
            ["0.0000001", "0.5"],
            ["1", "true"],
            ["2031-03-09", "2031-03-09 02:30:00"],
        ] {
            assert_eq!(type_of(mixed, false), None, "{mixed:?}");
        }
    }

    #[test]
    fn json_numbers_are_numbers_however_they_are_spelt() {
        assert_eq!(type_of(["1.10", "1.1", "3E2"], true), Some(DataType::Float64));
        assert_eq!(
            type_of(["0.5", "12345678901234567.8901"], true),
            Some(DataType::Decimal { precision: 38, scale: 4 })
        );
        assert_eq!(type_of(["1", "[1]"], true), None);
        assert_eq!(type_of(["1e999"], true), None);
    }

    proptest! {
        #![proptest_config(dtspump_seeded::seeded(2000))]

        #[test]
        fn the_short_cut_for_whole_numbers_changes_nothing(text in "[-0-9][0-9]{0,19}") {
            let rules = TallyRules::new(Rules::default(), false, true);
            let [mut quick, mut plain] = [Tally::default(); 2];
            let kinds = quick.number_kinds(&text, &rules, &mut Vec::new());
            prop_assert_eq!(kinds, plain.any_number_kinds(&text, &rules, &mut Vec::new()));
            prop_assert_eq!((quick.whole_digits, quick.scales), (plain.whole_digits, plain.scales));
        }

        #[test]
        fn every_value_comes_back(values in proptest::collection::vec("-?[019]{1,20}(\\.[015]{1,18})?|-?[01](\\.[05]{1,2})?", 1..4)) {
            let Some(data_type) = type_of(values.iter().map(String::as_str), false) else { return Ok(()) };
            for text in &values {
                let (mut scratch, mut written) = (Vec::new(), Vec::new());
                let value = convert(Value::Text(text), data_type, &Rules::default(), &mut scratch).unwrap();
                write_text(value, &Spelling::default(), &mut written);
                let written = String::from_utf8(written).unwrap();
                let is_bare_whole = data_type == DataType::Float64 && written == format!("{text}.0");
                prop_assert!(written == *text || is_bare_whole, "{} as {} is {}", text, data_type, written);
            }
        }
    }
}
