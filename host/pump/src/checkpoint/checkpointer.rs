//! Keeps a running task's checkpoint in step with its commits.

use std::sync::Arc;

use dtspump_core::caller::Listener;
use dtspump_core::connector::{Context, Destination};
use dtspump_core::crash::{self, CrashNote};
use dtspump_core::error::Error;
use dtspump_core::mutex::lock;
use dtspump_core::report::InnerTally;
use dtspump_package::{Located, Mode, PackageError, Task};
use dtspump_runtime::instance::Instance;
use dtspump_runtime::variables::{Variable, Variables};

use super::format::{CarriedState, Checkpoint, VERSION};
use super::identity::random_text;
use super::saved::{SavedValue, SavedVariables, settings_to_store};
use super::state::TransformStates;
use super::table::{CheckpointTable, StoredCheckpoint};
use super::target_rows::rows_have_gone;
use super::{ResumePoint, Start, changed_settings, source_identity};

/// Writes and removes the checkpoint of a task that loads a table.
pub struct Checkpointer<'a> {
    /// The next checkpoint to be written. The pump keeps it up to date.
    pub checkpoint: Checkpoint,
    /// A function that is told once this run has committed a batch.
    pub on_first_batch: Option<&'a (dyn Fn() + Sync)>,
    store: CheckpointTable,
    id: String,
    /// The stored checkpoint's revision, by which a second run is noticed. `None` until one is stored.
    revision: Option<String>,
    spec: &'a Task,
    variables: &'a Variables,
    inner_tally: &'a InnerTally,
    /// The variables to which the run's `--set` gives other values than the checkpoint has.
    overridden: Vec<&'a str>,
    /// The secret variables as PreSourceData left them. It runs again in a resumed task, and so makes them again.
    secrets_after_header: Vec<(String, SavedValue)>,
    is_wanted: bool,
    is_resumed: bool,
    /// The task's own checkpoints, if `--restart` is yet to discard them.
    discarded: Vec<StoredCheckpoint>,
    /// The checkpoints of other loads into the same table.
    others: Vec<StoredCheckpoint>,
    follows_others: bool,
    is_committed: bool,
}

