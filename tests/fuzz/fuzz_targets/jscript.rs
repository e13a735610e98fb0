//! The rewrite of JScript to JavaScript, with QuickJS's parser as the judge. No script is ever run.

#![no_main]

#[allow(dead_code, unused_imports, reason = "the engine, which uses the rest, is not here")]
#[path = "../../../plugins/script/jscript/src/dialect/mod.rs"]
mod dialect;

use dialect::Script;
use rquickjs::{Context, Runtime, qjs};

thread_local! {
    static PARSER: Context = Context::full(&Runtime::new().unwrap()).unwrap();
}

libfuzzer_sys::fuzz_target!(|source: &str| {
    let script = Script::new(source);
    let rewritten = &script.rewritten;
    let line_ends = |text: &str| text.matches('\n').count();
    assert_eq!(line_ends(&rewritten.text), line_ends(source), "{}", rewritten.text);
    assert_eq!(rewritten.original_offset(rewritten.text.len()), source.len(), "{}", rewritten.text);
    for line in (1..=line_ends(source) + 1).take(8) {
        assert!(script.original_position(line, source.len() % 40).line as usize <= line);
    }
    assert!(rewritten.slots.iter().all(|slot| source.is_char_boundary(slot.offset)));

    if rewritten.text != source && is_javascript(source) {
        assert!(is_javascript(&rewritten.text), "the rewrite broke it:\n{}", rewritten.text);
        // JavaScript assigns to no call, so this would be a token that was misread.
        let targets = |text: &str| text.matches("$at(").count();
        assert!(targets(&rewritten.text) <= targets(source), "it has no target:\n{}", rewritten.text);
    }
});

fn is_javascript(source: &str) -> bool {
    let ended = [source, "\0"].concat();
    PARSER.with(|parser| {
        parser.with(|ctx| {
            let (raw, flags) = (ctx.as_raw().as_ptr(), qjs::JS_EVAL_FLAG_COMPILE_ONLY as _);
            // SAFETY: the text has the given length and a NUL after it, and the result is ours to free.
            let is_valid = unsafe {
                let code = qjs::JS_Eval(raw, ended.as_ptr().cast(), source.len() as _, c"".as_ptr(), flags);
                let is_valid = !qjs::JS_IsException(code);
                qjs::JS_FreeValue(raw, code);
                is_valid
            };
            drop(ctx.catch());
            is_valid
        })
    })
}
