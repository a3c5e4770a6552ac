//! Walking back through ops, from the gradients of their results to those of their operands.

use super::Gradients;
use super::effects::{Effects, Variable};
use super::overrides::Override;
use super::writes::postpone;
use opsmith_generated::tf;
use opsmith_ir::{Composer, Definition, Facts, Flow, Graph, Op, OpId, Origins, Value, ValueId};
use opsmith_model::{ArgDef, ArgType, DType, Dyn, Error, Expr, Result, Side, Tensor, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;

/// A gradient for each of some values; `None` where none flows.
pub(super) type Flowing = Vec<Option<ValueId>>;

pub(super) struct Reverse<'a> {
    gradients: &'a Gradients,
    pub source: &'a Graph,
    facts: OnceCell<Facts<'a>>,
    copies: OnceCell<Origins>,
    pub effects: Effects<'a>,
    /// The source, and all that may be needed. It has the source's ids.
    pub draft: Graph,
    /// The source, and what has turned out to be needed.
    pub extended: Graph,
    /// For the results of bodies that were laid out again, those of the ops that ran them.
    computed: FxHashMap<ValueId, ValueId>,
    /// What the handles that only the draft has stand for.
    pub variables: FxHashMap<ValueId, Variable<'a>>,
    /// The ops of the draft that cannot run a second time, each with the reason.
    pub unrepeatable: FxHashMap<OpId, Error>,
    /// For the ops of bodies that were laid out again, those of the source.
    pub originals: FxHashMap<OpId, OpId>,
    /// The ops of the source that take a handle, and whose bodies were laid out again.
    pub repeated_readers: FxHashSet<OpId>,
    /// The variables that the gradient reads.
    pub read_again: FxHashSet<Variable<'a>>,
    /// How many functions have been added.
    pub functions: usize,
}

/// One op, with the gradients that have reached its results.
pub(super) struct Step {
    pub op: OpId,
    pub operands: Vec<ValueId>,
    pub results: Vec<ValueId>,
    pub seeds: Flowing,
    /// Whether each operand's gradient is of use.
    pub wanted: Vec<bool>,
}

fn carries_gradient(dtype: DType) -> bool {
    dtype.is_float()
        || DType::COMPLEX.contains(&dtype)
        || matches!(dtype, DType::Variant | DType::Resource)
}

/// Whether an op can have both an operand and a result of a dtype that has gradients.
pub(super) fn may_pass_gradient(def: &Definition) -> bool {
    let may_carry = |arg: &ArgDef| match &arg.ty {
        ArgType::Fixed(dtype) => carries_gradient(*dtype),
        ArgType::Attr(name) | ArgType::List(name) => def.attr(name).is_some_and(|attr| {
            attr.dtypes.is_empty() || attr.dtypes.iter().copied().any(carries_gradient)
        }),
        ArgType::Constraint(_) => true,
    };
    [Side::Input, Side::Output].iter().all(|&side| def.args(side).iter().any(may_carry))
}

/// The operands of an op that its declared gradient does not rule out with a `_`.
pub(super) fn open_operands(op: Op<'_>) -> Vec<ValueId> {
    let declared = op.definition().ok().and_then(|def| def.gradient.as_ref());
    match (declared.map(|it| &it.value), op.groups(Side::Input)) {
        _ if Override::of(op).is_some() => op.reads(),
        (Some(Expr::Unknown), _) => Vec::new(),
        (Some(Expr::Tuple(each)), Some(groups)) => {
            let open = each.iter().zip(groups.ranges()).filter(|it| *it.0 != Expr::Unknown);
            open.flat_map(|(_, range)| &op.operands()[range]).copied().collect()
        }
        _ => op.reads(),
    }
}

