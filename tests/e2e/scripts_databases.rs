//! `ADODB.Connection` and `DTS.Package`.

use crate::support::{Folder, Outcome};

fn shop() -> Folder {
    let folder = Folder::with("in.csv", "id\n1\n2\n");
    folder.sql(
        "shop.db",
        "CREATE TABLE items (id INTEGER UNIQUE, name TEXT); INSERT INTO items VALUES (1, 'pen'), (2, NULL)",
    );
    folder
}

fn run(folder: &Folder, script: &str, destination: &str, arguments: &[&str]) -> Outcome {
    let ends = format!(
        "connections.shop = 'shop.db'\n[[task]]\nsource.file = 'in.csv'\ndestination = {destination}"
    );
    folder.run_with(&format!("{ends}\ntransform = [{{ plugin = '{script}' }}]"), arguments)
}

fn run_vbs(folder: &Folder, body: &str, destination: &str, arguments: &[&str]) -> Outcome {
    let open = "Set db = CreateObject(\"ADODB.Connection\")\ndb.Open \"shop\"";
    folder
        .write("a.vbs", format!("{open}\nFunction Main()\n{body}\nMain = DTSTransformStat_OK\nEnd Function"));
    run(folder, "a.vbs", destination, arguments)
}

const FILE: &str = "{ file = 'out.csv' }";
const TABLE: &str = "{ connection = 'shop', table = 'loaded' }";

#[test]
fn a_recordset_is_walked_in_both_languages() {
    let folder = shop();
    let body = r#"Set rs = db.Execute("SELECT * FROM items WHERE id >= " & DTSSource("id"))
        Do Until rs.EOF
            said = said & rs("ID") & rs.Fields(1).Name & rs.Fields.Item("name").Value & rs.Fields.Count
            rs.MoveNext
        Loop
        all = db.Query("SELECT * FROM items WHERE id < ?", 9).GetRows()
        DTSDestination("a") = said & all(1, 0) & all(0, 1) & UBound(all, 2)"#;
    run_vbs(&folder, body, FILE, &[]).exits(0);
    assert_eq!(folder.read("out.csv"), "a\n1namepen22name2pen21\n2name2pen21\n");

    let script = "function Main() { var db = new ActiveXObject('ADODB.Connection'), said = ''; db.Open('shop.db');
        for (var rs = db.Execute('SELECT * FROM items'); !rs.EOF; rs.MoveNext()) said += rs.Fields('name').Value;
        try { db.Execute('SELECT nothing_here') } catch (e) { said += /no such column/.test(e.description) }
        db.Close(); DTSDestination('a') = said + db.State; return DTSTransformStat_OK }";
    run(folder.write("a.js", script), "a.js", FILE, &[]).exits(0);
    assert_eq!(folder.read("out.csv"), "a\npennulltrue0\npennulltrue0\n");
}

#[test]
fn transactions_are_kept_or_undone_and_a_preview_keeps_none() {
    let body = r#"db.BeginTrans
        db.Query "INSERT INTO items VALUES (10 + ?, 'new')", DTSSource("id")
        If DTSSource("id") = "1" Then db.CommitTrans Else db.RollbackTrans
        DTSDestination("a") = db.Execute("SELECT count(*) FROM items")(0)"#;
    for destination in [FILE, TABLE] {
        let folder = shop();
        run_vbs(&folder, body, destination, &["--preview"]).exits(0).counts([2, 2, 0, 0]);
        assert_eq!(folder.query("shop.db", "SELECT id FROM items"), ["1", "2"]);
        run_vbs(&folder, body, destination, &[]).exits(0);
        assert_eq!(folder.query("shop.db", "SELECT id FROM items"), ["1", "2", "11"]);
    }
    run_vbs(&shop(), "db.Execute \"DELETE FROM items; COMMIT\"\nDTSDestination(1) = 1", FILE, &["--preview"])
        .exits(1)
        .says(&["CommitTrans"]);
}

#[test]
fn a_rollback_never_takes_written_rows_in_silence() {
    let body = "If DTSSource(1) = \"1\" Then db.BeginTrans Else db.RollbackTrans\nDTSDestination(\"a\") = 1";
    run_vbs(&shop(), body, TABLE, &[]).exits(1).says(&["cannot be undone alone", "nothing was committed"]);
}

#[test]
fn a_script_runs_another_package() {
    let folder = shop();
    let inner = "variables.Day = ''\n[[task]]\nsource.file = 'in.csv'\ndestination.file = '${Day}.csv'";
    let body = r#"Set inner = CreateObject("DTS.Package")
        inner.LoadFromStorageFile "inner.toml", ""
        inner.GlobalVariables("Day").Value = "day" & DTSSource("id")
        inner.Execute
        DTSDestination("a") = inner.GlobalVariables("Day")"#;
    run_vbs(folder.write("inner.toml", inner), body, FILE, &["--preview"]).exits(0);
    assert!(!folder.path("day1.csv").exists());
    run_vbs(&folder, body, FILE, &[]).exits(0);
    assert_eq!([folder.read("out.csv"), folder.read("day2.csv")], ["a\nday1\nday2\n", "id\n1\n2\n"]);

    let script =
        "function Main() { var p = new ActiveXObject('DTS.Package'); p.LoadFromStorageFile('job.toml', '');
        p.Execute(); DTSDestination(1) = 1; return DTSTransformStat_OK }";
    run(folder.write("a.js", script), "a.js", FILE, &[]).exits(1).says(&["only 8 deep"]);
}
