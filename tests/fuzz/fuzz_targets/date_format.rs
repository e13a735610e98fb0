//! Date formats. An input is a pattern, and on the next line a text to read with it.

#![no_main]

use std::hash::{DefaultHasher, Hash, Hasher};

use dtspump_plugin::jiff::SignedDuration;
use dtspump_plugin::jiff::civil::{DateTime, date};
use dtspump_plugin::{DataType, DateFormat, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert, write_text};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (pattern, text) = input.split_once('\n').unwrap_or((input, ""));
    let format = match DateFormat::new(pattern) {
        Ok(format) => format,
        Err(error) => return assert!(error.to_string().contains(pattern)),
    };
    assert_eq!(format.to_string(), pattern);
    let spelling = Spelling { date_format: Some(format.clone()), decimal: None };
    let rules = Rules { spelling, ..Rules::default() };
    for to in [DataType::Date, DataType::Time, DataType::TimestampTz] {
        let _ = convert(Value::Text(text), to, &rules, &mut Vec::new());
    }

    let (read, any) = (format.parse(text), any_moment(input));
    let any_text = written(&format, any);
    assert!(read.is_none() || format.why_unreadable().is_none());
    let runs = runs(pattern);
    if !has_one_reading(&runs) {
        return;
    }
    if let Some(moment) = read {
        assert_eq!(format.parse(&written(&format, moment)), read, "what was read is written back");
    }
    let has = |tokens: &[&str]| runs.iter().any(|run| tokens.contains(&run.as_str()));
    let has_day = has(&["yy", "yyyy"]) && has(&["d", "dd"]);
    let has_hour = has(&["H", "HH", "h", "hh"]);
    match format.parse(&any_text) {
        Some(moment) => {
            assert_eq!(written(&format, moment), any_text);
            assert!(!has_day || moment.date() == any.date());
            assert!(!has_hour || moment.hour() == any.hour());
            if has_day {
                converts_back(moment, &rules);
            }
        }
        // A weekday or PM may contradict the day or the hour that the layout leaves out.
        None => assert!(format.has_date() && !has_day || has(&["tt"]) && !has_hour, "{any_text:?}"),
    }
});

fn written(format: &DateFormat, moment: DateTime) -> String {
    let mut out = Vec::new();
    format.format(moment, &mut out);
    String::from_utf8(out).unwrap()
}

/// A moment in the century that `yy` can name.
fn any_moment(input: &str) -> DateTime {
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    let nanoseconds = hasher.finish() % (36_500 * 86_400 * 1_000_000_000);
    date(1930, 1, 1).at(0, 0, 0, 0) + SignedDuration::from_nanos(nanoseconds as i64)
}

fn converts_back(moment: DateTime, rules: &Rules) {
    let (value, mut text, mut scratch) = (Value::Timestamp(moment), Vec::new(), Vec::new());
    write_text(value, &rules.spelling, &mut text);
    let text = str::from_utf8(&text).unwrap();
    assert_eq!(convert(Value::Text(text), DataType::Timestamp, rules, &mut scratch), Ok(value), "{text:?}");
}

/// The pattern's tokens, with `0` for a literal digit and `-` for any other literal.
fn runs(pattern: &str) -> Vec<String> {
    let literal = |letter: char| if letter.is_ascii_digit() { "0" } else { "-" }.to_owned();
    let (mut runs, mut letters) = (Vec::new(), pattern.chars().peekable());
    while let Some(letter) = letters.next() {
        match letter {
            '\'' | '"' => runs.extend(letters.by_ref().take_while(|&next| next != letter).map(literal)),
            '\\' => runs.push(literal(letters.next().unwrap_or(letter))),
            'y' | 'M' | 'd' | 'H' | 'h' | 'm' | 's' | 'f' | 't' => {
                let more = std::iter::from_fn(|| letters.next_if_eq(&letter));
                runs.push(more.chain([letter]).collect());
            }
            _ => runs.push(literal(letter)),
        }
    }
    runs
}

/// Not so if digits follow a number of no fixed width, as in `Mdyyyy`, or if the fraction comes twice.
fn has_one_reading(runs: &[String]) -> bool {
    let is_word = |run: &str| ["-", "MMM", "MMMM", "ddd", "dddd", "tt"].contains(&run);
    let is_loose = |run: &str| ["M", "d", "H", "h", "m", "s"].contains(&run);
    runs.windows(2).all(|pair| !is_loose(&pair[0]) || is_word(&pair[1]))
        && runs.iter().filter(|run| run.starts_with('f')).count() < 2
}
