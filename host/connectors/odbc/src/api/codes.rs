//! The numbers of ODBC 3, under their names in `sql.h` and `sqlext.h` less the `SQL_`.

pub const SUCCESS: i16 = 0;
pub const SUCCESS_WITH_INFO: i16 = 1;
pub const NO_DATA: i16 = 100;

pub const HANDLE_ENV: i16 = 1;
pub const HANDLE_DBC: i16 = 2;
pub const HANDLE_STMT: i16 = 3;

pub const NULL_DATA: isize = -1;
pub const NTS: i16 = -3;

pub const ATTR_PARAM_STATUS_PTR: i32 = 20;
pub const ATTR_PARAMS_PROCESSED_PTR: i32 = 21;
pub const ATTR_PARAMSET_SIZE: i32 = 22;
pub const ATTR_ROW_STATUS_PTR: i32 = 25;
pub const ATTR_ROWS_FETCHED_PTR: i32 = 26;
pub const ATTR_ROW_ARRAY_SIZE: i32 = 27;
pub const ATTR_AUTOCOMMIT: i32 = 102;
pub const ATTR_LOGIN_TIMEOUT: i32 = 103;
pub const ATTR_ODBC_VERSION: i32 = 200;
pub const ATTR_CONNECTION_DEAD: i32 = 1209;
pub const OV_ODBC3: usize = 3;

pub const CLOSE: u16 = 0;
pub const UNBIND: u16 = 2;
pub const RESET_PARAMS: u16 = 3;
pub const PARAM_INPUT: i16 = 1;
pub const PARAM_SUCCESS: u16 = 0;
pub const PARAM_ERROR: u16 = 5;
pub const PARAM_SUCCESS_WITH_INFO: u16 = 6;
pub const ROW_ERROR: u16 = 5;
pub const DESC_UNSIGNED: u16 = 8;
pub const DESC_TYPE_NAME: u16 = 14;

pub const DRIVER_NAME: u16 = 6;
pub const DRIVER_VER: u16 = 7;
pub const SERVER_NAME: u16 = 13;
pub const DATABASE_NAME: u16 = 16;
pub const DBMS_NAME: u16 = 17;
pub const IDENTIFIER_CASE: u16 = 28;
pub const IDENTIFIER_QUOTE_CHAR: u16 = 29;
pub const MAX_COLUMN_NAME_LEN: u16 = 30;
pub const TXN_CAPABLE: u16 = 46;
pub const GETDATA_EXTENSIONS: u16 = 81;
pub const IC_UPPER: u32 = 1;
pub const TC_NONE: u32 = 0;
pub const TC_ALL: u32 = 2;
pub const GD_BLOCK: u32 = 4;
pub const GD_BOUND: u32 = 8;

pub const CHAR: i16 = 1;
pub const NUMERIC: i16 = 2;
pub const DECIMAL: i16 = 3;
pub const INTEGER: i16 = 4;
pub const SMALLINT: i16 = 5;
pub const FLOAT: i16 = 6;
pub const REAL: i16 = 7;
pub const DOUBLE: i16 = 8;
pub const VARCHAR: i16 = 12;
pub const TYPE_DATE: i16 = 91;
pub const TYPE_TIME: i16 = 92;
pub const TYPE_TIMESTAMP: i16 = 93;
pub const LONGVARCHAR: i16 = -1;
pub const BINARY: i16 = -2;
pub const VARBINARY: i16 = -3;
pub const LONGVARBINARY: i16 = -4;
pub const BIGINT: i16 = -5;
pub const TINYINT: i16 = -6;
pub const BIT: i16 = -7;
pub const WCHAR: i16 = -8;
pub const WVARCHAR: i16 = -9;
pub const WLONGVARCHAR: i16 = -10;
pub const GUID: i16 = -11;
pub const SS_UDT: i16 = -151;
pub const SS_TIME2: i16 = -154;
pub const SS_TIMESTAMPOFFSET: i16 = -155;

pub const C_SBIGINT: i16 = -25;
