//! Statements and their results. No pointer that is given to a driver outlives the borrow that it came from.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use super::codes::*;
use super::{Binding, ConnectionHandle, Diagnostic, Handle, OdbcResult, ValueArray, number, until_nul, wide};

pub struct StatementHandle {
    handle: Handle,
    connection: Arc<ConnectionHandle>,
}

/// A column of a result, as the driver describes it.
#[derive(Clone, Default)]
pub struct ResultColumn {
    pub name: String,
    pub sql_type: i16,
    /// The type's name, in lower case.
    pub type_name: String,
    /// The column's width or precision. Zero if that is not known.
    pub size: usize,
    pub digits: i16,
    pub is_nullable: bool,
    pub is_unsigned: bool,
}

impl StatementHandle {
    /// Makes a statement, and waits for its first call.
    fn start(connection: &Arc<ConnectionHandle>, call: impl FnOnce(&Self) -> i16) -> OdbcResult<Self> {
        let handle = Handle::new(connection.handle.api, HANDLE_STMT, Some(&connection.handle))?;
        let statement = Self { handle, connection: connection.clone() };
        statement.wait_for(|| call(&statement))?;
        Ok(statement)
    }

    fn wait_for(&self, call: impl FnOnce() -> i16) -> OdbcResult<bool> {
        self.handle.check(self.connection.wait_for(&self.handle, call))
    }

    fn free(&self, what: u16) {
        // SAFETY: the handle is alive.
        unsafe { call!(self, SQLFreeStmt(what)) };
    }

    /// # Safety
    /// A pointer must be valid until it is taken back.
    unsafe fn set(&self, attribute: i32, value: *mut c_void) -> OdbcResult<bool> {
        // SAFETY: the handle is alive, and the caller vouches for the value.
        unsafe { checked!(self, SQLSetStmtAttrW(attribute, value, 0)) }
    }

    pub fn prepared(connection: &Arc<ConnectionHandle>, sql: &str) -> OdbcResult<Self> {
        let sql = wide(sql);
        // SAFETY: the text ends in a NUL.
        Self::start(connection, |it| unsafe { call!(it, SQLPrepareW(sql.as_ptr(), NTS.into())) })
    }

    /// A statement that has been run as it stands.
    pub fn direct(connection: &Arc<ConnectionHandle>, sql: &str) -> OdbcResult<Self> {
        let sql = wide(sql);
        // SAFETY: the text ends in a NUL.
        Self::start(connection, |it| unsafe { call!(it, SQLExecDirectW(sql.as_ptr(), NTS.into())) })
    }

    /// A statement whose result is the list of tables and views.
    pub fn tables(connection: &Arc<ConnectionHandle>) -> OdbcResult<Self> {
        let (any, kinds) = (null(), wide("TABLE,VIEW"));
        // SAFETY: the text ends in a NUL, and the other filters may be left out.
        let list = |it: &Self| unsafe { call!(it, SQLTablesW(any, 0, any, 0, any, 0, kinds.as_ptr(), NTS)) };
        Self::start(connection, list)
    }

    /// A statement whose result is the list of the database's types.
    pub fn types(connection: &Arc<ConnectionHandle>) -> OdbcResult<Self> {
        // SAFETY: the handle is alive.
        Self::start(connection, |it| unsafe { call!(it, SQLGetTypeInfoW(0)) })
    }

    /// The SQL type that a parameter should have, if the driver can tell.
    pub fn parameter_type(&self, index: usize) -> Option<i16> {
        let (at, mut sql_type) = (index as u16 + 1, 0);
        // SAFETY: each pointer is to a local of the right type.
        let code = unsafe { call!(self, SQLDescribeParam(at, &mut sql_type, &mut 0, &mut 0, &mut 0)) };
        (code == SUCCESS).then_some(sql_type)
    }

