//! `DTSTransformPhaseInfo`.

use std::rc::Rc;

use dtspump_automation::{Arguments, MemberId, Object, Result, Variant, members};

use crate::row::Row;

/// Where the run stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct PhaseInfo {
    /// The source row in hand, counting from 1.
    pub source_row: u64,
    /// The destination rows written so far.
    pub destination_rows: u64,
    /// The rows failed so far.
    pub error_rows: u64,
    /// The `HRESULT` of the step just before.
    pub error_code: i32,
    /// The row's status so far.
    pub status: u32,
    /// The phase's bit.
    pub phase: u32,
}

pub(crate) struct PhaseObject(pub Rc<Row>);

members!(Member {
    CurrentSourceRow,
    DestinationRowsComplete,
    ErrorRows,
    ErrorCode,
    TransformStatus,
    CurrentPhase
});

impl Object for PhaseObject {
    fn type_name(&self) -> &str {
        "DTSTransformPhaseInfo"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        Member::find(name)
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        arguments.expect(0..=0)?;
        let info = self.0.with_cells(|cells| Ok(cells.phase_info()))?;
        Ok(match Member::of(member)? {
            Member::CurrentSourceRow => Variant::count(info.source_row as usize),
            Member::DestinationRowsComplete => Variant::count(info.destination_rows as usize),
            Member::ErrorRows => Variant::count(info.error_rows as usize),
            Member::ErrorCode => info.error_code.into(),
            Member::TransformStatus => info.status.cast_signed().into(),
            Member::CurrentPhase => info.phase.cast_signed().into(),
        })
    }
}
