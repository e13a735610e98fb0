//! The rules of the object itself, which need no columns.

use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr;

use dtspump_core::crash::track_calls;
use dtspump_plugin::com::{Bstr, Com, Interface};
use dtspump_plugin::com_call;
use dtspump_plugin::sys::*;
use dtspump_runtime::tracker::{CallTracker, Method};

use super::Trial;
use super::finding::{Finding, Outcome, require};

const INTERFACES: [(&str, IID); 4] = [
    ("IUnknown", IID_IUnknown),
    ("IDTSDataPumpTransform", IID_IDTSDataPumpTransform),
    ("IDTSDataPumpTransform2", IID_IDTSDataPumpTransform2),
    ("IDTSTransformDescription", IID_IDTSTransformDescription),
];

/// A new instance. Nothing here is ever released, so that a wrong count spoils no other check.
struct RawTransform {
    first: *mut IUnknown,
    tracker: CallTracker,
}

impl RawTransform {
    fn new(trial: &Trial<'_>) -> Result<Self, Finding> {
        let tracker = track_calls(&trial.transform.name);
        let made = tracker.during(Method::Create, || trial.transform.class.create());
        let first = made.map_err(|result| Finding::fail(format!("creating it failed (0x{result:08X})")))?;
        Ok(Self { first: first.into_raw().cast(), tracker })
    }

    /// The result of `QueryInterface`, and its pointer, which went in as [`ptr::dangling_mut`].
    fn query(&self, face: *mut IUnknown, id: &IID) -> (HRESULT, *mut IUnknown) {
        let (mut out, _entered) = (ptr::dangling_mut::<c_void>(), self.tracker.enter(Method::QueryInterface));
        // SAFETY: the face is one that the live object gave.
        (unsafe { com_call!(borrow(face), QueryInterface(id, &mut out)) }, out.cast())
    }

    fn face_from(&self, face: *mut IUnknown, id: &IID) -> Option<*mut IUnknown> {
        let (result, found) = self.query(face, id);
        (result >= 0 && !found.is_null() && found.cast() != ptr::dangling_mut::<c_void>()).then_some(found)
    }

    fn face<I: Interface>(&self) -> Option<ManuallyDrop<Com<I>>> {
        // SAFETY: the object has just said that this is its face `I`.
        self.face_from(self.first, &I::IID).map(|face| unsafe { borrow(face.cast()) })
    }

