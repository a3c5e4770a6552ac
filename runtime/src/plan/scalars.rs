//! The formulas of single numbers in a loop's round: its counters and its condition, at least.
//!
//! As steps, each would cost far more than its arithmetic. They run together on plain words
//! instead. A word becomes a tensor only for a step that reads it, or when the loop is over.

mod code;
mod instruction;
mod words;

use super::Source;
use super::machine::release;
use super::specialize::{Node, Program};
use crate::actions::Limits;
use crate::buffers::Buffers;
use crate::task::own_formula;
use crate::{Runtime, Sizes};
use code::{Carry, Code};
use opsmith_ir::{Graph, OpId};
use opsmith_model::{DType, Error, Fact, Result, Shape, Tensor, Trait, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use words::{Word, Words, bits};

/// How many rounds run between two looks at the clock.
const ROUNDS_PER_CHECK: usize = 1 << 12;

#[derive(Default)]
pub(super) struct Scalars {
    code: Code,
    /// The op of each instruction, for errors.
    ops: Vec<OpId>,
    /// The registers that are read before the first round, and those that are before each.
    first_loads: Vec<(usize, Word)>,
    loads: Vec<(usize, Word)>,
    /// The loop's values that stay in words from round to round, and whether steps read each.
    carried: Vec<(Store, bool)>,
    /// The results that steps read.
    stores: Vec<Store>,
    /// The word that says whether to go on, unless a step gives that.
    condition: Option<Word>,
    /// Whether the code is the whole round.
    is_whole: bool,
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
    /// Takes these formulas out of a program. If `is_last`, it fetches the next value for each
    /// register of `replaced` and then the condition, and both lose what stays in words.
    pub fn take(
        runtime: &Runtime,
        program: &mut Program<'_>,
        replaced: &mut Vec<usize>,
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
        let carries = if is_last {
            builder.close(replaced, &mut program.fetched, &computed)
        } else {
            Vec::new()
        };
        let read = program.nodes.iter().flat_map(|node| &node.inputs).chain(&program.fetched);
        let read: FxHashSet<_> = read.filter_map(Source::register).collect();
        let stores =
            read.intersection(&computed).filter_map(|it| builder.store(builder.words[it], *it));
        let mut scalars = Self { stores: stores.collect(), ..builder.scalars };
        let kept: Vec<_> =
            scalars.stores.iter().map(|it| it.word).chain(scalars.condition).collect();
        scalars.code.feed_back(&carries, &kept);
        scalars
            .carried
            .iter_mut()
            .for_each(|(store, is_read)| *is_read = read.contains(&store.register));
        scalars.loads = scalars.first_loads.extract_if(.., |it| replaced.contains(&it.0)).collect();
        scalars.is_whole = program.nodes.is_empty() && program.fetched.is_empty();
        (scalars.code.len() > 0 || scalars.condition.is_some()).then_some(scalars)
    }

    /// Whether it decides when the loop ends, and neither reads from the steps nor gives to them.
    pub fn stands_apart(&self) -> bool {
        let is_read = self.carried.iter().any(|it| it.1) || !self.stores.is_empty();
        self.condition.is_some() && self.loads.is_empty() && !is_read
    }

    #[cold]
    fn fault(&self, graph: &Graph, instruction: usize) -> Error {
        match graph.op(self.ops[instruction]) {
            Ok(op) => Error::invalid("integer division by zero").within(op),
            Err(error) => error,
        }
    }

    /// The words before the first round.
    pub fn start(&self, registers: &[Option<Tensor>]) -> Running<'_> {
        let mut words = Box::new(self.code.start());
        load(&self.first_loads, registers, &mut words);
        Running { scalars: self, words }
    }
}

/// The words of a loop that is under way.
pub(super) struct Running<'a> {
    scalars: &'a Scalars,
    words: Box<Words>,
}

#[inline]
fn load(loads: &[(usize, Word)], registers: &[Option<Tensor>], words: &mut Words) {
    for &(register, word) in loads {
        words[usize::from(word)] = registers[register].as_ref().map_or(0, bits);
    }
}

