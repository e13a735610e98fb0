//! `IDTSHostServices`: the log, and what a transform may know of the run.

use std::ffi::{CString, c_char};
use std::rc::Rc;
use std::sync::atomic::Ordering;

use dtspump_plugin::com::{Class, Com, Face, enter, hand_over, wide_text};
use dtspump_plugin::com_vtable;
use dtspump_plugin::sys::*;

use super::Context;
use super::messages::Journal;

pub(super) struct Services {
    journal: Rc<Journal>,
    records: Com<IDTSErrorRecords>,
    folder: CString,
    context: Context,
}

impl Services {
    pub fn new(context: &Context, records: Com<IDTSErrorRecords>, journal: Rc<Journal>) -> Self {
        // A C author joins it to a name with a slash, so empty text would lead to the root.
        let folder = match context.base_folder.as_os_str().as_encoded_bytes() {
            [] => c".".into(),
            bytes => CString::new(bytes).unwrap_or_default(),
        };
        Self { journal, records, folder, context: context.clone() }
    }
}

// SAFETY: each face is made for this type.
unsafe impl Class for Services {
    const FACES: &[Face] = &[
        Face::new(
            &com_vtable!(IDTSHostServicesVtbl for Services, 0, {
                Log: log,
                GetErrorRecords: error_records,
                GetPackageFolder: package_folder,
                IsPreview: is_preview,
                IsCancelled: is_cancelled,
            }),
            &[IID_IDTSHostServices],
        ),
        Face::new(
            &com_vtable!(IDTSObjectFactoryVtbl for Services, 1, { CreateObject: create_object }),
            &[IID_IDTSObjectFactory],
        ),
    ];
}

fn answer(yes: bool) -> HRESULT {
    if yes { S_OK } else { S_FALSE }
}

unsafe extern "C" fn log(this: *mut IDTSHostServices, level: DTSLogLevel, text: LPCOLESTR) -> HRESULT {
    // SAFETY: this is a slot of the first face, and the text is null or ends in a NUL.
    unsafe {
        enter::<Services, 0>(this, |services| {
            let line = (level.min(DTSLogLevel_Error), wide_text(text));
            services.journal.write(|messages| messages.log.push(line));
            S_OK
        })
    }
}

unsafe extern "C" fn error_records(this: *mut IDTSHostServices, out: *mut *mut IDTSErrorRecords) -> HRESULT {
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe { enter::<Services, 0>(this, |services| hand_over(out, || services.records.clone().into_raw())) }
}

unsafe extern "C" fn package_folder(this: *mut IDTSHostServices, out: *mut *const c_char) -> HRESULT {
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe { enter::<Services, 0>(this, |services| hand_over(out, || services.folder.as_ptr())) }
}

unsafe extern "C" fn is_preview(this: *mut IDTSHostServices) -> HRESULT {
    // SAFETY: this is a slot of the first face.
    unsafe { enter::<Services, 0>(this, |services| answer(services.context.preview)) }
}

unsafe extern "C" fn is_cancelled(this: *mut IDTSHostServices) -> HRESULT {
    // SAFETY: this is a slot of the first face.
    unsafe {
        enter::<Services, 0>(this, |services| answer(services.context.cancelled.load(Ordering::Relaxed)))
    }
}

unsafe extern "C" fn create_object(
    this: *mut IDTSObjectFactory,
    name: LPCOLESTR,
    out: *mut *mut IDispatch,
) -> HRESULT {
    // SAFETY: this is a slot of the second face, and the caller keeps to the header.
    unsafe {
        hand_over(out, std::ptr::null_mut);
        enter::<Services, 1>(this, |services| {
            let object = services.context.factory.as_ref().and_then(|create| create(&wide_text(name)));
            object.map_or(E_INVALIDARG, |object| hand_over(out, || object.into_raw()))
        })
    }
}
