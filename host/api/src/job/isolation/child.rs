//! The child's end of an isolated run.

use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::{io, thread};

use dtspump_core::caller::Answer;
use dtspump_core::crash::CrashRecord;
use dtspump_core::os;
use dtspump_core::report::Report;
use dtspump_pump::STACK_BYTES;

use super::wire::{self, Down, Up};
use crate::job::engine::work_on;

/// Does the run for which [`Job::isolate`](crate::Job::isolate) has started this process.
///
/// It takes over standard input and output, and kills the process if the parent dies. When it returns, the
/// process should end.
pub fn serve_isolated_run() -> io::Result<()> {
    let (mut socket, record) = os::take_worker_files()?;
    let Down::Order(order) = wire::receive(&mut socket)? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    if order.version != wire::VERSION {
        return Err(io::Error::other("the parent has another version"));
    }
    let record = CrashRecord::from_file(record)?;
    record.keep();
    wire::send(&mut socket, &mut Up::Started)?;

    let (answers, answer_receiver) = mpsc::channel();
    let (mut message_socket, mut end_socket) = (socket.try_clone()?, socket.try_clone()?);
    let exchange = move |message| {
        let sent = wire::send(&mut message_socket, &mut Up::Message(message));
        sent.ok().and_then(|()| answer_receiver.recv().ok()).unwrap_or(Answer::Stop)
    };
    let mut options = order.options();
    options.answer_to(Box::new(exchange), order.wants_rows);
    let cancel = options.cancel.clone();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let report = order.package().map(|package| work_on(&package, &options, order.purpose));
        let report = report.unwrap_or_else(|error| Report::failed(error.into()));
        dtspump_core::crash::note_the_end();
        let _ = wire::send(&mut end_socket, &mut Up::End(report.into()));
        end_socket.shutdown(std::net::Shutdown::Both)
    })?;

    loop {
        match wire::receive(&mut socket) {
            Ok(Down::Answer(answer)) => _ = answers.send(answer),
            Ok(Down::Cancel) => cancel.store(true, Ordering::SeqCst),
            // The run is over, or the parent has died.
            Ok(Down::Order(_)) | Err(_) => break,
        }
    }
    if !record.is_over() {
        dtspump_core::files::remove_unfinished_files();
        os::end_own_group();
    }
    Ok(())
}
