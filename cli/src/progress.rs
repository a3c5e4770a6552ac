//! Showing on a terminal that long work goes on.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{fmt::Display, thread, time::Duration};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// Does `work` beside a spinner, which is gone when it ends.
pub fn during<T>(label: impl Display, work: impl FnOnce() -> T) -> T {
    show(label, None, |_| work())
}

/// Does `work` beside a bar, which it moves on for each of `steps`.
pub fn counting<T>(label: impl Display, steps: usize, work: impl FnOnce(&ProgressBar) -> T) -> T {
    show(label, Some(steps as u64), work)
}

fn show<T>(label: impl Display, steps: Option<u64>, work: impl FnOnce(&ProgressBar) -> T) -> T {
    let bar = &ProgressBar::with_draw_target(steps, ProgressDrawTarget::hidden());
    if !io::stderr().is_terminal() {
        return work(bar);
    }
    let template = match steps {
        Some(_) => "{spinner} {msg} {bar:24} {pos}/{len} ({elapsed})",
        None => "{spinner} {msg} ({elapsed})",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    bar.set_message(label.to_string());
    thread::scope(|scope| {
        let (_working, end) = mpsc::channel::<()>();
        scope.spawn(move || {
            if end.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.tick();
                while end.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        work(bar)
    })
}
