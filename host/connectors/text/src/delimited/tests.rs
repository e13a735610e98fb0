//! The scanner and the encoder against the `csv` crate, and their vector paths against their plain ones.

use dtspump_core::connector::{Decoder, Encoder};
use dtspump_core::rows::{
    Chunk, ColumnMapping, ColumnOrigin, ColumnSchema, Encoded, Output, OutputRows, Positions, Slot, Syntax,
};
use dtspump_core::simd::{Kernel, Portable};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::Spelling;
use encoding_rs::UTF_8;
use proptest::collection::vec;
use proptest::prelude::*;

use super::decode::{Decode, DelimitedDecoder};
use super::encode::{DelimitedEncoder, Encode};
use super::field::FieldWriter;
use super::parse::parse_record;
use crate::common::count_lines;

type Table = Vec<Vec<Option<String>>>;

fn decoder(syntax: &Syntax, width: usize) -> DelimitedDecoder {
    DelimitedDecoder {
        syntax: syntax.clone(),
        names: vec![String::new(); width],
        encoding: "UTF-8",
        spare_fields: 0,
        empty_len: None,
    }
}

fn chunk_of(bytes: &[u8], is_last: bool) -> Chunk {
    Chunk { raw: bytes.to_vec(), is_last, ..Chunk::default() }
}

fn decode(bytes: &[u8], syntax: &Syntax, width: usize) -> Chunk {
    let mut chunk = chunk_of(bytes, true);
    decoder(syntax, width).decode(&mut chunk);
    chunk
}

fn table_of(chunk: &Chunk, width: usize) -> Table {
    let field = |row, field| chunk.records.field(row, field, &mut String::new()).map(str::to_owned);
    let is_good = |row: &usize| chunk.faults.iter().all(|(failed, _)| failed != row);
    (0..chunk.len).filter(is_good).map(|row| (0..width).map(|index| field(row, index)).collect()).collect()
}

fn write(table: &Table, syntax: &Syntax) -> Vec<u8> {
    let (writer, mut bytes) = (FieldWriter::new(syntax.clone(), Spelling::default()), Vec::new());
    for row in table {
        let values = row.iter().map(|field| field.as_deref().map_or(Value::Null, Value::Text));
        writer.line(values, &mut bytes, |value, out| writer.value(value, out)).unwrap();
    }
    bytes
}

fn tables() -> impl Strategy<Value = (usize, Table)> {
    let field =
        prop_oneof![4 => "[a-z ]{0,12}", 2 => "[ab,;|\t\"\\\\\r\n~Né😀]{0,6}", 1 => "[a-z,\"\n]{30,90}"];
    let row = move |width| vec(proptest::option::weighted(0.9, field.clone()), width);
    (1..6usize).prop_flat_map(move |width| (Just(width), vec(row(width), 0..40)))
}

fn syntaxes() -> impl Strategy<Value = Syntax> {
    let delimiter = proptest::sample::select(vec![",", ";", "\t", "||", "é"]);
    let line_end = proptest::sample::select(vec![None, None, Some("\r\n"), Some("~~")]);
    let escape = proptest::option::weighted(0.2, Just(b'\\'));
    let null = proptest::sample::select(vec!["", "", "", "\\N"]);
    (delimiter, line_end, escape, null, proptest::bool::weighted(0.2)).prop_map(
        |(delimiter, line_end, escape, null, skips_blanks)| Syntax {
            delimiter: delimiter.into(),
            line_end: line_end.map(Into::into),
            quote: Some(b'"'),
            escape,
            null: null.into(),
            skips_blanks,
        },
    )
}

