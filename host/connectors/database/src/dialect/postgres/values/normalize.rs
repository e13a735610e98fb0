//! Checks the values that travel as text, which the server would round, cut or guess at without a word.
//!
//! There is one rule. A value is taken apart by its [`TypeTree`]. Each single value in it must pass as it would in a
//! column of its own, and is written again in a spelling that has one meaning.

use dtspump_core::nested::{ArrayElement, Json, PostgresArray, last_place, quoted, write_json, write_value};
use dtspump_core::rows::{ColumnMapping, ColumnOrigin, Content, OutputRows};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert};

use super::type_tree::TypeTree;
use super::types::ScalarType;
use super::{encode, interval};
use crate::values::with_point;

type Normalized = Result<String, String>;

/// What must be done to a value that travels as text.
pub enum TextNormalizer {
    /// The value is a number, from a source that has a decimal comma.
    Comma,
    /// The server might change the value, or read it as something else. The rules have the source's layout of
    /// dates.
    ByType(TypeTree, Rules),
}

impl TextNormalizer {
    pub fn of(mapping: &ColumnMapping, tree: &TypeTree, source: &Spelling) -> Option<Self> {
        let has_comma = matches!(mapping.origin, ColumnOrigin::Source(_)) && source.decimal == Some(',');
        match tree {
            TypeTree::Single(ScalarType::LongNumeric { .. }) if has_comma => Some(Self::Comma),
            TypeTree::Single(_) | TypeTree::Money { .. } => None,
            _ => Some(Self::by_type(tree, source)),
        }
    }

    pub(crate) fn by_type(tree: &TypeTree, source: &Spelling) -> Self {
        let spelling = Spelling { decimal: None, ..source.clone() };
        Self::ByType(tree.clone(), Rules { spelling, ..Rules::default() })
    }

    #[inline(never)]
    pub fn apply(
        &self,
        value: Value<'_>,
        mapping: &ColumnMapping,
        rows: OutputRows<'_>,
        row: usize,
    ) -> Normalized {
        let mut out = Vec::new();
        match (self, value, mapping.target.content()) {
            (Self::Comma, Value::Text(text), _) => return with_point(text, ','),
            // Text that a source does not describe is taken to be JSON already.
            (Self::ByType(TypeTree::Json | TypeTree::Jsonb, _), Value::Text(text), content) => match *content
            {
                Content::JsonMember(cell) if rows.is_json_string(row, cell, text) => {
                    write_value(value, &mut out)
                }
                Content::Number(_) | Content::Array(..) => write_json(text, content, &mut out)?,
                _ => out.extend_from_slice(text.as_bytes()),
            },
            _ => encode::text(value, &mut out),
        }
        let text = String::from_utf8(out).expect("values are written as UTF-8");
        if let Self::ByType(tree, rules) = self { normalize(&text, tree, rules) } else { Ok(text) }
    }
}

/// The text to send for a value, which is in PostgreSQL's own spelling or is a JSON array or object.
///
/// `rules` say how the source spells its dates.
fn normalize(text: &str, tree: &TypeTree, rules: &Rules) -> Normalized {
    match (tree, text.trim_start().as_bytes()) {
        (TypeTree::Array(_), [b'[', ..]) | (TypeTree::Composite(_), [b'{', ..]) => match Json::parse(text) {
            Ok(json) => from_json(json, tree, rules),
            Err(_) => from_text(text, tree, rules),
        },
        _ => from_text(text, tree, rules),
    }
}

