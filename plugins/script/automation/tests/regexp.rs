//! `RegExp` at its limits.

use dtspump_automation::{Arguments, Fault, Locale, Object, RegExp, Result, Variant};

fn replace(regexp: &RegExp, pattern: &str, text: &str, replacement: &str) -> Result<String> {
    let (locale, member) = (Locale::unspecified(), |name| regexp.member(name).unwrap());
    for (name, value) in [("Pattern", pattern.into()), ("Global", Variant::from(true))] {
        regexp.put(member(name), Arguments::new(&[], locale), value)?;
    }
    let replaced =
        regexp.get(member("Replace"), Arguments::new(&[text.into(), replacement.into()], locale))?;
    Ok(replaced.to_text(locale)?.to_string())
}

#[test]
fn a_search_that_would_take_years_can_be_cancelled() {
    for pattern in ["(a+)+b", "(?=(a|a)*b)", &format!("{}b", "a*".repeat(30))] {
        let error = replace(&RegExp::new(|| true), pattern, &"a".repeat(100), "").unwrap_err();
        assert!(error.fatal && error.is(Fault::Interrupted), "{error}");
    }
}

#[test]
fn size_is_an_error_or_no_trouble_but_never_a_crash() {
    let regexp = RegExp::new(|| false);
    assert_eq!(replace(&regexp, "(a|b)*", &"ab".repeat(100_000), "$1"), Ok("b".into()));
    assert!(replace(&regexp, &"(".repeat(100_000), "", "").unwrap_err().is(Fault::RegExpSyntax));
}
