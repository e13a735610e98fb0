//! The transform that runs a script.

use std::rc::Rc;

use dtspump_automation::{self as automation, Fault, Severity, Variant};
use dtspump_plugin::{
    Column, ColumnType, DataType, Error, Host, Output, Phases, Result, Row, SavedState, Schema, Status,
    Transform, TransformFlags,
};
use foldhash::HashMap;

use crate::schema::position_of;
use crate::source::{Parameters, ScriptSource};
use crate::state::StateSaver;
use crate::unassigned::{Passthrough, Unassigned};
use crate::{Engine, Environment};

/// The function of each phase, in the order of the phases' bits.
const FUNCTIONS: [&str; 8] = [
    "PreSourceMain",
    "PostSourceMain",
    "Main",
    "TransFailureMain",
    "InsertSuccessMain",
    "InsertFailureMain",
    "BatchCompleteMain",
    "PumpCompleteMain",
];

const fn index_of(phase: Phases) -> usize {
    phase.bits().trailing_zeros() as usize
}

/// Runs a script in the language `E`.
pub struct ScriptTransform<E: Engine> {
    /// Each phase's function, with its name.
    functions: [Option<(String, E::Function)>; 8],
    /// The engine, or `None` once the transform is closed.
    engine: Option<E>,
    environment: Rc<Environment>,
    source: ScriptSource,
    has_started: bool,
    /// What saves the script's state, or `None` for a script that is proven to be row-independent.
    saver: Option<StateSaver>,
    /// Which unassigned columns keep their source values. `describe` decides it. `None` is DTS's way, in which
    /// an unassigned cell is NULL.
    passthrough: Option<Passthrough>,
    unassigned: Option<Unassigned>,
}

impl<E: Engine> ScriptTransform<E> {
    #[inline]
    fn run(&mut self, phase: Phases, row: &mut Row<'_>) -> Result<Status> {
        let (Some(engine), Some((name, function))) = (&mut self.engine, &self.functions[index_of(phase)])
        else {
            return self.run_without_function(phase, row);
        };
        let call = || {
            // Not before the first call, so that top-level code sees what earlier tasks have done.
            if !self.has_started {
                self.has_started = true;
                start(engine, &self.environment, self.saver.as_mut())?;
            }
            match engine.call(function)? {
                Variant::Long(bits) => Ok(Status::from_bits_retain(bits.cast_unsigned())),
                _ if phase == Phases::ON_PUMP_COMPLETE => Ok(Status::OK),
                other => status_of(&other, name, &self.environment),
            }
        };
        let status = match &mut self.unassigned {
            Some(unassigned) if phase.intersects(Phases::TRANSFORM | Phases::ON_TRANSFORM_FAILURE) => {
                unassigned.around(&self.environment.row, row, call)
            }
            _ => self.environment.row.lend(row, call),
        };
        status.map_err(|error| self.failure(&error))
    }

    /// Stands in for a phase that has no function. A script with no row function assigns nothing, so its
    /// columns keep their values.
    fn run_without_function(&mut self, phase: Phases, row: &mut Row<'_>) -> Result<Status> {
        let Some(unassigned) = self.unassigned.as_mut().filter(|_| phase == Phases::TRANSFORM) else {
            return Ok(Status::DEST_DATA_NOT_SET);
        };
        unassigned.around(&self.environment.row, row, || Ok(Status::OK)).map_err(|error| self.failure(&error))
    }

    /// Runs a phase, and then flushes the text streams. Outside the rows there is time for that, and a failure
    /// can still stop a commit.
    fn run_and_flush(&mut self, phase: Phases, row: &mut Row<'_>) -> Result<Status> {
        let status = self.run(phase, row)?;
        self.environment.flush().map(|()| status).map_err(|error| self.failure(&error))
    }

    #[cold]
    fn failure(&self, error: &automation::Error) -> Error {
        match error.severity {
            Severity::Fatal if error.is(Fault::Interrupted) => Error::cancelled(),
            Severity::Fatal => Error::fatal(self.source.explain(error)),
            Severity::Refusal | Severity::Catchable => Error::row(self.source.explain(error)),
        }
    }
}

