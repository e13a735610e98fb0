//! Calls a linked-in transform through its table of functions, one call at a time, with the host's own
//! converter, error records and variables.

use std::ptr;

use dtspump_plugin::cell::{self, ColumnInfos};
use dtspump_plugin::com::{Bstr, Com};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Column, ColumnType, Phases, Status, TransformFlags, Value, com_call};

use crate::plugin::objects::{HostObjects, Surroundings, parameter_variant};
use crate::variables::Parameter;

/// The inline bytes of each cell. They are few, so that long text has to go by reference.
const ROOM: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Cell {
    length: u32,
    status: DBSTATUS,
    value: [u8; ROOM],
}

const NULL: Cell = Cell { length: 0, status: DBSTATUS_S_ISNULL, value: [0; ROOM] };

/// Columns from a list such as `id int32; name text(5)`.
pub fn columns(list: &str) -> Vec<Column> {
    let column = |spelt: &str| {
        let (name, column_type) = spelt.split_once(' ').unwrap();
        let ColumnType { data_type, nullable } = column_type.parse().unwrap();
        Column { name: name.into(), data_type, nullable }
    };
    list.split_terminator("; ").map(column).collect()
}

#[derive(Default)]
struct Side {
    infos: ColumnInfos,
    bindings: Vec<DBBINDING>,
    cells: Vec<Cell>,
    data: Vec<DTSColumnData>,
}

impl Side {
    /// Binds each column inline, to a NULL cell.
    fn reset(&mut self) {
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
        self.bindings = self.infos.as_slice().iter().map(binding).collect();
        self.cells = vec![NULL; self.bindings.len()];
    }

    fn lend(&mut self) -> DTSTransformColumnInfo {
        let column = |((info, binding), cell): ((&_, &mut DBBINDING), &mut Cell)| DTSColumnData {
            pDBColumnInfo: info,
            pDBBinding: ptr::from_mut(binding),
            pDTSBindInfo: ptr::null_mut(),
            pvData: ptr::from_mut(cell).cast(),
        };
        self.data =
            self.infos.as_slice().iter().zip(&mut self.bindings).zip(&mut self.cells).map(column).collect();
        DTSTransformColumnInfo {
            cColumns: self.data.len() as ULONG,
            rgColumnData: self.data.as_mut_ptr(),
            ..Default::default()
        }
    }
}

pub struct Driver {
    pub transform: Com<IDTSDataPumpTransform2>,
    pub objects: HostObjects,
    pub flags: TransformFlags,
    pub utf16: bool,
    info: &'static DTSPluginInfo,
    source: Side,
    destination: Side,
}

impl Driver {
    pub fn create(info: &'static DTSPluginInfo, class: usize, surroundings: &Surroundings) -> Self {
        let (mut raw, flags) = (ptr::null_mut(), TransformFlags::default());
        assert!(class < info.cClasses as usize);
        // SAFETY: the class is in range, and the instance becomes ours.
        let transform = unsafe {
            assert_eq!(info.pfnCreateInstance.unwrap()(info.rgClasses.add(class), &mut raw), S_OK);
            Com::from_raw(raw).unwrap().query().unwrap()
        };
        let (objects, (source, destination)) = (HostObjects::new(surroundings, flags), Default::default());
        Self { transform, objects, flags, utf16: false, info, source, destination }
    }

    pub fn initialize(&mut self, parameters: &Parameter) -> Result<(), String> {
        let (name, parameters, mut state) =
            (Bstr::new("under test"), parameter_variant(parameters), ptr::null_mut());
        // SAFETY: each argument outlives its call.
        unsafe {
            self.check(com_call!(self.transform, SetExtendedInfo(self.objects.services())))?;
            self.check(com_call!(
                self.transform,
                Initialize(name.as_raw(), parameters.as_raw(), &mut state)
            ))?;
            for (name, value) in self.objects.variables() {
                self.check(com_call!(
                    self.transform,
                    AddVariable(state, Bstr::new(name).as_raw(), TRUE, value.as_raw())
                ))?;
            }
        }
        Ok(())
    }

    pub fn validate(&mut self, source: &str, destination: &str) -> Result<(), String> {
        for (side, list) in [(&mut self.source, source), (&mut self.destination, destination)] {
            side.infos = ColumnInfos::new(&columns(list), self.utf16);
            side.reset();
        }
        let (source, destination, converter) =
            (self.source.lend(), self.destination.lend(), self.objects.converter());
        // SAFETY: both rows outlive the call.
        self.check(unsafe {
            com_call!(
                self.transform,
                ValidateSchema(ptr::null_mut(), &source, &destination, converter, self.flags.bits())
            )
        })
    }

    /// Runs a phase on a fresh row. With no `values`, there is no source row at all.
    pub fn phase(&mut self, phase: Phases, values: &[Value]) -> Result<Status, String> {
        self.source.reset();
        self.destination.reset();
        for ((value, cell), binding) in values.iter().zip(&mut self.source.cells).zip(&self.source.bindings) {
            if *value != Value::Null {
                cell.length =
                    cell::write(*value, binding.wType, binding.bPrecision, &mut cell.value).unwrap() as u32;
                cell.status = DBSTATUS_S_OK;
            }
        }
        let (source, mut destination, converter) =
            (self.source.lend(), self.destination.lend(), self.objects.converter());
        let source = if values.is_empty() { ptr::null() } else { &raw const source };
        let (info, mut status) =
            (DTSTransformPhaseInfo { eCurrentPhase: phase.bits(), ..Default::default() }, 1);
        // SAFETY: each argument outlives the call.
        let code = unsafe {
            com_call!(
                self.transform,
                ProcessPhase(ptr::null_mut(), source, &mut destination, converter, &info, &mut status)
            )
        };
        self.check(code).map(|()| Status::from_bits(status).unwrap())
    }

    /// Transforms one row, which must come out as `expected`.
    #[track_caller]
    pub fn expect(&mut self, values: &[Value], expected: &[Value]) {
        assert_eq!(self.phase(Phases::TRANSFORM, values), Ok(Status::OK), "{}", self.message());
        assert_eq!(self.destination.cells.len(), expected.len());
        for ((cell, binding), expected) in
            self.destination.cells.iter().zip(&self.destination.bindings).zip(expected)
        {
            let (db_type, mut scratch) =
                (if cell.status == DBSTATUS_S_ISNULL { DBTYPE_NULL } else { binding.wType }, String::new());
            // SAFETY: the binding says what the cell holds.
            let value =
                unsafe { cell::read_raw(db_type, cell.value.as_ptr(), cell.length as usize, &mut scratch) };
            assert_eq!(value, Ok(*expected));
        }
    }

    /// Transforms one row, which must fail alone, and gives the reason.
    #[track_caller]
    pub fn reject(&mut self, values: &[Value]) -> String {
        assert_eq!(self.phase(Phases::TRANSFORM, values), Ok(Status::EXCEPTION_ROW));
        self.message()
    }

    pub fn take_panic(&self) -> String {
        // SAFETY: the text becomes ours.
        unsafe { Bstr::from_raw(self.info.pfnTakeException.unwrap()()) }.to_string()
    }

    pub fn check(&self, code: HRESULT) -> Result<(), String> {
        if code < 0 { Err(self.message() + &self.take_panic()) } else { Ok(()) }
    }

    fn message(&self) -> String {
        let news = self.objects.take_news();
        if news.records.is_empty() {
            news.conversion.map(|failure| failure.reason).unwrap_or_default()
        } else {
            news.records.join("; ")
        }
    }
}
