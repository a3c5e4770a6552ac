//! A pool of threads for short parallel loops.
//!
//! The caller opens a loop, works on it, closes it and waits for those workers that joined. It never
//! waits for a worker to wake. Each thread starts on its own share of the tasks, so that repeated
//! loops find their data in the same core's cache, and then helps with the other shares.
#![allow(unsafe_code)]

mod distance;
mod placement;

use crate::memory::Padded;
use distance::Distance;
use placement::{Placement, current_core};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// How long a thread polls before it offers its core to others.
const SPIN: Duration = Duration::from_micros(50);

/// How long a worker polls before it sleeps. A core that has gone idle can take a good part of this
/// to wake, so the gaps between the loops of one run must be shorter.
const AWAKE: Duration = Duration::from_millis(2);

/// The most threads in a pool.
const MAX_THREADS: usize = 1024;

// The state counts the workers inside the loop in its low bits, and the loops so far in its high.
const INSIDE: u64 = OPEN - 1;
const OPEN: u64 = 1 << 16;
const STOPPED: u64 = 1 << 17;
const EPOCH: u64 = 1 << 24;

pub struct Pool {
    shared: Arc<Shared>,
    workers: OnceLock<Vec<Thread>>,
    busy: Padded<AtomicBool>,
    distance: Padded<Distance>,
}

struct Shared {
    board: Padded<Board>,
    /// For each thread's share: the number of a loop, and how many tasks that loop has taken from it.
    /// With the number there, a caller need not fetch these from other cores to clear them.
    taken: Box<[Padded<AtomicU64>]>,
}

/// All that a worker needs to start, which reaches it as one cache line.
#[derive(Default)]
struct Board {
    state: AtomicU64,
    /// The open loop. It lives on its caller's stack.
    job: AtomicPtr<Job<'static>>,
    callers_core: AtomicUsize,
}

struct Job<'a> {
    tasks: usize,
    task: &'a (dyn Fn(usize) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        let taken = (0..threads.min(MAX_THREADS)).map(|_| Padded::default()).collect();
        let shared = Shared { board: Padded::default(), taken };
        let (workers, busy, distance) = Default::default();
        Self { shared: Arc::new(shared), workers, busy, distance }
    }

    #[inline]
    pub fn threads(&self) -> usize {
        self.shared.taken.len()
    }

    /// Whether recent loops found the cores far apart.
    #[inline]
    pub fn is_distant(&self) -> bool {
        self.distance.0.is_far()
    }

    pub fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        if !(2..EPOCH as usize).contains(&tasks)
            || self.threads() < 2
            || self.busy.0.swap(true, Acquire)
        {
            return (0..tasks).for_each(task);
        }
        let (board, job) = (&self.shared.board.0, Job { tasks, task, panic: None.into() });
        let state = &board.state;
        let core = current_core();
        let workers = self.workers.get_or_init(|| {
            board.callers_core.store(core, Relaxed);
            self.start()
        });
        let epoch = self.distance.0.sample(|| {
            board.callers_core.store(core, Relaxed);
            board.job.store((&raw const job).cast_mut().cast(), Relaxed);
            state.fetch_add(EPOCH | OPEN, Release).wrapping_add(EPOCH)
        });
        workers.iter().take(tasks - 1).for_each(Thread::unpark);

        self.shared.work(&job, epoch, 0);
        state.fetch_and(!OPEN, AcqRel);
        poll(|| (state.load(Acquire) & INSIDE == 0).then_some(()), thread::yield_now);
        self.busy.0.store(false, Release);
        if let Ok(Some(panic)) = job.panic.into_inner() {
            resume_unwind(panic);
        }
    }

    /// A worker that the system refuses is done without: the others take its share.
    fn start(&self) -> Vec<Thread> {
        let spawn = |index| {
            let shared = Arc::clone(&self.shared);
            let builder = thread::Builder::new().name(format!("opsmith-{index}"));
            Some(builder.spawn(move || shared.serve(index)).ok()?.thread().clone())
        };
        let workers = (1..self.threads()).map_while(spawn).collect();
        // One that was put on this core can leave it only once it runs.
        thread::yield_now();
        workers
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.board.0.state.fetch_or(STOPPED, Release);
        self.workers.get().into_iter().flatten().for_each(Thread::unpark);
    }
}

impl Shared {
    fn serve(&self, index: usize) {
        let Board { state, job, callers_core } = &self.board.0;
        let (mut seen, mut placement) = (0, Placement::default());
        loop {
            placement.avoid(callers_core.load(Relaxed));
            let changed =
                || Some(state.load(Relaxed) & !(INSIDE | OPEN)).filter(|&now| now != seen);
            seen = poll(changed, thread::park);
            if seen & STOPPED != 0 {
                return;
            }
            let join = |now: u64| (now & !INSIDE == seen | OPEN).then_some(now + 1);
            if state.fetch_update(Acquire, Relaxed, join).is_ok() {
                // SAFETY: the job was stored before its loop opened. `Pool::run` keeps it alive, and
                // does not unwind, until the loop is closed and every worker inside has left.
                self.work(unsafe { &*job.load(Relaxed) }, seen, index);
                state.fetch_sub(1, Release);
            }
        }
    }

    /// Runs tasks until none is left, starting with the share at `home`.
    fn work(&self, job: &Job<'_>, epoch: u64, home: usize) {
        let number = epoch & !(EPOCH - 1);
        let shares = self.taken.len().min(job.tasks);
        let (size, larger) = (job.tasks / shares, job.tasks % shares);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for share in (home..home + shares).map(|share| share % shares) {
                let first = share * size + share.min(larger);
                let len = size + usize::from(share < larger);
                let count =
                    |taken: u64| if taken & !(EPOCH - 1) == number { taken - number } else { 0 };
                let take = |taken| {
                    Some(count(taken) + 1).filter(|&it| it <= len as u64).map(|it| number + it)
                };
                while let Ok(taken) = self.taken[share].0.fetch_update(Relaxed, Relaxed, take) {
                    (job.task)(first + count(taken) as usize);
                }
            }
        }));
        if let Err(panic) = outcome
            && let Ok(mut first) = job.panic.lock()
        {
            first.get_or_insert(panic);
        }
    }
}

/// Polls until `ready` gives a value, and calls `rest` whenever that has taken [`AWAKE`].
fn poll<T>(ready: impl Fn() -> Option<T>, rest: fn()) -> T {
    let mut since = None;
    loop {
        for _ in 0..64 {
            match ready() {
                Some(value) => return value,
                None => std::hint::spin_loop(),
            }
        }
        let waited = since.get_or_insert_with(Instant::now).elapsed();
        if waited > AWAKE {
            rest();
            since = None;
        } else if waited > SPIN {
            thread::yield_now();
        }
    }
}