impl Running<'_> {
    /// Runs the code of a round, or of all rounds if they have nothing else. Says whether the loop
    /// goes on, if the code knows.
    #[inline]
    pub fn round(
        &mut self,
        graph: &Graph,
        registers: &mut [Option<Tensor>],
        buffers: &mut Buffers,
        limits: Limits,
    ) -> Result<Option<bool>> {
        let Scalars { code, loads, carried, stores, condition, is_whole, .. } = self.scalars;
        let fault = |at| self.scalars.fault(graph, at);
        if let Some(condition) = condition.filter(|_| *is_whole) {
            while code.repeat(&mut self.words, condition, ROUNDS_PER_CHECK).map_err(fault)?.1 {
                limits.check_deadline()?;
            }
            return Ok(Some(false));
        }
        load(loads, registers, &mut self.words);
        self.store(carried.iter().filter(|it| it.1).map(|it| &it.0), registers, buffers)?;
        code.run(&mut self.words).map_err(fault)?;
        self.store(stores.iter(), registers, buffers)?;
        Ok(condition.map(|word| self.words[usize::from(word)] != 0))
    }

    /// Runs the code of some rounds, if it [stands apart](Scalars::stands_apart). Says how many, and
    /// whether the loop goes on.
    pub fn count(&mut self, graph: &Graph) -> Result<(usize, bool)> {
        let Scalars { code, condition, .. } = self.scalars;
        let condition = condition.expect("the code stands apart");
        let counted = code.repeat(&mut self.words, condition, ROUNDS_PER_CHECK);
        counted.map_err(|at| self.scalars.fault(graph, at))
    }

    /// Puts the loop's values back in their registers.
    pub fn finish(self, registers: &mut [Option<Tensor>], buffers: &mut Buffers) -> Result<()> {
        self.store(self.scalars.carried.iter().map(|it| &it.0), registers, buffers)
    }

    #[inline]
    fn store<'s>(
        &self,
        stores: impl Iterator<Item = &'s Store>,
        registers: &mut [Option<Tensor>],
        buffers: &mut Buffers,
    ) -> Result<()> {
        for Store { word, register, dtype, shape } in stores {
            let mut tensor = buffers.take(*dtype, shape)?;
            words::store(self.words[usize::from(*word)], &mut tensor)?;
            release(buffers, registers[*register].replace(tensor));
        }
        Ok(())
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
            self.scalars.first_loads.push((register, word));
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

    /// Keeps in words the condition, and the values whose next ones need no step and keep their shapes.
    fn close(
        &mut self,
        replaced: &mut Vec<usize>,
        results: &mut Vec<Source>,
        computed: &FxHashSet<usize>,
    ) -> Vec<Carry> {
        let condition = results.pop();
        let flag = Type::Tensor(DType::Bool, Shape::scalar());
        self.scalars.condition = condition
            .as_ref()
            .filter(|it| it.fact(self.facts).ty == flag)
            .and_then(|it| self.word(it));
        // These are read after the code has run, so it must not overwrite them.
        let kept: Vec<_> =
            computed.iter().map(|it| self.words[it]).chain(self.scalars.condition).collect();
        let mut carries = Vec::new();
        let pairs = replaced.iter().copied().zip(results.iter().cloned());
        (*replaced, *results) = pairs
            .filter(|(register, next)| {
                self.carry(*register, next, &kept).map(|it| carries.push(it)).is_none()
            })
            .unzip();
        results.extend(condition.filter(|_| self.scalars.condition.is_none()));
        carries
    }

    fn carry(&mut self, register: usize, next: &Source, kept: &[Word]) -> Option<Carry> {
        (self.facts[register].ty == next.fact(self.facts).ty).then_some(())?;
        let from = self.word(next)?;
        let to = self.word(&Source::Register(register)).filter(|word| !kept.contains(word))?;
        let spare = self.scalars.code.word()?;
        self.scalars.carried.push((self.store(to, register)?, false));
        Some(Carry { from, to, spare })
    }
}
