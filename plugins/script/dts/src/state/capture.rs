//! Writes down all that some roots reach. Each object is written once, however many refer to it.

use std::rc::Rc;

use dtspump_automation::{Array, Error, Variant};
use foldhash::HashMap;

use super::image::ImageWriter;
use super::{Contents, Stateful, objects};
use crate::Environment;

/// How the kind of an array starts. The length of each dimension follows.
pub const ARRAY: &str = "Variant()";

/// Why a root was not written.
pub enum CaptureError {
    TooLarge,
    Foreign,
    Unsaved(String),
    Failed(Error),
}

pub struct Capture<'a> {
    engine: &'a mut dyn Stateful,
    environment: &'a Environment,
    limit: usize,
    /// Whether an object that cannot be saved is written with no kind, and stops nothing.
    is_lenient: bool,
    writer: ImageWriter,
    /// Each object and array so far. While it is here, no other can get its address.
    nodes: Vec<Variant>,
    numbers: HashMap<usize, usize>,
    /// The Empty elements of arrays, which take no bytes but do take time.
    holes: usize,
}

impl<'a> Capture<'a> {
    pub fn strict(engine: &'a mut dyn Stateful, environment: &'a Environment, limit: usize) -> Self {
        let (writer, nodes, numbers) = Default::default();
        Self { engine, environment, limit, is_lenient: false, writer, nodes, numbers, holes: 0 }
    }

    pub fn lenient(engine: &'a mut dyn Stateful, environment: &'a Environment, limit: usize) -> Self {
        Self { is_lenient: true, ..Self::strict(engine, environment, limit) }
    }

    /// The bytes, and the value of each node in them.
    pub fn finish(self) -> (Vec<u8>, Vec<Variant>) {
        (self.writer.bytes, self.nodes)
    }

    /// Writes a root whole, or not at all.
    pub fn add(&mut self, name: &str, value: &Variant) -> Result<(), CaptureError> {
        let (length, count) = (self.writer.bytes.len(), self.nodes.len());
        self.write_root(name, value).inspect_err(|_| {
            self.writer.bytes.truncate(length);
            self.numbers.retain(|_, number| *number < count);
            self.nodes.truncate(count);
        })
    }

    fn write_root(&mut self, name: &str, value: &Variant) -> Result<(), CaptureError> {
        let mut next = self.nodes.len();
        self.writer.text(name);
        self.write(value)?;
        while let Some(node) = self.nodes.get(next).cloned() {
            let (kind, parts) = match self.contents(&node)? {
                // Nothing says whether such an object is as it was, so no other may pass for it.
                Contents::Parts(kind, _) if self.is_lenient && kind.starts_with(objects::STALE) => {
                    Default::default()
                }
                Contents::Parts(kind, parts) => (kind, parts),
                _ if self.is_lenient => Default::default(),
                Contents::Unsaved(what) => return Err(CaptureError::Unsaved(what)),
                Contents::Foreign => return Err(CaptureError::Foreign),
            };
            self.writer.text(&kind);
            self.writer.number(parts.len() as u64);
            parts.iter().try_for_each(|(key, value)| self.write(key).and_then(|()| self.write(value)))?;
            next += 1;
        }
        Ok(())
    }

    fn contents(&mut self, node: &Variant) -> Result<Contents, CaptureError> {
        match node {
            Variant::Array(array) => self.array_contents(array),
            Variant::Object(object) => match self.engine.take_apart(object).map_err(CaptureError::Failed)? {
                Some(contents) => Ok(contents),
                None => objects::take_apart(object, self.environment).map_err(CaptureError::Failed),
            },
            _ => unreachable!("only objects and arrays are nodes"),
        }
    }

    fn array_contents(&mut self, array: &Array) -> Result<Contents, CaptureError> {
        if array.items().len() > self.limit {
            return Err(CaptureError::TooLarge);
        }
        let lengths = (0..).map_while(|dimension| array.length(dimension));
        let kind = lengths.fold(ARRAY.to_owned(), |kind, length| format!("{kind} {length}"));
        let filled = array.items().iter().enumerate().filter(|(_, item)| !matches!(item, Variant::Empty));
        let parts: Vec<_> = filled.map(|(index, item)| (Variant::count(index), item.clone())).collect();
        self.holes += array.items().len() - parts.len();
        Ok(Contents::Parts(kind, parts))
    }

    fn write(&mut self, value: &Variant) -> Result<(), CaptureError> {
        let address = match value {
            Variant::Array(array) => Some(Rc::as_ptr(array).addr()),
            Variant::Object(object) => self.engine.address(object).or(Some(Rc::as_ptr(object).addr())),
            _ => None,
        };
        match address {
            Some(address) => self.writer.node(*self.numbers.entry(address).or_insert_with(|| {
                self.nodes.push(value.clone());
                self.nodes.len() - 1
            })),
            None => self.writer.plain(value),
        }
        if self.writer.bytes.len() + self.holes > self.limit { Err(CaptureError::TooLarge) } else { Ok(()) }
    }
}