    fn faces(&self) -> Vec<(&'static str, IID, *mut IUnknown)> {
        let found = |(name, id): (&'static str, IID)| Some((name, id, self.face_from(self.first, &id)?));
        INTERFACES.into_iter().filter_map(found).collect()
    }

    fn count_with(&self, method: Method) -> Result<ULONG, Finding> {
        // SAFETY: the object is alive: no caller releases its last reference before its last call.
        let object = unsafe { borrow(self.first) };
        let slot =
            if matches!(method, Method::AddRef) { object.vtable().AddRef } else { object.vtable().Release };
        let slot = slot.ok_or_else(|| Finding::skip("`slots` has to pass first"))?;
        // SAFETY: as above.
        Ok(self.tracker.during(method, || unsafe { slot(self.first) }))
    }

    /// Adds two references, and gives the count before them.
    fn start_counting(&self) -> Result<ULONG, Finding> {
        match [self.count_with(Method::AddRef)?, self.count_with(Method::AddRef)?] {
            [first, second] if first == second => Err(Finding::skip("its AddRef gives no count")),
            [first, second] => {
                require(second == first.wrapping_add(1), format!("AddRef gave {first}, and then {second}"))?;
                Ok(first.wrapping_sub(1))
            }
        }
    }
}

/// # Safety
/// `face` is a live object.
unsafe fn borrow<I: Interface>(face: *mut I) -> ManuallyDrop<Com<I>> {
    // SAFETY: the caller's promise. It is never dropped, so it needs no reference of its own.
    ManuallyDrop::new(unsafe { Com::from_raw(face) }.expect("a live object is not null"))
}

pub fn create(trial: &Trial<'_>) -> Outcome {
    // The host's own steps would trip over a wrong count here, which `query-counts` can name.
    let object = RawTransform::new(trial)?;
    let _ = object.count_with(Method::Release);
    let thrown = trial.transform.class.take_exception();
    thrown.map_or(Ok(()), |text| Err(Finding::fail(format!("Release failed: {text}"))))
}

pub fn class_flags(trial: &Trial<'_>) -> Outcome {
    let unknown = trial.transform.class.flags() & !DTSClassFlag_RowIndependent;
    let failure = format!("0x{unknown:X} in dwFlags is no DTSClassFlag_ value, and may get a meaning");
    require(unknown == 0, failure)
}

pub fn slots(trial: &Trial<'_>) -> Outcome {
    macro_rules! require_slots {
        ($face:expr, $($slot:ident)*) => {
            $(require($face.vtable().$slot.is_some(), concat!("the slot of ", stringify!($slot), " is null"))?;)*
        };
    }
    let object = RawTransform::new(trial)?;
    // SAFETY: this is the face that creating it gave.
    let first = unsafe { borrow(object.first.cast::<IDTSDataPumpTransform>()) };
    require_slots!(first, QueryInterface AddRef Release Initialize ValidateSchema AddVariable OnRowComplete);
    if let Some(second) = object.face::<IDTSDataPumpTransform2>() {
        require_slots!(second, QueryInterface AddRef Release GetTransformServerInfo ProcessPhase);
    } else {
        require_slots!(first, Execute OnTransformComplete);
    }
    Ok(())
}

pub fn query_unknown(trial: &Trial<'_>) -> Outcome {
    require(RawTransform::new(trial)?.face::<IUnknown>().is_some(), "it gave no face for IID_IUnknown")
}

pub fn query_transform(trial: &Trial<'_>) -> Outcome {
    let face = RawTransform::new(trial)?.face::<IDTSDataPumpTransform>();
    require(face.is_some(), "it gave no face for IID_IDTSDataPumpTransform")
}

/// What the plugin answers to ids that nothing has. Each is close to a real one, to catch a partial comparison.
fn ask_for_strangers(trial: &Trial<'_>) -> Result<[(HRESULT, *mut IUnknown); 2], Finding> {
    let (object, real) = (RawTransform::new(trial)?, IID_IDTSDataPumpTransform);
    Ok([IID { Data1: 0x1001_FFFF, ..real }, IID { Data4: [7; 8], ..real }]
        .map(|id| object.query(object.first, &id)))
}

pub fn query_stranger(trial: &Trial<'_>) -> Outcome {
    ask_for_strangers(trial)?.into_iter().try_for_each(|(result, _)| {
        let failure = format!("it gave 0x{result:08X}; compare whole ids, with IsEqualIID");
        require(result == E_NOINTERFACE, failure)
    })
}

pub fn query_clears(trial: &Trial<'_>) -> Outcome {
    let clears = ask_for_strangers(trial)?.iter().all(|(result, face)| *result >= 0 || face.is_null());
    require(clears, "it failed, and did not set *ppvObject to NULL")
}

pub fn query_identity(trial: &Trial<'_>) -> Outcome {
    let object = RawTransform::new(trial)?;
    let identity = object.face_from(object.first, &IID_IUnknown);
    let identity = identity.ok_or_else(|| Finding::skip("`query-unknown` has to pass first"))?;
    object.faces().into_iter().try_for_each(|(name, _, face)| {
        let is_same = object.face_from(face, &IID_IUnknown).is_none_or(|found| found == identity);
        require(is_same, format!("its {name} gives another IUnknown pointer"))
    })
}

pub fn query_symmetry(trial: &Trial<'_>) -> Outcome {
    let object = RawTransform::new(trial)?;
    let faces = object.faces();
    for (from, _, face) in &faces {
        for (to, id, _) in &faces {
            require(object.face_from(*face, id).is_some(), format!("its {from} does not answer to {to}"))?;
        }
    }
    Ok(())
}

pub fn query_counts(trial: &Trial<'_>) -> Outcome {
    let object = RawTransform::new(trial)?;
    let mut count = object.start_counting()?.wrapping_add(2);
    for (name, id) in INTERFACES {
        let face = object.face_from(object.first, &id);
        let before = std::mem::replace(&mut count, object.count_with(Method::AddRef)?);
        let added = i64::from(count) - i64::from(before) - 1;
        // A face at another address may be an object with a count of its own.
        let is_right = added == i64::from(face.is_some()) || added == 0 && face != Some(object.first);
        require(is_right, format!("asking for {name} added {added} references"))?;
    }
    Ok(())
}

pub fn reference_counts(trial: &Trial<'_>) -> Outcome {
    let object = RawTransform::new(trial)?;
    let count = object.start_counting()?;
    let is_shared = || RawTransform::new(trial).is_ok_and(|other| other.first == object.first);
    for expected in [count.wrapping_add(1), count] {
        let left = object.count_with(Method::Release)?;
        require(left == expected, format!("Release gave {left} where {expected} references were left"))?;
    }
    let failure = format!("a new instance has {count} references, and the host releases one");
    require(count == 1 || is_shared(), failure)
}

pub fn server_info(trial: &Trial<'_>) -> Outcome {
    let object = RawTransform::new(trial)?;
    let second = object.face::<IDTSDataPumpTransform2>().ok_or_else(has_no_phases)?;
    for (wants_help, wants_phases) in [(true, true), (true, false), (false, true), (false, false)] {
        let (mut help, mut phases) = (Bstr::default(), 0);
        let help_place = if wants_help { help.out() } else { ptr::null_mut() };
        let phases_place = if wants_phases { &raw mut phases } else { ptr::null_mut() };
        // Freeing help that SysAllocString did not make is this method's fault too.
        let _entered = object.tracker.enter(Method::GetTransformServerInfo);
        // SAFETY: each pointer is null or a place for its answer.
        let result = unsafe { com_call!(second, GetTransformServerInfo(help_place, phases_place)) };
        drop(help);
        let failure = format!("it failed (0x{result:08X}) before Initialize, or over a null pointer");
        require(result >= 0, failure)?;
    }
    Ok(())
}

pub fn has_no_phases() -> Finding {
    Finding::skip("it has no IDTSDataPumpTransform2")
}

pub fn has_no_description() -> Finding {
    Finding::skip("it has no IDTSTransformDescription")
}

pub fn description(trial: &Trial<'_>) -> Outcome {
    let object = RawTransform::new(trial)?;
    let description = object.face::<IDTSTransformDescription>().ok_or_else(has_no_description)?;
    let text = |pointer: *const c_char, what: &str| {
        require(!pointer.is_null(), format!("{what} is a null pointer"))?;
        // SAFETY: the slot that gave it promises a C string.
        unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| Finding::fail(format!("{what} is not UTF-8")))
    };
    let succeeds = |method: &str, result: HRESULT| {
        require(result >= 0 || result == E_NOTIMPL, format!("{method} failed (0x{result:08X})"))
            .map(|()| result == S_OK)
    };

    let (mut version, mut names, mut count) = (ptr::null(), ptr::null(), 0);
    let _entered = object.tracker.enter(Method::GetVersion);
    // SAFETY: the pointer is a place for its answer.
    if succeeds("GetVersion", unsafe { com_call!(description, GetVersion(&mut version)) })? {
        text(version, "its version")?;
    }
    let _entered = object.tracker.enter(Method::GetParameterNames);
    // SAFETY: as above.
    let result = unsafe { com_call!(description, GetParameterNames(&mut names, &mut count)) };
    if succeeds("GetParameterNames", result)? {
        require(count == 0 || !names.is_null(), "its list of parameter names is a null pointer")?;
        let mut seen = HashSet::new();
        for index in 0..count as usize {
            // SAFETY: with S_OK, it has lent that many names.
            let name = text(unsafe { names.add(index).read() }, "a parameter's name")?;
            require(seen.insert(name), format!("it lists the parameter `{name}` twice"))?;
        }
    }
    Ok(())
}
