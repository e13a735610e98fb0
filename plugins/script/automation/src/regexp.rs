//! `VBScript.RegExp`, with its matches.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use regress::{Flags, Regex};

use crate::object::read_only;
use crate::{Arguments, Array, Error, Fault, Items, MemberId, Object, Result, Text, Variant, members};

members!(Member { Pattern, Global, IgnoreCase, Multiline, Test, Execute, Replace });
members!(MatchMember { Value, FirstIndex, Length, SubMatches } default Value);
members!(ListMember { Item, Count } default Item);

const CACHED_PATTERNS: usize = 256;

/// Room for the recursion of the pattern compiler, whose own limit is on nesting.
const COMPILER_STACK: usize = 4 << 20;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Pattern {
    text: Text,
    ignore_case: bool,
    multiline: bool,
}

thread_local! {
    /// Scripts often make a new RegExp for every row, so the cache outlives the objects.
    static COMPILED: RefCell<HashMap<Pattern, Rc<Regex>>> = RefCell::default();
}

impl Pattern {
    fn compiled(&self) -> Result<Rc<Regex>> {
        COMPILED.with_borrow_mut(|cache| {
            if let Some(regex) = cache.get(self) {
                return Ok(regex.clone());
            }
            let flags = Flags { icase: self.ignore_case, multiline: self.multiline, ..Flags::default() };
            let compile = || Regex::from_unicode(self.in_modern_syntax().into_iter(), flags);
            let regex = stacker::maybe_grow(COMPILER_STACK, 2 * COMPILER_STACK, compile);
            let regex = Rc::new(regex.map_err(|error| self.syntax_error(&error.text))?);
            if cache.len() == CACHED_PATTERNS {
                cache.clear();
            }
            cache.insert(self.clone(), regex.clone());
            Ok(regex)
        })
    }

    /// In Microsoft's engine a dot matches a carriage return; in JavaScript's it does not.
    fn in_modern_syntax(&self) -> Vec<u32> {
        let (mut escaped, mut in_class) = (false, false);
        let mut modern = Vec::new();
        for unit in self.text.iter() {
            let special = u8::try_from(unit).ok().filter(|_| !escaped);
            escaped = special == Some(b'\\');
            in_class = special == Some(b'[') || (in_class && special != Some(b']'));
            if special == Some(b'.') && !in_class {
                modern.extend("[^\\n]".chars().map(u32::from));
            } else {
                modern.push(unit.into());
            }
        }
        modern
    }

    fn syntax_error(&self, complaint: &str) -> Error {
        let complaint = complaint.to_lowercase();
        let faults = [
            ("bracket", Fault::RegExpBracket),
            ("parenthes", Fault::RegExpParenthesis),
            ("range", Fault::RegExpRange),
            ("quantif", Fault::RegExpQuantifier),
            ("repeat", Fault::RegExpQuantifier),
            ("invalid atom", Fault::RegExpQuantifier),
        ];
        let fault = faults.iter().find(|(word, _)| complaint.contains(word));
        let pattern = Variant::String(self.text.clone());
        fault
            .map_or(Fault::RegExpSyntax, |found| found.1)
            .because(format_args!("{complaint} in {}", pattern.describe()))
    }
}

/// A regular expression in JavaScript's syntax, with the flags that a script sets on it.
#[derive(Default)]
pub struct RegExp(RefCell<Settings>);

#[derive(Default)]
struct Settings {
    pattern: Pattern,
    global: bool,
}

impl Settings {
    /// Visits the first match, or all of them.
    fn search(&self, text: &Text, all: bool, visit: impl FnMut(regress::Match) -> Result<()>) -> Result<()> {
        let regex = self.pattern.compiled()?;
        let limit = if all { usize::MAX } else { 1 };
        match text.as_ascii().filter(|_| self.pattern.text.as_ascii().is_some()) {
            Some(ascii) => regex.find_iter_ascii(ascii).take(limit).try_for_each(visit),
            None => regex.find_from_ucs2(&text.to_utf16(), 0).take(limit).try_for_each(visit),
        }
    }

    fn test(&self, text: &Text) -> Result<bool> {
        let mut any = false;
        self.search(text, false, |_| {
            any = true;
            Ok(())
        })?;
        Ok(any)
    }