impl<'a> Checkpointer<'a> {
    /// Gets a task's checkpoint ready, or gives `None` if the destination is no database. A task that was left
    /// unfinished is refused, unless it is resumed or restarted.
    pub fn new(
        context @ &Context { task, variables, .. }: &Context<'a>,
        destination: &dyn Destination,
        (start, settings): (&Start, &'a [(String, String)]),
        resume_point: Option<ResumePoint>,
        follows_others: bool,
        inner_tally: &'a InnerTally,
    ) -> Result<Option<Self>, Error> {
        let spec = &task.spec;
        let (Some(session), Some(table)) = (destination.session(), &spec.destination.end.table) else {
            return Ok(None);
        };
        let store = CheckpointTable::open(session, &task.name, table)?;
        let source_id = store.id_for(&source_identity(task, variables));
        let (id, revision, overridden, mut checkpoint) = match resume_point {
            Some(ResumePoint { stored, checkpoint: old }) => {
                (stored.id, Some(stored.revision), changed_settings(&old.settings, settings), old)
            }
            None => {
                let (token, earlier_tasks) = (random_text(), Some(String::new()));
                let new = Checkpoint { token, earlier_tasks, ..Checkpoint::default() };
                (source_id.clone(), None, Vec::new(), new)
            }
        };
        let is_retry = matches!(start, Start::Retry(_));
        let mut others = store.list_for_table(spec.batch_size > 0)?;
        let own =
            Vec::from_iter(others.extract_if(.., |it| store.is_own(it) && (is_retry || it.is_for(&id))));
        if let Some(old) = own.first().filter(|_| revision.is_none() && *start != Start::Restart) {
            return Err(old.refusal().into());
        } else if store.target_rows.have_gone(&checkpoint, spec)? {
            return Err(rows_have_gone(table, &checkpoint).into());
        } else if checkpoint.has_begun() && adds_rows(spec) && destination.is_read_by_source(context)? {
            return Err(source_reads_added_rows(table).into());
        }
        checkpoint.source_ids.insert(source_id);
        checkpoint.settings.extend(settings_to_store(settings, variables));
        (checkpoint.version, checkpoint.variables_at_start) = (VERSION, SavedVariables::of(variables));
        lock(inner_tally).clone_from(&checkpoint.inner);
        Ok(Some(Self {
            on_first_batch: None,
            store,
            id,
            spec,
            variables,
            inner_tally,
            overridden,
            secrets_after_header: Vec::new(),
            is_wanted: spec.batch_size > 0 || revision.is_some(),
            is_resumed: checkpoint.has_begun(),
            discarded: if *start == Start::Restart { own } else { Vec::new() },
            others,
            follows_others,
            is_committed: revision.is_some(),
            revision,
            checkpoint,
        }))
    }

    /// What a run's record knows the checkpoint by. No other checkpoint has it, even for the same source.
    pub fn key(&self) -> String {
        format!("{}{}", self.id, self.checkpoint.token)
    }

    /// Whether this run writes checkpoints. If not, it only clears away those that it makes void.
    pub fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    /// Whether batches of an earlier run are in the destination.
    pub fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    /// Begins the destination, and takes the checkpoint for this run in that same transaction.
    pub fn begin(&mut self, destination: &mut dyn Destination) -> Result<(), Error> {
        let empties_table =
            matches!(self.spec.destination.mode.as_deref(), Some(Mode::Truncate | Mode::Replace));
        if !empties_table {
            self.store.mark_emptied(&self.others)?;
        }
        if self.is_wanted && !self.store.is_transient() {
            self.store.create()?;
        }
        let Self { store, id, checkpoint, discarded, is_wanted, .. } = self;
        let mut claim = |store: &mut CheckpointTable, last: Option<&str>| {
            discarded.drain(..).try_for_each(|old| store.discard(&old.id))?;
            is_wanted.then(|| store.create().and_then(|()| store.write(id, last, checkpoint))).transpose()
        };
        // Should the task stop before its first batch, `--resume` must still not run the earlier tasks again.
        if self.follows_others && *is_wanted && self.revision.is_none() {
            self.revision = store.transact(|store| claim(store, None))?;
            self.is_committed = true;
        }
        if self.is_committed {
            crash::note(|| CrashNote::Checkpointed);
        }
        destination.begin()?;
        self.revision = claim(store, self.revision.as_deref())?;
        if empties_table { store.discard_others(id) } else { Ok(()) }
    }

    /// Refuses a resume that is known to lack something, before the transforms have run at all.
    pub fn check_resume(&self, instances: &[Instance]) -> Result<(), Error> {
        let Checkpoint { carried, variables, .. } = &self.checkpoint;
        if self.is_resumed {
            carried.states.as_ref().map(|states| states.check(instances)).transpose()?;
            variables.check_secrets(&self.overridden)?;
        }
        Ok(())
    }

    pub fn note_end_of_header(&mut self) {
        let value_of = |name: &str| Some((name.to_owned(), SavedValue::from(&self.variables.get(name)?)));
        self.secrets_after_header =
            SavedVariables::of(self.variables).secret().filter_map(value_of).collect();
        self.secrets_after_header.retain(|(_, saved)| saved.to_variable().is_some());
    }

    /// Gives the transforms and the variables what they held at the last commit.
    pub fn restore(&self, instances: &mut [Instance], listener: &dyn Listener) -> Result<(), Error> {
        let Self { checkpoint: Checkpoint { carried, variables: saved, .. }, variables, .. } = self;
        let mut settled = self.overridden.clone();
        let with_value = |name| (name, variables.get(name).unwrap_or_default());
        let given: Vec<_> = settled.iter().copied().map(with_value).collect();
        let objects: Vec<_> = saved.with_objects().map(with_value).collect();
        match &carried.states {
            Some(states) => states.restore(instances, listener)?,
            None if instances.iter().all(|it| it.is_row_independent() || it.is_vouched_stateless()) => {}
            None => listener.notice("the checkpoint has no state for the transforms, so they start afresh"),
        }
        for (name, value) in given {
            variables.set(name, value).map_err(|cause| PackageError::new(cause.to_string()))?;
        }
        // A transform that has restored an object has set its variable. One that is stateless has made it anew.
        let is_any_afresh = carried.states.is_none() || instances.iter().any(Instance::is_vouched_stateless);
        let is_back = |(name, before): &&(&str, Variable)| match (variables.get(name), before) {
            (Some(Variable::Object(now)), Variable::Object(old)) => is_any_afresh || !Arc::ptr_eq(&now, old),
            (Some(Variable::Array(now)), Variable::Array(old)) => is_any_afresh || !Arc::ptr_eq(&now, old),
            (now, _) => matches!(now, Some(Variable::Object(_) | Variable::Array(_))),
        };
        settled.extend(objects.iter().filter(is_back).map(|(name, _)| name));
        Ok(saved.restore(variables, &settled)?)
    }

    /// Notes what the transforms carry into the next batch.
    pub fn note_carried_state(
        &mut self,
        carried: CarriedState,
        instances: &mut [Instance],
        listener: &dyn Listener,
    ) -> Result<(), Error> {
        let states = Some(TransformStates::of(instances, self.spec.batch_size, self.variables, listener)?);
        self.checkpoint.carried = CarriedState { states, ..carried };
        Ok(())
    }

    /// Writes the checkpoint, for the open batch to commit.
    pub fn advance(&mut self) -> Result<(), Error> {
        self.checkpoint.inner = lock(self.inner_tally).clone();
        self.checkpoint.inner.iter_mut().for_each(|inner| inner.rejects.clear());
        self.checkpoint.variables = SavedVariables::of(self.variables);
        for (name, saved) in &self.secrets_after_header {
            if self.variables.get(name).is_some_and(|value| SavedValue::from(&value) == *saved) {
                self.checkpoint.variables.remove(name);
            }
        }
        self.store.target_rows.expect_committed(&mut self.checkpoint, self.spec)?;
        self.revision = Some(self.store.write(&self.id, self.revision.as_deref(), &self.checkpoint)?);
        Ok(())
    }

    pub fn note_commit(&mut self) {
        if !std::mem::replace(&mut self.is_committed, true) {
            crash::note(|| CrashNote::Checkpointed);
        }
        self.on_first_batch.take().inspect(|tell| tell());
    }

    /// Whether `--resume` would find a checkpoint if the task stopped now.
    pub fn is_committed(&self) -> bool {
        self.is_committed
    }

    /// Removes the checkpoint, for the last commit.
    pub fn end(&mut self) -> Result<(), Error> {
        self.revision.as_ref().map(|revision| self.store.end(&self.id, revision)).transpose()?;
        self.store.tidy()
    }
}

/// Whether a task puts new rows in its table even where the table has their key.
fn adds_rows(spec: &Task) -> bool {
    let appends = spec.queries.is_empty() && spec.destination.mode.as_deref() != Some(&Mode::Upsert);
    appends || spec.queries.insert.is_some()
}

/// The added rows would come after those already done, where the checkpoint's hash does not see them.
fn source_reads_added_rows(table: &Located<String>) -> PackageError {
    let message =
        format!("cannot resume: the source reads table {table}, to which the stopped run has added rows");
    table
        .error(message)
        .help("delete those rows, or have the query leave out what is done; then use --restart")
}
