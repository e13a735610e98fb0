//! The columns and cells of one side of a transform.

use std::{fmt, ptr};

use dtspump_plugin::cell::{self, ColumnInfos};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Column, ColumnType, Value};
use dtspump_runtime::convert::{Rules, convert};
use dtspump_runtime::variables::Scalar;

use crate::Error;

/// The inline bytes of each cell. They are few, so that long text has to go by reference.
const ROOM: usize = 64;

/// The header promises that short source text is padded to this many bytes.
const PADDING: usize = 32;

/// Columns from a list such as `id int32 not null; name text(5)`. Each is a name, a space and a type.
pub fn columns(list: &str) -> Result<Vec<Column>, Error> {
    let column = |spelt: &str| {
        let wrong = |cause: &dyn fmt::Display| Error(format!("column `{spelt}`: {cause}"));
        let (name, written) = spelt.split_once(' ').ok_or_else(|| wrong(&"give a name and a type"))?;
        let ColumnType { data_type, nullable } = written.trim().parse().map_err(|cause| wrong(&cause))?;
        Ok(Column { name: name.into(), data_type, nullable })
    };
    list.split(';').map(str::trim).filter(|spelt| !spelt.is_empty()).map(column).collect()
}

/// The values of one row. It can be compared with `values![...]`.
#[derive(Clone, PartialEq)]
pub struct Cells(Vec<Scalar>);

impl Cells {
    /// The values, in the order of the columns.
    pub fn values(&self) -> Vec<Value<'_>> {
        self.0.iter().map(Scalar::value).collect()
    }

    /// Converts each value to the type of its column.
    pub(crate) fn fit(values: &[Value<'_>], columns: &[Column]) -> Result<Self, String> {
        if values.len() != columns.len() {
            return Err(format!("there are {} values for {} columns", values.len(), columns.len()));
        }
        let fit = |(&value, Column { name, data_type, nullable }): (_, &Column)| match convert(
            value,
            *data_type,
            &Rules::default(),
            &mut Vec::new(),
        ) {
            Ok(Value::Null) if !nullable => Err(format!("column `{name}` cannot be NULL")),
            Ok(value) => Ok(Scalar::new(value, *data_type)),
            Err(cause) => Err(format!("column `{name}`: {cause}")),
        };
        values.iter().zip(columns).map(fit).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Debug for Cells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values().fmt(f)
    }
}

impl<const N: usize> PartialEq<[Value<'_>; N]> for Cells {
    fn eq(&self, other: &[Value<'_>; N]) -> bool {
        self.values() == other
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Cell {
    length: u32,
    status: DBSTATUS,
    value: [u8; ROOM],
}

const NULL: Cell = Cell { length: 0, status: DBSTATUS_S_ISNULL, value: [0; ROOM] };

#[derive(Default)]
pub(crate) struct Side {
    pub columns: Vec<Column>,
    infos: ColumnInfos,
    bindings: Vec<DBBINDING>,
    cells: Vec<Cell>,
    /// What source cells point at.
    lent_values: Vec<Vec<u8>>,
    data: Vec<DTSColumnData>,
}

impl Side {
    /// Binds each column inline, to a NULL cell.
    pub fn new(columns: Vec<Column>, utf16: bool) -> Self {
        let infos = ColumnInfos::new(&columns, utf16);
        let binding = |info: &DBCOLUMNINFO| DBBINDING {
            obStatus: 4,
            obValue: 8,
            dwPart: DBPART_VALUE | DBPART_LENGTH | DBPART_STATUS,
            cbMaxLen: ROOM as DBLENGTH,
            wType: info.wType,
            bPrecision: info.bPrecision,
            bScale: info.bScale,
            ..DBBINDING::default()
        };
        let bindings = infos.as_slice().iter().map(binding).collect();
        Self { cells: vec![NULL; columns.len()], columns, infos, bindings, ..Self::default() }
    }

    /// Makes each cell NULL, in place.
    pub fn reset(&mut self) {
        self.bindings.iter_mut().for_each(|binding| binding.wType &= !DBTYPE_BYREF);
        self.cells.fill(NULL);
        self.lent_values.clear();
    }

    /// Fills source cells. As in the pump, text and binary values go by reference.
    pub fn fill(&mut self, values: &[Value<'_>]) -> Result<(), Error> {
        let row =
            Cells::fit(values, &self.columns).map_err(|cause| Error(format!("the source row: {cause}")))?;
        self.reset();
        for ((value, cell), binding) in row.values().into_iter().zip(&mut self.cells).zip(&mut self.bindings)
        {
            let out = match value {
                Value::Null => continue,
                Value::Text(text) => self.lent_values.push_mut(vec![0; 2 * text.len() + PADDING]),
                Value::Binary(bytes) => self.lent_values.push_mut(vec![0; bytes.len() + PADDING]),
                _ => &mut cell.value[..],
            };
            let written = cell::write(value, binding.wType, binding.bPrecision, out);
            let address = out.as_ptr().expose_provenance().to_ne_bytes();
            cell.length = written.map_err(|cause| Error(cause.to_string()))? as u32;
            cell.status = DBSTATUS_S_OK;
            if matches!(value, Value::Text(_) | Value::Binary(_)) {
                cell.value[..address.len()].copy_from_slice(&address);
                binding.wType |= DBTYPE_BYREF;
                binding.dwMemOwner = DBMEMOWNER_PROVIDEROWNED;
            }
        }
        Ok(())
    }

    /// What the transform has left in the cells.
    pub fn read(&self) -> Result<Cells, Error> {
        let read = |((cell, binding), column): ((&Cell, &DBBINDING), &Column)| {
            let wrong = |cause: &dyn fmt::Display| Error(format!("column `{}`: {cause}", column.name));
            let (length, mut scratch) = (cell.length as usize, String::new());
            let value = match cell.status {
                DBSTATUS_S_ISNULL => Value::Null,
                DBSTATUS_S_OK if length <= ROOM || binding.wType & DBTYPE_BYREF != 0 => {
                    // SAFETY: the binding says what the cell holds.
                    unsafe { cell::read_raw(binding.wType, cell.value.as_ptr(), length, &mut scratch) }
                        .map_err(|cause| wrong(&cause))?
                }
                status => {
                    return Err(wrong(&format_args!("its status is {status}, and its length {length}")));
                }
            };
            Ok(Scalar::new(value, column.data_type))
        };
        self.cells
            .iter()
            .zip(&self.bindings)
            .zip(&self.columns)
            .map(read)
            .collect::<Result<_, _>>()
            .map(Cells)
    }

    /// The row to lend to one call. Some phases may see the columns but not the cells.
    pub fn lend(&mut self, with_cells: bool) -> DTSTransformColumnInfo {
        let column = |((info, binding), cell): ((&_, &mut DBBINDING), &mut Cell)| DTSColumnData {
            pDBColumnInfo: info,
            pDBBinding: if with_cells { ptr::from_mut(binding) } else { ptr::null() },
            pDTSBindInfo: ptr::null_mut(),
            pvData: if with_cells { ptr::from_mut(cell).cast() } else { ptr::null_mut() },
        };
        let columns = self.infos.as_slice().iter().zip(&mut self.bindings).zip(&mut self.cells);
        self.data = columns.map(column).collect();
        DTSTransformColumnInfo {
            cColumns: self.data.len() as ULONG,
            rgColumnData: self.data.as_mut_ptr(),
            ..Default::default()
        }
    }
}
