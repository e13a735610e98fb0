//! `VBScript.RegExp`, with its matches.

mod program;
mod search;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use self::program::Program;
use self::search::{Found, Scratch, Search};
use crate::{
    Arguments, Array, Error, Fault, Items, MemberId, Object, Result, Text, Units, Variant, members,
    object_class,
};

members!(Member { Pattern, Global, IgnoreCase, Multiline, Test, Execute, Replace });
members!(MatchMember { Value, FirstIndex, Length, SubMatches } default Value);
members!(CollectionMember { Item, Count } default Item);

const CACHED_PATTERNS: usize = 256;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Pattern {
    text: Text,
    ignore_case: bool,
    multiline: bool,
}

thread_local! {
    /// The patterns that this thread has compiled. Scripts often make a new RegExp for every row, so the cache
    /// outlives the objects.
    static COMPILED: RefCell<HashMap<Pattern, Rc<Program>>> = RefCell::default();
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Pattern {
    fn compiled(&self) -> Result<Rc<Program>> {
        COMPILED.with_borrow_mut(|cache| {
            if let Some(program) = cache.get(self) {
                return Ok(program.clone());
            }
            let program = Rc::new(Program::compile(&self.text, self.ignore_case, self.multiline)?);
            if cache.len() == CACHED_PATTERNS {
                cache.clear();
            }
            cache.insert(self.clone(), program.clone());
            Ok(program)
        })
    }
}

/// A regular expression, with the flags that a script sets on it.
pub struct RegExp {
    pattern: RefCell<Pattern>,
    global: Cell<bool>,
    is_cancelled: Box<dyn Fn() -> bool>,
}

impl RegExp {
    /// A RegExp with no pattern yet. A long search ends with [`Error::cancelled`](crate::Error::cancelled) when
    /// `is_cancelled` says so.
    pub fn new(is_cancelled: impl Fn() -> bool + 'static) -> Self {
        Self { pattern: RefCell::default(), global: Cell::new(false), is_cancelled: Box::new(is_cancelled) }
    }

    /// Visits the first match, or all of them, and says how many there were.
    fn search(&self, text: &Text, all: bool, visit: impl FnMut(Found<'_>) -> Result<()>) -> Result<usize> {
        let (program, limit) = (self.pattern.borrow().compiled()?, if all { usize::MAX } else { 1 });
        let is_cancelled = &self.is_cancelled;
        SCRATCH.with_borrow_mut(|scratch| match text.units() {
            Units::Narrow(bytes) => Search::new(&program, bytes, scratch, is_cancelled).visit(limit, visit),
            Units::Wide(units) => Search::new(&program, units, scratch, is_cancelled).visit(limit, visit),
        })
    }

    fn execute(&self, text: &Text) -> Result<Variant> {
        let mut items = Vec::new();
        self.search(text, self.global.get(), |found| {
            let group =
                |range: Option<Range<usize>>| range.map_or(Variant::Empty, |at| text.slice(at).into());
            let groups = Collection { type_name: "ISubMatches", items: found.groups().map(group).collect() };
            let (start, value) = (found.range.start, text.slice(found.range));
            items.push(Variant::object(Match { start, value, groups: Variant::object(groups) }));
            Array::check_count(items.len())
        })?;
        Ok(Variant::object(Collection { type_name: "IMatchCollection2", items }))
    }

    fn replace(&self, text: &Text, replacement: &Text) -> Result<Text> {
        let (mut result, mut done) = (Text::new(), 0);
        self.search(text, self.global.get(), |found| {
            result.push(&text.slice(done..found.range.start))?;
            done = found.range.end;
            expand(replacement, &found, text, &mut result)
        })?;
        result.push(&text.slice(done..text.len()))?;
        Ok(result)
    }
}

/// Appends `replacement` with its `$1`, `$&` and the like filled in.
fn expand(replacement: &Text, found: &Found<'_>, text: &Text, result: &mut Text) -> Result<()> {
    let dollar = Text::from("$");
    let symbol = |index| replacement.get(index).and_then(|unit| char::from_u32(unit.into()));
    let digit = |index| symbol(index).and_then(|symbol| symbol.to_digit(10)).map(|digit| digit as usize);
    let group = |number: usize| {
        let range = found.groups().nth(number.checked_sub(1)?)?;
        Some(text.slice(range.unwrap_or_default()))
    };
    let mut done = 0;
    while let Some(at) = replacement.find(&dollar, done) {
        result.push(&replacement.slice(done..at))?;
        let (part, length) = match symbol(at + 1) {
            Some('$') => (dollar.clone(), 2),
            Some('&') => (text.slice(found.range.clone()), 2),
            Some('`') => (text.slice(0..found.range.start), 2),
            Some('\'') => (text.slice(found.range.end..text.len()), 2),
            Some('_') => (text.clone(), 2),
            Some('+') => (group(found.groups().len()).unwrap_or_default(), 2),
            _ => {
                let two = digit(at + 1).zip(digit(at + 2)).and_then(|(tens, ones)| group(tens * 10 + ones));
                let one = || digit(at + 1).and_then(group).map(|part| (part, 2));
                two.map(|part| (part, 3)).or_else(one).unwrap_or((dollar.clone(), 1))
            }
        };
        result.push(&part)?;
        done = at + length;
    }
    result.push(&replacement.slice(done..replacement.len()))
}

impl Object for RegExp {
    object_class!("IRegExp2", Member);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let pattern = self.pattern.borrow();
        let subject = || match arguments.value(0)?.resolved(arguments.locale)?.as_ref() {
            Variant::Null => Err(Fault::TypeMismatch.because("a RegExp cannot search Null")),
            other => other.to_text(arguments.locale),
        };
        Ok(match (Member::of(member)?, arguments.values) {
            (Member::Pattern, []) => pattern.text.clone().into(),
            (Member::Global, []) => self.global.get().into(),
            (Member::IgnoreCase, []) => pattern.ignore_case.into(),
            (Member::Multiline, []) => pattern.multiline.into(),
            (Member::Test, [_]) => (self.search(&subject()?, false, |_| Ok(()))? > 0).into(),
            (Member::Execute, [_]) => self.execute(&subject()?)?,
            (Member::Replace, [_, Variant::Boolean(truth)]) => {
                self.replace(&subject()?, &if *truth { "-1" } else { "0" }.into())?.into()
            }
            (Member::Replace, [_, _]) => self.replace(&subject()?, &*arguments.text(1)?)?.into(),
            _ => return Err(Fault::WrongArgumentCount.into()),
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        let locale = arguments.expect(0..=0)?.locale;
        let value = value.resolved(locale)?;
        let mut pattern = self.pattern.borrow_mut();
        match Member::of(member)? {
            Member::Pattern => pattern.text = value.to_text(locale)?,
            Member::Global => self.global.set(value.to_bool(locale)?),
            Member::IgnoreCase => pattern.ignore_case = value.to_bool(locale)?,
            Member::Multiline => pattern.multiline = value.to_bool(locale)?,
            _ => return Err(Error::read_only("this member")),
        }
        Ok(())
    }
}

struct Match {
    start: usize,
    value: Text,
    groups: Variant,
}

impl Object for Match {
    object_class!("IMatch2", MatchMember);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        arguments.index_into(match MatchMember::of(member)? {
            MatchMember::Value => self.value.clone().into(),
            MatchMember::FirstIndex => Variant::count(self.start),
            MatchMember::Length => Variant::count(self.value.len()),
            MatchMember::SubMatches => self.groups.clone(),
        })
    }
}

/// The matches of a search, or the groups of a match.
struct Collection {
    type_name: &'static str,
    items: Items,
}

impl Object for Collection {
    fn type_name(&self) -> &str {
        self.type_name
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        CollectionMember::find(name)
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match CollectionMember::of(member)? {
            CollectionMember::Count => arguments.index_into(Variant::count(self.items.len())),
            CollectionMember::Item => {
                let (index, count) = (arguments.expect(1..=1)?.long(0)?, self.items.len());
                let item = usize::try_from(index).ok().and_then(|index| self.items.get(index)).cloned();
                item.ok_or_else(|| {
                    Fault::InvalidArgument.because(format_args!("no item {index} among {count}"))
                })
            }
        }
    }

    fn items(&self) -> Result<Items> {
        Ok(self.items.clone())
    }
}
