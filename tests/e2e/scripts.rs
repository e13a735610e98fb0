//! What scripts do in either language.

use crate::support::{Folder, Outcome, build_library, project, signal, wait_until};

/// Runs `check` on each language's script, in a folder that also has `in.csv`. It gets the file's name.
pub fn in_both(input: &str, vbscript: &str, jscript: &str, check: impl Fn(&Folder, &str)) {
    for (file, script) in [("t.js", jscript), ("t.vbs", vbscript)] {
        println!("with {file}");
        check(Folder::with("in.csv", input).write(file, script), file);
    }
}

/// One task through one script, with more of the task's keys.
pub fn pump(folder: &Folder, file: &str, keys: &str) -> Outcome {
    folder.pump(&format!("transform = [{{ plugin = '{file}' }}]\n{keys}"))
}

pub fn vb_main(body: &str) -> String {
    format!("Function Main()\n{body}\nMain = DTSTransformStat_OK\nEnd Function\n")
}

pub fn js_main(body: &str) -> String {
    format!("function Main() {{\n{body}\nreturn DTSTransformStat_OK;\n}}\n")
}

/// A row function whose body reads the same in both languages.
fn in_both_alike(input: &str, body: &str, check: impl Fn(&Folder, &str)) {
    in_both(input, &vb_main(body), &js_main(body), check);
}

const COPY: &str = r#"DTSDestination("n") = DTSSource("n")"#;

#[test]
fn copy_needs_only_the_script_to_join_and_split_columns() {
    let vbscript = r#"DTSDestination("name") = DTSSource("first") & " " & DTSSource("LAST")
        parts = Split(DTSSource(3), "/")
        DTSDestination("city") = parts(0)
        DTSDestination.Item("country").Value = UCase(parts(1))"#;
    let jscript = r#"DTSDestination("name") = DTSSource("first") + " " + DTSSource("LAST");
        var parts = DTSSource(3).split("/");
        DTSDestination("city") = parts[0];
        DTSDestination.Item("country").Value = parts[1].toUpperCase();"#;
    in_both("first,last,place\nZoë,Ng,Oslo/no\n", &vb_main(vbscript), &js_main(jscript), |folder, file| {
        folder.dtspump(&["copy", "in.csv", "out.csv", "--transform", file]).exits(0);
        assert_eq!(folder.read("out.csv"), "name,city,country\nZoë Ng,Oslo,NO\n");
    });
}

#[test]
fn a_long_column_that_is_read_again_is_that_of_the_row_in_hand() {
    let vbscript = r#"For i = 1 To Len(DTSSource("a"))
            If Mid(DTSSource("a"), i, 1) = "ж" Then DTSDestination("at") = i & Right(DTSSource("b"), 1)
        Next"#;
    let jscript = r#"for (var i = 0; i < DTSSource("a").length; i++) {
            if (DTSSource("a")[i] == "ж") DTSDestination("at") = i + 1 + DTSSource("b").slice(-1);
        }"#;
    let long = "x".repeat(300);
    let input = format!("a,b\n{long}ж,{long}p\nж{long},{long}q\n");
    in_both(&input, &vb_main(vbscript), &js_main(jscript), |folder, file| {
        pump(folder, file, "").exits(0);
        assert_eq!(folder.read("out.csv"), "at\n301p\n1q\n");
    });
}

#[test]
fn totals_run_across_rows_with_a_header_and_a_footer() {
    let vbscript = r#"Dim total
        Function Emit(text)
            DTSDestination("sum") = text
            Emit = DTSTransformStat_OK
        End Function
        Function PreSourceMain() : PreSourceMain = Emit("start") : End Function
        Function Main() : total = total + CLng(DTSSource("n")) : Main = Emit(total) : End Function
        Function PostSourceMain() : PostSourceMain = Emit("end " & total) : End Function"#;
    let jscript = r#"var total = 0;
        function emit(text) { DTSDestination("sum") = text; return DTSTransformStat_OK; }
        function PreSourceMain() { return emit("start"); }
        function Main() { return emit(total += Number(DTSSource("n"))); }
        function PostSourceMain() { return emit("end " + total); }"#;
    in_both("n\n1\n2\n4\n", vbscript, jscript, |folder, file| {
        pump(folder, file, "").exits(0).counts([3, 3, 0, 0]);
        assert_eq!(folder.read("out.csv"), "sum\nstart\n1\n3\n7\nend 7\n");
    });
}

