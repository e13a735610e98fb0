//! How the host takes a lock.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Locks a mutex and ignores poison: a panic ends its task, and what is left to do under the lock is only tidying up.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Spins for a mutex before it sleeps in [`lock`]. This suits one that is often free sooner than a thread could be woken.
pub fn lock_eagerly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    const SPIN: Duration = Duration::from_micros(15);
    let mut start = None;
    loop {
        match mutex.try_lock() {
            Ok(guard) => return guard,
            Err(_) if start.get_or_insert_with(Instant::now).elapsed() < SPIN => std::hint::spin_loop(),
            Err(_) => return lock(mutex),
        }
    }
}
