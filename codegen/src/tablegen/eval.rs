//! The evaluator's state, errors and limits.
//!
//! Each piece of syntax is read once, into a value that may still hold variables. Inheriting a
//! class, expanding a loop and finishing a def each substitute some of them, and every operator
//! folds as soon as its operands allow. That order is visible: it decides which anonymous defs
//! exist, so it is LLVM's.

mod dag;
mod expand;
mod expression;
mod finish;
mod fold;
mod list;
mod operation;
mod record;
mod resolve;
mod statement;
mod template;
mod text;
mod types;

use super::limit;
use super::loader::Program;
use super::tree::Syntax;
use super::value::{
    Call, Form, Meaning, Needs, Node, Place, Record, RecordId, Table, Text, Type, Value, Variable,
};
use bumpalo::Bump;
use opsmith_syntax::{Diagnostic, Diagnostics};
use rustc_hash::{FxHashMap, FxHashSet};

/// What an evaluation leaves behind.
#[derive(Default)]
pub struct Evaluated<'a> {
    pub records: Table<'a>,
    pub classes: FxHashMap<&'a str, RecordId>,
    pub defs: FxHashMap<&'a str, RecordId>,
    /// The defs, in the order in which they were finished.
    pub order: Vec<RecordId>,
    pub dumps: Vec<(Place, String)>,
}

/// Says that an error has been reported.
struct Failed;

type Outcome<T = ()> = Result<T, Failed>;

/// Short runs of values, which mostly stay off the heap.
type Values<'a> = smallvec::SmallVec<[Value<'a>; 8]>;

struct Evaluator<'a> {
    arena: &'a Bump,
    program: &'a Program,
    out: Evaluated<'a>,
    names: expression::Names<'a>,
    context: statement::Context<'a>,
    /// The def that each class has made for each list of arguments.
    instances: FxHashMap<(&'a Call<'a>, &'a [Value<'a>]), RecordId>,
    anonymous_count: u32,
    local_count: u32,
    /// The unit whose syntax is being read.
    unit: u32,
    /// The head of the statement that is being carried out.
    statement: Place,
    errors: Diagnostics,
    /// Names whose definitions failed; their uses fail in silence.
    spoiled: FxHashSet<&'a str>,
    /// The steps that this statement may take, and those that are kept for later ones.
    steps_left: usize,
    steps_kept: usize,
    /// Bytes that records hold outside the arena.
    record_bytes: usize,
    recursion: usize,
    gave_up: bool,
}

/// Carries out the statements of `program`.
pub fn evaluate<'a>(program: &'a Program, arena: &'a Bump) -> Result<Evaluated<'a>, Diagnostics> {
    let mut evaluator = Evaluator {
        arena,
        program,
        out: Evaluated::default(),
        names: Default::default(),
        context: Default::default(),
        instances: FxHashMap::default(),
        anonymous_count: 0,
        local_count: 0,
        unit: 0,
        statement: Place::default(),
        errors: Diagnostics::default(),
        spoiled: FxHashSet::default(),
        steps_left: limit::STEPS,
        steps_kept: limit::STEPS_PER_BYTE * program.bytes,
        record_bytes: 0,
        recursion: 0,
        gave_up: false,
    };
    evaluator.run_unit(0);
    evaluator.errors.or(evaluator.out)
}

impl<'a> Evaluator<'a> {
    fn at(&self, syntax: Syntax) -> Place {
        let range = syntax.range();
        Place { unit: self.unit, start: range.start, end: range.end }
    }

    fn fail<T>(
        &mut self,
        at: Place,
        message: String,
        help: impl Into<Option<String>>,
    ) -> Outcome<T> {
        self.report(Diagnostic::new(self.program.span(at), message).help(help), at)
    }

    /// Keeps an error, with the statement and the includes that led to it.
    #[cold]
    fn report<T>(&mut self, mut error: Diagnostic, at: Place) -> Outcome<T> {
        let statement = self.statement;
        if at.unit != statement.unit || at.start < statement.start {
            error = error.note(self.program.span(statement), "while evaluating this");
        }
        let error = self.program.trace(error, statement);
        let is_repeat = |it: &Diagnostic| it.message == error.message && it.span == error.span;
        if !self.gave_up && !self.errors.0.iter().any(is_repeat) {
            self.errors.add(error);
        }
        self.gave_up |= self.errors.0.len() >= limit::ERRORS;
        // Wording an error may search every name, so a flood of them must end as well.
        self.steps_left = self.steps_left.saturating_sub(1000);
        Err(Failed)
    }

    /// Ends the evaluation with one last error.
    #[cold]
    fn give_up<T>(&mut self, at: Place, message: String, help: &str) -> Outcome<T> {
        let failure = self.fail(at, message, help.to_owned());
        self.gave_up = true;
        failure
    }

    /// Gives the next statement as many steps as one may take.
    fn release_steps(&mut self) {
        let steps = self.steps_kept.min(limit::STEPS_AT_ONCE - self.steps_left);
        self.steps_kept -= steps;
        self.steps_left += steps;
    }

    /// Pays for work before it is done.
    #[inline]
    fn spend(&mut self, steps: usize) -> Outcome {
        let before = self.steps_left + self.steps_kept;
        self.steps_left = self.steps_left.saturating_sub(steps);
        let crossed_checkpoint = (before ^ (self.steps_left + self.steps_kept)) >> 16 != 0;
        if self.steps_left == 0 || crossed_checkpoint { self.check_limits(steps) } else { Ok(()) }
    }

