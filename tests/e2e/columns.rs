//! Which columns a destination gets, and what fills each.

use crate::probe::probe;
use crate::support::{Folder, project};

const PEOPLE: &str = "id,Name,city\n1,ann,oslo\n";

#[test]
fn new_names_follow_the_sources() {
    let folder = Folder::with("in.csv", PEOPLE);
    folder
        .pump("transform = [{ plugin = 'upper', source = ['city', 'name'], destination = ['loud', 'NAME'] }]")
        .exits(0);
    assert_eq!(folder.read("out.csv"), "id,Name,city,loud\n1,ANN,oslo,OSLO\n");
}

#[test]
fn a_transform_with_no_lists_is_the_whole_mapping() {
    let folder = Folder::with("in.csv", PEOPLE);
    folder.pump("transform = [{ plugin = 'upper' }]").exits(0);
    assert_eq!(folder.read("out.csv"), "id,Name,city\n1,ANN,OSLO\n");

    // One that does not describe itself gets all that the others do not list.
    let whole = format!("{{ plugin = {:?}, class = 'first' }}", project("tests/e2e/plugins/probe.c"));
    folder.write("in.csv", "id,name,do\n7,ann,1\n");
    folder.pump(&format!("transform = [{{ plugin = 'upper', columns = ['id'] }}, {whole}]")).exits(0);
    assert_eq!(folder.read("out.csv"), "id,name,do\n7,7,\n");
}

#[test]
fn columns_are_matched_by_name_and_the_rest_get_their_default() {
    let folder = Folder::with("in.csv", "h,w\n1,2\n");
    folder.sql("out.db", "CREATE TABLE t (W INTEGER, made TEXT DEFAULT 'today', h INTEGER)");
    folder.load("").exits(0).says(&["`made`", "default"]);
    assert_eq!(folder.query("out.db", "SELECT * FROM t"), ["2|today|1"]);
    folder.pump("destination.columns = ['w', 'h', 'extra']").exits(0).says(&["`extra`", "NULL"]);
    assert_eq!(folder.read("out.csv"), "w,h,extra\n2,1,\n");
}

#[test]
fn a_source_column_is_never_dropped_unasked() {
    let folder = Folder::with("in.csv", PEOPLE);
    folder.sql("out.db", "CREATE TABLE t (id INTEGER, name TEXT)");
    folder.load("").exits(2).says(&["`city`", "`select`"]);
    folder.load("source.select = ['name', 'id']").exits(0);
    assert_eq!(folder.query("out.db", "SELECT * FROM t"), ["1|ann"]);
}

#[test]
fn a_new_column_takes_the_first_type_that_is_known() {
    let folder = Folder::with("in.csv", "id,do,n,m\n1,1,2,3\n");
    let keys = "source.types = { n = 'int16 not null', m = 'int32' }\ndestination.types.m = 'text(4)'\n\
                [[task.transform]]\nplugin = 'copy'\nsource = ['n']\ndestination = ['twin']\n";
    folder.load(&(keys.to_owned() + &probe("a", "first", "do", ""))).exits(0);
    let columns = folder.query("out.db", "SELECT name, type, \"notnull\" FROM pragma_table_info('t')");
    assert_eq!(
        columns,
        ["id|TEXT|0", "do|TEXT|0", "n|INTEGER|1", "m|VARCHAR(4)|0", "twin|INTEGER|0", "a|TEXT|0"]
    );
}

#[test]
fn mistakes_point_at_their_line_before_anything_is_written() {
    let folder = Folder::with("in.csv", PEOPLE);
    for (keys, parts) in [
        (
            "transform = [{ plugin = 'upper', columns = ['citty'] }]",
            ["no column `citty`", "did you mean `city`"],
        ),
        ("source.types.idd = 'int32'", ["no column `idd`", "did you mean `id`"]),
        (
            "transform = [{ plugin = 'upper' }, { plugin = 'lower', columns = ['city'] }]",
            ["upper and lower", "`city`"],
        ),
        (
            "transform = [{ plugin = 'upper', parameters = { start = 1 } }]",
            ["no parameter `start`", "takes none"],
        ),
        (
            "transform = [{ plugin = 'copy', source = ['id', 'city'], destination = ['x'] }]",
            ["given 2 and 1", "copy"],
        ),
        ("source.columns = ['a', 'b']", ["2 names", "3 columns"]),
    ] {
        folder.pump(keys).exits(2).says(&parts).says(&["job.toml:4"]);
        assert_eq!(folder.files(), ["in.csv", "job.toml"]);
    }
    folder.pump("source.types.id = 'uuid'\ndestination.types.id = 'date'").exits(2).says(&["never converts"]);
}