#[cold]
fn start(
    engine: &mut impl Engine,
    environment: &Environment,
    saver: Option<&mut StateSaver>,
) -> automation::Result<()> {
    environment.disk.starting(|| engine.start()).map_err(automation::Error::into_fatal)?;
    saver.map_or(Ok(()), |saver| saver.note_start(engine)).map_err(automation::Error::into_fatal)
}

fn status_of(value: &Variant, function: &str, environment: &Environment) -> automation::Result<Status> {
    let (locale, advice) = (environment.locale(), "end it with one such as DTSTransformStat_OK");
    let value = value.resolved(locale)?;
    let problem = match (&*value, value.to_long(locale)) {
        (Variant::Empty, _) => format!("{function} left its status unset; {advice}"),
        (Variant::Boolean(_), _) | (_, Err(_)) => {
            format!("{function} gave {}, which is no status; {advice}", value.describe())
        }
        (_, Ok(bits)) => return Ok(Status::from_bits_retain(bits.cast_unsigned())),
    };
    Err(automation::Error::new(Fault::TypeMismatch as i32, problem))
}

impl<E: Engine> Transform for ScriptTransform<E> {
    const NAME: &str = E::NAME;
    const DESCRIPTION: &str = E::DESCRIPTION;
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const PHASES: Phases = Phases::all();
    type Parameters = Parameters;

    fn new(parameters: Parameters, host: &Host) -> Result<Self> {
        let settings = parameters.settings(host)?;
        let source = parameters.source(&settings)?;
        let environment = Environment::new(host, settings)?;
        let engine = E::compile(&source.text, environment.clone())
            .map_err(|error| Error::fatal(source.explain(&error)))?;

        let find = |name: &str| Some((name.to_owned(), engine.function(name)?));
        let missing = |what: &str| Error::fatal(format_args!("{}: there is no function {what}", source.name));
        let mut functions = FUNCTIONS.map(find);
        let entry = &mut functions[index_of(Phases::TRANSFORM)];
        *entry = match &parameters.entry {
            Some(name) => Some(find(name).ok_or_else(|| missing(&format!("`{name}`, which `entry` names")))?),
            None => entry.take().or_else(|| find("Transform")),
        };
        let is_independent = entry.as_ref().is_some_and(|(_, entry)| engine.is_row_independent(entry));
        let count = functions.iter().flatten().count();
        if count == 0 {
            let advice = "define one, or name another in the parameter `entry`";
            return Err(missing(&format!("`Main` or `Transform`; {advice}")));
        }
        let is_row_independent = is_independent && count == 1;
        Ok(Self {
            saver: (!is_row_independent).then(|| StateSaver::new(environment.clone(), &source.text)),
            functions,
            engine: Some(engine),
            environment,
            source,
            has_started: false,
            passthrough: None,
            unassigned: None,
        })
    }

    fn is_row_independent(&self) -> bool {
        self.saver.is_none()
    }