    #[cold]
    fn check_limits(&mut self, steps: usize) -> Outcome {
        let coming = steps.saturating_mul(size_of::<Value>());
        let held = self.arena.allocated_bytes() - self.arena.chunk_capacity() + self.record_bytes;
        let message = if self.steps_left == 0 && self.steps_kept > 0 {
            format!("this expands past the limit of {} steps at once", limit::STEPS_AT_ONCE)
        } else if self.steps_left == 0 {
            let (base, rate) = (limit::STEPS, limit::STEPS_PER_BYTE);
            format!("this expands past the limit of {base} steps, plus {rate} a byte of source")
        } else if held.saturating_add(coming) > limit::MEMORY {
            format!("this expands past the limit of {} MiB", limit::MEMORY >> 20)
        } else {
            return Ok(());
        };
        self.give_up(self.statement, message, "look for a range, loop or class that runs away")
    }

    /// Pays for a search among `count` of `what`, and refuses too many.
    fn search(&mut self, count: usize, what: &str) -> Outcome {
        if count <= limit::NAMES {
            return self.spend(count / 32);
        }
        let message = format!("this is past the limit of {} {what}", limit::NAMES);
        self.give_up(self.statement, message, "keep the values in a list")
    }

    /// Runs `work` one level deeper.
    #[inline]
    fn recurse<T>(&mut self, at: Place, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.recursion == limit::RECURSION {
            let message = format!("this recurses past the limit of {} levels", limit::RECURSION);
            return self.give_up(at, message, "end the recursion with `!if`");
        }
        self.recursion += 1;
        let outcome = work(self);
        self.recursion -= 1;
        outcome
    }

    fn add_record(&mut self, record: Record<'a>) -> Outcome<RecordId> {
        self.pay_for_fields(record.fields.len() + 4)?;
        self.out.records.0.push(record);
        Ok(RecordId(self.out.records.0.len() as u32 - 1))
    }

    fn pay_for_fields(&mut self, count: usize) -> Outcome {
        self.record_bytes += count * size_of::<super::value::Field>();
        self.spend(count)
    }

    fn next_anonymous_name(&mut self) -> Value<'a> {
        let name = bumpalo::format!(in self.arena, "anonymous_{}", self.anonymous_count);
        self.anonymous_count += 1;
        self.string(name.into_bump_str())
    }

    fn text(&self, text: &'a str, is_code: bool) -> Value<'a> {
        Value::Text(self.arena.alloc(Text { text, is_code }))
    }

    fn string(&self, text: &'a str) -> Value<'a> {
        self.text(text, false)
    }

    /// The string that these pieces make together.
    fn join<'p>(
        &mut self,
        pieces: impl Iterator<Item = &'p str> + Clone,
        is_code: bool,
    ) -> Outcome<Value<'a>> {
        let length: usize = pieces.clone().map(str::len).sum();
        self.spend(1 + length / 32)?;
        let mut joined = bumpalo::collections::String::with_capacity_in(length, self.arena);
        pieces.for_each(|piece| joined.push_str(piece));
        Ok(self.text(joined.into_bump_str(), is_code))
    }

    fn copied(&mut self, text: &str, is_code: bool) -> Outcome<Value<'a>> {
        self.join([text].into_iter(), is_code)
    }

    fn list_type(&self, item: Type<'a>) -> Type<'a> {
        Type::List(self.arena.alloc(item))
    }

    fn list(&mut self, items: &[Value<'a>], item: Type<'a>, at: Place) -> Outcome<Value<'a>> {
        self.node(Form::List, items, self.list_type(item), at)
    }

    fn bits(&mut self, bits: &[Value<'a>], at: Place) -> Outcome<Value<'a>> {
        self.node(Form::Bits, bits, Type::Bits(bits.len() as u32), at)
    }

    fn variable(
        &mut self,
        name: &'a str,
        meaning: Meaning,
        ty: Type<'a>,
        at: Place,
    ) -> Outcome<Value<'a>> {
        self.node(Form::Variable(self.arena.alloc(Variable { name, meaning })), &[], ty, at)
    }

    fn new_local(&mut self, name: &'a str, ty: Type<'a>, at: Place) -> Outcome<Value<'a>> {
        self.local_count += 1;
        self.variable(name, Meaning::Local(self.local_count), ty, at)
    }

    /// A node as it stands, without folding.
    fn node(
        &mut self,
        form: Form<'a>,
        operands: &[Value<'a>],
        ty: Type<'a>,
        at: Place,
    ) -> Outcome<Value<'a>> {
        self.spend(1 + operands.len())?;
        let own_needs = match form {
            Form::Variable(it @ Variable { meaning: Meaning::Local(_), .. }) => Needs::of(it),
            Form::Variable(it) => Needs::of(it).and(Needs::FIELDS),
            Form::Operation(operator, _) if operator.looks_for_defs() => Needs::LAST_LOOK,
            _ => Needs::default(),
        };
        let needs = operands.iter().fold(own_needs, |needs, it| needs.and(it.needs()));
        let operands = self.arena.alloc_slice_copy(operands);
        let mut node =
            Node { form, operands, ty, at, needs, is_concrete: false, depth: 0, weight: 1 };
        if form.is_data() {
            node.is_concrete = operands.iter().all(|it| it.is_concrete());
            node.depth =
                1 + operands.iter().filter_map(|it| it.node()).fold(0, |a, it| a.max(it.depth));
            node.weight = operands.iter().fold(1, |sum, it| sum.saturating_add(it.weight()));
        }
        if usize::from(node.depth) > limit::NESTING {
            let message = format!("this value nests past the limit of {} levels", limit::NESTING);
            return self.give_up(at, message, "keep the items in one flat list");
        }
        // Sharing makes a huge value cheap to build, but not to compare or write out.
        if node.weight as usize > self.steps_left {
            self.spend(usize::MAX)?;
        }
        Ok(Value::Node(self.arena.alloc(node)))
    }
}
