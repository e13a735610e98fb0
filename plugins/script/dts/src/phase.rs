//! `DTSTransformPhaseInfo`.

use std::rc::Rc;

use dtspump_automation::{Arguments, MemberId, Object, Result, Variant, members, object_class};

use crate::row::CurrentRow;

pub(crate) struct PhaseObject(pub Rc<CurrentRow>);

members! { Member {
    CurrentSourceRow, DestinationRowsComplete, ErrorRows, ErrorCode, TransformStatus, CurrentPhase
} }

impl Object for PhaseObject {
    object_class!("DTSTransformPhaseInfo", Member);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        arguments.expect(0..=0)?;
        let info = self.0.with_cells(|cells| Ok(cells.phase_info()))?;
        Ok(match Member::of(member)? {
            Member::CurrentSourceRow => Variant::count(info.source_row as usize),
            Member::DestinationRowsComplete => Variant::count(info.destination_rows as usize),
            Member::ErrorRows => Variant::count(info.error_rows as usize),
            Member::ErrorCode => info.result.into(),
            Member::TransformStatus => info.status.bits().cast_signed().into(),
            Member::CurrentPhase => info.phase.bits().cast_signed().into(),
        })
    }
}
