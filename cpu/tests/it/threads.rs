use opsmith_cpu::Cpu;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

#[test]
fn each_task_runs_once_with_many_callers_and_nesting() {
    let cpu = Cpu::new(4);
    let caller = || {
        for tasks in (0..300).map(|round| round % 23) {
            let counts: Vec<_> = (0..tasks * 3).map(|_| AtomicUsize::new(0)).collect();
            cpu.for_each(tasks, |i| {
                cpu.for_each(3, |j| _ = counts[i * 3 + j].fetch_add(1, Relaxed))
            });
            assert!(counts.iter().all(|count| count.load(Relaxed) == 1));
        }
    };
    thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(caller)));
}

#[test]
fn workers_wake_from_sleep() {
    let (cpu, everyone) = (Cpu::new(3), Barrier::new(3));
    for _ in 0..3 {
        let leaders = AtomicUsize::new(0);
        cpu.for_each(3, |_| _ = leaders.fetch_add(everyone.wait().is_leader().into(), Relaxed));
        assert_eq!(leaders.into_inner(), 1);
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_panic_on_either_thread_reaches_the_caller() {
    let (cpu, both) = (Cpu::new(2), Barrier::new(2));
    for failing in [0, 1, 0] {
        let task = |task| {
            both.wait();
            assert!(task != failing, "the task failed");
        };
        let panic = catch_unwind(AssertUnwindSafe(|| cpu.for_each(2, task))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"the task failed"));
    }
}

#[test]
fn chunks_cover_a_slice_in_whole_units() {
    for (len, split) in [(0, false), (700, false), (700_000, true)] {
        let (mut items, chunks) = (vec![usize::MAX; len], AtomicUsize::new(0));
        Cpu::new(3).for_each_chunk(&mut items, 7, 1, |start, chunk| {
            assert_eq!(start % 7, 0);
            chunks.fetch_add(1, Relaxed);
            chunk.iter_mut().zip(start..).for_each(|(item, at)| *item = at);
        });
        assert!(items.into_iter().eq(0..len));
        assert_eq!(chunks.into_inner() > 1, split);
    }
}