    /// Runs the prepared statement for each of the first `rows` rows of `parameters`, and then calls `read`.
    pub fn execute<T, E>(
        &mut self,
        parameters: &mut [ValueArray],
        rows: usize,
        read: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> OdbcResult<Result<T, E>> {
        assert!(parameters.iter().all(|array| array.lengths.len() >= rows));
        let (mut statuses, mut processed) = (vec![PARAM_SUCCESS; if rows > 1 { rows } else { 0 }], 0_usize);
        // SAFETY: all that is bound has `rows` rows, and is taken back below. Drivers may write statuses until
        // the last result has been read.
        let ran = unsafe { self.bind_and_execute(parameters, &mut statuses, &raw mut processed) };
        // Some drivers report a refused row only in its status, and its reason is gone after the next call.
        let has_refusal = statuses.contains(&PARAM_ERROR);
        let ran = ran.and_then(|()| if has_refusal { Err(self.handle.diagnostic()) } else { Ok(()) });
        let answer = ran.map(|()| read(self));
        // This drops any results that are left.
        self.free(CLOSE);
        self.free(RESET_PARAMS);
        if rows == 1 {
            return answer;
        }
        // SAFETY: these take the pointers back.
        unsafe {
            let _ = self.set(ATTR_PARAM_STATUS_PTR, null_mut());
            let _ = self.set(ATTR_PARAMS_PROCESSED_PTR, null_mut());
            let _ = self.set(ATTR_PARAMSET_SIZE, number(1));
        }
        let is_done = |status: &u16| matches!(*status, PARAM_SUCCESS | PARAM_SUCCESS_WITH_INFO);
        if matches!(answer, Ok(Ok(_))) && !(processed == rows && statuses.iter().all(is_done)) {
            // As a refusal, this has the rows tried again in smaller runs, and at last alone.
            let message = "the driver did not run all the rows that it was given".into();
            return Err(Diagnostic { state: "22000".into(), native: 0, message });
        }
        answer
    }

    /// # Safety
    /// The caller must take back all three arguments. With no `statuses` there is one row.
    unsafe fn bind_and_execute(
        &self,
        arrays: &mut [ValueArray],
        statuses: &mut [u16],
        processed: *mut usize,
    ) -> OdbcResult<()> {
        // SAFETY: see above.
        unsafe {
            if !statuses.is_empty() {
                self.set(ATTR_PARAMSET_SIZE, number(statuses.len()))?;
                self.set(ATTR_PARAM_STATUS_PTR, statuses.as_mut_ptr().cast())?;
                self.set(ATTR_PARAMS_PROCESSED_PTR, processed.cast())?;
            }
            for (at, array) in (1..).zip(arrays) {
                let (c_type, (sql_type, size, digits)) = (array.binding.c_type(), array.declared);
                let (data, stride, lengths) =
                    (array.data.as_mut_ptr().cast(), array.stride as isize, array.lengths.as_mut_ptr());
                checked!(
                    self,
                    SQLBindParameter(at, PARAM_INPUT, c_type, sql_type, size, digits, data, stride, lengths)
                )?;
            }
            self.wait_for(|| call!(self, SQLExecute())).map(drop)
        }
    }

    pub fn column_count(&self) -> OdbcResult<usize> {
        let mut count = 0;
        // SAFETY: the pointer is to a local.
        unsafe { checked!(self, SQLNumResultCols(&mut count)) }?;
        Ok(count.max(0) as usize)
    }

    pub fn columns(&self) -> OdbcResult<Vec<ResultColumn>> {
        (1..=self.column_count()? as u16).map(|at| self.column(at)).collect()
    }

    fn column(&self, at: u16) -> OdbcResult<ResultColumn> {
        let (mut it, mut name, mut type_name) = (ResultColumn::default(), [0; 600], [0_u16; 256]);
        let (length, mut nullable, mut unsigned) = (&mut 0, 0, 0);
        // SAFETY: each pointer is to a local of the right type, and the buffers are longer than is stated.
        unsafe {
            let (name, type_name) = (name.as_mut_ptr(), type_name.as_mut_ptr().cast());
            let ResultColumn { sql_type, size, digits, .. } = &mut it;
            checked!(self, SQLDescribeColW(at, name, 512, length, sql_type, size, digits, &mut nullable))?;
            checked!(self, SQLColAttributeW(at, DESC_TYPE_NAME, type_name, 254, length, &mut unsigned))?;
            checked!(self, SQLColAttributeW(at, DESC_UNSIGNED, null_mut(), 0, length, &mut unsigned))?;
        }
        let (name, type_name) = (until_nul(&name), until_nul(&type_name).to_lowercase());
        let size = if it.size >= i32::MAX as usize { 0 } else { it.size };
        let (is_nullable, is_unsigned) = (nullable != 0, unsigned == 1);
        Ok(ResultColumn { name, type_name, size, is_nullable, is_unsigned, ..it })
    }

    /// The rows that the result in hand changed, if the driver knows.
    pub fn row_count(&self) -> OdbcResult<Option<u64>> {
        let mut count = 0;
        // SAFETY: the pointer is to a local.
        unsafe { checked!(self, SQLRowCount(&mut count)) }?;
        Ok(count.try_into().ok())
    }

    /// Moves to the next result, and says whether there is one.
    pub fn next_result(&mut self) -> OdbcResult<bool> {
        // SAFETY: the handle is alive.
        unsafe { checked!(self, SQLMoreResults()) }
    }

    /// Starts to read the result in hand, `rows` at a time, with an array for each of its first columns.
    pub fn cursor(&mut self, arrays: Vec<ValueArray>, rows: usize) -> OdbcResult<Cursor<'_>> {
        assert!(arrays.iter().all(|array| array.lengths.len() >= rows));
        let mut cursor = Cursor { statement: self, arrays, statuses: vec![0; rows], fetched: vec![1] };
        let statement = &*cursor.statement;
        // SAFETY: all this is on the heap, has `rows` rows, and is taken back when the cursor is dropped.
        unsafe {
            if rows > 1 {
                statement.set(ATTR_ROW_ARRAY_SIZE, number(rows))?;
                statement.set(ATTR_ROW_STATUS_PTR, cursor.statuses.as_mut_ptr().cast())?;
                statement.set(ATTR_ROWS_FETCHED_PTR, cursor.fetched.as_mut_ptr().cast())?;
            }
            for (at, array) in (1..).zip(&mut cursor.arrays) {
                let (data, stride, lengths) =
                    (array.data.as_mut_ptr().cast(), array.stride as isize, array.lengths.as_mut_ptr());
                checked!(statement, SQLBindCol(at, array.binding.c_type(), data, stride, lengths))?;
            }
        }
        Ok(cursor)
    }
}

