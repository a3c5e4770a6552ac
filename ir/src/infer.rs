//! Inference for a whole program: through calls, branches and loops.
//!
//! An op is bound as it is added, and so knows only its own block. Here each body is walked again
//! with the facts of its callers.

use crate::{Block, BlockId, Builtin, Flow, Graph, MAX_NESTING, Op, ValueId};
use opsmith_model::{Fact, Result, Shape, Tensor, Type, with_element};
use rustc_hash::FxHashMap;

/// How often each op and value is visited, on average, before bodies are no longer entered.
const VISITS_PER_OP: usize = 32;
/// How many calls of one function are remembered.
const MAX_REMEMBERED: usize = 8;

/// What is known of each value of a program. [`Graph::infer_shapes`] gives it.
pub struct Facts<'a> {
    graph: &'a Graph,
    refined: Vec<Option<Fact>>,
}

impl Facts<'_> {
    /// What holds for a value. In a function, that is what holds for every call in the program.
    pub fn of(&self, value: impl Into<ValueId>) -> Result<&Fact> {
        let value = value.into();
        let own = self.graph.fact(value)?;
        Ok(self.refined[value.index()].as_ref().unwrap_or(own))
    }

    /// The type of a value. Fails if its op does not verify.
    pub fn ty(&self, value: impl Into<ValueId>) -> Result<&Type> {
        self.of(value).map(|fact| &fact.ty)
    }
}

/// The tensor that a value is known to be, such as the `Shape` of one whose sizes are known.
pub fn known_tensor(fact: &Fact) -> Option<Tensor> {
    let (ints, sizes) = (Shape(fact.ints.clone()).known()?, fact.ty.shape().sizes()?);
    with_element!(fact.ty.dtype()?, int T => {
        let elements = ints.iter().map(|&int| T::try_from(i128::from(int)).ok());
        Tensor::new(sizes, elements.collect::<Option<Vec<_>>>()?).ok().map(Tensor::into_dyn)
    }, _ => None)
}

impl Graph {
    /// Infers types through calls, branches and loops, which [`Graph::ty`] does not look into.
    pub fn infer_shapes(&self) -> Facts<'_> {
        let mut walk = Walk {
            graph: self,
            current: vec![None; self.value_count()],
            trail: Vec::new(),
            common: vec![None; self.value_count()],
            calls: FxHashMap::default(),
            active: Vec::new(),
            budget: VISITS_PER_OP * (self.ops().len() + self.value_count() + 1000),
            is_cut_short: false,
        };
        self.top_level().for_each(|op| walk.visit(op));
        walk.visit_uncalled();
        if walk.is_cut_short {
            let inner = self.ops().flat_map(Op::held).flat_map(|region| region.blocks());
            inner.flat_map(values_of).for_each(|value| walk.common[value.index()] = None);
        }
        Facts { graph: self, refined: walk.common }
    }
}

fn values_of(block: Block<'_>) -> impl Iterator<Item = ValueId> {
    let results = block.ops().flat_map(Op::results);
    block.arguments().iter().copied().chain(results).map(ValueId::from)
}

/// What a block gives, if that is known.
type Given = Option<Vec<Fact>>;

struct Walk<'a> {
    graph: &'a Graph,
    /// What holds for each value of the blocks that are being walked.
    current: Vec<Option<Fact>>,
    /// The values that are set in `current`, in order.
    trail: Vec<ValueId>,
    /// What has held for each value in every walk.
    common: Vec<Option<Fact>>,
    /// The arguments and results of the latest calls of each function.
    calls: FxHashMap<BlockId, Vec<(Vec<Fact>, Given)>>,
    active: Vec<BlockId>,
    budget: usize,
    /// Whether some call was not followed, so that `common` is not true of all of them.
    is_cut_short: bool,
}

impl<'a> Walk<'a> {
    fn facts(&self, values: &[ValueId]) -> Given {
        let fact = |&value: &ValueId| match &self.current[value.index()] {
            Some(fact) => Some(fact.clone()),
            None => self.graph.fact(value).ok().cloned(),
        };
        values.iter().map(fact).collect()
    }

    /// Adds what was `found` to what the graph knows of `values`.
    fn set(&mut self, values: impl Iterator<Item = ValueId>, found: Given) {
        let mut found = found.into_iter().flatten();
        for value in values {
            let found = found.next();
            let Ok(own) = self.graph.fact(value) else { continue };
            let fact = found.and_then(|it| it.merge(own)).unwrap_or_else(|| own.clone());
            let common = &mut self.common[value.index()];
            *common = Some(common.as_ref().map_or_else(|| fact.clone(), |it| it.common(&fact)));
            self.current[value.index()] = Some(fact);
            self.trail.push(value);
        }
    }

