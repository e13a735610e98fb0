//! How the host takes a lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Poison is ignored: a panic ends its task, and what is left to do under the lock is only tidying up.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
