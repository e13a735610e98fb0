//! Functions that search, compare, split and join strings.

use std::borrow::Cow;

use dtspump_automation::{Arguments, Array, Fault, Locale, Result, Text, Variant};

use super::{Builtin, has_null, integer_in, pure, start};

pub(super) const FUNCTIONS: &[Builtin] = &[
    pure("instr", 2..=4, in_string),
    pure("instrrev", 2..=4, in_string_reversed),
    pure("strcomp", 2..=3, compare),
    pure("replace", 3..=6, replace),
    pure("split", 1..=4, split),
    pure("join", 1..=2, join),
    pure("filter", 2..=4, filter),
];

/// How much text a search that ignores case folds at a time. A loop over the matches of a long string must not
/// fold all of it for each.
const STRETCH: usize = 128;

/// `vbBinaryCompare` or `vbTextCompare`.
#[derive(Clone, Copy)]
struct CompareMode {
    ignores_case: bool,
}

impl CompareMode {
    #[inline]
    fn of(arguments: Arguments<'_>, index: usize) -> Result<Self> {
        Ok(Self { ignores_case: integer_in(arguments, index, 0..=1, Some(0))? == 1 })
    }

    /// The text to search in place of `text`. Positions are the same in both.
    #[inline]
    fn fold(self, text: &Text) -> Cow<'_, Text> {
        if self.ignores_case { Cow::Owned(text.to_lowercase()) } else { Cow::Borrowed(text) }
    }

    /// Searches as [`Text::find`] does, in this mode.
    #[inline]
    fn find(self, text: &Text, needle: &Text, from: usize) -> Option<usize> {
        if !self.ignores_case {
            return text.find(needle, from);
        }
        let (needle, step) = (needle.to_lowercase(), needle.len().max(STRETCH));
        (from..=text.len()).step_by(step).find_map(|start| {
            Some(start + text.slice(start..start + step + needle.len()).to_lowercase().find(&needle, 0)?)
        })
    }

    /// Searches as [`Text::rfind`] does, in this mode.
    fn rfind(self, text: &Text, needle: &Text, end: usize) -> Option<usize> {
        if !self.ignores_case || end > text.len() {
            return text.rfind(needle, end);
        }
        let (needle, step) = (needle.to_lowercase(), needle.len().max(STRETCH));
        (0..=end).rev().step_by(step).find_map(|end| {
            let start = end.saturating_sub(step + needle.len());
            Some(start + text.slice(start..end).to_lowercase().rfind(&needle, end - start)?)
        })
    }

    /// Visits the pieces of `text` between the first `limit` separators.
    fn split(
        self,
        text: &Text,
        separator: &Text,
        limit: usize,
        mut visit: impl FnMut(Text) -> Result<()>,
    ) -> Result<()> {
        let (folded, separator, mut done) = (self.fold(text), self.fold(separator), 0);
        for _ in 0..if separator.is_empty() { 0 } else { limit } {
            let Some(found) = folded.find(&separator, done) else { break };
            visit(text.slice(done..found))?;
            done = found + separator.len();
        }
        visit(text.slice(done..text.len()))
    }
}

pub(super) fn position(index: Option<usize>) -> Variant {
    Variant::count(index.map_or(0, |index| index + 1))
}

/// A count, where -1 is no limit.
fn limit(arguments: Arguments<'_>, index: usize) -> Result<usize> {
    Ok(integer_in(arguments, index, -1..=i32::MAX, Some(-1))?.try_into().unwrap_or(usize::MAX))
}

fn separator(arguments: Arguments<'_>) -> Result<Text> {
    arguments.optional(1).map_or(Ok(" ".into()), |separator| separator.to_text(arguments.locale))
}

/// For `InStr` and `InStrB`, whose start may be left out: which argument is the text, and where to begin in it.
pub(super) fn text_and_start(arguments: Arguments<'_>) -> Result<(usize, usize)> {
    Ok(if arguments.values.len() > 2 { (1, start(arguments, 0, Some(1))?) } else { (0, 0) })
}

fn in_string(arguments: Arguments<'_>) -> Result<Variant> {
    let (first, from) = text_and_start(arguments)?;
    let mode = CompareMode::of(arguments, 3)?;
    if has_null(&arguments.values[first..first + 2]) {
        return Ok(Variant::Null);
    }
    let (text, needle) = (arguments.text(first)?, arguments.text(first + 1)?);
    Ok(position(mode.find(&text, &needle, from).filter(|_| from < text.len())))
}

