//! What a check can find, and how it turns a panic into a finding.

use crate::program::Program;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::{fmt, sync::Once};

/// What must hold of an op. Besides these, it must never panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Property {
    /// Its results are as its shape rule says, however much is known of the operands. A run refuses
    /// what the rule refuses.
    Shapes,
    /// It writes every element of its results, whatever their memory held.
    Written,
    /// It gives the same on each instruction set, and the same as its body in scalar code or as
    /// the [reference](crate::Check::against).
    Simd,
    /// It gives the same among neighbours that it may fuse with as on its own.
    Fusion,
    /// Its first and second derivatives are those that finite differences find.
    Gradient,
}

impl Property {
    pub(crate) const ALL: [Self; 5] =
        [Self::Shapes, Self::Written, Self::Simd, Self::Fusion, Self::Gradient];

    pub(crate) fn fault(self, message: impl fmt::Display) -> Fault {
        Fault { property: Some(self), message: message.to_string(), program: None }
    }
}

pub(crate) type Checked<T = ()> = Result<T, Fault>;

pub(crate) struct Fault {
    /// `None` for a panic.
    pub property: Option<Property>,
    message: String,
    /// The program that shows it, if that is more than the op alone.
    pub program: Option<Box<Program>>,
}

impl Fault {
    pub fn shown_by(self, program: &Program) -> Self {
        Self { program: Some(program.clone().into()), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = match self.property {
            None => "it panics",
            Some(Property::Shapes) => "its shape rule and its run disagree",
            Some(Property::Written) => "it leaves an element unwritten",
            Some(Property::Simd) => "its SIMD and scalar results differ",
            Some(Property::Fusion) => "its fused and unfused results differ",
            Some(Property::Gradient) => "its gradient is wrong",
        };
        write!(f, "{headline}: {}", self.message)
    }
}

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Does `work`, and gives its panic as a fault. That is not printed, as shrinking repeats it often.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Checked<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match panic.location() {
            Some(place) if IS_GUARDED.get() => {
                let message = panic.payload_as_str().unwrap_or("no message");
                LAST_PANIC.set(format!("{message}, at {place}"));
            }
            _ => usual(panic),
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let done = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    done.map_err(|_| Fault { property: None, message: LAST_PANIC.take(), program: None })
}