impl<'a> Reverse<'a> {
    /// The graph with the gradients of the sum of `of`, and those gradients.
    pub fn run(
        gradients: &'a Gradients,
        source: &'a Graph,
        of: ValueId,
        wrt: &[ValueId],
    ) -> Result<(Graph, Vec<ValueId>)> {
        let name =
            |value| source.value_name(value).map_or("an argument".into(), |it| format!("`{it}`"));
        for (value, may_be_handle) in wrt.iter().map(|&it| (it, true)).chain([(of, false)]) {
            let ty = source.ty(value)?;
            let fits = ty
                .dtype()
                .is_some_and(|it| it.is_float() || (may_be_handle && it == DType::Resource));
            ensure!(fits, "gradients are of and for floats, but {} is {ty}", name(value));
        }
        let mut reverse = Self {
            gradients,
            source,
            facts: OnceCell::new(),
            copies: OnceCell::new(),
            effects: Effects::before(source, of)?,
            variables: FxHashMap::default(),
            draft: source.clone(),
            extended: source.clone(),
            computed: FxHashMap::default(),
            unrepeatable: FxHashMap::default(),
            originals: FxHashMap::default(),
            repeated_readers: FxHashSet::default(),
            read_again: FxHashSet::default(),
            functions: 0,
        };
        let ones = reverse.filled_like(of, true)?;
        let aliases = reverse.aliases(wrt)?;
        let mut flowing = reverse.back(&[of], &[Some(ones)], &aliases.concat(), 0)?.into_iter();
        let mut whole = Vec::new();
        for (&value, aliases) in wrt.iter().zip(aliases) {
            let total =
                flowing.by_ref().take(aliases.len()).try_fold(None, |a, b| reverse.sum(a, b))?;
            whole.push(reverse.finished(value, total)?);
        }
        let (built, reads) = reverse.build_top_level(&whole)?;
        let writes = reverse.later_writes();
        if writes.is_empty() {
            return Ok((reverse.extended, built));
        }
        postpone(&reverse.extended, (&reads, &writes), &built)
    }