#[test]
fn state_is_never_split_between_threads() {
    let input = format!("n\n{}", format!("{}\n", "x".repeat(200)).repeat(5_000));
    let body = "count = count + 1\nDTSDestination(\"count\") = count";
    let scripts = ("Dim count\n".to_owned() + &vb_main(body), "var count = 0\n".to_owned() + &js_main(body));
    in_both(&input, &scripts.0, &scripts.1, |folder, file| {
        folder.dtspump(&["copy", "in.csv", "out.csv", "--transform", file, "--threads", "4"]).exits(0);
        assert!(folder.read("out.csv").lines().skip(1).eq((1..=5_000).map(|count| count.to_string())));
    });
}

#[test]
fn validation_skips_and_rejects_rows() {
    let vbscript = r#"Function Transform()
        DTSDestination("n") = DTSSource("n")
        Select Case DTSSource("n")
            Case "skip": Transform = DTSTransformStat_SkipRow
            Case "bad": DTSErrorRecords.Add 1, 0, "not wanted", "check", "", 0 : Transform = DTSTransformStat_Error
            Case Else: Transform = DTSTransformstat_ok
        End Select
        End Function"#;
    let jscript = r#"function Transform() {
        DTSDestination("n") = DTSSource("n");
        switch (DTSSource("n")) {
            case "skip": return DTSTransformStat_SkipRow;
            case "bad": DTSErrorRecords.Add(1, 0, "not wanted", "check", "", 0); return DTSTransformStat_Error;
            default: Transform = DTSTransformstat_ok;
        } }"#;
    in_both("n\na\nskip\nbad\nb\n", vbscript, jscript, |folder, file| {
        pump(folder, file, "max_errors = 1\nrejects = 'bad.csv'").exits(0).counts([4, 2, 1, 1]);
        assert_eq!([folder.read("out.csv"), folder.read("bad.csv")], ["n\na\nb\n", "n\nbad\n"]);
        assert!(folder.read("bad.csv.errors.jsonl").contains("not wanted"));
    });
}

#[test]
fn values_held_back_by_skip_insert_make_no_footer() {
    let body = format!("{COPY}\nMain = DTSTransformStat_SkipInsert");
    let scripts = (format!("Function Main()\n{body}\nEnd Function"), format!("function Main() {{ {body} }}"));
    in_both("n,m\n1,2\n", &scripts.0, &scripts.1, |folder, file| {
        folder
            .pump(&format!("transform = [{{ plugin = '{file}', columns = ['n'] }}]"))
            .exits(0)
            .counts([1, 0, 1, 0]);
        assert_eq!(folder.read("out.csv"), "n,m\n");
    });
}

#[test]
fn one_row_becomes_many() {
    let vbscript = r#"Dim at
        Function Main()
            tags = Split(DTSSource("tags"), ";")
            DTSDestination("tag") = tags(at)
            at = (at + 1) Mod (UBound(tags) + 1)
            If at = 0 Then Main = DTSTransformStat_OK Else Main = DTSTransformStat_SkipFetch
        End Function"#;
    let jscript = r#"let at = 0;
        const Main = () => {
            const tags = DTSSource("tags").split(";");
            DTSDestination("tag") = tags[at];
            at = (at + 1) % tags.length;
            return at ? DTSTransformStat_SkipFetch : DTSTransformStat_OK;
        };"#;
    in_both("id,tags\n1,a;b;c\n2,d\n", vbscript, jscript, |folder, file| {
        pump(folder, file, "").exits(0).counts([2, 2, 0, 0]);
        assert_eq!(folder.read("out.csv"), "tag\na\nb\nc\nd\n");
    });
}

