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

use super::saved::{SavedValue, SavedVariables};
use super::state::{TransformStates, limit_for};
use super::table::{CheckpointTable, StoredCheckpoint};
use super::target_rows::most_rows_kept;
use super::{ResumePoint, changed_settings, source_identity, unfinished};
use crate::checkpoint::Start;
use crate::checkpoint::format::{CarriedState, Checkpoint};

/// Writes and removes the checkpoint of a task that loads a table.
pub struct Checkpointer {
    /// The next checkpoint to be written. The pump keeps it up to date.
    pub checkpoint: Checkpoint,
    store: CheckpointTable,
    id: String,
    /// The stored checkpoint's revision, by which a second run is noticed. `None` until one is stored.
    revision: Option<String>,
    variables: Variables,
    inner_tally: InnerTally,
    /// The variables to which this run's `--set` gives other values than the stopped run's did.
    overridden: Vec<String>,
    /// The secret variables as PreSourceData left them. It runs again in a resumed task, and so makes them again.
    secrets_after_header: Vec<(String, SavedValue)>,
    state_limit: u32,
    is_wanted: bool,
    is_resumed: bool,
    discards_old: bool,
    empties_table: bool,
    /// The most rows that the table is sure to hold, however many the task has written.
    most_rows_kept: u64,
    /// The checkpoints of other loads into the same table.
    others: Vec<StoredCheckpoint>,
    follows_others: bool,
    is_committed: bool,
}

impl Checkpointer {
    /// Gets a task's checkpoint ready, or gives `None` if the destination is no database. A task that was left
    /// unfinished is refused, unless it is resumed or restarted.
    pub fn new(
        context @ Context { task, variables, .. }: &Context<'_>,
        destination: &dyn Destination,
        start: &Start,
        settings: &[(String, String)],
        resume_point: Option<ResumePoint>,
        follows_others: bool,
        inner_tally: &InnerTally,
    ) -> Result<Option<Self>, Error> {
        let spec = &task.spec;
        let (Some(session), Some(table)) = (destination.session(), &spec.destination.end.table) else {
            return Ok(None);
        };
        let store = CheckpointTable::open(session, &task.name, table)?;
        let id = resume_point
            .as_ref()
            .map_or_else(|| store.id_for(&source_identity(task, variables)), |it| it.id.clone());
        let is_retry = matches!(start, Start::Retry(_));
        let mut others = store.list_for_table(spec.batch_size > 0)?;
        let old = others.extract_if(.., |old| store.is_own(old) && (is_retry || old.id == id)).next();
        let discards_old = old.is_some() && *start == Start::Restart;
        if let Some(old) = old.filter(|_| resume_point.is_none() && !discards_old) {
            return Err(unfinished(&task.name, &old).into());
        }

        let overridden = resume_point
            .as_ref()
            .map(|it| changed_settings(&it.checkpoint.settings, settings))
            .unwrap_or_default();
        let (revision, mut checkpoint) =
            resume_point.map_or_else(Default::default, |it| (Some(it.revision), it.checkpoint));
        store.target_rows.check_resume(&checkpoint, most_rows_kept(spec), table)?;
        if checkpoint.has_begun() && adds_rows(spec) && destination.is_read_by_source(context)? {
            return Err(source_reads_added_rows(table).into());
        }
        let shown = SavedVariables::of(variables);
        checkpoint.settings.extend(shown.settings_among(settings, &variables.secrets()));
        checkpoint.variables_at_start = shown;
        lock(inner_tally).clone_from(&checkpoint.inner);
        Ok(Some(Self {
            store,
            id,
            variables: (*variables).clone(),
            inner_tally: inner_tally.clone(),
            overridden: overridden.into_iter().map(str::to_owned).collect(),
            secrets_after_header: Vec::new(),
            state_limit: limit_for(spec.batch_size),
            is_wanted: spec.batch_size > 0 || revision.is_some(),
            is_resumed: checkpoint.has_begun(),
            discards_old,
            empties_table: matches!(spec.destination.mode.as_deref(), Some(Mode::Truncate | Mode::Replace)),
            most_rows_kept: most_rows_kept(spec),
            others,
            follows_others,
            is_committed: revision.is_some(),
            revision,
            checkpoint,
        }))
    }

    /// The checkpoint's id, which stands for the task, its table and its source.
    pub fn id(&self) -> &str {
        &self.id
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
        if !self.empties_table {
            self.store.mark_emptied(&self.others)?;
        }
        if self.is_wanted && !self.store.is_transient() {
            self.store.create()?;
        }
        let Self { store, id, checkpoint, discards_old, is_wanted, .. } = self;
        let mut claim = |store: &mut CheckpointTable, last: Option<&str>| {
            if std::mem::take(discards_old) {
                store.discard(id)?;
            }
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
        if self.empties_table { store.discard_others(id) } else { Ok(()) }
    }

    fn overridden_names(&self) -> Vec<&str> {
        self.overridden.iter().map(String::as_str).collect()
    }

    /// Refuses a resume that is known to lack something, before the transforms have run at all.
    pub fn check_resume(&self, instances: &[Instance]) -> Result<(), Error> {
        let Checkpoint { carried, variables, .. } = &self.checkpoint;
        if self.is_resumed {
            carried.states.as_ref().map(|states| states.check(instances)).transpose()?;
            variables.check_secrets(&self.overridden_names())?;
        }
        Ok(())
    }

    pub fn note_end_of_header(&mut self) {
        let value_of = |name: &str| Some((name.to_owned(), SavedValue::from(&self.variables.get(name)?)));
        self.secrets_after_header =
            SavedVariables::of(&self.variables).secret().filter_map(value_of).collect();
        self.secrets_after_header.retain(|(_, saved)| saved.to_variable().is_some());
    }

    /// Gives the transforms and the variables what they held at the last commit.
    pub fn restore(&self, instances: &mut [Instance], listener: &dyn Listener) -> Result<(), Error> {
        let Self { checkpoint: Checkpoint { carried, variables: saved, .. }, variables, .. } = self;
        let mut settled = self.overridden_names();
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
        let states = Some(TransformStates::of(instances, self.state_limit, &self.variables, listener)?);
        self.checkpoint.carried = CarriedState { states, ..carried };
        Ok(())
    }

    /// Writes the checkpoint, for the open batch to commit.
    pub fn advance(&mut self) -> Result<(), Error> {
        self.checkpoint.inner = lock(&self.inner_tally).clone();
        self.checkpoint.inner.iter_mut().for_each(|inner| inner.rejects.clear());
        self.checkpoint.variables = SavedVariables::of(&self.variables);
        for (name, saved) in &self.secrets_after_header {
            if self.variables.get(name).is_some_and(|value| SavedValue::from(&value) == *saved) {
                self.checkpoint.variables.remove(name);
            }
        }
        self.store.target_rows.expect_committed(&mut self.checkpoint, self.most_rows_kept)?;
        self.revision = Some(self.store.write(&self.id, self.revision.as_deref(), &self.checkpoint)?);
        Ok(())
    }

    pub fn note_commit(&mut self) {
        if !std::mem::replace(&mut self.is_committed, true) {
            crash::note(|| CrashNote::Checkpointed);
        }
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
    table
        .error(format!(
            "cannot resume: the source reads table {table}, to which the stopped run has added rows"
        ))
        .help("delete those rows, or have the query leave out what is done; then use --restart")
}
