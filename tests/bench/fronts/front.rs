//! front PACKAGE ROWS: runs a package. Its streams, if ROWS is not 0, go in Arrow batches.

use std::sync::Arc;

use dtspump::Job;
use dtspump::package::Package;
use dtspump::stream::arrow_array::{Int64Array, RecordBatch, RecordBatchIterator, StringArray};
use dtspump::stream::{Destination, StreamError};

const CITIES: [&str; 4] = ["Lisbon", "Port Elizabeth", "Tromsø", "Lima"];
const BATCH_ROWS: usize = 50_000;

struct Counter(usize);

impl Destination for Counter {
    fn write(&mut self, batch: RecordBatch) -> Result<(), StreamError> {
        self.0 += batch.num_rows();
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, package, rows] = &Vec::from_iter(std::env::args())[..] else { return Err("PACKAGE ROWS".into()) };
    let (package, rows, mut taken) = (Package::load(package)?, rows.parse::<usize>()?, Counter(0));
    let ids = 0..rows.min(BATCH_ROWS);
    let batch = RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from_iter_values(ids.clone().map(|id| id as i64))) as _),
        ("text", Arc::new(StringArray::from_iter_values(ids.map(|id| CITIES[id % 4]))) as _),
    ])?;
    let mut job = Job::new(&package);
    if rows > 0 {
        let batches = (0..rows).step_by(BATCH_ROWS).map(|at| Ok(batch.slice(0, BATCH_ROWS.min(rows - at))));
        job = job
            .source("in", RecordBatchIterator::new(batches, batch.schema()))
            .destination("out", &mut taken);
    }
    if let Some(error) = job.run().failure() {
        return Err(error.to_string().into());
    }
    assert_eq!(taken.0, rows);
    Ok(())
}