fn in_string_reversed(arguments: Arguments<'_>) -> Result<Variant> {
    let (text, needle, mode) = (arguments.text(0)?, arguments.text(1)?, CompareMode::of(arguments, 3)?);
    let end = if arguments.long_or(2, -1)? == -1 { text.len() } else { start(arguments, 2, None)? + 1 };
    if needle.is_empty() {
        return Ok(Variant::count(if end <= text.len() { end } else { 0 }));
    }
    Ok(position(mode.rfind(&text, &needle, end)))
}

/// Where a small letter sorts in a dictionary: after signs and digits, and with its unaccented form.
fn sort_key(unit: u16) -> (u8, u16) {
    const UNACCENTED: &[u8; 32] = b"aaaaaaaceeeeiiiidnooooo/ouuuuyty";
    let unit = UNACCENTED.get(usize::from(unit).wrapping_sub(0xE0)).map_or(unit, |&letter| letter.into());
    let character = char::from_u32(unit.into()).unwrap_or('a');
    (u8::from(character.is_alphanumeric()), unit)
}

fn compare(arguments: Arguments<'_>) -> Result<Variant> {
    let mode = CompareMode::of(arguments, 2)?;
    if has_null(&arguments.values[..2]) {
        return Ok(Variant::Null);
    }
    let (left, right) = (arguments.text(0)?, arguments.text(1)?);
    let (left, right) = (mode.fold(&left), mode.fold(&right));
    let mut ordering = left.cmp(&right);
    if mode.ignores_case && ordering.is_ne() {
        ordering = left.iter().map(sort_key).cmp(right.iter().map(sort_key)).then(ordering);
    }
    Ok(Variant::Integer(ordering as i16))
}

fn replace(arguments: Arguments<'_>) -> Result<Variant> {
    let (text, old, new) = (arguments.text(0)?, arguments.text(1)?, arguments.text(2)?);
    let text = text.slice(start(arguments, 3, Some(1))?..text.len());
    let (mut result, mut is_first) = (Text::new(), true);
    CompareMode::of(arguments, 5)?.split(&text, &old, limit(arguments, 4)?, |piece| {
        if !std::mem::take(&mut is_first) {
            result.push(&new)?;
        }
        result.push(&piece)
    })?;
    Ok(result.into())
}

fn split(arguments: Arguments<'_>) -> Result<Variant> {
    let (text, separator) = (arguments.text(0)?, separator(arguments)?);
    let (limit, mode) = (limit(arguments, 2)?, CompareMode::of(arguments, 3)?);
    let mut pieces = Vec::new();
    if limit > 0 && !text.is_empty() {
        mode.split(&text, &separator, limit - 1, |piece| {
            pieces.push(piece.into());
            Array::check_count(pieces.len())
        })?;
    }
    Ok(Variant::array(pieces))
}

/// The elements of an array of one dimension, as text.
fn texts<'a>(value: &'a Variant, locale: &'static Locale) -> Result<impl Iterator<Item = Result<Text>> + 'a> {
    let items = match value {
        Variant::Array(array) if array.dimensions() <= 1 => array.items(),
        Variant::Null => return Err(Fault::InvalidUseOfNull.into()),
        _ => return Err(Fault::TypeMismatch.because("an array of one dimension is needed")),
    };
    Ok(items.iter().map(move |item| match item {
        Variant::Null => Err(Fault::TypeMismatch.because("an element is Null")),
        _ => item.to_text(locale),
    }))
}

fn join(arguments: Arguments<'_>) -> Result<Variant> {
    let (texts, separator) = (texts(arguments.value(0)?, arguments.locale)?, separator(arguments)?);
    let mut result = Text::new();
    for (index, text) in texts.enumerate() {
        if index > 0 {
            result.push(&separator)?;
        }
        result.push(&text?)?;
    }
    Ok(result.into())
}

fn filter(arguments: Arguments<'_>) -> Result<Variant> {
    let (needle, include, mode) =
        (arguments.text(1)?, arguments.bool_or(2, true)?, CompareMode::of(arguments, 3)?);
    let (needle, mut kept) = (mode.fold(&needle), Vec::new());
    for text in texts(arguments.value(0)?, arguments.locale)? {
        let text = text?;
        if mode.fold(&text).find(&needle, 0).is_some() == include {
            kept.push(text.into());
        }
    }
    Ok(Variant::array(kept))
}
