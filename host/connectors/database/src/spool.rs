//! Holds a result in a temporary file, so that its query has ended before its own table is written.

use std::collections::VecDeque;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use dtspump_core::database::{EachRow, RowSink, SqlResult};
use dtspump_core::error::Error;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert, type_of, write_text};

fn file_error(cause: io::Error) -> Error {
    Error::file("keep the source's rows in", std::env::temp_dir().display())(cause)
}

/// Gives `sink` the rows of `run`, once that has ended.
///
/// In the file, each value is a byte that stands for its type, its length, and its text or bytes.
pub(crate) fn spool(
    sink: &mut dyn RowSink,
    run: impl FnOnce(&mut dyn RowSink) -> SqlResult<u64>,
) -> SqlResult<u64> {
    let mut file = BufWriter::new(tempfile::tempfile().map_err(file_error)?);
    let (mut types, mut faults, mut bytes, mut count) = (Vec::new(), VecDeque::new(), Vec::new(), 0_u64);
    let mut writer = EachRow::new(|cells, fault| {
        for value in cells.row(0) {
            let data_type = (value != Value::Null).then(|| type_of(value));
            let tag = types.iter().position(|it| *it == data_type).unwrap_or(types.len());
            types.extend((tag == types.len()).then_some(data_type));
            bytes.clear();
            match value {
                Value::Binary(binary) => bytes.extend(binary),
                _ => write_text(value, &Default::default(), &mut bytes),
            }
            let parts = [&[tag as u8][..], &(bytes.len() as u32).to_ne_bytes(), &bytes];
            parts.into_iter().try_for_each(|part| file.write_all(part)).map_err(file_error)?;
        }
        faults.extend(fault.map(|fault| (count, fault)));
        count += 1;
        Ok(())
    });
    let (changed, width) = (run(&mut writer)?, writer.width());

    file.rewind().map_err(file_error)?;
    let (mut file, rules, mut room) = (BufReader::new(file.get_ref()), Rules::default(), Vec::new());
    sink.start(width);
    for row in 0..count {
        for _ in 0..width {
            let mut head = [0; 5];
            file.read_exact(&mut head).map_err(file_error)?;
            let [tag, length @ ..] = head;
            bytes.resize(u32::from_ne_bytes(length) as usize, 0);
            file.read_exact(&mut bytes).map_err(file_error)?;
            let value = match types[usize::from(tag)] {
                None => Some(Value::Null),
                Some(DataType::Binary { .. }) => Some(Value::Binary(&bytes)),
                Some(to) => {
                    str::from_utf8(&bytes).ok().and_then(|it| convert(it.into(), to, &rules, &mut room).ok())
                }
            };
            sink.cells().push(value.ok_or_else(|| file_error(io::ErrorKind::InvalidData.into()))?);
        }
        sink.end_row(faults.pop_front_if(|(at, _)| *at == row).map(|(_, fault)| fault))?;
    }
    Ok(changed)
}
