//! The checks that set a plugin up in other ways than the one that it is known to accept.

use dtspump_package::PackageError;
use dtspump_plugin::sys::{E_FAIL, IDTSTransformDescription};
use dtspump_plugin::{Column, DataType, Phases};
use dtspump_runtime::instance::{Instance, TaskPosition};
use dtspump_runtime::variables::Parameter;

use super::Trial;
use super::finding::{Finding, Outcome, require};
use super::object::{has_no_description, has_no_phases};
use super::rows::survive;
use super::sample::{Sample, column};
use super::session::{Session, Watch};
use super::values::{Awkward, TYPES, ordinary_rows};

pub fn odd_parameters(trial: &Trial<'_>) -> Outcome {
    use Parameter::{Bool, Float, Integer, List, Table, Text};
    let plain =
        [Text(String::new()), Text("é".repeat(5000)), Integer(-1), Integer(i64::MAX), Float(0.5), Bool(true)];
    let nested =
        [List(plain.to_vec()), List(Vec::new()), Table(Vec::new()), Table(vec![("odd".into(), Integer(1))])];
    // Each key that it is known to take also gets a value of another type.
    let given = if let Table(table) = &*trial.transform.spec.parameters { &table[..] } else { &[] };
    let retyped = (0..given.len()).flat_map(|index| {
        [Bool(true), List(Vec::new())].map(|value| {
            let mut table = given.to_vec();
            table[index].1 = value;
            Table(table)
        })
    });
    for parameters in [Parameter::None].into_iter().chain(plain).chain(nested).chain(retyped) {
        let trial = trial.with(|spec| spec.parameters.value = parameters);
        let mut instance = trial.create().map_err(Finding::fail)?;
        if let Err(refusal) = trial.transform.initialize(&mut instance, &mut drop) {
            require(!instance.has_thrown, refusal.message)?;
        }
    }
    Ok(())
}

/// Runs each set of columns that the plugin accepts.
fn try_columns(trial: &Trial<'_>, sample: &Sample, sets: Vec<[Vec<Column>; 2]>) -> Outcome {
    sets.into_iter().try_for_each(|[source, destination]| {
        let rows = if source == sample.source { sample.rows.clone() } else { ordinary_rows(&source) };
        let other = Sample { source, destination, is_listed: true, is_utf16: sample.is_utf16, rows };
        refuses_or_survives(trial, &other)
    })
}

fn refuses_or_survives(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    match survive(trial, sample, Watch::Cells) {
        Err(finding) if finding.verdict == super::Verdict::Failed => {
            Err(Finding::fail(format!("it accepted the columns {sample}; then, {}", finding.message)))
        }
        _ => Ok(()),
    }
}

pub fn column_counts(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let resized = |columns: &[Column], change: isize| {
        let (mut columns, data_type) =
            (columns.to_vec(), columns.last().map_or(DataType::TEXT, |it| it.data_type));
        let count = columns.len().saturating_add_signed(change);
        columns.extend((columns.len()..count).map(|at| column(&format!("extra{at}"), data_type)));
        columns.truncate(count);
        columns
    };
    let changes = [(1, 1), (1, 0), (0, 1), (-1, 0), (0, -1), (-1, -1), (300, 300)];
    let sets =
        changes.map(|(more, further)| [resized(&sample.source, more), resized(&sample.destination, further)]);
    try_columns(trial, sample, sets.into())
}

fn retyped(columns: &[Column], change: impl Fn(DataType) -> DataType) -> Vec<Column> {
    columns.iter().map(|it| column(&it.name, change(it.data_type))).collect()
}

pub fn column_types(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let sets = TYPES.iter().flat_map(|&other| {
        let own = [&sample.source, &sample.destination];
        let [source, destination] = own.map(|side| retyped(side, |_| other));
        [[&source, own[1]], [own[0], &destination], [&source, &destination]].map(|set| set.map(Vec::clone))
    });
    try_columns(trial, sample, sets.collect())
}

pub fn narrow_columns(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let narrowed = |width| {
        retyped(&sample.destination, |data_type| match data_type {
            DataType::Text { .. } => DataType::Text { width: Some(width) },
            DataType::Binary { .. } => DataType::Binary { width: Some(width) },
            other => other,
        })
    };
    if narrowed(1) == narrowed(2) {
        return Err(Finding::skip("it writes no text or bytes"));
    }
    try_columns(trial, sample, [8, 3, 1].map(|width| [sample.source.clone(), narrowed(width)]).into())
}

pub fn utf16(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let rows = [sample.rows.clone(), Awkward::NonAscii.rows(sample)].concat();
    refuses_or_survives(&trial.in_utf16(), &sample.with_rows(rows))
}

pub fn described_columns(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let (source, listed) = (sample.columns().source, sample.destination_names());
    let mut instance = trial.start().map_err(Finding::fail)?;
    if instance.query::<IDTSTransformDescription>().is_none() {
        return Err(has_no_description());
    }
    // It may refuse a list, but may not answer with another.
    let answer = trial.transform.describe(&mut instance, &source, Some(&listed), &mut drop);
    let Ok(Some(described)) = answer else { return Ok(()) };
    let names: Vec<_> = described.iter().map(|column| column.name.as_str()).collect();
    require(names == listed, format!("given {listed:?}, it described {names:?}"))
}

pub fn phase_claims(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let session = Session::open(trial, sample, Watch::Cells)?;
    let unknown =
        session.instance().claimed_phases().ok_or_else(has_no_phases)?.1.bits() & !Phases::all().bits();
    require(unknown == 0, format!("0x{unknown:X} is no DTSTransformPhase_ value"))
}

/// Releases an instance at each point at which another transform's refusal may stop a task.
pub fn early_release(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let release = |made: Result<Instance, PackageError>| {
        made.map_err(Finding::fail)?.close(&TaskPosition::default(), E_FAIL, &mut drop).map_err(Finding::fail)
    };
    release(trial.create())?;
    release(trial.start())?;
    release(trial.validate(sample))
}
