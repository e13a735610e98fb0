//! One-dimensional arrays of variants or bytes.

use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use super::{Variant, task_alloc, task_free};
use crate::sys::{FADF_VARIANT, SAFEARRAY, SAFEARRAYBOUND};

/// An owned `SAFEARRAY`, laid out as the header's helpers make and free it.
#[repr(transparent)]
pub struct SafeArray(NonNull<SAFEARRAY>);

impl SafeArray {
    /// An array of variants whose first index is 0.
    pub fn from_variants(mut items: Vec<Variant>) -> Self {
        let array = Self::copy_of(&items, FADF_VARIANT);
        // SAFETY: the array has taken the items over, so the vector must not drop them.
        unsafe { items.set_len(0) };
        array
    }

    /// An array of bytes whose first index is 0.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::copy_of(bytes, 0)
    }

    fn copy_of<T>(items: &[T], features: u16) -> Self {
        let count = u32::try_from(items.len()).expect("an array holds fewer than 2^32 items");
        let data = task_alloc(size_of_val(items));
        let array = task_alloc(size_of::<SAFEARRAY>()).cast::<SAFEARRAY>();
        // SAFETY: both blocks are new, not null, aligned and large enough.
        unsafe {
            ptr::copy_nonoverlapping(items.as_ptr(), data.cast(), items.len());
            array.write(SAFEARRAY {
                cDims: 1,
                fFeatures: features,
                cbElements: size_of::<T>() as u32,
                cLocks: 0,
                pvData: data,
                rgsabound: [SAFEARRAYBOUND { cElements: count, lLbound: 0 }],
            });
            Self(NonNull::new_unchecked(array))
        }
    }

    /// Takes over an array. Null gives `None`.
    ///
    /// # Safety
    /// `raw` is null, or an array from `SafeArrayCreate` that the caller owns.
    pub unsafe fn from_raw(raw: *mut SAFEARRAY) -> Option<Self> {
        NonNull::new(raw).map(Self)
    }

    /// Views an array that stays its owner's. Null gives `None`.
    ///
    /// # Safety
    /// `raw` is null, or an array that outlives the view.
    pub unsafe fn borrow(raw: &*mut SAFEARRAY) -> Option<&Self> {
        // SAFETY: `Self` is a transparent wrapper of a pointer that is not null.
        (!raw.is_null()).then(|| unsafe { &*ptr::from_ref(raw).cast() })
    }

    /// The array's pointer, to lend.
    pub fn as_raw(&self) -> *mut SAFEARRAY {
        self.0.as_ptr()
    }

    /// The array's pointer, for the receiver to destroy.
    pub fn into_raw(self) -> *mut SAFEARRAY {
        ManuallyDrop::new(self).as_raw()
    }

    /// The array's items, if they are variants.
    pub fn variants(&self) -> Option<&[Variant]> {
        // SAFETY: the flag says that the items are variants.
        self.items(FADF_VARIANT).map(|items| unsafe { &*items })
    }

    /// The array's items, if they are bytes.
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: any items of one byte can be read as bytes.
        self.items(0).map(|items| unsafe { &*items })
    }

    fn descriptor(&self) -> &SAFEARRAY {
        // SAFETY: it lives as long as `self`.
        unsafe { self.0.as_ref() }
    }

    fn items<T>(&self, variant_flag: u16) -> Option<*mut [T]> {
        let array = self.descriptor();
        let fits = array.cDims == 1
            && array.fFeatures & FADF_VARIANT == variant_flag
            && array.cbElements as usize == size_of::<T>()
            && !array.pvData.is_null();
        fits.then(|| {
            ptr::slice_from_raw_parts_mut(array.pvData.cast(), array.rgsabound[0].cElements as usize)
        })
    }
}

impl Clone for SafeArray {
    fn clone(&self) -> Self {
        let mut copy = match self.variants() {
            Some(items) => Self::from_variants(items.to_vec()),
            None => Self::from_bytes(self.bytes().unwrap_or_default()),
        };
        // SAFETY: nothing else refers to the copy yet.
        unsafe { copy.0.as_mut() }.rgsabound[0].lLbound = self.descriptor().rgsabound[0].lLbound;
        copy
    }
}

impl Drop for SafeArray {
    fn drop(&mut self) {
        // SAFETY: the items and both blocks are ours, and are not used again.
        unsafe {
            if let Some(items) = self.items::<Variant>(FADF_VARIANT) {
                items.drop_in_place();
            }
            task_free(self.descriptor().pvData);
            task_free(self.as_raw().cast());
        }
    }
}
