//! Every fenced block of the manual is tested, by following its page.

use std::fs;

use crate::postgres_server::PostgresServer;
use crate::reader::{Reader, blocks};
use crate::support::project;

/// The pages whose blocks other tests take care of, such as `tutorials`.
const TESTED_ELSEWHERE: &[&str] = &[
    "c-api",
    "embedding",
    "install",
    "isolation",
    "limits",
    "performance",
    "python",
    "spark",
    "tutorials/c",
    "tutorials/cpp",
    "tutorials/jscript",
    "tutorials/rust",
    "tutorials/vbscript",
];

fn alone(page: &str) {
    Reader::new().follow(page);
}

fn with_server(page: &str) {
    Reader::new().with_server(&PostgresServer::new()).follow(page);
}

/// Makes a test for each page. Its name has `_` for the page's `-`.
macro_rules! pages {
    ($($(#[$attribute:meta])* $name:ident: $follow:ident,)*) => {
        const FOLLOWED: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            $(#[$attribute])*
            fn $name() {
                $follow(&format!("docs/{}.md", stringify!($name).replace('_', "-")));
            }
        )*
    };
}

pages! {
    abi: alone,
    command: alone,
    #[ignore = "needs PostgreSQL"]
    databases: with_server,
    excel: alone,
    files: alone,
    loading: alone,
    lookups: alone,
    #[ignore = "needs PostgreSQL and its ODBC driver"]
    odbc: with_server,
    packages: alone,
    parquet: alone,
    plugin_check: alone,
    #[ignore = "needs gdb"]
    plugins: alone,
    porting: alone,
    pump: alone,
    restart: alone,
    #[ignore = "builds the SDK again, which takes minutes"]
    rust_plugins: alone,
    scripts: alone,
    transforms: alone,
}

#[test]
fn every_page_with_a_block_has_a_test() {
    let docs = project("docs");
    let mut with_blocks = 0;
    for path in glob::glob(&format!("{}/**/*.md", glob::Pattern::escape(docs.to_str().unwrap()))).unwrap() {
        let path = path.unwrap();
        let name = path.strip_prefix(&docs).unwrap().with_extension("").display().to_string();
        if !blocks(&fs::read_to_string(&path).unwrap()).is_empty() {
            let is_tested =
                FOLLOWED.contains(&&*name.replace('-', "_")) || TESTED_ELSEWHERE.contains(&&*name);
            assert!(is_tested, "docs/{name}.md has a block, so add it to `pages!` in tests/e2e/manual.rs");
            with_blocks += 1;
        }
    }
    assert!(with_blocks >= FOLLOWED.len());
}

#[test]
fn a_block_that_is_wrong_or_untested_fails_its_page() {
    for (page, fault) in [
        ("```toml\na = 1\n```", "page:1: nothing tests this block"),
        ("- A list\n\n  ```\n  a\n  ```", "page:3: nothing tests this block"),
        ("```toml true\na = 1\n```", "no function true"),
        ("Save this as `a.c`:\n\n```c\nint a;\n```", "nothing is run after a.c is saved"),
        ("```text\na\n```", "nothing was run to print this"),
        ("```sh\nfalse | cat\ntrue\n```", "page:1: it failed"),
        ("```sh\necho 2 rows in 4 ms\n```\n```text\n3 rows in 4 ms\n```", "no `3 rows in 4 ms`"),
        ("```sh\necho '{\"a\":1,\"b\":2}'\n```\n```json\n{\"a\": 1}\n```", "page:4: no `{"),
    ] {
        let found = Reader::new().try_follow("page", page).unwrap_err();
        assert!(found.contains(fault), "{found}");
    }
}
