//! The allocator, which keeps freed memory for reuse unless it is told not to.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Returns freed memory to the system, now and from now on. That would slow inflating by a third.
/// Afterwards it costs less, and spares what many threads would each leave idle.
pub fn keep_nothing_idle() {
    mimalloc::collect(true);
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}
