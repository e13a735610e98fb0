//! The README's example, the examples that have a README of their own, and the example plugins.

use std::fs;

use crate::postgres_server::PostgresServer;
use crate::reader::Reader;
use crate::support::{Folder, build_library, project};

#[test]
fn the_readmes_command_loads_a_csv_file_through_a_c_plugin_into_sqlite() {
    let folder = Folder::new();
    for file in
        ["examples/customers/package.toml", "examples/customers/customers.csv", "plugins/phone-c/phone.c"]
    {
        folder.write(file, fs::read(project(file)).unwrap());
    }
    let readme = fs::read_to_string(project("README.md")).unwrap();
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    let outcome = folder.dtspump(&command.split(' ').collect::<Vec<_>>()).exits(0);

    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let untimed = |line: &str| line.split("failed in").next().unwrap().to_owned();
    let lines = |text: &str| text.lines().map(untimed).collect::<Vec<_>>();
    assert_eq!(lines(&outcome.stderr), lines(shown));
    let expected = [
        "1|Alder Books|USA|(555) 010-4477",
        "2|Beacon Foods, Inc.|CANADA|(555) 010-8212",
        "3|Café Cascade|MÉXICO|(555) 010-9063",
        "5|Evergreen Labs|USA|NULL",
        "6|Falcon Motors|CANADA|(555) 010-7745",
    ];
    assert_eq!(folder.query("examples/customers/shop.db", "SELECT * FROM customers"), expected);
    assert_eq!(
        folder.read("examples/customers/rejected.csv"),
        "id,company,country,phone\n4,Delta Freight,usa,010-3391\n"
    );
}

#[test]
#[ignore = "needs CMake"]
fn the_readmes_plugin_is_made_tested_and_run() {
    let readme = fs::read_to_string(project("README.md")).unwrap();
    let commands = readme.split("```sh\n").find(|block| block.starts_with("dtspump plugin new")).unwrap();
    let reader = Reader::new();
    reader.shell(commands.split("```").next().unwrap());
    assert_eq!(reader.shell("dtspump copy -q masked.parquet -"), reader.folder.read("mask/expected.csv"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_nightly_load_is_killed_resumed_and_retried() {
    let server = PostgresServer::new();
    Reader::at("examples/nightly").with_server(&server).follow("examples/nightly/README.md");
    let invoices = "SELECT invoice, min(payer), min(region), max(due), sum(amount), max(running_total) \
                    FROM instalments GROUP BY 1 ORDER BY 6";
    let expected = [
        "1001|Müller & Söhne|North|2031-10-04|300.00|300.00",
        "1002|Café Cascade|South|2031-10-05|100.00|400.00",
        "1004|Peña Hermanos|South|2031-09-30|1250.50|1650.50",
        "1006|Beacon Foods|North|2031-09-02|19.99|1670.49",
        "1008|Škoda Díly|North|2031-12-12|600.00|2270.49",
        "1003|Œuvres d’Art €|North|2031-07-30|59.90|2330.39",
        "1005|Åkesson Frakt|North|2031-10-01|80.00|2410.39",
        "1007|Delta Freight|South|2031-10-03|40.00|2450.39",
    ];
    assert_eq!(server.query(invoices), expected);
}

#[test]
fn the_ported_transform_passes_its_checks_and_runs() {
    Reader::at("examples/ported").follow("examples/ported/README.md");
}

#[test]
fn the_cpp_plugin_masks_all_but_the_last_characters() {
    let folder = Folder::with("in.csv", "card,name\n4000123412341234,a\nüber,b\n,c\n");
    let plugin = project("plugins/mask-cpp/mask.cpp");
    folder
        .pump(&format!("transform = [{{ plugin = {plugin:?}, columns = ['card'], parameters.keep = 3 }}]"))
        .exits(0);
    assert_eq!(folder.read("out.csv"), "card,name\n*************234,a\n*ber,b\n,c\n");
}

#[test]
fn the_rust_plugin_aggregates_and_writes_a_footer_row() {
    let folder = Folder::with("in.csv", "amount\n0.10\n0.20\n\n1000\n");
    let plugin = build_library(&["-p", "totals"]);
    let keys = format!(
        "transform = [{{ plugin = {plugin:?}, parameters = {{ column = 'amount', variable = 'Sum' }} }}]"
    );
    let outcome = folder.pump(&keys).exits(0).counts([4, 0, 4, 0]);
    assert_eq!(folder.read("out.csv"), "rows,total\n4,1000.30\n");
    assert!(outcome.report()["variables"]["Sum"].to_string().contains("1000.3"));
}

#[test]
fn the_rust_phone_plugin_does_what_the_benchmarks_c_one_does() {
    let folder = Folder::with("in.csv", "phone,n\n555.010.4477,1\n,2\n010-3391,3\n+1 555 010 4477,4\n");
    for plugin in [build_library(&["-p", "phone-rust"]), project("tests/bench/packages/phone.c")] {
        folder.pump(&format!("transform = [{{ plugin = {plugin:?}, columns = ['phone'] }}]")).exits(0);
        assert_eq!(folder.read("out.csv"), "phone,n\n(555) 010-4477,1\n");
    }
}

#[test]
fn the_stock_transforms_work_as_a_shared_library_too() {
    let folder = Folder::with("in.csv", "word\nStraße\nΟΔΟΣ\nA phrase that is longer than one block\n");
    let library = build_library(&["-p", "dtspump-stock", "--example", "stock"]);
    for (class, expected) in [
        ("upper", "word\nSTRASSE\nΟΔΟΣ\nA PHRASE THAT IS LONGER THAN ONE BLOCK\n"),
        ("lower", "word\nstraße\nοδος\na phrase that is longer than one block\n"),
    ] {
        for plugin in [format!("'{class}'"), format!("{library:?}, class = '{class}'")] {
            folder.pump(&format!("transform = [{{ plugin = {plugin} }}]")).exits(0);
            assert_eq!(folder.read("out.csv"), expected);
        }
    }
}

#[test]
fn upper_follows_unicode_for_every_latin_letter() {
    let letters: String = ('\u{A0}'..='\u{24F}').collect();
    let folder = Folder::with("in.csv", format!("word\n{letters}\n"));
    folder.pump("transform = [{ plugin = 'upper' }]").exits(0);
    assert_eq!(folder.read("out.csv"), format!("word\n{}\n", letters.to_uppercase()));
}
