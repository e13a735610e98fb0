//! A load is killed at random moments and resumed, and must end as an unbroken run does.

use std::thread;
use std::time::Instant;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::postgres_server::PostgresServer;
use crate::support::{Folder, Outcome, wait_until};

/// It has a header, a footer, failed rows, totals in variables, and groups that SkipInsert carries from
/// the same source row that writes the last group.
const SCRIPT: &str = r#"
Dim isSecondPass
Function PreSourceMain()
    DTSGlobalVariables("Sum") = 0
    DTSDestination("id") = 0
    PreSourceMain = DTSTransformStat_OK
End Function
Function Main()
    id = CLng(DTSSource("id"))
    If id Mod 3 = 0 And Not isSecondPass Then
        isSecondPass = True
        DTSDestination("id") = id
        DTSDestination("total") = DTSGlobalVariables("Sum")
        Main = DTSTransformStat_OK Or DTSTransformStat_SkipFetch
    Else
        isSecondPass = False
        DTSGlobalVariables("Sum") = DTSGlobalVariables("Sum") + id
        DTSDestination("note") = DTSDestination("note") & id & " "
        Main = DTSTransformStat_SkipInsert
    End If
End Function
Function BatchCompleteMain()
    DTSGlobalVariables("Sum") = DTSGlobalVariables("Sum") + 1
    BatchCompleteMain = DTSTransformStat_OK
End Function
Function PostSourceMain()
    DTSDestination("id") = -1
    PostSourceMain = DTSTransformStat_OK
End Function"#;

const TABLE: &str =
    "DROP TABLE IF EXISTS t; CREATE TABLE t (id INTEGER CHECK (id % 97 <> 5), total INTEGER, note TEXT)";

struct Load<'a> {
    folder: Folder,
    server: Option<&'a PostgresServer>,
}

impl<'a> Load<'a> {
    /// With no script, the rows are copied on every core.
    fn new(server: Option<&'a PostgresServer>, has_script: bool) -> Self {
        let note = if has_script { String::new() } else { "n".repeat(200) };
        let row =
            |id: u32| if id.is_multiple_of(61) { "x,0,\n".to_owned() } else { format!("{id},0,{note}\n") };
        let folder =
            Folder::with("in.csv", format!("id,total,note\n{}", (1..3000).map(row).collect::<String>()));
        let transform = if has_script { "transform = [{ plugin = 'a.vbs' }]" } else { "" };
        let package = format!(
            "connections.db = '{}'\n[[task]]\nsource.file = 'in.csv'\ndestination = {{ connection = 'db', table = 't' }}\n\
             batch_size = {}\nmax_errors = 'unlimited'\nrejects = 'r.csv'\n{transform}",
            server.map_or("out.db".into(), PostgresServer::url),
            if has_script { 40 } else { 110 },
        );
        folder.write("a.vbs", SCRIPT).write("job.toml", package);
        Self { folder, server }
    }

    fn query(&self, sql: &str) -> Vec<String> {
        self.server.map_or_else(|| self.folder.query("out.db", sql), |server| server.query(sql))
    }

    fn reset(&self) {
        TABLE.split(';').for_each(|statement| drop(self.query(statement)));
    }

    fn resume(&self) -> std::process::Child {
        self.folder.command(&["run", "job.toml", "--resume", "--quiet"]).spawn().unwrap()
    }

    fn finish(&self) -> Outcome {
        self.resume().wait_with_output().unwrap().into()
    }

    fn result(&self) -> (Vec<String>, [String; 2]) {
        (
            self.query("SELECT * FROM t ORDER BY id"),
            ["r.csv", "r.csv.errors.jsonl"].map(|name| self.folder.read(name)),
        )
    }

    fn survives(&self, kills: u32) {
        self.reset();
        let started = Instant::now();
        self.finish().exits(0);
        let (unbroken, expected) = (started.elapsed(), self.result());
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
        let mut killed = 0;
        while killed < kills {
            self.reset();
            for attempt in 0.. {
                let mut child = self.resume();
                // Later attempts get longer, so that a busy machine still comes to an end.
                let share = f64::from(random.next_u32() % 1000) / 1000.0 * (0.3 + 0.03 * f64::from(attempt));
                thread::sleep(unbroken.mul_f64(share));
                child.kill().unwrap();
                let outcome = Outcome::from(child.wait_with_output().unwrap());
                assert!(matches!(outcome.code, None | Some(0)), "{outcome:?}");
                killed += u32::from(outcome.code.is_none());
                if self.settled_count() >= expected.0.len() {
                    break;
                }
            }
            // A run that was killed with only its last, empty commit to go still has its checkpoint.
            if self.has_checkpoint() {
                self.finish().exits(0);
            }
            assert!(self.result() == expected, "after {killed} kills");
        }
    }

    /// The rows in the table, once the server has dealt with the killed client's last words.
    fn settled_count(&self) -> usize {
        let lock = if self.server.is_some() { "LOCK t; " } else { "" };
        self.query(&format!("{lock}SELECT count(*) FROM t"))[0].parse().unwrap()
    }

    fn has_checkpoint(&self) -> bool {
        let sql = match self.server {
            Some(_) => "SELECT 1 FROM _dtspump_checkpoint",
            None => "SELECT 1 FROM sqlite_schema WHERE name = '_dtspump_checkpoint'",
        };
        !self.query(sql).is_empty()
    }
}

#[test]
fn sqlite_survives_100_kills() {
    Load::new(None, true).survives(60);
    Load::new(None, false).survives(40);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_survives_100_kills_and_a_stopped_server() {
    let server = PostgresServer::new();
    Load::new(Some(&server), false).survives(40);
    let load = Load::new(Some(&server), true);
    load.survives(60);

    let expected = load.result();
    load.reset();
    server.query(
        "CREATE FUNCTION stall() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END' LANGUAGE plpgsql;
         CREATE TRIGGER stall BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 1500) EXECUTE FUNCTION stall()",
    );
    let child = load.resume();
    wait_until(|| !server.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'").is_empty());
    server.stop();
    Outcome::from(child.wait_with_output().unwrap())
        .exits(1)
        .says(&["committed before the stop", "--resume"]);
    server.start();
    server.query("DROP TRIGGER stall ON t");
    load.finish().exits(0);
    assert!(load.result() == expected);
}
