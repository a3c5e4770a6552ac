//! Making functions of closures, and of parts of a graph.

use super::{BlockId, Graph, Op, OpId, Rewriter, Value, ValueId, Verbatim};
use opsmith_model::{FuncRef, Result, Trait, Type, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

/// The body of a function that may still read the values around it. [`Graph::close`] completes it.
#[must_use]
pub struct Closure {
    block: BlockId,
    results: Vec<Value>,
    /// Whether it also returns what it captures, as the body of a loop does.
    pub returns_captures: bool,
}

impl Closure {
    /// What it returns.
    pub fn results(&self) -> &[Value] {
        &self.results
    }
}

/// Functions that were closures, and what an op needs to run them.
pub struct Closed {
    /// The functions, in order.
    pub functions: Vec<FuncRef>,
    /// The values that each takes after its own arguments.
    pub captures: Vec<Value>,
    /// The ops outside that theirs were to wait for.
    pub controls: Vec<OpId>,
    /// Whether any of their ops has effects.
    pub has_effects: bool,
}

impl Graph {
    /// Builds the body of a function, whose ops may read any value that can be read here.
    pub fn closure(
        &mut self,
        arguments: &[Type],
        body: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<Closure> {
        let inner = self.leave_for_table();
        let region = self.empty_region();
        self.open.extend(inner);
        let block = self.add_block(region?, arguments);
        let (outer, arguments) = (self.begin_names(), self.open_block(block));
        let results = body(self, &arguments).and_then(|results| {
            results.iter().try_for_each(|it| self.check_visible(it.id())).map(|()| results)
        });
        self.close_block();
        self.end_names(outer);
        Ok(Closure { block, results: results?, returns_captures: false })
    }

    fn check_visible(&self, value: ValueId) -> Result<()> {
        let block = self.value_data(value)?.block;
        ensure!(
            block.is_none_or(|it| self.open.contains(&it)),
            "a result is inside another region"
        );
        Ok(())
    }

    /// Makes private functions of closures, each with a name like the one beside it.
    pub fn close(&mut self, closures: Vec<(&str, Closure)>) -> Result<Closed> {
        let (mut captures, mut controls, mut has_effects) = (Vec::new(), Vec::new(), false);
        for (_, Closure { block, results, .. }) in &closures {
            let ops = self.block_with(*block)?.ops();
            has_effects |= ops.clone().any(Op::has_effects);
            let read = self.captures(ops).into_iter().chain(results.iter().map(|it| it.id()));
            captures.extend(read.filter(|it| self.values[it.index()].block != Some(*block)));
        }
        let mut seen = FxHashSet::default();
        captures.retain(|&value| seen.insert(value));
        let mut functions = Vec::new();
        for (stem, closure) in closures {
            let results = self.pass_captures(closure.block, &captures, &mut controls)?;
            let own =
                closure.results.iter().map(|it| results.get(&it.id()).copied().unwrap_or(*it));
            let passed = captures.iter().filter(|_| closure.returns_captures).map(|it| results[it]);
            functions.push(self.declare_closure(
                stem,
                closure.block,
                own.chain(passed).collect(),
            )?);
        }
        let captures = captures.into_iter().map(Value::assume).collect();
        Ok(Closed { functions, captures, controls, has_effects })
    }

    /// Has a block read new arguments in the place of `captures`, and gives the one for each. The
    /// control edges that come from outside it move to `controls`.
    fn pass_captures(
        &mut self,
        block: BlockId,
        captures: &[ValueId],
        controls: &mut Vec<OpId>,
    ) -> Result<FxHashMap<ValueId, Value>> {
        let mut arguments = FxHashMap::default();
        for &capture in captures {
            let ty = self.written_type(capture)?.clone();
            arguments.insert(capture, self.add_argument(block, ty));
        }
        let mut ops = self.blocks[block.index()].ops.clone();
        let mut next = 0;
        while let Some(&op) = ops.get(next) {
            ops.extend(Op::new(self, op).children().map(Op::id));
            next += 1;
        }
        let inside: FxHashSet<_> = ops.iter().copied().collect();
        for op in ops {
            for (position, operand) in Op::new(self, op).operands().to_vec().iter().enumerate() {
                arguments
                    .get(operand)
                    .into_iter()
                    .for_each(|it| self.set_operand(op, position, it.id()));
            }
            let own = &mut self.ops[op.index()].controls;
            controls.extend(own.iter().filter(|it| !inside.contains(it)));
            own.retain(|it| inside.contains(it));
        }
        Ok(arguments)
    }

    fn declare_closure(
        &mut self,
        stem: &str,
        block: BlockId,
        results: Vec<Value>,
    ) -> Result<FuncRef> {
        let (inner, outer) = (self.leave_for_table(), self.begin_names());
        self.open_block(block);
        let ended = self.end_function(results);
        self.close_block();
        self.end_names(outer);
        let mut names = (self.symbols.get(&self.table()).map_or(0, FxHashMap::len)..)
            .map(|number| format!("{stem}_{number}"));
        let name = names.find(|name| self.symbol(self.table(), name).is_none()).unwrap_or_default();
        let function = ended
            .and_then(|()| self.declare_function(&name, self.blocks[block.index()].region, false));
        self.open.extend(inner);
        function.map(|_| FuncRef::from(&*name))
    }

    /// Adds a private function that computes `results` from `arguments` as the top level does.
    ///
    /// It has a copy of each op that the results depend on, up to the arguments. The ops stay.
    pub fn extract_function(
        &mut self,
        name: &str,
        arguments: &[Value],
        results: &[Value],
    ) -> Result<OpId> {
        ensure!(self.open.is_empty(), "only the top level can be made into a function");
        let [arguments, results] =
            [arguments, results].map(|it| Vec::from_iter(it.iter().map(|it| it.id())));
        arguments.iter().chain(&results).try_for_each(|&value| self.check_visible(value))?;
        let given: FxHashSet<_> = arguments.iter().copied().collect();
        ensure!(given.len() == arguments.len(), "a value is given as two arguments");
        let producers = |values: Vec<ValueId>| {
            values
                .into_iter()
                .filter(|it| !given.contains(it))
                .filter_map(|it| self.values[it.index()].op)
        };
        let (mut wanted, mut ops): (FxHashSet<_>, _) =
            (producers(results.clone()).collect(), Vec::new());
        for op in self.top_level().rev() {
            let gives = op.results().filter(|it| given.contains(&it.id())).count();
            if wanted.contains(&op.id()) && (gives == 0 || gives < op.results().len()) {
                ensure!(gives == 0, "{op} gives both an argument and a value that is computed");
                ensure!(
                    !op.has(Trait::Placeholder) || !op.operands().is_empty(),
                    "{op} is needed, so it must be an argument"
                );
                wanted.extend(producers(op.reads()).chain(op.controls().iter().copied()));
                ops.push(op);
            }
        }
        // A clone keeps every id, so the caller's values stay good.
        let mut rewriter = Rewriter::onto(self, self.clone());
        let function =
            rewriter.outline(name, ops.into_iter().rev(), (&arguments, &results), &mut Verbatim)?;
        *self = rewriter.finish()?;
        Ok(function)
    }
}