    fn execute(&self, text: &Text) -> Result<Variant> {
        let mut items = Vec::new();
        self.search(text, self.global, |found| {
            let group =
                |range: Option<Range<usize>>| range.map_or(Variant::Empty, |at| text.slice(at).into());
            let groups =
                List { type_name: "ISubMatches", items: found.captures.into_iter().map(group).collect() };
            let (start, value) = (found.range.start, text.slice(found.range));
            items.push(Variant::object(Match { start, value, groups: Variant::object(groups) }));
            Array::check_count(items.len())
        })?;
        Ok(Variant::object(List { type_name: "IMatchCollection2", items }))
    }

    fn replace(&self, text: &Text, replacement: &Text) -> Result<Text> {
        let (mut result, mut done) = (Text::new(), 0);
        self.search(text, self.global, |found| {
            result.push(&text.slice(done..found.start()))?;
            done = found.end();
            expand(replacement, &found, text, &mut result)
        })?;
        result.push(&text.slice(done..text.len()))?;
        Ok(result)
    }
}

/// Appends `replacement` with its `$1`, `$&` and the like filled in.
fn expand(replacement: &Text, found: &regress::Match, text: &Text, result: &mut Text) -> Result<()> {
    let dollar = Text::from("$");
    let symbol = |index| replacement.get(index).and_then(|unit| char::from_u32(unit.into()));
    let digit = |index| symbol(index).and_then(|symbol| symbol.to_digit(10)).map(|digit| digit as usize);
    let group = |number: usize| {
        let range = found.captures.get(number.checked_sub(1)?)?;
        Some(text.slice(range.clone().unwrap_or_default()))
    };
    let mut done = 0;
    while let Some(at) = replacement.find(&dollar, done) {
        result.push(&replacement.slice(done..at))?;
        let (part, length) = match symbol(at + 1) {
            Some('$') => (dollar.clone(), 2),
            Some('&') => (text.slice(found.range()), 2),
            Some('`') => (text.slice(0..found.start()), 2),
            Some('\'') => (text.slice(found.end()..text.len()), 2),
            Some('_') => (text.clone(), 2),
            Some('+') => (group(found.captures.len()).unwrap_or_default(), 2),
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
    fn type_name(&self) -> &str {
        "IRegExp2"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        Member::find(name)
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let settings = self.0.borrow();
        let subject = || match arguments.value(0)?.resolved(arguments.locale)?.as_ref() {
            Variant::Null => Err(Fault::TypeMismatch.because("a RegExp cannot search Null")),
            other => other.to_text(arguments.locale),
        };
        Ok(match (Member::of(member)?, arguments.values) {
            (Member::Pattern, []) => settings.pattern.text.clone().into(),
            (Member::Global, []) => settings.global.into(),
            (Member::IgnoreCase, []) => settings.pattern.ignore_case.into(),
            (Member::Multiline, []) => settings.pattern.multiline.into(),
            (Member::Test, [_]) => settings.test(&subject()?)?.into(),
            (Member::Execute, [_]) => settings.execute(&subject()?)?,
            (Member::Replace, [_, Variant::Boolean(truth)]) => {
                settings.replace(&subject()?, &if *truth { "-1" } else { "0" }.into())?.into()
            }
            (Member::Replace, [_, _]) => settings.replace(&subject()?, &*arguments.text(1)?)?.into(),
            _ => return Err(Fault::WrongArgumentCount.into()),
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        let locale = arguments.expect(0..=0)?.locale;
        let value = value.resolved(locale)?;
        let mut settings = self.0.borrow_mut();
        match Member::of(member)? {
            Member::Pattern => settings.pattern.text = value.to_text(locale)?,
            Member::Global => settings.global = value.to_bool(locale)?,
            Member::IgnoreCase => settings.pattern.ignore_case = value.to_bool(locale)?,
            Member::Multiline => settings.pattern.multiline = value.to_bool(locale)?,
            _ => return Err(read_only()),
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
    fn type_name(&self) -> &str {
        "IMatch2"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        MatchMember::find(name)
    }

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
struct List {
    type_name: &'static str,
    items: Items,
}

impl Object for List {
    fn type_name(&self) -> &str {
        self.type_name
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        ListMember::find(name)
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match ListMember::of(member)? {
            ListMember::Count => arguments.index_into(Variant::count(self.items.len())),
            ListMember::Item => {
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