/// Text in which quotes and separators stand anywhere.
fn noise() -> impl Strategy<Value = String> {
    let piece =
        prop_oneof![8 => "[a-c]{1,9},[a-c]{0,9}\n", 3 => "\"[a,\n]{0,5}\",b\r\n", 2 => "[a,\"\r\n]{1,3}"];
    vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(dtspump_seeded::seeded(300))]

    #[test]
    fn reads_what_the_csv_crate_writes((width, table) in tables(), quote_all: bool, crlf: bool) {
        let style = if quote_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let terminator = if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
        let mut writer = csv::WriterBuilder::new().quote_style(style).terminator(terminator).from_writer(Vec::new());
        let texts = |table: Table| table.into_iter().map(|row| row.into_iter().map(Option::unwrap_or_default).collect());
        let expected: Vec<Vec<_>> = texts(table).collect();
        expected.iter().for_each(|row| writer.write_record(row).unwrap());

        let chunk = decode(&writer.into_inner().unwrap(), &Syntax::default(), width);
        prop_assert_eq!(texts(table_of(&chunk, width)).collect::<Vec<Vec<_>>>(), expected);
    }

    #[test]
    fn reads_stray_quotes_as_the_csv_crate_does(lines in vec("[a-c][a-c\" ]{0,9},[a-c][a-c\"]{0,9}", 0..50)) {
        let text = lines.join("\n");
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
        let expected: Table = reader.records().map(|it| it.unwrap().iter().map(|it| Some(it.into())).collect()).collect();
        prop_assert_eq!(table_of(&decode(text.as_bytes(), &Syntax::default(), 2), 2), expected);
    }

    #[test]
    fn every_dialect_makes_a_round_trip((width, table) in tables(), syntax in syntaxes()) {
        prop_assert_eq!(table_of(&decode(&write(&table, &syntax), &syntax, width), width), table);
    }

    #[test]
    fn the_scanner_agrees_with_the_grammar(text in noise(), is_last: bool) {
        let (syntax, bytes) = (Syntax::default(), text.as_bytes());
        let (mut at, mut expected) = (0, Vec::new());
        while at < bytes.len() {
            let mut ends = Positions::default();
            let Some(parsed) = parse_record(bytes, at, &syntax, is_last, &mut ends) else { break };
            let is_good = parsed.quote_error.is_none() && ends.count() == 2;
            if is_good || !bytes[at..parsed.end].is_empty() {
                expected.push((at as u32, parsed.end as u32, is_good.then(|| ends.as_slice().to_vec())));
            }
            at = parsed.next;
        }

        let (mut chosen, mut portable) = (chunk_of(bytes, is_last), chunk_of(bytes, is_last));
        decoder(&syntax, 2).decode(&mut chosen);
        Decode { decoder: &decoder(&syntax, 2), chunk: &mut portable }.run(Portable);
        for chunk in [chosen, portable] {
            let found = chunk.records.list.iter().enumerate().map(|(row, record)| {
                let is_good = chunk.faults.iter().all(|(failed, _)| *failed != row);
                (record.start, record.end, is_good.then(|| chunk.records.span(row, 0..2).1.to_vec()))
            });
            prop_assert_eq!(&found.collect::<Vec<_>>(), &expected);
            prop_assert_eq!((chunk.unfinished, chunk.lines), (bytes.len() - at, count_lines(&bytes[..at])));
        }
    }

    #[test]
    fn a_chunk_has_minimal_quotes_just_when_writing_it_changes_nothing((width, table) in tables(), padding in 0..400usize) {
        let syntax = Syntax::default();
        let mut lines: Vec<_> = table.iter().map(|row| write(&vec![row.clone()], &syntax)).collect();
        if let Some(line) = lines.get_mut(padding / 4) {
            *line = [["\"", &"x".repeat(padding), "\""].concat(), ",".repeat(width - 1), "\n".into()].concat().into();
        }
        let chunk = decode(&lines.concat(), &syntax, width);
        prop_assert_eq!(chunk.records.has_minimal_quotes, write(&table_of(&chunk, width), &syntax) == lines.concat());
    }

    #[test]
    fn copying_runs_of_fields_equals_writing_each(
        (width, table) in tables(),
        from in syntaxes(),
        to in syntaxes(),
        stray in prop_oneof![noise(), Just(String::new())],
        picks in vec(0..6usize, 1..7),
    ) {
        let (from, to) = if picks.len() % 2 == 0 { (from, to) } else { Default::default() };
        let bytes = [write(&table, &from), stray.into_bytes()].concat();
        let chunk = decode(&bytes, &from, width);
        let mut picks: Vec<_> = picks.into_iter().map(|pick| pick % width).collect();
        picks.extend(0..width);
        let picked = table_of(&chunk, width).into_iter().map(|row| picks.iter().map(|&pick| row[pick].clone()).collect());
        let expected = write(&picked.collect(), &to);

        let target = ColumnSchema::new("", DataType::TEXT);
        let mapping = |&pick| ColumnMapping { target: target.clone(), origin: ColumnOrigin::Source(Slot::Field(pick)), conversion: None, input: None, is_passed_on: false };
        let mappings: Vec<_> = picks.iter().map(mapping).collect();
        let encoder = DelimitedEncoder::new(FieldWriter::new(to, Spelling::default()), UTF_8, &mappings, Some(&from));
        let is_good = |row: &u32| chunk.faults.iter().all(|(failed, _)| *failed != *row as usize);
        let output = Output { sources: (0..chunk.len as u32).filter(is_good).collect(), ..Output::default() };
        let rows = OutputRows { chunk: &chunk, output: &output };
        let [mut chosen, mut portable] = [(); 2].map(|()| Encoded { bytes: Vec::with_capacity(4096), ..Encoded::default() });
        encoder.encode(rows, 0, &mut chosen).unwrap();
        Encode { encoder: &encoder, rows, first: 0, out: &mut portable }.run(Portable).unwrap();
        prop_assert_eq!(String::from_utf8_lossy(&chosen.bytes), String::from_utf8_lossy(&expected));
        prop_assert_eq!(portable.bytes, expected);
    }
}
