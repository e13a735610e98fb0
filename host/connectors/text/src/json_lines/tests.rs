//! The parser against `serde_json`.

use std::collections::BTreeMap;

use dtspump_core::nested::scan::{MalformedJson, NESTING_LIMIT, TokenKind, check, next_special};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::Keys;

fn objects() -> impl Strategy<Value = Json> {
    let text = "[a-c\"\\\\/\u{0}-\u{1f} é😀\u{7f}]{0,20}";
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<i16>().prop_map(|number| Json::from(f64::from(number) / 8.0)),
        text.prop_map(Json::from),
    ];
    let object = move |values| btree_map(text, values, 0..5).prop_map(Json::from_iter);
    object(
        leaf.prop_recursive(3, 20, 4, move |inner| {
            prop_oneof![vec(inner.clone(), 0..4).prop_map(Json::from), object(inner)]
        })
        .boxed(),
    )
}

fn parse(line: &str, keys: &Keys) -> Result<Json, MalformedJson> {
    let (mut tokens, mut scratch) = (Vec::new(), String::new());
    keys.members(line, &mut scratch, |key, value| tokens.push((key, value)))?;
    let mut object = serde_json::Map::new();
    for (key, value) in tokens {
        let key = match key {
            Ok(index) => keys.names()[index].clone(),
            Err(key) => key.text(line, &mut scratch)?.to_owned(),
        };
        let text = value.text(line, &mut scratch)?;
        let is_string = matches!(value.kind, TokenKind::String | TokenKind::Escaped);
        object.insert(key, if is_string { text.into() } else { serde_json::from_str(text).unwrap() });
    }
    Ok(object.into())
}

/// A line with only ASCII in it, as Python writes JSON.
fn in_ascii(line: &str) -> String {
    let unit = |unit| if unit < 0x80 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    line.encode_utf16().map(unit).collect()
}

proptest! {
    #![proptest_config(dtspump_seeded::seeded(300))]

    #[test]
    fn reads_what_serde_json_writes(object in objects(), other in objects()) {
        let keys_of = |object: &Json| Keys::from_iter(object.as_object().unwrap().keys().map(String::as_str));
        for line in [object.to_string(), format!("{object:#}").replace('\n', "\t"), in_ascii(&object.to_string())] {
            for keys in [keys_of(&object), keys_of(&other)] {
                prop_assert_eq!(parse(&line, &keys), Ok(object.clone()));
            }
        }
    }

    #[test]
    fn refuses_what_serde_json_refuses(object in objects(), edits in vec((0.0..1.0, "[\\[\\]{}\":,\\\\0-9eEu.+ -]?"), 8)) {
        for (place, edit) in edits {
            let mut characters: Vec<_> = object.to_string().chars().collect();
            let at = (place * characters.len() as f64) as usize;
            characters.splice(at..=at, edit.chars());
            let line: String = characters.into_iter().collect();
            let ours = check(&line).map_err(|malformed| malformed.explain(&line));
            prop_assert_eq!(ours.is_ok(), serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&line).is_ok(), "{}", line);
        }
    }

    #[test]
    fn finds_the_first_special_byte(bytes in vec(any::<u8>(), 0..40)) {
        let expected = bytes.iter().position(|&byte| byte < b' ' || byte == b'"' || byte == b'\\');
        prop_assert_eq!(next_special(&bytes, 0), expected.unwrap_or(bytes.len()));
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth: usize| format!("{{\"k\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    assert_eq!(check(&nested(NESTING_LIMIT)), Ok(()));
    assert_eq!(check(&nested(NESTING_LIMIT + 1)), Err(MalformedJson::TooDeep));
    assert_eq!(check(&nested(1_000_000)), Err(MalformedJson::TooDeep));
}

#[test]
fn half_a_surrogate_pair_is_no_character() {
    for half in ["\\ud83d", "\\ud83dx", "\\ude00", "\\ud83d\\u0041"] {
        assert_eq!(
            parse(&format!("{{\"k\":\"{half}\"}}"), &Keys::default()),
            Err(MalformedJson::HalfACharacter)
        );
    }
}
