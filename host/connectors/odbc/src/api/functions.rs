//! The driver manager's functions.

use std::error::Error;
use std::ffi::c_void;
use std::sync::OnceLock;

use dtspump_core::os::libraries::ODBC_MANAGER;
use libloading::Library;

type Pointer = *mut c_void;

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        #[allow(non_snake_case, reason = "these are the names of the symbols")]
        pub struct DriverManager {
            $(pub(super) $name: unsafe extern "system" fn($($argument),*) -> i16,)*
        }

        fn load(file: &str) -> Result<DriverManager, libloading::Error> {
            // SAFETY: this is the system's driver manager, which is never closed, and these are its signatures.
            unsafe {
                let library = Box::leak(Box::new(Library::new(file)?));
                Ok(DriverManager { $($name: *library.get(stringify!($name))?,)* })
            }
        }

        #[cfg(test)]
        const SIGNATURES: &[(&str, &[usize])] = &[$((stringify!($name), &[$(size_of::<$argument>()),*])),*];
    };
}

functions! {
    SQLAllocHandle(i16, Pointer, *mut Pointer);
    SQLBindCol(Pointer, u16, i16, Pointer, isize, *mut isize);
    SQLBindParameter(Pointer, u16, i16, i16, i16, usize, i16, Pointer, isize, *mut isize);
    SQLCancel(Pointer);
    SQLColAttributeW(Pointer, u16, u16, Pointer, i16, *mut i16, *mut isize);
    SQLDescribeColW(Pointer, u16, *mut u16, i16, *mut i16, *mut i16, *mut usize, *mut i16, *mut i16);
    SQLDescribeParam(Pointer, u16, *mut i16, *mut usize, *mut i16, *mut i16);
    SQLDisconnect(Pointer);
    SQLDriverConnectW(Pointer, Pointer, *const u16, i16, *mut u16, i16, *mut i16, u16);
    SQLEndTran(i16, Pointer, i16);
    SQLExecDirectW(Pointer, *const u16, i32);
    SQLExecute(Pointer);
    SQLFetch(Pointer);
    SQLFreeHandle(i16, Pointer);
    SQLFreeStmt(Pointer, u16);
    SQLGetConnectAttrW(Pointer, i32, Pointer, i32, *mut i32);
    SQLGetData(Pointer, u16, i16, Pointer, isize, *mut isize);
    SQLGetDiagRecW(i16, Pointer, i16, *mut u16, *mut i32, *mut u16, i16, *mut i16);
    SQLGetInfoW(Pointer, u16, Pointer, i16, *mut i16);
    SQLGetTypeInfoW(Pointer, i16);
    SQLMoreResults(Pointer);
    SQLNumResultCols(Pointer, *mut i16);
    SQLPrepareW(Pointer, *const u16, i32);
    SQLRowCount(Pointer, *mut isize);
    SQLSetConnectAttrW(Pointer, i32, Pointer, i32);
    SQLSetEnvAttr(Pointer, i32, Pointer, i32);
    SQLSetPos(Pointer, usize, u16, u16);
    SQLSetStmtAttrW(Pointer, i32, Pointer, i32);
    SQLTablesW(Pointer, *const u16, i16, *const u16, i16, *const u16, i16, *const u16, i16);
}

/// Opens the driver manager on first use. The error is the system's reason.
pub fn manager() -> Result<&'static DriverManager, &'static str> {
    static MANAGER: OnceLock<Result<DriverManager, String>> = OnceLock::new();
    let reason = |error: libloading::Error| error.source().map_or(error.to_string(), ToString::to_string);
    MANAGER.get_or_init(|| load(ODBC_MANAGER).map_err(reason)).as_ref().map_err(String::as_str)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    #[ignore = "needs unixODBC's headers"]
    fn signatures_and_codes_are_those_of_the_headers() {
        let mut check = String::from(
            "#include <sqlext.h>
             template <class... A> constexpr long sizes(SQLRETURN (*)(A...)) {
                 long digits = 0;
                 ((digits = digits * 10 + sizeof(A)), ...);
                 return digits;
             }
             static_assert(sizeof(SQLWCHAR) == 2);\n",
        );
        for (name, sizes) in super::SIGNATURES {
            let digits: String = sizes.iter().map(usize::to_string).collect();
            check += &format!("static_assert(sizes({name}) == {digits});\n");
        }
        // SQL Server's own types are in the header of its driver.
        let codes = include_str!("codes.rs").lines().filter_map(|line| line.strip_prefix("pub const "));
        for code in codes.filter(|code| !code.starts_with("SS_")) {
            let (name, value) = (code.split_once(':').unwrap().0, code.split_once('=').unwrap().1);
            check += &format!("static_assert(SQL_{name} == {});\n", value.trim_end_matches(';'));
        }
        let file = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
        std::fs::write(&file, check).unwrap();
        let output =
            Command::new("c++").args(["-std=c++17", "-fsyntax-only"]).arg(file.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