fn from_text(text: &str, tree: &TypeTree, rules: &Rules) -> Normalized {
    let check = |text: &str, data_type| {
        let converted = convert(Value::Text(text), data_type, &Rules::default(), &mut Vec::new()).map(drop);
        converted.map_err(|it| it.to_string())
    };
    match tree {
        _ if tree.is_exact() => {}
        TypeTree::Json => {}
        // Why something is not JSON is for the server to say.
        TypeTree::Jsonb => Json::parse(text).map_or(Ok(()), check_keys)?,
        TypeTree::Single(kind) => return single(text, *kind, rules),
        TypeTree::Interval(modifier) => return interval::normalize(text, *modifier),
        TypeTree::TimeTz { digits } => return time_with_offset(text, *digits),
        TypeTree::Bytes(most) => {
            // `"char"` writes a byte that is not ASCII as `\351`.
            let is_octal = matches!(text.as_bytes(), [b'\\', b'0'..=b'3', b'0'..=b'7', b'0'..=b'7']);
            let length = text.len();
            if length > *most && !is_octal {
                let cause = format!("it has {length} bytes, and the column would cut it to {most}; use text");
                return Err(cause);
            }
        }
        TypeTree::Id => check(text, DataType::UInt32)?,
        TypeTree::Geometry => {
            let mut numbers =
                text.split(|it: char| "()[]{}<>,".contains(it)).filter(|it| !it.trim().is_empty());
            numbers.try_for_each(|number| check(number, DataType::Float64))?;
        }
        TypeTree::Money { scale, mark } => return money(text, *scale, *mark),
        TypeTree::Array(item) => {
            let array = PostgresArray::parse(text)?;
            return Ok(array.bounds.to_owned() + &elements(&array.elements, item, rules)?);
        }
        TypeTree::Range(_) if text.trim().eq_ignore_ascii_case("empty") => {}
        TypeTree::Range(bound) => {
            let (range, rest) = range(text, bound, rules)?;
            return if rest.trim().is_empty() { Ok(range) } else { Err(NO_RANGE.into()) };
        }
        TypeTree::Multirange(bound) => return multirange(text, bound, rules),
        TypeTree::Composite(fields) => {
            let found = text.trim_start().strip_prefix('(').and_then(|inside| parts(inside, &[')']));
            let (parts, ..) = found
                .filter(|(parts, _, rest)| parts.len() == fields.len() && rest.trim().is_empty())
                .ok_or_else(|| format!("it is not {} values in brackets, like (1,a)", fields.len()))?;
            let parts =
                parts.iter().zip(fields).map(|(part, (_, tree))| in_quotes(part.as_deref(), tree, rules));
            return Ok(format!("({})", joined(parts)?));
        }
    }
    Ok(text.to_owned())
}

fn from_json(json: Json<'_>, tree: &TypeTree, rules: &Rules) -> Normalized {
    let part = |json: Json<'_>, tree: &TypeTree| from_json(json, tree, rules).map(|text| quoted(&text));
    match tree {
        TypeTree::Json | TypeTree::Jsonb => from_text(json.as_str(), tree, rules),
        TypeTree::Array(item) if let Some(items) = json.items() => {
            let holds_lists = matches!(**item, TypeTree::Json | TypeTree::Jsonb | TypeTree::Array(_));
            let element = |json: Json<'_>| match json.items() {
                _ if json.is_null() => Ok("NULL".to_owned()),
                Some(_) if !holds_lists => from_json(json, tree, rules),
                _ => part(json, item),
            };
            let array = format!("{{{}}}", joined(items.map(element))?);
            match array.starts_with("{{}") {
                true => Err("an array cannot hold empty lists; use a json column".into()),
                false => Ok(array),
            }
        }
        TypeTree::Composite(fields) if let Some(members) = json.members() => {
            let mut parts = vec![None; fields.len()];
            for (key, value) in members {
                let key = key.text()?;
                let at = fields.iter().position(|(name, _)| *name == key).filter(|&at| parts[at].is_none());
                let at = at.ok_or_else(|| format!("the column's type has no place for `{key}`"))?;
                parts[at] = Some(if value.is_null() { String::new() } else { part(value, &fields[at].1)? });
            }
            Ok(format!("({})", joined(parts.into_iter().map(|part| Ok(part.unwrap_or_default())))?))
        }
        // In JSON, bytes are bare hexadecimal, and a whole number may be `1.0`.
        TypeTree::Single(kind) => single(&json.text()?, *kind, rules),
        _ => from_text(&json.text()?, tree, rules),
    }
}

fn check_keys(json: Json<'_>) -> Result<(), String> {
    json.items().into_iter().flatten().try_for_each(check_keys)?;
    let mut keys = Vec::new();
    for (key, value) in json.members().into_iter().flatten() {
        keys.push(key.text()?);
        check_keys(value)?;
    }
    keys.sort_unstable();
    let Some([key, _]) = keys.windows(2).find(|pair| pair[0] == pair[1]) else { return Ok(()) };
    Err(format!("an object has the key `{key}` twice, and jsonb would drop one; use json"))
}

fn single(text: &str, kind: ScalarType, rules: &Rules) -> Normalized {
    if let (ScalarType::TimestampTz { .. }, Some(shorter)) = (kind, without_offset_seconds(text)) {
        return single(&shorter, kind, &Rules::default()).map(|_| text.to_owned());
    }
    let (mut converted, mut unused, mut out) = (Vec::new(), Vec::new(), Vec::new());
    let mut value = Value::Text(text);
    if !encode::is_beyond_type(text, kind) {
        value = convert(value, kind.data_type(), rules, &mut converted).map_err(|cause| cause.to_string())?;
    }
    encode::text(encode::admit(value, kind, false, &mut unused)?, &mut out);
    Ok(String::from_utf8(out).expect("values are written as UTF-8"))
}

/// Drops the seconds of an offset like `+09:18:59`, which a local mean time has and the converter does not read.
fn without_offset_seconds(text: &str) -> Option<String> {
    let (before, offset) = text.split_at(text.rfind(['+', '-'])?);
    match offset.as_bytes() {
        [_, _, _, b':', _, _, b':', b'0'..=b'5', b'0'..=b'9', ..] if before.contains(':') => {
            Some([before, &offset[..6], &offset[9..]].concat())
        }
        _ => None,
    }
}