    fn phases(&self) -> Phases {
        let defined = Phases::all().iter().filter(|&phase| self.functions[index_of(phase)].is_some());
        // Any other script may have text streams to write out before the last commit.
        let flush = if self.is_row_independent() { Phases::empty() } else { Phases::POST_SOURCE_DATA };
        let keep = if self.unassigned.is_some() { Phases::TRANSFORM } else { Phases::empty() };
        defined.collect::<Phases>() | flush | keep
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        self.passthrough = listed.map(|_| Passthrough::EachColumn);
        let Some(mentions) = self.engine.as_ref().and_then(E::written_columns) else { return Ok(None) };
        let runs_text = self.engine.as_ref().is_some_and(E::runs_text);
        if listed.is_none() && runs_text {
            if mentions.is_empty() {
                // Only the run will show whether the text maps columns, or the script is a filter.
                self.passthrough = Some(Passthrough::UntouchedRows);
                return Ok(None);
            }
            self.environment.row.is_narrowed.set(true);
        }
        // Letter case tells two columns apart only where it does so in the source.
        let mut spellings = HashMap::<_, usize>::default();
        source.iter().for_each(|column| *spellings.entry(column.name.to_lowercase()).or_default() += 1);
        let key = |name: &str| match name.to_lowercase() {
            lower if spellings.get(&lower) > Some(&1) => name.to_owned(),
            lower => lower,
        };
        let (mut outputs, mut places) = (Vec::<Output>::new(), HashMap::default());
        for mention in mentions {
            let copied = mention.copy_of.and_then(|name| position_of(source, &name));
            // A header row, or a branch not taken, may leave the column unset.
            let column_type = copied.map(|at| ColumnType { data_type: source[at].data_type, nullable: true });
            let place = *places.entry(key(&mention.name)).or_insert(outputs.len());
            match outputs.get_mut(place) {
                Some(known) if known.column_type != column_type => known.column_type = None,
                Some(_) => {}
                None => outputs.push(Output { name: mention.name, column_type }),
            }
        }
        let Some(listed) = listed else { return Ok(Some(outputs)) };
        let listed_output = |name: &String| {
            // The column may also have to hold the value that it had.
            let own = position_of(source, name).map(|at| source[at].data_type);
            let column_type = match places.get(&key(name)) {
                Some(&place) => outputs[place].column_type,
                None => own.filter(|_| !runs_text).map(|data_type| ColumnType { data_type, nullable: true }),
            };
            let column_type = column_type
                .filter(|copied| own.is_none_or(|own| [own, DataType::TEXT].contains(&copied.data_type)));
            Output { name: name.clone(), column_type }
        };
        Ok(Some(listed.iter().map(listed_output).collect()))
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        self.environment.row.set_columns(schema);
        // Under this flag the package has asked for the last row's values instead.
        let passthrough =
            self.passthrough.filter(|_| !schema.flags.contains(TransformFlags::PRESERVE_DEST_ROWS));
        self.unassigned = passthrough.and_then(|passthrough| Unassigned::new(passthrough, schema));
        let bound = self.engine.as_mut().map_or(Ok(()), E::bind_columns);
        bound.map_err(|error| Error::fatal(self.source.explain(&error)))
    }

    #[inline]
    fn transform(&mut self, row: &mut Row<'_>) -> Result<Status> {
        self.run(Phases::TRANSFORM, row)
    }

    fn pre_source_data(&mut self, row: &mut Row<'_>) -> Result<Status> {
        self.environment.disk.clone().starting(|| self.run_and_flush(Phases::PRE_SOURCE_DATA, row))
    }

    fn post_source_data(&mut self, row: &mut Row<'_>) -> Result<Status> {
        self.run_and_flush(Phases::POST_SOURCE_DATA, row)
    }

    fn on_transform_failure(&mut self, row: &mut Row<'_>) -> Result<Status> {
        self.run(Phases::ON_TRANSFORM_FAILURE, row)
    }

    fn on_insert_success(&mut self, row: &mut Row<'_>) -> Result<Status> {
        self.run(Phases::ON_INSERT_SUCCESS, row)
    }

    fn on_insert_failure(&mut self, row: &mut Row<'_>) -> Result<Status> {
        self.run(Phases::ON_INSERT_FAILURE, row)
    }

    fn on_batch_complete(&mut self, row: &mut Row<'_>) -> Result<Status> {
        self.run_and_flush(Phases::ON_BATCH_COMPLETE, row)
    }

    fn on_pump_complete(&mut self, row: &mut Row<'_>) -> Result<Status> {
        self.run(Phases::ON_PUMP_COMPLETE, row)
    }

    fn save_state(&mut self, limit: usize) -> Result<SavedState> {
        let (Some(engine), Some(saver)) = (&mut self.engine, &mut self.saver) else {
            return Ok(SavedState::Stateless);
        };
        saver.save(engine, self.has_started, limit).map_err(|error| self.failure(&error))
    }

    fn restore_state(&mut self, saved: &[u8]) -> Result<()> {
        // An edit may have left the script with no state.
        let (Some(engine), Some(saver)) = (&mut self.engine, &mut self.saver) else { return Ok(()) };
        let restored = saver.read(saved).and_then(|saved| {
            if saved.has_started && !std::mem::replace(&mut self.has_started, true) {
                start(engine, &self.environment, Some(saver))?;
            }
            saver.restore(engine, self.has_started, &saved)
        });
        restored.map_err(|error| match error.position {
            None if error.is(Fault::CannotPerform) => Error::fatal(&error.description),
            _ => self.failure(&error),
        })
    }

    fn close(&mut self) -> Result<()> {
        let engine = self.engine.take().filter(|_| self.has_started);
        let finished = engine.map_or(Ok(()), |mut engine| engine.finish());
        self.environment.disk.has_ended.set(true);
        finished.and(self.environment.flush()).map_err(|error| self.failure(&error))
    }
}
