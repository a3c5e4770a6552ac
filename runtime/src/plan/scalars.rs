//! The formulas of single numbers in a loop's round: its counters and its condition, at least.
//!
//! As steps, each would cost far more than its arithmetic. They run together on plain words
//! instead, and a loop that has nothing else never touches a tensor until it is over.

mod code;

use super::Source;
use super::machine::release;
use super::routine::Routine;
use super::specialize::{Node, Program};
use crate::actions::Limits;
use crate::buffers::Buffers;
use crate::task::own_formula;
use crate::{Runtime, Sizes};
use code::{Code, Word, Words, bits};
use opsmith_ir::{Graph, OpId};
use opsmith_model::{DType, Error, Fact, Result, Tensor, Trait};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many rounds run between two looks at the clock.
const ROUNDS_PER_CHECK: usize = 1 << 12;

#[derive(Default)]
pub(super) struct Scalars {
    code: Code,
    /// The op of each instruction, for errors.
    ops: Vec<OpId>,
    loads: Vec<(usize, Word)>,
    stores: Vec<Store>,
    /// Where the code is the whole round, the word that says whether to go on.
    condition: Option<Word>,
}

struct Store {
    word: Word,
    register: usize,
    dtype: DType,
    shape: Sizes,
}

fn single(fact: &Fact) -> Option<(DType, Sizes)> {
    let (dtype, shape) = (fact.ty.dtype()?, fact.ty.shape().sizes()?);
    (Code::takes(dtype) && shape.iter().all(|&size| size == 1)).then_some((dtype, shape))
}

struct Builder<'a> {
    runtime: &'a Runtime,
    facts: &'a [Fact],
    scalars: Scalars,
    words: FxHashMap<usize, Word>,
    /// The registers that the nodes which stay write.
    written: FxHashSet<usize>,
}

impl Scalars {
    /// Takes these formulas out of a program. `is_last` says that it fetches the round's results.
    pub fn take(
        runtime: &Runtime,
        round: &Routine,
        program: &mut Program<'_>,
        is_last: bool,
    ) -> Option<Self> {
        let (scalars, words, written) = Default::default();
        let mut builder = Builder { runtime, facts: &program.facts, scalars, words, written };
        let mut computed = FxHashSet::default();
        program.nodes.retain(|node| {
            let is_taken = builder.add(node).is_some();
            if is_taken { &mut computed } else { &mut builder.written }
                .extend(node.outputs.clone());
            !is_taken
        });
        if is_last && program.nodes.is_empty() && builder.close(round, &program.fetched).is_some() {
            return Some(builder.scalars);
        }
        let read = program.nodes.iter().flat_map(|node| &node.inputs).chain(&program.fetched);
        for register in read.filter_map(Source::register).filter(|it| computed.remove(it)) {
            let store = builder.store(builder.words[&register], register);
            builder.scalars.stores.extend(store);
        }
        (!builder.scalars.ops.is_empty()).then_some(builder.scalars)
    }

    /// Runs the formulas once, or the whole loop if they are all of it. Says which it was.
    pub fn run(
        &self,
        graph: &Graph,
        registers: &mut [Option<Tensor>],
        buffers: &mut Buffers,
        limits: Limits,
    ) -> Result<bool> {
        let mut words: Words = self.code.start();
        for &(register, word) in &self.loads {
            words[usize::from(word)] = registers[register].as_ref().map_or(0, bits);
        }
        let fault = |at: usize| match graph.op(self.ops[at]) {
            Ok(op) => Error::invalid("integer division by zero").within(op),
            Err(error) => error,
        };
        match self.condition {
            Some(condition) => {
                while self.code.repeat(&mut words, condition, ROUNDS_PER_CHECK).map_err(fault)? {
                    limits.check_deadline()?;
                }
            }
            None => self.code.run(&mut words).map_err(fault)?,
        }
        for Store { word, register, dtype, shape } in &self.stores {
            let mut tensor = buffers.take(*dtype, shape)?;
            code::store(words[usize::from(*word)], &mut tensor)?;
            release(buffers, registers[*register].replace(tensor));
        }
        Ok(self.condition.is_some())
    }
}

impl Builder<'_> {
    fn word(&mut self, source: &Source) -> Option<Word> {
        let register = match source {
            Source::Constant(tensor) => {
                return single(&Fact::of(tensor))
                    .and_then(|_| self.scalars.code.constant(bits(tensor)));
            }
            Source::Register(register) => *register,
        };
        if !self.words.contains_key(&register) {
            single(&self.facts[register]).filter(|_| !self.written.contains(&register))?;
            let word = self.scalars.code.word()?;
            self.scalars.loads.push((register, word));
            self.words.insert(register, word);
        }
        Some(self.words[&register])
    }

    fn store(&self, word: Word, register: usize) -> Option<Store> {
        single(&self.facts[register]).map(|(dtype, shape)| Store { word, register, dtype, shape })
    }

    fn add(&mut self, node: &Node<'_>) -> Option<()> {
        let attrs = &node.bound.as_ref()?.attrs;
        let is_formula =
            self.runtime.kernel(node.def, attrs).is_none() && !node.def.has(Trait::Stateful);
        let is_single = self.facts[node.outputs.clone()].iter().all(|it| single(it).is_some());
        node.def.body().filter(|_| is_formula && is_single)?;
        let inputs =
            node.inputs.iter().map(|input| self.word(input)).collect::<Option<Vec<_>>>()?;
        let outputs = self.scalars.code.append(&own_formula(node.def, attrs).ok()?, &inputs)?;
        self.scalars.ops.resize(self.scalars.code.len(), node.op.id());
        self.words.extend(node.outputs.clone().zip(outputs));
        Some(())
    }

    /// Feeds the round's results back to its inputs, if they keep their shapes.
    fn close(&mut self, round: &Routine, results: &[Source]) -> Option<()> {
        let fact = |source: &Source| match source {
            Source::Constant(tensor) => Fact::of(tensor),
            Source::Register(register) => self.facts[*register].clone(),
        };
        let (condition, next) = results.split_last()?;
        let is_steady =
            round.changing().zip(next).all(|(it, next)| self.facts[it].ty == fact(next).ty);
        single(&fact(condition))
            .filter(|it| is_steady && it.0 == DType::Bool && it.1.is_empty())?;
        let (condition, mut moves, mut stores) = (self.word(condition)?, Vec::new(), Vec::new());
        for (register, next) in round.changing().zip(next) {
            let word = self.word(&Source::Register(register))?;
            moves.push((self.word(next)?, word));
            stores.push(self.store(word, register)?);
        }
        self.scalars.condition = Some(self.scalars.code.feed_back(moves, condition)?);
        self.scalars.stores = stores;
        Some(())
    }
}