/// Checks a `timetz`. It is read as the time of a `timestamptz` is, so one with no offset is in UTC.
fn time_with_offset(text: &str, digits: u8) -> Normalized {
    const DAY: &str = "2000-01-01 ";
    if text.starts_with("24:00:00+") || text.starts_with("24:00:00-") {
        return Ok(text.to_owned());
    }
    let spelt =
        |digits| single(&format!("{DAY}{text}"), ScalarType::TimestampTz { digits }, &Rules::default());
    if text.trim().is_empty() || spelt(9).is_err() {
        return Err("it is not a time of day with an offset, like 14:30:05+01".into());
    }
    Ok(spelt(digits)?.split_off(DAY.len()))
}

fn money(text: &str, scale: u8, mark: char) -> Normalized {
    let is_plain = Json::parse(text).is_ok_and(Json::is_number);
    let point = if is_plain { '.' } else { mark };
    let digits = text.chars().filter(|&it| it.is_ascii_digit() || it == point);
    if last_place(&String::from_iter(digits).replace(point, ".")) > scale.into() {
        return Err(format!("money keeps {scale} decimal places, and would round the number"));
    }
    Ok(text.replace(point, mark.encode_utf8(&mut [0; 4])))
}

fn elements(row: &[ArrayElement], item: &TypeTree, rules: &Rules) -> Normalized {
    let element = |element: &ArrayElement| match element {
        ArrayElement::Null => Ok("NULL".to_owned()),
        ArrayElement::Text(text) => in_quotes(Some(text), item, rules),
        ArrayElement::Row(row) => elements(row, item, rules),
    };
    Ok(format!("{{{}}}", joined(row.iter().map(element))?))
}

const NO_RANGE: &str = "it is not a range like [1,5)";

/// The range that starts `text`, and what follows it.
fn range<'a>(text: &'a str, bound: &TypeTree, rules: &Rules) -> Result<(String, &'a str), String> {
    let text = text.trim_start();
    let found = text.strip_prefix(['[', '(']).and_then(|inside| parts(inside, &[']', ')']));
    let (bounds, closer, rest) = found.filter(|(bounds, ..)| bounds.len() == 2).ok_or(NO_RANGE)?;
    let bounds = joined(bounds.iter().map(|text| in_quotes(text.as_deref(), bound, rules)))?;
    Ok((format!("{}{bounds}{closer}", &text[..1]), rest))
}

fn multirange(text: &str, bound: &TypeTree, rules: &Rules) -> Normalized {
    const NO_MULTIRANGE: &str = "it is not ranges in braces, like {[1,5),[7,9)}";
    let inside = text.trim().strip_prefix('{').and_then(|it| it.strip_suffix('}'));
    let (mut rest, mut ranges) = (inside.ok_or(NO_MULTIRANGE)?.trim(), Vec::new());
    while !rest.is_empty() {
        if !ranges.is_empty() {
            rest = rest.strip_prefix(',').ok_or(NO_MULTIRANGE)?.trim_start();
        }
        let (range, after) = match rest.split_at_checked("empty".len()) {
            Some((word, after)) if word.eq_ignore_ascii_case("empty") => (word.to_owned(), after),
            _ => range(rest, bound, rules)?,
        };
        ranges.push(range);
        rest = after.trim_start();
    }
    Ok(format!("{{{}}}", ranges.join(",")))
}

/// What follows the opening bracket of a range or a composite value: its parts, its closing bracket, and the rest.
fn parts<'a>(text: &'a str, closers: &[char]) -> Option<(Vec<Option<String>>, char, &'a str)> {
    let (mut parts, mut part, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '\\' => part.get_or_insert_default().push(characters.next()?),
            '"' if is_quoted && characters.as_str().starts_with('"') => {
                part.get_or_insert_default().extend(characters.next());
            }
            '"' => {
                part.get_or_insert_default();
                is_quoted = !is_quoted;
            }
            ',' if !is_quoted => parts.push(part.take()),
            closer if !is_quoted && closers.contains(&closer) => {
                parts.push(part);
                return Some((parts, closer, characters.as_str()));
            }
            plain => part.get_or_insert_default().push(plain),
        }
    }
}

/// A part of a range, an array or a composite value, in quotes. One that is left out stays so.
fn in_quotes(text: Option<&str>, tree: &TypeTree, rules: &Rules) -> Normalized {
    text.map_or(Ok(String::new()), |text| from_text(text, tree, rules).map(|text| quoted(&text)))
}

fn joined(parts: impl Iterator<Item = Normalized>) -> Normalized {
    Ok(parts.collect::<Result<Vec<_>, _>>()?.join(","))
}
