//! Very long, very wide and very many rows.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Folder, Outcome};

/// Pipes `head`, then `count` times `piece`, then `tail` through the command. Gives the most memory in MiB that
/// the command had used before the tail.
fn stream(folder: &Folder, head: &str, piece: &str, count: usize, tail: &str) -> (Outcome, usize) {
    let arguments = ["copy", "-", "/dev/null", "--to", "csv", "--json", "--threads", "2"];
    let mut child = folder.command(&arguments).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    // A refusal closes the pipe early.
    let _ = std::iter::once(head)
        .chain(std::iter::repeat_n(piece, count))
        .try_for_each(|it| input.write_all(it.as_bytes()));
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
    let _ = input.write_all(tail.as_bytes());
    drop(input);
    (child.wait_with_output().unwrap().into(), peak.unwrap_or(0usize) >> 10)
}

#[test]
fn memory_follows_the_widest_row_and_not_the_number_of_rows() {
    let row = format!("1,{}\n", "x".repeat(1 << 20));
    let (outcome, peak) = stream(&Folder::new(), "id,text\n", &row, 200, "");
    outcome.exits(0).counts([200, 200, 0, 0]);
    assert!((1..100).contains(&peak), "{peak} MiB");
}

#[test]
fn a_huge_quoted_field_with_line_ends_is_one_value() {
    let text = format!("id,text\n1,\"{}\"\n2,b\n", "a line, with \"\"quotes\"\"\n".repeat(400_000));
    let folder = Folder::with("in.csv", &text);
    folder.pump("transform = [{ plugin = 'lower', columns = ['text'] }]").exits(0).counts([2, 2, 0, 0]);
    assert!(folder.read("out.csv") == text);
}

#[test]
fn a_record_may_reach_the_limit_and_not_pass_it() {
    let rows = format!("text\n{}", "a\n".repeat(200));
    let record = |tail| stream(&Folder::new(), &rows, &"x".repeat(1 << 20), 256, tail).0;
    record("\n").exits(0).counts([201, 201, 0, 0]);
    record("xx\n").exits(1).says(&["line 202", "256 MiB"]);
}
