//! `inline`

use crate::context::outwards;
use crate::regions::arguments;
use crate::{Inline, Pass, PassContext};
use opsmith_ir::{
    AttrValue, Block, Builtin, Flow, Graph, MAX_NESTING, Op, OpId, Result, Rewriter, ValueId,
    Visitor,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many calls inside one another a sweep inlines. Longer chains take more sweeps.
const MAX_CHAIN: usize = 16;

/// The attrs with which a function or a call asks to stay.
const KEEPING: [&str; 7] = [
    "no_inline",
    "tf._noinline",
    "tf.gradient",
    "tf._XlaMustCompile",
    "_noinline",
    "_XlaMustCompile",
    "_gradient_op_type",
];

impl Pass for Inline {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        inline(self, graph, context, |_| true)
    }
}

/// Inlines the calls that are `chosen`.
pub(crate) fn inline(
    options: &Inline,
    graph: &Graph,
    context: &PassContext<'_>,
    chosen: fn(Op<'_>) -> bool,
) -> Result<Graph> {
    let mut budget = usize::try_from(options.max_growth).unwrap_or(usize::MAX);
    let mut sweep = |graph: &Graph| -> Result<(Graph, bool)> {
        let mut plan = Plan::new(graph, chosen);
        plan.choose(&mut budget);
        plan.find_needed(graph);
        Ok((context.rewriter(graph)?.run(&mut plan)?, plan.is_unfinished))
    };
    let mut swept = sweep(graph)?;
    while let (graph, true) = &swept {
        swept = sweep(graph)?;
    }
    Ok(swept.0)
}

/// A function, or with the key `None` all that is outside functions.
#[derive(Default)]
struct Function {
    /// The functions that it calls and could inline, each with the number of regions around the call.
    calls: Vec<(OpId, usize)>,
    /// How many calls could inline it, and the most regions around one.
    callers: (usize, usize),
    /// Its ops, levels of regions and levels of inlined calls, once its own calls are inlined.
    size: usize,
    nesting: usize,
    chain: usize,
    is_inlined: bool,
}

#[derive(Default)]
struct Plan<'a> {
    functions: FxHashMap<Option<OpId>, Function>,
    /// The functions, in order.
    declared: Vec<Op<'a>>,
    /// The function and its body for each call that could be inlined.
    sites: FxHashMap<OpId, (OpId, Block<'a>)>,
    /// The functions that stay; `None` for all.
    needed: Option<FxHashSet<OpId>>,
    /// Whether a chain of calls is left for the next sweep.
    is_unfinished: bool,
}

/// The function that an op is in, and how many regions of that lie around it.
fn home(op: Op<'_>) -> (Option<OpId>, usize) {
    let mut holders = outwards(op).skip(1).enumerate();
    match holders.find(|(_, holder)| holder.builtin() == Some(Builtin::Function)) {
        Some((depth, function)) => (Some(function.id()), depth),
        None => (None, outwards(op).count() - 1),
    }
}

fn asks_to_stay(op: Op<'_>) -> bool {
    KEEPING
        .iter()
        .any(|name| op.stored_attrs().get(name).is_some_and(|it| *it != AttrValue::Bool(false)))
}

/// The function that an op calls, if its body can stand in the op's place.
fn callee(op: Op<'_>) -> Option<(Op<'_>, Block<'_>)> {
    let Flow::Call(body) = op.flow().filter(|_| op.regions().is_empty())? else { return None };
    let (function, graph) = (body.region().holder()?, op.graph());
    let dtypes = |values: &[ValueId]| {
        values.iter().map(|&it| graph.ty(it).ok().map(|it| it.dtype())).collect::<Vec<_>>()
    };
    let results: Vec<_> = op.results().map(ValueId::from).collect();
    let fits = dtypes(op.operands()) == dtypes(&arguments(body))
        && dtypes(&results) == dtypes(body.passed());
    let is_plain = body.region().blocks().len() == 1
        && body.ops().next_back()?.builtin() == Some(Builtin::Return);
    (fits && is_plain && !asks_to_stay(op) && !asks_to_stay(function)).then_some((function, body))
}

impl<'a> Plan<'a> {
    fn new(graph: &'a Graph, chosen: fn(Op<'_>) -> bool) -> Self {
        let mut plan = Self::default();
        // Where a value may be dead, an op with no operands must stay inside its call.
        let routing: FxHashSet<_> =
            graph.ops().filter(|op| op.routes_values()).map(|op| home(op).0).collect();
        for op in graph.ops() {
            let (caller, depth) = home(op);
            let call = callee(op).filter(|_| chosen(op) && !routing.contains(&caller));
            let call = call
                .map(|(function, body)| (function.id(), body))
                .filter(|it| !routing.contains(&Some(it.0)));
            let own = plan.functions.entry(caller).or_default();
            (own.size, own.nesting) = (own.size + 1, own.nesting.max(depth));
            if let Some((function, body)) = call {
                own.calls.push((function, depth));
                let (count, deepest) =
                    &mut plan.functions.entry(Some(function)).or_default().callers;
                (*count, *deepest) = (*count + 1, outwards(op).count().max(*deepest));
                plan.sites.insert(op.id(), (function, body));
            }
            plan.declared.extend((op.builtin() == Some(Builtin::Function)).then_some(op));
        }
        plan
    }

    /// Decides which functions are inlined, each after those that it calls.
    fn choose(&mut self, budget: &mut usize) {
        let [mut seen, mut active, mut recursive] = <[FxHashSet<OpId>; 3]>::default();
        for root in self.declared.clone() {
            let mut path = Vec::from_iter(seen.insert(root.id()).then_some((root.id(), 0)));
            while let Some((function, next)) = path.pop() {
                active.insert(function);
                match self.functions.entry(Some(function)).or_default().calls.get(next) {
                    Some(&(callee, _)) => {
                        path.push((function, next + 1));
                        recursive.extend(active.get(&callee));
                        path.extend(seen.insert(callee).then_some((callee, 0)));
                    }
                    None => {
                        active.remove(&function);
                        if !recursive.contains(&function) {
                            self.decide(root.graph(), function, budget);
                        }
                    }
                }
            }
        }
    }

    fn decide(&mut self, graph: &Graph, id: OpId, budget: &mut usize) {
        let mut own = self.functions.remove(&Some(id)).unwrap_or_default();
        for (callee, depth) in &own.calls {
            if let Some(callee) = self.functions.get(&Some(*callee)).filter(|it| it.is_inlined) {
                own.size = own.size.saturating_add(callee.size);
                own.nesting = own.nesting.max(depth + callee.nesting);
                own.chain = own.chain.max(callee.chain + 1);
            }
        }
        let (calls, depth) = own.callers;
        let copies = calls.saturating_sub(usize::from(graph.op(id).is_ok_and(is_private)));
        let growth = copies.saturating_mul(own.size);
        // Text nests each function's ops in a module, a graph and an island too.
        if calls > 0 && growth <= *budget && depth + own.nesting + 3 <= MAX_NESTING {
            own.is_inlined = own.chain < MAX_CHAIN;
            self.is_unfinished |= !own.is_inlined;
            *budget -= if own.is_inlined { growth } else { 0 };
        }
        self.functions.insert(Some(id), own);
    }

    fn inlined(&self, op: Op<'a>) -> Option<Block<'a>> {
        let (function, body) = self.sites.get(&op.id())?;
        self.functions[&Some(*function)].is_inlined.then_some(*body)
    }

    /// Finds the functions that are public, or that code which stays still refers to.
    fn find_needed(&mut self, graph: &'a Graph) {
        let Some(references) = graph.references() else { return };
        let mut edges = FxHashMap::<_, Vec<_>>::default();
        for (op, name) in references {
            // What a function's own attrs name, such as its gradient, stays with it.
            let from =
                if op.builtin() == Some(Builtin::Function) { Some(op.id()) } else { home(op).0 };
            let stays = self.inlined(op).is_none();
            edges.entry(from).or_default().extend(op.look_up(name).map(|it| (it.id(), stays)));
        }
        let mut needed: FxHashSet<_> =
            self.declared.iter().filter(|&&it| !is_private(it)).map(|it| it.id()).collect();
        let mut pending: Vec<_> = needed.iter().copied().map(Some).chain([None]).collect();
        while let Some(from) = pending.pop() {
            for (function, stays) in edges.remove(&from).unwrap_or_default() {
                needed.extend(stays.then_some(function));
                pending.push(Some(function));
            }
        }
        self.needed = Some(needed);
    }
}

fn is_private(function: Op<'_>) -> bool {
    function.stored_attrs().get("sym_visibility") == Some(&"private".into())
}

impl<'a> Visitor<'a> for Plan<'a> {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        if let Some(body) = self.inlined(op) {
            rewriter.replace(op, |rewriter, operands| rewriter.inline(body, operands, self))?;
        } else if op.full_name() == "tf_executor.island" && !rewriter.is_dataflow() {
            rewriter.open_island(op, self)?;
        } else {
            let is_unused = self.needed.as_ref().is_some_and(|needed| !needed.contains(&op.id()));
            return Ok(is_unused && op.builtin() == Some(Builtin::Function));
        }
        Ok(true)
    }
}