    /// What holds for the values of the source's functions.
    pub fn facts(&self) -> &Facts<'a> {
        self.facts.get_or_init(|| self.source.infer_shapes())
    }

    /// The value of the source of which this one is only a copy, with the same gradient.
    pub fn origin(&self, value: ValueId) -> ValueId {
        if self.source.is_handle(value) {
            return self.effects.handles.origin(value);
        }
        let is_identity = |op: Op<'_>| {
            (op.is(tf::IdentityView::DEF) || op.is(tf::IdentityNView::DEF))
                && Override::of(op).is_none()
        };
        self.copies.get_or_init(|| Origins::new(self.source, is_identity)).of(value)
    }

    pub fn dtype(&self, value: ValueId) -> Option<DType> {
        self.draft.ty(value).ok()?.dtype()
    }

    pub fn may_vary(&self, value: ValueId) -> bool {
        self.dtype(value).is_none_or(carries_gradient)
    }

    /// A gradient to hand out: zeros if none has flowed, and with all that is known of its shape.
    fn finished(&mut self, value: ValueId, gradient: Option<ValueId>) -> Result<ValueId> {
        let Some(gradient) = gradient else {
            let maker =
                self.draft.producer(value).ok().and_then(|it| tf::VarHandleOpView::verify(it).ok());
            return self.zeros(value, maker.map(|it| it.dtype()));
        };
        let (shape, found) = (self.draft.ty(value)?.shape(), self.draft.ty(gradient)?.shape());
        if self.draft.is_handle(value) || shape.merge(found).as_ref() == Some(found) {
            return Ok(gradient);
        }
        Ok(tf::ensure_shape(gradient, shape.clone()).build(&mut self.draft)?.id())
    }

    /// A gradient of zero for a value. For a handle, that takes the dtype of its variable.
    pub fn zeros(&mut self, value: ValueId, contents: Option<DType>) -> Result<ValueId> {
        match (self.dtype(value), contents) {
            (Some(DType::Resource), Some(dtype)) => {
                let handle = self.draft.typed(value)?;
                let read = tf::read_variable_op(handle, dtype).build(&mut self.draft)?;
                self.filled_like(read.id(), false)
            }
            (Some(DType::Resource), None) => bail!("nothing on the way reads this variable"),
            _ => self.filled_like(value, false),
        }
    }

    /// Ones or zeros. Where the shape is known, they do not wait for the value.
    fn filled_like(&mut self, value: ValueId, is_one: bool) -> Result<ValueId> {
        let (ty, draft) = (self.draft.ty(value)?.clone(), &mut self.draft);
        let known = ty.dtype().filter(|it| it.is_float()).zip(ty.shape().known());
        let Some((dtype, sizes)) = known else {
            let like = if is_one {
                tf::ones_like(value).build(draft)
            } else {
                tf::zeros_like(value).build(draft)
            };
            return like.map(Value::id);
        };
        let zero = tf::constant(Tensor::zeros(dtype, &[])?).build(draft)?;
        let element = if is_one { tf::ones_like(zero).build(draft)? } else { zero };
        if sizes.is_empty() {
            return Ok(element.id());
        }
        let dims = tf::constant(sizes.to_vec()).build(draft)?;
        Ok(tf::fill(dims, element).build(draft)?.id())
    }

    pub fn sum(&mut self, a: Option<ValueId>, b: Option<ValueId>) -> Result<Option<ValueId>> {
        let (Some(a), Some(b)) = (a, b) else { return Ok(a.or(b)) };
        Ok(Some(match self.dtype(a) {
            Some(DType::Variant) => tf::add_n([a, b]).build(&mut self.draft)?.id(),
            _ => tf::add_v2(a, b).build(&mut self.draft)?.id(),
        }))
    }

    /// The ops that give `outputs`, from the value at position `floor` of the draft on.
    pub fn ops_for(&self, outputs: impl IntoIterator<Item = ValueId>, floor: usize) -> Vec<Op<'_>> {
        self.draft.needed_for(outputs, |value| value.index() < floor)
    }

    /// The values that change with `sources`, in a way that a gradient follows.
    fn varied(
        &self,
        ops: &[Op<'_>],
        sources: impl IntoIterator<Item = ValueId>,
    ) -> FxHashSet<ValueId> {
        let mut varied = FxHashSet::from_iter(sources);
        for &op in ops {
            if open_operands(op).iter().any(|operand| varied.contains(operand)) {
                varied.extend(op.results().map(Value::id).filter(|&it| self.may_vary(it)));
            }
        }
        varied
    }

    /// The gradients of `sources`, from the `seeds` of `outputs`, through the ops from `floor` on.
    pub fn back(
        &mut self,
        outputs: &[ValueId],
        seeds: &[Option<ValueId>],
        sources: &[ValueId],
        floor: usize,
    ) -> Result<Flowing> {
        let seeded = outputs.iter().zip(seeds).filter(|it| it.1.is_some()).map(|it| *it.0);
        let ops = self.ops_for(seeded, floor);
        let varied = self.varied(&ops, sources.iter().copied());
        let is_on_way = |op: &&Op<'_>| open_operands(**op).iter().any(|it| varied.contains(it));
        let ops: Vec<_> = ops.iter().filter(is_on_way).map(|op| op.id()).collect();

        let mut totals = FxHashMap::default();
        self.add(&mut totals, outputs, seeds)?;
        for id in ops.into_iter().rev() {
            let op = self.draft.op(id)?;
            let (operands, results) =
                (op.operands().to_vec(), Vec::from_iter(op.results().map(Value::id)));
            let seeds: Vec<_> =
                results.iter().map(|it| totals.get(it).copied().flatten()).collect();
            if seeds.iter().any(Option::is_some) {
                let wanted = operands.iter().map(|operand| varied.contains(operand)).collect();
                let step = Step { op: id, operands, results, seeds, wanted };
                let flowing = self.step(&step).map_err(|error| self.placed(error, id))?;
                let flowing =
                    flowing.iter().zip(&step.wanted).map(|(it, &wanted)| it.filter(|_| wanted));
                self.add(&mut totals, &step.operands, &flowing.collect::<Vec<_>>())?;
            }
        }
        Ok(sources.iter().map(|source| totals.get(source).copied().flatten()).collect())
    }

    fn add(
        &mut self,
        totals: &mut FxHashMap<ValueId, Option<ValueId>>,
        values: &[ValueId],
        flowing: &[Option<ValueId>],
    ) -> Result<()> {
        for (&value, &gradient) in values.iter().zip(flowing) {
            let total = totals.entry(value).or_default();
            *total = self.sum(*total, gradient)?;
        }
        Ok(())
    }

    /// Names the op of the source at fault. The draft's own ops have names that mean nothing.
    fn placed(&self, error: Error, op: OpId) -> Error {
        let original = *self.originals.get(&op).unwrap_or(&op);
        self.source.op(original).into_iter().fold(error, Error::within)
    }

    /// The gradients of one op's operands.
    fn step(&mut self, step: &Step) -> Result<Flowing> {
        let op = self.draft.op(step.op)?;
        let advice = "run `tf-region-control-flow-to-functional` first";
        ensure!(op.regions().is_empty(), "a gradient does not enter regions; {advice}");
        let is_complex =
            |&it: &ValueId| self.dtype(it).is_some_and(|it| DType::COMPLEX.contains(&it));
        if step.operands.iter().chain(&step.results).any(is_complex) {
            return Err(Error::not_implemented("gradients through complex numbers"));
        }
        match Override::of(op) {
            Some(Override::StraightThrough) => return Ok(step.seeds.clone()),
            Some(Override::Unknown(error)) => return Err(error),
            None => {}
        }
        let takes_handle = step.operands.iter().any(|&it| self.draft.is_handle(it));
        if op.runs_functions() && takes_handle && self.source.op(step.op).is_ok() {
            self.repeated_readers.insert(step.op);
        }
        match self.flow(step.op)? {
            Some(Flow::Call(body)) => self.call(step, body),
            Some(Flow::Branch(branches)) => self.branch(step, &branches),
            Some(Flow::Loop { condition, body }) => self.repeat(step, condition, body),
            None => self.plain(step),
        }
    }

    fn plain(&mut self, step: &Step) -> Result<Flowing> {
        let op = self.draft.op(step.op)?;
        let (def, bound) = (op.definition()?.clone(), op.bind()?);
        if let Some(function) = self.gradients.functions.get(def.full_name()) {
            let seeds = step
                .seeds
                .iter()
                .map(|seed| seed.map(|it| self.draft.typed::<Dyn>(it)).transpose());
            let seeds = seeds.collect::<Result<Vec<_>>>()?;
            let flowing = function(&mut self.draft, step.op, &seeds)?;
            let wanted = step.operands.len();
            ensure!(flowing.len() == wanted, "the gradient function must give {wanted} gradients");
            return Ok(flowing.into_iter().map(|it| it.map(Value::id)).collect());
        }
        if def.composite.is_some() && def.gradient.is_none() {
            let (floor, first) = (self.draft.value_count(), self.draft.ops().len());
            let outputs = Composer::new(&mut self.draft, &def, &bound, &step.operands).body()?;
            self.note_repeated(first, def.full_name())?;
            return self.through(step, &outputs, floor);
        }
        let [operands, results] = [&step.operands, &step.results].map(|values| {
            Vec::from_iter(values.iter().map(|it| *self.computed.get(it).unwrap_or(it)))
        });
        Composer::new(&mut self.draft, &def, &bound, &operands).gradient(
            &results,
            &step.seeds,
            &step.wanted,
        )
    }

    /// The gradients of an op's operands, where the ops from `floor` on give `outputs` as it does.
    pub fn through(&mut self, step: &Step, outputs: &[ValueId], floor: usize) -> Result<Flowing> {
        for (&output, result) in outputs.iter().zip(&step.results) {
            if output.index() >= floor && self.dtype(output).is_some_and(DType::is_float) {
                self.computed.insert(output, *self.computed.get(result).unwrap_or(result));
            }
        }
        // An operand that stands twice gets its whole gradient once.
        let mut seen = FxHashSet::default();
        let is_source: Vec<_> = step
            .operands
            .iter()
            .zip(&step.wanted)
            .map(|(it, &wanted)| wanted && seen.insert(it))
            .collect();
        self.back_to(outputs, &step.seeds, (&step.operands, &is_source), floor)
    }

    /// Like [`Reverse::back`], for those `inputs` that are wanted.
    pub fn back_to(
        &mut self,
        outputs: &[ValueId],
        seeds: &[Option<ValueId>],
        (inputs, wanted): (&[ValueId], &[bool]),
        floor: usize,
    ) -> Result<Flowing> {
        let sources: Vec<_> =
            inputs.iter().zip(wanted).filter(|it| *it.1).map(|it| *it.0).collect();
        let mut flowing = self.back(outputs, seeds, &sources, floor)?.into_iter();
        Ok(wanted.iter().map(|wanted| wanted.then(|| flowing.next()).flatten().flatten()).collect())
    }
}
