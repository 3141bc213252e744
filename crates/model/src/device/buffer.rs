//! Room to decompress into. Each thread has a small buffer, and all share one budget for large ones.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};

use memmap2::{Advice, MmapMut, RemapOptions};

const SMALL_BYTES: usize = 1 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;
/// One payload may be larger, and is then opened alone.
const BUDGET_BYTES: usize = 256 << 20;

static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), lent: 0 });
static RETURNED: Condvar = Condvar::new();

thread_local! {
    static OWN: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static HAS_LOAN: Cell<bool> = const { Cell::new(false) };
}

struct Pool {
    /// They are kept because fresh pages cost as much as decompressing into them. The smallest is first.
    idle: Vec<MmapMut>,
    lent: usize,
}

/// It goes back when it is dropped. A map is absent if the system had no memory for it.
pub enum Buffer {
    Small(Vec<u8>),
    /// With what it counts for.
    Lent(Option<MmapMut>, usize),
    /// A thread that has a loan must not wait for another.
    Extra(Option<MmapMut>),
}

fn map(size: usize) -> Option<MmapMut> {
    MmapMut::map_anon(size).ok().inspect(|map| _ = map.advise(Advice::HugePage))
}

impl Buffer {
    /// This waits until the budget has room.
    pub fn of(size: usize) -> Self {
        if size <= SMALL_BYTES {
            let own = OWN.take();
            return Self::Small(if own.len() < size {
                vec![0; size.next_power_of_two()]
            } else {
                own
            });
        }
        let size = size.next_multiple_of(HUGE_PAGE_BYTES);
        if HAS_LOAN.replace(true) {
            return Self::Extra(map(size));
        }
        let pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = |pool: &mut Pool| pool.lent > 0 && pool.lent + size > BUDGET_BYTES;
        RETURNED.wait_while(pool, is_full).unwrap_or_else(PoisonError::into_inner).lend(size)
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        match self {
            Self::Small(bytes) => bytes,
            Self::Lent(map, _) | Self::Extra(map) => map.as_deref_mut().unwrap_or_default(),
        }
    }
}

/// `map` with another `size`. The pages that it keeps need not be cleared again.
#[allow(unsafe_code)]
fn resized(mut map: MmapMut, size: usize) -> Option<MmapMut> {
    // SAFETY: the map is anonymous, so no file can be too short for it, and nothing borrows from it.
    unsafe { map.remap(size, RemapOptions::new().may_move(true)) }.ok().map(|()| map)
}

impl Pool {
    /// The smallest idle map that is large enough, or else the largest. It is cut only to fit the budget.
    fn lend(&mut self, size: usize) -> Buffer {
        let fitting = self.idle.partition_point(|it| it.len() < size);
        let idle = self.idle.len().checked_sub(1).map(|last| self.idle.remove(fitting.min(last)));
        let room = BUDGET_BYTES.saturating_sub(self.lent);
        let size = idle.as_ref().map_or(size, |map| map.len().min(room).max(size));
        self.lent += size;
        while !self.idle.is_empty()
            && self.lent + self.idle.iter().map(|it| it.len()).sum::<usize>() > BUDGET_BYTES
        {
            self.idle.remove(0);
        }
        let lent = match idle {
            Some(map) if map.len() == size => Some(map),
            Some(map) => resized(map, size),
            None => map(size),
        };
        Buffer::Lent(lent, size)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match self {
            Self::Small(bytes) => OWN.set(std::mem::take(bytes)),
            Self::Lent(map, counted) => {
                let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
                pool.lent -= *counted;
                if let Some(map) = map.take().filter(|map| map.len() <= BUDGET_BYTES) {
                    let place = pool.idle.partition_point(|it| it.len() < map.len());
                    pool.idle.insert(place, map);
                }
                HAS_LOAN.set(false);
                RETURNED.notify_all();
            }
            Self::Extra(_) => {}
        }
    }
}

#[test]
fn threads_together_keep_to_the_budget_and_none_is_stuck() {
    let lent = || POOL.lock().unwrap().lent;
    std::thread::scope(|scope| {
        for size in [BUDGET_BYTES / 3, BUDGET_BYTES * 2].repeat(16) {
            scope.spawn(move || {
                let _loans = [Buffer::of(size), Buffer::of(size)];
                std::thread::yield_now();
                assert!(lent() <= size.max(BUDGET_BYTES));
            });
        }
    });
    assert_eq!(lent(), 0);
}