#[test]
fn each_phase_calls_its_function() {
    let phases = [
        "PreSource",
        "",
        "TransFailure",
        "InsertSuccess",
        "InsertFailure",
        "BatchComplete",
        "PostSource",
        "PumpComplete",
    ];
    let (mut vbscript, mut jscript) = (String::new(), String::new());
    for phase in phases {
        let name = format!("{phase}Main");
        let note = |join| {
            let row = "DTSTransformPhaseInfo.CurrentSourceRow";
            format!(
                r#"DTSGlobalVariables("Log").Value = DTSGlobalVariables("Log") {join} " {phase}" {join} {row}"#
            )
        };
        let work = match phase {
            "" => COPY,
            "TransFailure" => r#"DTSDestination("n") = 9"#,
            _ => "",
        };
        vbscript += &format!(
            "Function {name}()\n{}\n{work}\n{name} = DTSTransformStat_OK\nEnd Function\n",
            note("&")
        );
        jscript += &format!("function {name}() {{\n{}\n{work}\nreturn DTSTransformStat_OK\n}}\n", note("+"));
    }
    in_both("n\n1\nx\n1\n2\n", &vbscript, &jscript, |folder, file| {
        folder.sql("out.db", "CREATE TABLE t (n INTEGER UNIQUE)");
        let keys = format!(
            "max_errors = 1\nbatch_size = 2\ntransform = [{{ plugin = '{file}' }}]\n[variables]\nLog = ''"
        );
        let ended = folder.load(&keys).exits(0).counts([4, 3, 0, 1]);
        assert_eq!(
            ended.report()["variables"]["Log"],
            " PreSource0 1 InsertSuccess1 2 TransFailure2 InsertSuccess2 BatchComplete2 3 InsertFailure3 4 \
             InsertSuccess4 PostSource4 BatchComplete4 PumpComplete4"
        );
        assert_eq!(folder.query("out.db", "SELECT n FROM t ORDER BY n"), ["1", "2", "9"]);
    });
}

#[test]
fn mistakes_in_the_script_are_found_before_any_row_moves() {
    in_both_alike("n\n1\n", &format!("{COPY}\nx = = 2"), |folder, file| {
        pump(folder, file, "").exits(2).says(&[&format!("{file}:3:5:"), "x = = 2"]);
        folder.write(file, "");
        pump(folder, file, "").exits(2).says(&["no function `Main` or `Transform`"]);
        pump(folder, &format!("lost-{file}"), "").exits(2).says(&["there is no file", "job.toml:4"]);
        assert!(!folder.path("out.csv").exists());
    });
}

#[test]
fn a_run_time_error_fails_its_row_and_names_its_line() {
    in_both_alike("n\n1\nQ\n3\n", &format!("x = 1\n  {COPY}"), |folder, file| {
        let keys = "destination.types.n = 'int32'\nmax_errors = 1\nrejects = 'bad.csv'";
        pump(folder, file, keys).exits(0).counts([3, 2, 0, 1]);
        let reasons = folder.read("bad.csv.errors.jsonl");
        assert!(reasons.contains(&format!("{file}:3:3:")) && reasons.contains('Q'), "{reasons}");
    });
}

#[test]
fn a_misspelt_column_is_found_by_a_check_unless_the_script_is_ready_for_it() {
    let misspelt = r#"DTSDestination("n") = DTSSource("m")"#;
    in_both_alike("n\n1\n", misspelt, |folder, file| {
        let message = [&*format!("{file}:2:"), "DTSSource has no column \"m\"; it has n"];
        pump(folder, file, "max_errors = 5").exits(2).says(&message);
        folder.dtspump(&["check", "job.toml"]).exits(2).says(&message);
        assert!(!folder.path("out.csv").exists());
    });
    let vbscript = vb_main(&format!("On Error Resume Next\n{COPY}\n{misspelt}"));
    let jscript = js_main(&format!("{COPY}\ntry {{ {misspelt} }} catch (e) {{}}"));
    in_both("n\n1\n", &vbscript, &jscript, |folder, file| {
        pump(folder, file, "").exits(0);
        assert_eq!(folder.read("out.csv"), "n\n1\n");
    });
}

