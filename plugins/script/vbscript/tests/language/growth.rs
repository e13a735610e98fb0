//! Loops that would copy a whole string or array at each turn if the engine took no care.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::support::run;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

/// Counts bytes, which show a copy as a clock would, but are the same on every run.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

const PRELUDE: &str = r#"
    Class Buffer
        Public Text, Cells
        Sub Add(x) : Text = Text & x & "," : End Sub
        Property Get Whole : Whole = Text : End Property
        Property Let Whole(x) : Text = x : End Property
    End Class
    Function Same(x) : Same = x : End Function
    Sub Grow(x) : x = x & part : End Sub
    ReDim a(n) : Set b = New Buffer : b.Cells = a : part = Space(300) : s = ""
    Set d = CreateObject("Scripting.Dictionary")
    For i = 0 To n : d(i) = i : list = list & "ЖA," : Next"#;

#[test]
fn four_times_the_turns_copy_about_four_times_as_much() {
    for step in [
        "s = s & part",
        "s = s & part & Same(i)",
        "s = s + part + part",
        "s = s & ChrB(i Mod 256)",
        "s = s & part : last = s",
        "Grow s",
        "Grow a(0)",
        "b.Add part",
        "b.Text = b.Text & part",
        "b.Whole = b.Whole & part & i",
        "a(0) = a(0) & part : x = Right(a(0), 1)",
        "d(0) = d(0) & part & ChrW(1046)",
        "a(i) = a(i - 1)",
        "b.Cells(i) = i",
        "ReDim Preserve a(UBound(a) + 1)",
        "x = d.Keys()(i) + d.Items()(i)",
        r#"x = InStr(3 * i - 2, list, "жa", 1) + InStrRev(list, "жa", 3 * i, 1) + InStrB(i, list, ",")"#,
    ] {
        let [few, many] = [1000, 4000].map(|turns| {
            let checks = "x = Len(s) + UBound(a) + UBound(b.Cells)";
            ALLOCATED.set(0);
            run(&format!("n = {turns}{PRELUDE}\nFor i = 1 To n : {step} : {checks} : Next")).unwrap();
            ALLOCATED.get()
        });
        assert!(many < 7 * few, "{step}: {few} bytes, then {many}");
    }
}
