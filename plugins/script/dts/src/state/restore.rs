//! Makes a script that has started again hold what a saved image has.

use std::collections::VecDeque;
use std::rc::Rc;

use dtspump_automation::{Array, Result, Variant, with_stack_room};
use foldhash::HashMap;

use super::capture::ARRAY;
use super::image::{Image, ImageWriter, Item, Node, damaged};
use super::{Parts, SHELL, SavedScript, Stateful, VARIABLE, cannot_restore, objects};
use crate::Environment;

/// For each saved node, the node of the running script that stands in its place.
struct Pairs<'a> {
    saved: &'a Image,
    fresh: &'a Image,
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

/// The nodes that are among the values, by their keys' bytes.
fn keyed_children(node: &Node) -> impl Iterator<Item = (Vec<u8>, usize)> {
    node.parts.iter().filter_map(|part| match part {
        (Item::Plain(key), Item::Node(child)) if !key.is_null() => {
            let mut writer = ImageWriter::default();
            writer.plain(key);
            Some((writer.bytes, *child))
        }
        _ => None,
    })
}

impl Pairs<'_> {
    /// Pairs two nodes, and those that the same keys lead to from them. An edit may change a setting's kind.
    fn pair(&mut self, saved: usize, fresh: usize, is_setting: bool) {
        let mut waiting = VecDeque::from([(saved, fresh)]);
        while let Some((saved, fresh)) = waiting.pop_front() {
            let (old, new) = (&self.saved.nodes[saved], &self.fresh.nodes[fresh]);
            let is_alike = old.kind == new.kind || old.kind.starts_with(ARRAY) && new.kind.starts_with(ARRAY);
            if self.partners[saved].is_some() || self.is_taken[fresh] || !(is_alike || is_setting) {
                continue;
            }
            (self.partners[saved], self.is_taken[fresh]) = (Some(fresh), true);
            let children: HashMap<_, _> = keyed_children(new).collect();
            waiting
                .extend(keyed_children(old).filter_map(|(key, child)| Some((child, *children.get(&key)?))));
        }
    }

    /// Pairs the nodes that have moved, where any of their kind will do.
    fn pair_moved(&mut self) {
        for (saved, node) in self.saved.nodes.iter().enumerate() {
            if self.partners[saved].is_none() && node.kind.contains('#') {
                let is_free =
                    |&fresh: &usize| !self.is_taken[fresh] && self.fresh.nodes[fresh].kind == node.kind;
                if let Some(fresh) = (0..self.fresh.nodes.len()).find(is_free) {
                    self.pair(saved, fresh, false);
                }
            }
        }
    }
}

/// The value of each saved node, as far as it has been made.
struct Values<'a> {
    image: &'a Image,
    made: Vec<Option<Variant>>,
}

impl Values<'_> {
    /// The value of an item. An array is made when it is first needed, since it cannot be filled once something
    /// holds it.
    fn of(&mut self, item: &Item) -> Result<Variant> {
        let index = match item {
            Item::Plain(value) => return Ok(value.clone()),
            &Item::Node(index) => index,
        };
        if let Some(value) = &self.made[index] {
            return Ok(value.clone());
        }
        // No array holds itself, but damaged bytes could say so.
        self.made[index] = Some(Variant::Empty);
        let node = &self.image.nodes[index];
        let lengths = node.kind.split(' ').skip(1).map(|length| length.parse().map_err(|_| damaged()));
        let mut array = Array::new(&lengths.collect::<Result<Vec<_>>>()?)?;
        for (key, value) in with_stack_room(|| self.parts(node))? {
            let place = key.as_integer().and_then(|offset| array.items_mut().get_mut(offset as usize));
            *place.ok_or_else(damaged)? = value;
        }
        Ok(self.made[index].insert(Variant::Array(Rc::new(array))).clone())
    }

    fn parts(&mut self, node: &Node) -> Result<Parts> {
        node.parts.iter().map(|(key, value)| Ok((self.of(key)?, self.of(value)?))).collect()
    }
}

/// Gives the running script its saved state. `fresh` is what the script holds now, and `fresh_values` has the
/// value of each of its nodes.
pub fn restore(
    engine: &mut dyn Stateful,
    environment: &Environment,
    SavedScript { image, is_setting, .. }: &SavedScript,
    fresh: &Image,
    fresh_values: &[Variant],
) -> Result<()> {
    let fresh_roots: HashMap<_, _> =
        fresh.roots.iter().filter_map(|(name, item)| Some((name, item.node()?))).collect();
    let roots = |settings: bool| {
        image.roots.iter().zip(is_setting).filter(move |(_, is)| **is == settings).map(|it| it.0)
    };
    let ends = |(name, item): &(String, Item)| Some((item.node()?, *fresh_roots.get(name)?));
    let count = image.nodes.len();
    let mut pairs =
        Pairs { saved: image, fresh, partners: vec![None; count], is_taken: vec![false; fresh.nodes.len()] };

    // What a setting reaches stays as it is, also where another global refers to it.
    roots(true).filter_map(ends).for_each(|(saved, fresh)| pairs.pair(saved, fresh, true));
    let made =
        pairs.partners.iter().map(|partner| partner.map(|fresh| fresh_values[fresh].clone())).collect();
    let mut values = Values { image, made };
    roots(false).filter_map(ends).for_each(|(saved, fresh)| pairs.pair(saved, fresh, false));
    pairs.pair_moved();

    // Every object must be there before any is filled, since they may refer to each other.
    let (mut is_seen, mut unfilled) = (Vec::from_iter(values.made.iter().map(Option::is_some)), Vec::new());
    for (name, item) in roots(false) {
        let mut waiting = Vec::from_iter(item.node());
        while let Some(index) = waiting.pop() {
            let node = &image.nodes[index];
            if std::mem::replace(&mut is_seen[index], true) {
                continue;
            }
            waiting.extend(node.children());
            if node.kind.starts_with(ARRAY) {
                continue;
            }
            let object = match pairs.partners[index].map(|fresh| &fresh_values[fresh]) {
                Some(Variant::Object(object)) => Some(object.clone()),
                _ if let Some(own) = engine.make(&node.kind)? => Some(own),
                _ => objects::make(&node.kind, environment)?,
            };
            let what = node.kind.split('#').next().unwrap_or_default().trim_end();
            let object = object.ok_or_else(|| {
                cannot_restore(format_args!(
                    "`{name}` held an object ({what}) that neither the top-level code nor PreSourceMain makes again"
                ))
            })?;
            values.made[index] = Some(object.clone().into());
            unfilled.push((object, node));
        }
    }
    for (object, node) in unfilled {
        let parts = values.parts(node)?;
        if !engine.fill(&object, &parts)? {
            objects::fill(&object, parts)?;
        }
    }

    for root @ (name, item) in roots(false) {
        let is_in_place = ends(root).is_some_and(|(saved, fresh)| pairs.partners[saved] == Some(fresh));
        match (name.strip_prefix(VARIABLE), values.of(item)?) {
            (Some(name), value) => objects::set_variable(environment, name, value)?,
            // It may be a constant, and the shell is no global.
            (None, Variant::Object(_)) if is_in_place || name == SHELL => {}
            (None, value) => engine.set_global(name, value)?,
        }
    }
    Ok(())
}