    fn visit(&mut self, op: Op<'a>) {
        self.budget = self.budget.saturating_sub(1);
        if op.builtin() == Some(Builtin::Function) {
            return;
        }
        let results = match op.flow().zip(self.facts(op.operands())) {
            Some((flow, operands)) => self.follow(flow, operands),
            None => self.visit_plain(op),
        };
        self.set(op.results().map(ValueId::from), results);
    }

    /// An op that may run its regions, and the functions that it names, with any arguments.
    fn visit_plain(&mut self, op: Op<'a>) -> Given {
        let named = op.references().filter_map(|name| op.look_up(name)?.body());
        for block in op.held().flat_map(|region| region.blocks()).chain(named) {
            self.enter(block, &[]);
        }
        let operands = self.facts(op.operands())?;
        let is_new = |(&value, fact): (&ValueId, &Fact)| self.graph.fact(value) != Ok(fact);
        op.operands().iter().zip(&operands).any(is_new).then_some(())?;
        op.bind_as(&operands, Type::clone).ok().map(|bound| bound.results)
    }

    fn follow(&mut self, flow: Flow<'a>, mut operands: Vec<Fact>) -> Given {
        match flow {
            Flow::Call(body) => self.enter(body, &operands),
            Flow::Branch(branches) => {
                let arguments = operands.get(1..).unwrap_or_default();
                let given: Vec<_> = branches.iter().map(|&it| self.enter(it, arguments)).collect();
                given.into_iter().reduce(|a, b| common(&a?, &b?))?
            }
            Flow::Loop { condition, body } => loop {
                // Each round forgets something, so there are few.
                let next = self.enter(body, &operands).and_then(|it| common(&operands, &it));
                match next {
                    Some(next) if next != operands => operands = next,
                    Some(_) => {
                        self.enter(condition, &operands);
                        break next;
                    }
                    None => {
                        self.enter(body, &[]);
                        self.enter(condition, &[]);
                        break None;
                    }
                }
            },
        }
    }

    /// Walks a block with these facts about its first arguments, and says what it gives.
    fn enter(&mut self, block: Block<'a>, arguments: &[Fact]) -> Given {
        let mut known = self.calls.get(&block.id()).into_iter().flatten();
        if let Some((_, given)) = known.find(|(known, _)| known == arguments) {
            return given.clone();
        }
        if self.budget == 0 || self.active.len() > MAX_NESTING || self.active.contains(&block.id())
        {
            self.is_cut_short = true;
            return None;
        }
        let given = self.walk(block, arguments);
        // A region also depends on the values that it captures.
        if block.region().holder().is_some_and(|it| it.builtin() == Some(Builtin::Function)) {
            let known = self.calls.entry(block.id()).or_default();
            known.truncate(MAX_REMEMBERED - 1);
            known.insert(0, (arguments.into(), given.clone()));
        }
        given
    }

    fn walk(&mut self, block: Block<'a>, arguments: &[Fact]) -> Given {
        let outer = self.trail.len();
        self.budget = self.budget.saturating_sub(block.arguments().len());
        self.active.push(block.id());
        self.set(block.arguments().iter().map(|it| it.id()), Some(arguments.into()));
        block.ops().for_each(|op| self.visit(op));
        let end = block.ops().next_back().filter(|_| block.region().blocks().len() == 1);
        let given = end.and_then(|end| self.facts(end.operands()));
        self.active.pop();
        self.trail.drain(outer..).for_each(|value| self.current[value.index()] = None);
        given
    }

    /// Walks the functions that may be called from outside, then those that nothing calls.
    fn visit_uncalled(&mut self) {
        let functions = self.graph.ops().filter(|op| op.builtin() == Some(Builtin::Function));
        let (public, private): (Vec<_>, Vec<_>) = functions.partition(|it| it.is_public());
        for function in public.into_iter().chain(private) {
            for block in function.held().flat_map(|region| region.blocks()) {
                if function.is_public() || !self.calls.contains_key(&block.id()) {
                    self.enter(block, &[]);
                }
            }
        }
    }
}

fn common(a: &[Fact], b: &[Fact]) -> Given {
    let fits = a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.ty.dtype() == b.ty.dtype());
    fits.then(|| a.iter().zip(b).map(|(a, b)| a.common(b)).collect())
}
