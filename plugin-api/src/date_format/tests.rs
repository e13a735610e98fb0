use jiff::civil::{DateTime, date};

use super::DateFormat;

fn written(format: &DateFormat, moment: DateTime) -> String {
    let mut out = Vec::new();
    format.format(moment, &mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn every_token_writes_and_reads_back() {
    let moment = date(2021, 7, 4).at(15, 6, 9, 120_000_000);
    for (pattern, text) in [
        ("dd/MM/yyyy HH:mm:ss.fff", "04/07/2021 15:06:09.120"),
        ("yyyyMMddHHmmssff", "2021070415060912"),
        ("dddd, MMMM d, yyyy h:m:s.ff tt", "Sunday, July 4, 2021 3:6:9.12 PM"),
        ("ddd ddMMMyy hh:mm:ss.fffffffff tt", "Sun 04Jul21 03:06:09.120000000 PM"),
        ("yyyy年M月d日 'at' H\\hmm ss.ff", "2021年7月4日 at 15h06 09.12"),
    ] {
        let format = DateFormat::new(pattern).unwrap();
        assert_eq!(written(&format, moment), text);
        assert_eq!(format.parse(text), Some(moment), "{pattern}");
    }
}

#[test]
fn every_hour_survives_the_twelve_hour_clock() {
    let format = DateFormat::new("yyyy-MM-dd h tt").unwrap();
    for hour in 0..24 {
        let moment = date(2031, 1, 1).at(hour, 0, 0, 0);
        assert_eq!(format.parse(&written(&format, moment)), Some(moment));
    }
}

#[test]
fn zeros_may_be_left_out_only_between_separators() {
    let parse = |pattern, text| DateFormat::new(pattern).unwrap().parse(text).map(|moment| moment.date());
    assert_eq!(parse("dd/MM/yyyy", "4/7/2031"), Some(date(2031, 7, 4)));
    assert_eq!(parse("yyyyMMdd", "2031111"), None);
    assert_eq!(parse("dd/MM/yy", "04/07/29"), Some(date(2029, 7, 4)));
    assert_eq!(parse("dd/MM/yy", "04/07/30"), Some(date(1930, 7, 4)));
    for text in ["04/07/31", "31/02/2031", "12/25/2031", "04/07/20311", "04/07/0000", "é", ""] {
        assert_eq!(parse("dd/MM/yyyy", text), None, "{text}");
    }
    assert_eq!(parse("ddd dd/MM/yyyy", "Mon 04/07/2031"), None, "that day is a Friday");
}

#[test]
fn blanks_at_the_ends_or_in_quotes_are_written_and_read_back() {
    let moment = date(2031, 7, 4).at(0, 0, 0, 0);
    for (pattern, text) in [(" ddMMyyyy\t", " 04072031\t"), ("d'  'MMM' 'yyyy", "4  Jul 2031")] {
        let format = DateFormat::new(pattern).unwrap();
        assert_eq!(written(&format, moment), text);
        assert_eq!([format.parse(text), format.parse(text.trim())], [Some(moment); 2], "{pattern}");
    }
}

#[test]
fn a_slip_is_refused_with_the_likely_spelling() {
    for (pattern, likely) in [
        ("dd/mm/yyyy", "dd/MM/yyyy"),
        ("yyyy-mm", "yyyy-MM"),
        ("DD.MM.YYYY", "dd.MM.yyyy"),
        ("yyyy-MM-dd HH:MM:ss", "yyyy-MM-dd HH:mm:ss"),
        ("yyyy-mm-dd hh:mm:ss", "yyyy-MM-dd HH:mm:ss"),
        ("yyyy-MM-dd hh:mm", "yyyy-MM-dd HH:mm"),
        ("%d/%m/%Y %H:%M", "dd/MM/yyyy HH:mm"),
        ("DD-MON-YYYY HH24:MI:SS", "dd-MMM-yyyy HH:mm:ss"),
    ] {
        let message = DateFormat::new(pattern).unwrap_err().to_string();
        assert!(message.ends_with(&format!("did you mean `{likely}`?")), "{message}");
    }
    for pattern in ["", "--", "yyyy 'open", "iso"] {
        assert!(DateFormat::new(pattern).unwrap_err().to_string().contains("write it like"));
    }
}
