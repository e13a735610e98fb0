//! What a package would say about a transform.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use dtspump_plugin::sys::DTSPluginInfo;
use dtspump_plugin::{Plugin, Transform, TransformFlags, Value};
use dtspump_runtime::convert::type_of;
use dtspump_runtime::objects::Context;
use dtspump_runtime::variables::{Scalar, Variable};

use crate::lookup::Canned;
use crate::{Driver, Error, Parameter, Pump, columns};

/// A transform with its columns, parameters, variables and lookups.
#[derive(Clone)]
#[must_use]
pub struct Setup {
    info: &'static DTSPluginInfo,
    source: String,
    destination: String,
    parameters: Vec<(String, Parameter)>,
    variables: Vec<(String, Variable)>,
    flags: TransformFlags,
    context: Context,
}

/// A plugin's tables last for ever, so each transform gets just one set.
fn info_of<T: Transform>() -> &'static DTSPluginInfo {
    static PLUGINS: Mutex<BTreeMap<TypeId, &'static Plugin>> = Mutex::new(BTreeMap::new());
    let make = || &*Box::leak(Box::new(Plugin::new(vec![Plugin::class::<T>()])));
    let mut plugins = PLUGINS.lock().unwrap_or_else(PoisonError::into_inner);
    let plugin: &'static Plugin = plugins.entry(TypeId::of::<T>()).or_insert_with(make);
    plugin.info()
}

impl Setup {
    /// The transform `T`, with nothing else yet.
    pub fn new<T: Transform>() -> Self {
        Self {
            info: info_of::<T>(),
            source: String::new(),
            destination: String::new(),
            parameters: Vec::new(),
            variables: Vec::new(),
            flags: TransformFlags::default(),
            context: Context::default(),
        }
    }

    /// The columns that the transform reads and writes, as in `"id int32 not null; name text(5)"`.
    pub fn columns(self, list: &str) -> Self {
        self.source(list).destination(list)
    }

    /// The columns that the transform reads, spelt as for [`columns`](Self::columns).
    pub fn source(self, list: &str) -> Self {
        Self { source: list.into(), ..self }
    }

    /// The columns that the transform writes, spelt as for [`columns`](Self::columns).
    pub fn destination(self, list: &str) -> Self {
        Self { destination: list.into(), ..self }
    }

    /// Sets one key of the transform's parameters to text, a number, a `bool`, an array, or any [`Parameter`].
    pub fn parameter(mut self, key: &str, value: impl Into<Parameter>) -> Self {
        self.parameters.retain(|(known, _)| known != key);
        self.parameters.push((key.into(), value.into()));
        self
    }

    /// Gives a global variable its first value.
    pub fn variable<'a>(mut self, name: &str, value: impl Into<Value<'a>>) -> Self {
        self.variables.push((name.into(), value.into().into()));
        self
    }

    /// Adds a lookup over some rows, each of them its keys and its values. Other keys find no row.
    pub fn lookup<'a, K: AsRef<[Value<'a>]>, V: AsRef<[Value<'a>]>>(
        self,
        name: &str,
        rows: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        let owned = |values: &[Value<'_>]| values.iter().map(|&it| Scalar::new(it, type_of(it))).collect();
        let rows = rows.into_iter().map(|(keys, values)| [keys.as_ref(), values.as_ref()].map(owned));
        self.add_lookup(Canned { name: name.into(), rows: Ok(rows.collect()) })
    }

    /// Adds a lookup that the database refuses each time, with this message.
    pub fn failing_lookup(self, name: &str, message: &str) -> Self {
        self.add_lookup(Canned { name: name.into(), rows: Err(message.into()) })
    }

    fn add_lookup(mut self, lookup: Canned) -> Self {
        self.context.lookups.push(Arc::new(lookup));
        self
    }

    /// The conversions that the transform may make, in place of the default.
    pub fn flags(self, flags: TransformFlags) -> Self {
        Self { flags, ..self }
    }

    /// Tells the transform that the run is a preview.
    pub fn preview(mut self) -> Self {
        self.context.preview = true;
        self
    }

    /// Makes the transform, shows it its columns, and runs `pre_source_data` if it takes that.
    pub fn start(&self) -> Result<Pump, Error> {
        let context = Context { variables: Default::default(), ..self.context.clone() };
        for (name, value) in &self.variables {
            context.variables.set(name, value.clone()).map_err(|cause| Error(cause.to_string()))?;
        }
        let mut driver = Driver::create(self.info, 0, &context, self.flags);
        let table = (!self.parameters.is_empty()).then(|| Parameter::Table(self.parameters.clone()));
        driver.initialize(&table.unwrap_or_default())?;
        let (source, destination) = (columns(&self.source)?, columns(&self.destination)?);
        let listed = Vec::from_iter(destination.iter().map(|column| column.name.as_str()));
        driver.instance.describe(&source, Some(&listed), false, &mut |line| driver.log.push(line.text))?;
        driver.validate(&self.source, &self.destination)?;
        Pump::start(driver, destination, context.variables)
    }
}