#[test]
fn text_for_a_typed_column_is_read_by_the_locale() {
    let body = r#"DTSDestination("copied") = DTSSource("n")
        DTSDestination("joined") = DTSSource("n") + ""
        DTSDestination(DTSSource("name")) = DTSSource("n")
        DTSDestination("day") = DTSSource("day")"#;
    let input = "n;day;name;copied;joined;picked\n1.234;04.07.2031;picked;;;\n-1.000,5;2031-07-04;picked;;;\n3.5;1.1.2031;picked;;;\n";
    in_both_alike(input, body, |folder, file| {
        let types = "{ copied = 'decimal(9,2)', joined = 'float64', picked = 'money', day = 'date' }";
        let transform = format!("[{{ plugin = '{file}', parameters.locale = 'de-DE' }}]");
        let keys = format!(
            "transform = {transform}\ndestination.types = {types}\nmax_errors = 1\nrejects = 'bad.csv'"
        );
        folder.pump(&keys).exits(0).counts([3, 2, 0, 1]);
        let rows = [",2031-07-04,,1234.00,1234.0,1234.0000", ",2031-07-04,,-1000.50,-1000.5,-1000.5000"];
        assert_eq!(folder.read("out.csv").lines().skip(1).collect::<Vec<_>>(), rows);
        assert!(folder.read("bad.csv.errors.jsonl").contains("is not a number as the locale de-DE"));
    });
}

#[test]
fn an_unset_status_is_an_error_that_says_so() {
    let scripts = (format!("Function Main()\n{COPY}\nEnd Function"), format!("function Main() {{ {COPY} }}"));
    in_both("n\n1\n", &scripts.0, &scripts.1, |folder, file| {
        pump(folder, file, "").exits(1).says(&["Main left its status unset"]);
    });
}

#[test]
fn endless_recursion_and_absurd_nesting_are_errors() {
    in_both_alike("n\n1\n", &format!("{COPY}\nx = Main()"), |folder, file| {
        pump(folder, file, "").exits(1).says(&["Out of stack space"]);
    });
    in_both_alike("n\n1\n", &format!("x = {}1{}", "(".repeat(50_000), ")".repeat(50_000)), |folder, file| {
        pump(folder, file, "").exits(2).says(&[file]);
    });
}

#[test]
fn ctrl_c_stops_an_endless_loop_that_catches_everything() {
    let mark = r#"CreateObject("Scripting.FileSystemObject").CreateTextFile("started").Close()"#;
    let vbscript = vb_main(&format!("{COPY}\nCall {mark}\nOn Error Resume Next\nDo\nLoop"));
    let jscript = js_main(&format!(
        "{COPY}\n{mark}\nfor (;;) try {{ for (;;); }} catch (e) {{}} finally {{ continue }}"
    ));
    in_both("n\n1\n", &vbscript, &jscript, |folder, file| {
        let mut child =
            folder.command(&["copy", "in.csv", "out.csv", "--json", "--transform", file]).spawn().unwrap();
        wait_until(|| folder.path("started").exists());
        signal(&child, "INT");
        wait_until(|| child.try_wait().unwrap().is_some());
        Outcome::from(child.wait_with_output().unwrap()).status("cancelled");
        assert_eq!(folder.files(), ["in.csv", "started", file]);
    });
}

#[test]
fn exact_values_pass_through_locals_and_global_variables() {
    let types = [
        "int64",
        "uint64",
        "decimal(38,4)",
        "decimal(9,2)",
        "money",
        "timestamp",
        "time",
        "timestamptz",
        "uuid",
        "date",
        "float32",
        "bool",
    ];
    let header: Vec<_> = (0..types.len()).map(|index| format!("c{index}")).collect();
    let input = format!(
        "{}\n-9223372036854775807,18446744073709551615,1234567890123456789012345678901234.5678,1.10,\
         922337203685477.5807,9999-12-31 23:59:59.123456789,02:30:00.000000001,2031-03-09 02:30:00.5-09:30,\
         00112233-4455-6677-8899-aabbccddeeff,0001-01-01,0.1,true\n\
         1,2,0.0001,-1234567.89,19.9900,2031-03-09 02:30:00,00:00:00,0001-01-01 00:00:00+00:00,\
         00000000-0000-0000-0000-000000000000,2031-03-09,-2.5,false\n,,,,,,,,,,,\n",
        header.join(",")
    );
    let step = "v = DTSSource(i).Value\nDTSGlobalVariables(\"v\").Value = v\nDTSDestination(i) = DTSGlobalVariables(\"v\").Value";
    let vbscript = vb_main(&format!("For i = 1 To DTSSource.Count\n{step}\nNext"));
    let jscript = js_main(&format!("for (var i = 1; i <= DTSSource.Count; i++) {{\n{step}\n}}"));
    let keys: String =
        header.iter().zip(types).map(|(name, it)| format!("source.types.{name} = '{it}'\n")).collect();
    in_both(&input, &vbscript, &jscript, |folder, file| {
        folder.pump(&keys).exits(0);
        let plain = folder.read("out.csv");
        assert!(plain.contains("1234567890123456789012345678901234.5678"));
        pump(folder, file, &keys).exits(0);
        assert_eq!(folder.read("out.csv"), plain);
    });
}

