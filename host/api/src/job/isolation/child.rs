//! The child's end of isolated work.

use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::{io, thread};

use dtspump_core::caller::CallerResponse;
use dtspump_core::crash::CrashRecord;
use dtspump_core::error::catching;
use dtspump_core::os;
use dtspump_pump::STACK_BYTES;
use dtspump_runtime::keys::with_key_names;

use super::Work;
use super::wire::{self, Assignment, ToChild, ToParent};

/// Does the work for which an [`Isolation`](crate::Isolation) has started this process.
///
/// It takes over standard input and output and the signals of a crash, and kills the process if the parent dies.
/// When it returns, the process should end with the code 0.
pub fn serve_isolated_run() -> io::Result<()> {
    let (mut channel, record_file) = os::connect_to_parent()?;
    let ToChild::Start(assignment) = wire::receive(&mut channel)? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let Assignment { version, record_segment, streams, key_names, work } = *assignment;
    if version != wire::VERSION {
        return Err(io::Error::other("the parent has another version"));
    }
    CrashRecord::open(record_file, record_segment)?.activate();
    let cancel = Arc::default();
    if let Some(streams) = streams {
        streams.adopt()?;
        // Ctrl-C also ends the program that fills standard input, which must not look like the end of the rows.
        os::set_on_interrupt(&cancel)?;
    }
    wire::send(&mut channel, &mut ToParent::Started)?;

    let (answers, answer_receiver) = mpsc::channel();
    let (mut message_channel, mut result_channel) = (channel.try_clone()?, channel.try_clone()?);
    let exchange = Box::new(move |message| {
        let sent = wire::send(&mut message_channel, &mut ToParent::Message(message));
        sent.ok().and_then(|()| answer_receiver.recv().ok()).unwrap_or(CallerResponse::Stop)
    });
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    let work_cancel = cancel.clone();
    let worker = thread::Builder::new().name("dtspump".into()).stack_size(STACK_BYTES).spawn(move || {
        let is_check = matches!(work, Work::CheckPlugin { .. });
        let perform = || catching(|| work.perform(exchange, work_cancel)).map_err(Into::into);
        let result = with_key_names(Arc::new(key_names), perform);
        os::flush_c_streams();
        IS_DONE.store(true, Ordering::SeqCst);
        let _ = wire::send(&mut result_channel, &mut ToParent::Finished(result));
        if is_check {
            // The check may have left the plugin in a state that its exit handlers would not survive.
            os::exit_at_once(0);
        }
        result_channel.shutdown(Shutdown::Read)
    })?;

    loop {
        match wire::receive(&mut channel) {
            Ok(ToChild::Response(answer)) => _ = answers.send(answer),
            Ok(ToChild::Cancel) => cancel.store(true, Ordering::SeqCst),
            // The work is done, or the parent has died.
            Ok(ToChild::Start(_)) | Err(_) => break,
        }
    }
    if !IS_DONE.load(Ordering::SeqCst) {
        dtspump_core::files::remove_unfinished_files();
        os::kill_self_and_descendants();
    }
    let _ = worker.join();
    Ok(())
}
