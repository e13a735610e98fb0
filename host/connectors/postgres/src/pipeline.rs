//! Runs a statement for each row, all in one round trip.

use std::io;

use bytes::BytesMut;
use dtspump_core::database::{SqlError, SqlResult};
use dtspump_database::StatementBatch;

use super::client::{Client, rows_changed, rows_in};
use super::wire::Body;

/// The refusal of a row that a table has let go without a word.
pub fn dropped() -> SqlError {
    SqlError::refused(
        "the table ignored the row, by a trigger or a rule (a view's trigger that stores it in another table than \
         the view's must return NEW)",
    )
}

/// The two numbers in a row.
fn counts_in(mut row: Body<'_>) -> io::Result<[Option<i64>; 2]> {
    let mut counts = [None; 2];
    for count in counts.iter_mut().take(row.count()?) {
        *count = (row.int()? >= 0).then(|| row.array()).transpose()?.map(i64::from_be_bytes);
    }
    Ok(counts)
}

impl Client {
    /// Runs the statements, and adds to the rows that each has `affected`.
    pub fn run_batch(&mut self, batch: &StatementBatch<'_>, affected: &mut [u64]) -> SqlResult<()> {
        let (messages, mut next) = (self.messages(batch, None)?, batch.rows.start);
        let error = self.pipeline(&messages, |kind, tag| {
            // An empty statement ends in `I`, which has no tag.
            if matches!(kind, b'C' | b'I') && next < batch.rows.end {
                affected[batch.row(next).0] += rows_changed(tag);
                next += 1;
            }
            Ok(())
        })?;
        let row = Some(next).filter(|row| batch.rows.contains(row));
        error.map_or(Ok(()), |error| Err(self.row_failure(&error, row, None)))
    }

    /// Runs the statements, and refuses the first row that is not stored, going by the queries that
    /// [`TableBehavior`](dtspump_database::dialect::postgres::catalog::TableBehavior) has. Says whether `stored`
    /// counted all the rows.
    pub fn store(
        &mut self,
        batch: &StatementBatch<'_>,
        stored: Option<&str>,
        changed: Option<&str>,
    ) -> SqlResult<bool> {
        let changed = changed.unwrap_or("NULL");
        let counts = stored.map(|stored| format!("SELECT ({stored}), ({changed})::int8"));
        let messages = self.messages(batch, counts.as_deref())?;
        let (mut next, mut first_dropped, mut are_near) = (batch.rows.start, None, true);
        // `is_counted` is that of the row whose statement has just ended. The first count follows no row.
        let (mut awaits_count, mut is_counted, mut stored) = (counts.is_some(), true, [None; 2]);
        let error = self.pipeline(&messages, |kind, body| {
            match kind {
                b'D' if awaits_count => {
                    let now = counts_in(Body(body))?;
                    let [near, anywhere] = [0, 1].map(|at| now[at].map(|count| stored[at] < Some(count)));
                    is_counted = near == Some(true) || is_counted && anywhere != Some(false);
                    are_near &= near == Some(true);
                    stored = now;
                    return Ok(());
                }
                b'C' if awaits_count => awaits_count = false,
                b'C' => (awaits_count, is_counted, next) = (counts.is_some(), rows_in(body) > 0, next + 1),
                _ => return Ok(()),
            }
            if !awaits_count && !is_counted {
                first_dropped.get_or_insert(next - 1);
            }
            Ok(())
        })?;
        let row = Some(next).filter(|row| batch.rows.contains(row) && !awaits_count);
        match (error.map(|error| self.row_failure(&error, row, None)), first_dropped) {
            (None | Some(SqlError::Refused(_)), Some(row)) => Err(dropped().at_row(row)),
            (failure, _) => failure.map_or(Ok(are_near), Err),
        }
    }

    /// The messages that run the rows. The query `between` runs before and after each row.
    fn messages(&mut self, batch: &StatementBatch<'_>, between: Option<&str>) -> SqlResult<BytesMut> {
        let mut ready = |sql: &str| {
            let both = self.prepare(sql).and_then(|prepared| Ok((prepared, self.recall(sql)?)));
            both.map_err(|failure| failure.in_database(&self.name))
        };
        let prepared = batch.statements.iter().map(|it| ready(&it.sql)).collect::<Result<Vec<_>, _>>()?;
        let (mut gap, mut scratch) = (BytesMut::new(), Default::default());
        if let Some((query, recall)) = between.map(ready).transpose()? {
            gap = recall;
            query.execute(std::iter::empty(), &mut scratch, &mut gap).map_err(SqlError::refused)?;
        }
        let (mut messages, mut last) = (gap.clone(), None);
        for row in batch.rows.clone() {
            let (choice, values) = batch.row(row);
            let (statement, recall) = &prepared[choice];
            if !recall.is_empty() && (last.replace(choice) != Some(choice) || !gap.is_empty()) {
                messages.extend_from_slice(recall);
            }
            let written = statement.execute(values, &mut scratch, &mut messages);
            written.map_err(|message| SqlError::refused(message).at_row(row))?;
            messages.extend_from_slice(&gap);
        }
        Ok(messages)
    }
}
