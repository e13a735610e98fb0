//! The list of checks. `docs/plugin-check.md` has the same one.

use super::finding::Outcome;
use super::sample::Sample;
use super::session::{FaultKind, Watch};
use super::values::Awkward;
use super::{Trial, independence, memory, object, rows, set_up};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckStage {
    Load,
    Create,
    Object,
    Schema,
    FirstRows,
    /// The rules that any row can break. Each check of this stage reports only its own.
    Contract,
    Behaviour,
}

impl CheckStage {
    /// Whether the later stages can do nothing unless this one passes.
    pub fn is_essential(self) -> bool {
        matches!(self, Self::Load | Self::Create | Self::Schema | Self::FirstRows)
    }
}

#[derive(Clone, Copy)]
pub enum CheckBody {
    Load,
    Object(fn(&Trial<'_>) -> Outcome),
    Schema,
    Rows(fn(&Trial<'_>, &Sample) -> Outcome),
    Speed,
}

pub struct Check {
    pub stage: CheckStage,
    pub name: &'static str,
    pub rule: &'static str,
    pub run: CheckBody,
}

macro_rules! checks {
    ($($stage:ident { $($name:literal $rule:literal => $run:expr;)* })*) => {
        &[$($(Check { stage: CheckStage::$stage, name: $name, rule: $rule, run: { use CheckBody::*; $run } },)*)*]
    };
}

pub const CHECKS: &[Check] = checks! {
    Load {
        "load" "It loads, and speaks this version of the ABI" => Load;
    }
    Create {
        "create" "An instance can be made, and released at once" => Object(object::create);
    }
    Object {
        "class-flags" "The class has no unknown flag" => Object(object::class_flags);
        "slots" "No slot that the host needs is null" => Object(object::slots);
        "query-unknown" "QueryInterface answers to IUnknown" => Object(object::query_unknown);
        "query-transform" "QueryInterface answers to IDTSDataPumpTransform" => Object(object::query_transform);
        "query-stranger" "An unknown id gives E_NOINTERFACE" => Object(object::query_stranger);
        "query-clears" "A failed QueryInterface stores a null pointer" => Object(object::query_clears);
        "query-identity" "Every face gives the same IUnknown" => Object(object::query_identity);
        "query-symmetry" "Every face reaches every other" => Object(object::query_symmetry);
        "query-counts" "QueryInterface adds one reference" => Object(object::query_counts);
        "reference-counts" "A new instance has one reference, and each is counted" => Object(object::reference_counts);
        "server-info" "GetTransformServerInfo takes null pointers, at any time" => Object(object::server_info);
        "description" "Its version and parameter names are proper text" => Object(object::description);
        "odd-parameters" "Parameters of any type are taken or refused" => Object(set_up::odd_parameters);
    }
    Schema {
        "schema" "It accepts some columns" => Schema;
    }
    FirstRows {
        "ordinary-rows" "Every call of an ordinary run succeeds" => Rows(rows::ordinary);
    }
    Contract {
        "statuses" "Every status is legal" => Rows(|trial, sample| rows::keep(trial, sample, FaultKind::Status));
        "skip-fetch" "SkipFetch comes to an end" => Rows(rows::skip_fetch);
        "cell-bounds" "It writes nothing past cbMaxLen" => Rows(|trial, sample| rows::keep(trial, sample, FaultKind::Overrun));
        "cell-lengths" "Each cell's length, type and pointer can be used" => Rows(|trial, sample| rows::keep(trial, sample, FaultKind::Breach));
        "cell-values" "Each value is one of its type" => Rows(|trial, sample| rows::keep(trial, sample, FaultKind::Malformed));
        "references-taken" "It releases no object that it only borrowed" => Rows(memory::references_taken);
    }
    Behaviour {
        "source-cells" "It leaves the source cells as they are" => Rows(|trial, sample| rows::survive(trial, sample, Watch::Source));
        "bindings" "It changes no binding, but to add DBTYPE_BYREF" => Rows(|trial, sample| rows::survive(trial, sample, Watch::Bindings));
        "stale-bytes" "It does not count on a cell being blank" => Rows(|trial, sample| rows::survive(trial, sample, Watch::StaleBytes));
        "error-reasons" "A failed row comes with a reason" => Rows(rows::error_reasons);
        "zero-rows" "It runs with no rows" => Rows(rows::zero_rows);
        "null-values" "It copes with NULL" => Rows(|trial, sample| rows::awkward(trial, sample, Awkward::Null));
        "empty-values" "It copes with empty and blank values" => Rows(|trial, sample| rows::awkward(trial, sample, Awkward::Empty));
        "long-values" "It copes with long values" => Rows(|trial, sample| rows::awkward(trial, sample, Awkward::Long));
        "non-ascii-values" "It copes with any Unicode text" => Rows(|trial, sample| rows::awkward(trial, sample, Awkward::NonAscii));
        "extreme-values" "It copes with each type's limits, and with odd text" => Rows(|trial, sample| rows::awkward(trial, sample, Awkward::Extreme));
        "column-counts" "It refuses any number of columns that it cannot handle" => Rows(set_up::column_counts);
        "column-types" "It refuses any type that it cannot handle" => Rows(set_up::column_types);
        "narrow-columns" "It refuses a narrow destination, or stays within it" => Rows(set_up::narrow_columns);
        "utf16" "It refuses UTF-16 text, or handles it" => Rows(set_up::utf16);
        "described-columns" "DescribeColumns answers with the listed columns" => Rows(set_up::described_columns);
        "phase-claims" "It claims only phases that exist" => Rows(set_up::phase_claims);
        "phases" "Each phase that it claims can be called" => Rows(rows::phases);
        "early-release" "It can be released at any point of its set-up" => Rows(set_up::early_release);
        "failed-task" "It can be closed after a failure in mid-run" => Rows(rows::failed_task);
        "references-kept" "It releases each of the host's objects that it kept" => Rows(memory::references_kept);
        "instance-memory" "Release frees the instance's memory" => Rows(memory::instances);
        "row-memory" "Its memory does not grow with the rows" => Rows(memory::rows);
        "two-instances" "Two instances do not disturb each other" => Rows(independence::two_instances);
        "independent-order" "If row-independent, it gives the same in any order" => Rows(independence::order);
        "independent-threads" "If row-independent, it gives the same on several threads" => Rows(independence::threads);
        "independent-variables" "If row-independent, its rows set no variable" => Rows(independence::variables);
        "speed" "It keeps going while it is timed" => Speed;
    }
};
