//! Errors, and the places that they name.

use crate::support::run;

/// Each case is a script, its error's number, and that error's line and column.
fn assert_errors(cases: &[(&str, i32, u32, u32)]) {
    for &(source, number, line, column) in cases {
        let error = run(source).expect_err(source);
        let position = error.position.expect(source);
        assert_eq!(
            (error.number, position.line, position.column),
            (number, line, column),
            "{source}: {error}"
        );
    }
}

#[test]
fn syntax_errors_have_their_number_and_place() {
    assert_errors(&[
        ("x = \n", 1023, 1, 5),
        ("x = 1\r\ny = \"open", 1033, 2, 5),
        ("x = 1\ry = (2", 1006, 2, 7),
        ("x = 1 2", 1025, 1, 7),
        ("x = \"é\" @", 1032, 1, 9),
        ("x = 1 _ ' why\n+ 2", 1032, 1, 7),
        ("x = 1e999", 1031, 1, 5),
        ("x = #13/13/2020#", 1002, 1, 5),
        ("If x\nEnd If", 1017, 1, 5),
        ("If x Then\n  y = 1\n", 1014, 3, 1),
        ("For i = 1 To 2\nLoop", 1020, 2, 1),
        ("For i = 1 To 2\nNext i", 1025, 2, 6),
        ("Next", 1055, 1, 1),
        ("Sub A\nEnd Function", 1016, 2, 5),
        ("Sub A\nSub B\nEnd Sub", 1002, 2, 1),
        ("Sub A\nExit Function\nEnd Sub", 1039, 2, 6),
        ("While x\nExit Do\nWend", 1039, 2, 6),
        ("Show(1, 2)", 1044, 1, 1),
        ("Dim a As Integer", 1025, 1, 7),
        ("Dim a, b\nDim A", 1041, 2, 5),
        ("Function F(a)\nDim a\nEnd Function", 1041, 2, 5),
        ("Dim end", 1010, 1, 5),
        ("Dim a(n)", 1026, 1, 7),
        ("Const a = 1 + 2", 1045, 1, 11),
        ("On Error GoTo handler", 1002, 1, 15),
        ("x = 1\nOption Explicit", 1024, 2, 1),
        ("Property Get P\nEnd Property", 1048, 1, 1),
        ("Class C\nProperty Let P\nEnd Property\nEnd Class", 1054, 2, 1),
        ("Class C\nProperty Get P(i)\nEnd Property\nProperty Let P(v)\nEnd Property\nEnd Class", 1051, 4, 14),
        ("Class C\nSub Class_Initialize(a)\nEnd Sub\nEnd Class", 1053, 2, 5),
    ]);
}

#[test]
fn run_time_errors_have_their_number_and_place() {
    assert_errors(&[
        ("x = 1\ny = x / 0", 11, 2, 7),
        ("x = 1 + _\n\n   CInt(\"a\")", 13, 3, 4),
        ("Sub Inner\n  Err.Raise 1000\nEnd Sub\nInner", 1000, 2, 7),
        ("Option Explicit\nDim a\na = b", 500, 3, 5),
        ("Dim a(1)\na(2) = 0", 9, 2, 1),
        ("Const c = 1\nc = 2", 501, 2, 1),
        ("Missing 1", 13, 1, 1),
        ("x.Name = 1", 424, 1, 3),
        ("Set x = 1", 424, 1, 9),
        ("x = Nothing", 91, 1, 5),
        ("Set x = New Missing", 506, 1, 13),
        ("x = .Name", 505, 1, 5),
        ("Sub A(x)\nEnd Sub\nA", 450, 3, 1),
        ("\nExecute \"x = 1\" & vbLf & \"x = 1 / 0\"", 11, 2, 1),
        ("\n\nx = Eval(\"1 +\")", 1002, 3, 5),
        ("With 1\nEnd With", 424, 1, 6),
        ("Option Explicit\nDim x : Set x = New Missing", 500, 2, 21),
        ("Option Explicit\nDim x : Set x = New Missing : Execute x", 500, 2, 21),
    ]);
}

#[test]
fn messages_say_what_to_mend() {
    for (source, words) in [
        ("x = CDate(\"04/07/2031\")", "`locale`"),
        ("x = CDbl(\"3,5\")", "`locale`"),
        ("x = CLng(\"12 kg\")", "\"12 kg\" is not a number"),
        ("x = Trimm(\"a\")", "'Trimm'"),
        ("x = Left(\"a\", -1)", "argument 2 is -1"),
        ("file.Close", "'file.Close'"),
        ("Function F\nIf x Then\nEnd Function", "opens on line 2"),
    ] {
        let message = run(source).expect_err(source).to_string();
        assert!(message.contains(words), "{message}");
    }
}