pub struct Cursor<'a> {
    statement: &'a mut StatementHandle,
    arrays: Vec<ValueArray>,
    statuses: Vec<u16>,
    /// The number of rows in hand. It is on the heap, since it must not move.
    fetched: Vec<usize>,
}

impl Cursor<'_> {
    pub fn arrays(&self) -> &[ValueArray] {
        &self.arrays
    }

    /// Fills the arrays, and gives the number of rows: none at the end.
    ///
    /// Unless `may_cancel`, no other thread touches the statement meanwhile.
    pub fn fetch(&mut self, may_cancel: bool) -> OdbcResult<usize> {
        let statement = &*self.statement;
        // SAFETY: the cursor owns all that is bound, and none of it is borrowed.
        let fetch = || unsafe { call!(statement, SQLFetch()) };
        let has_rows = if may_cancel { statement.wait_for(fetch) } else { statement.handle.check(fetch()) }?;
        let rows = if has_rows { self.fetched[0] } else { 0 };
        match self.statuses.get(..rows) {
            Some(statuses) if !statuses.contains(&ROW_ERROR) => Ok(rows),
            _ => Err(statement.handle.diagnostic()),
        }
    }

    /// Reads a value of the rows in hand piece by piece, until it is whole or longer than `limit`. Says
    /// whether it is not NULL.
    pub fn read_whole(
        &self,
        row: usize,
        column: usize,
        binding: Binding,
        limit: usize,
        out: &mut Vec<u8>,
    ) -> OdbcResult<bool> {
        let statement = &*self.statement;
        if self.statuses.len() > 1 {
            // SAFETY: this only moves within the block.
            unsafe { checked!(statement, SQLSetPos(row + 1, 0, 0)) }?;
        }
        out.clear();
        let mut room = binding.fixed_size().unwrap_or(4096);
        while out.len() <= limit {
            let (start, mut left) = (out.len(), 0);
            out.resize(start + room + binding.terminator(), 0);
            let piece = &mut out[start..];
            // SAFETY: the piece is as long as is stated.
            let has_data = statement.handle.check(unsafe {
                let (data, size) = (piece.as_mut_ptr().cast(), piece.len() as isize);
                call!(statement, SQLGetData(column as u16 + 1, binding.c_type(), data, size, &mut left))
            })?;
            let length = if has_data { binding.fixed_size().or(usize::try_from(left).ok()) } else { Some(0) };
            out.truncate(start + length.map_or(room, |length| length.min(room)));
            match length {
                _ if left == NULL_DATA => return Ok(false),
                Some(length) if length <= room => break,
                Some(length) => room = (length - room).min(limit).next_multiple_of(2),
                None => room = out.len(),
            }
        }
        Ok(true)
    }
}

impl Drop for Cursor<'_> {
    fn drop(&mut self) {
        self.statement.free(UNBIND);
        if self.statuses.len() > 1 {
            // SAFETY: these take the pointers back.
            unsafe {
                let _ = self.statement.set(ATTR_ROW_STATUS_PTR, null_mut());
                let _ = self.statement.set(ATTR_ROWS_FETCHED_PTR, null_mut());
                let _ = self.statement.set(ATTR_ROW_ARRAY_SIZE, number(1));
            }
        }
    }
}