#[test]
fn a_copied_column_keeps_its_type_under_a_new_name() {
    in_both_alike("n\n7\n", r#"DTSDestination("m") = DTSSource("n")"#, |folder, file| {
        folder.load(&format!("source.types.n = 'int32'\ntransform = [{{ plugin = '{file}' }}]")).exits(0);
        assert_eq!(folder.query("out.db", "SELECT m, typeof(m) FROM t"), ["7|integer"]);
    });
}

#[test]
fn scripts_work_however_they_were_saved() {
    in_both_alike("n\n1\n", r#"DTSDestination("n") = "é""#, |folder, file| {
        let text = folder.read(file).replace('\n', "\r\n");
        let marked = format!("\u{FEFF}{text}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        for bytes in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            pump(folder.write(file, bytes), file, "").exits(0);
            assert_eq!(folder.read("out.csv"), "n\né\n");
        }
        folder.write(file, text.chars().map(|letter| letter as u8).collect::<Vec<_>>());
        pump(folder, file, "").exits(2).says(&["parameter `encoding`", "windows-1252"]);
        folder
            .pump(&format!("transform = [{{ plugin = '{file}', parameters.encoding = 'windows-1252' }}]"))
            .exits(0);
        assert_eq!(folder.read("out.csv"), "n\né\n");
    });
}

#[test]
fn a_date_that_reads_two_ways_needs_a_locale() {
    let vbscript = vb_main(r#"DTSDestination("d") = CDate(DTSSource("d"))"#);
    let jscript = js_main(r#"DTSDestination("d") = new Date(DTSSource("d"))"#);
    in_both("d\n04/07/2031\n", &vbscript, &jscript, |folder, file| {
        pump(folder, file, "").exits(1).says(&["`locale`"]);
        folder.pump(&format!("transform = [{{ plugin = '{file}', parameters.locale = 'en-GB' }}]")).exits(0);
        assert_eq!(folder.read("out.csv"), "d\n2031-07-04\n");
    });
}

#[test]
fn an_engine_takes_an_inline_script_also_as_a_shared_library() {
    let body = r#"DTSDestination("n") = DTSSource("n") + "!""#;
    for (engine, script) in [("jscript", js_main(body)), ("vbscript", vb_main(body))] {
        let library = build_library(&["-p", &format!("dtspump-{engine}"), "--example", engine]);
        for plugin in [engine, library.to_str().unwrap()] {
            let (folder, script) = (Folder::with("in.csv", "n\na\n"), script.replace("Main", "Shout"));
            let parameters = format!("parameters = {{ entry = 'Shout', script = '''{script}''' }}");
            folder.pump(&format!("[[task.transform]]\nplugin = '{plugin}'\n{parameters}")).exits(0);
            assert_eq!(folder.read("out.csv"), "n\na!\n");
        }
    }
}

#[test]
fn the_example_gives_the_same_rows_in_both_languages() {
    let folder = Folder::new();
    for file in ["package.toml", "orders.csv", "lines.vbs", "lines.js"] {
        folder.write(file, std::fs::read(project("examples/scripts").join(file)).unwrap());
    }
    folder.dtspump(&["run", "package.toml"]).exits(0).says(&["order 1003 has no items"]);
    let expected = "order,site,item,quantity\n1001,\"NORTH, Depot\",bolt,12\n1001,\"NORTH, Depot\",nut,12\n\
        1002,\"HARBOUR, Shop\",washer,40\n1004,\"EAST, Depot\",bolt,3\n1004,\"EAST, Depot\",spring,1\n,,total,68\n";
    assert_eq!([folder.read("out-vbscript.csv"), folder.read("out-jscript.csv")], [expected; 2]);
}
