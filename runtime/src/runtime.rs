//! Kernels by op and dtype, and the threads that run them.

use crate::actions::{self, State};
use crate::routines::{FindRole, PlanProduct, Product, Role, Use};
use crate::task::{Task, own_formula};
use crate::{Cpu, Eager, Session, kernels};
use opsmith_cpu::Loop;
use opsmith_ir::{Bound, Definition, Embedded, Graph, Kernel};
use opsmith_model::words::commas;
use opsmith_model::{AttrValue, DType, Error, ErrorKind, Fact, FromAttr, Result, ensure};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Runs ops. An op with a body needs nothing more; any other needs a kernel to be added.
#[derive(Clone)]
pub struct Runtime {
    /// Each session and eager context has its own.
    pub(crate) state: Arc<State>,
    cpu: Cpu,
    kernels: FxHashMap<&'static str, Vec<Arc<Kernel<Cpu>>>>,
    /// The ops that may run as matrix products.
    products: FxHashMap<&'static str, PlanProduct>,
    /// The ops whose kernels may be fused.
    roles: FxHashMap<&'static str, FindRole>,
    optimizes: bool,
}

impl Default for Runtime {
    fn default() -> Self {
        Self::new()
    }
}

impl Runtime {
    /// The built-in kernels, on all cores.
    pub fn new() -> Self {
        Self::on(Cpu::default())
    }

    /// The built-in kernels, on this CPU's threads and instruction set.
    pub fn on(cpu: Cpu) -> Self {
        let (state, kernels, products, roles) = Default::default();
        let mut runtime = Self { state, cpu, kernels, products, roles, optimizes: true };
        kernels::register(&mut runtime).expect("no two built-in kernels overlap");
        runtime
    }

    /// Runs each op on its own, through its kernel or body: with no fusion, no views but reshapes
    /// and no packed weights. That is slower, and serves to check the optimisations.
    pub fn unoptimized(self) -> Self {
        Self { optimizes: false, ..self }
    }

    /// The same kernels, on other threads or another instruction set.
    pub fn with_cpu(self, cpu: Cpu) -> Self {
        Self { cpu, ..self }
    }

    pub(crate) fn optimizes(&self) -> bool {
        self.optimizes
    }

    /// The threads and instruction set.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// Adds a kernel, which takes the place of the op's body for its dtypes. Fails if the op
    /// already has a kernel for one of them.
    pub fn add(&mut self, kernel: Kernel<Cpu>) -> Result<()> {
        let name = kernel.def().full_name();
        let known = self.kernels.entry(name).or_default();
        ensure!(
            !known.iter().any(|it| it.overlaps(&kernel)),
            "{name} already has a kernel for these dtypes"
        );
        known.push(Arc::new(kernel));
        Ok(())
    }

    /// Lets plans pack this op's constant weights, and fuse what follows into it.
    pub(crate) fn add_product(&mut self, def: &Embedded, plan: PlanProduct) {
        self.products.insert(def.full_name(), plan);
    }

    /// Lets plans fuse this op, where its operands and results are numbers or `bool`s.
    pub(crate) fn add_role(&mut self, def: &Embedded, find: FindRole) {
        self.roles.insert(def.full_name(), find);
    }

    /// Prepares to run a graph.
    pub fn session(&self, graph: Graph) -> Session {
        Session::new(self.with_state(State::default()), graph)
    }

    /// Prepares to run ops at once, on tensors.
    pub fn eager(&self) -> Eager {
        Eager::new(self.with_state(State::default()))
    }

    pub(crate) fn with_state(&self, state: State) -> Self {
        Self { state: state.into(), ..self.clone() }
    }

    /// Whether the op can run with these values of its attrs, one for each that it declares.
    pub fn supports(&self, def: &Definition, attrs: &[Option<AttrValue>]) -> bool {
        self.kernel(def, attrs).is_some()
            || actions::exists(def, attrs)
            || def.runs_functions()
            || Task::needs_no_kernel(def, attrs)
    }

    pub(crate) fn kernel(
        &self,
        def: &Definition,
        attrs: &[Option<AttrValue>],
    ) -> Option<&Arc<Kernel<Cpu>>> {
        let value_of = |name: &str| attrs.get(def.attr_index(name)?)?.as_ref();
        self.kernels.get(def.full_name())?.iter().find(|kernel| kernel.takes(value_of))
    }

    /// This use of an op as a matrix product, if it is one that has a kernel. Shapes must be known.
    pub(crate) fn product(
        &self,
        def: &Definition,
        bound: &Bound,
        operands: &[Fact],
    ) -> Option<Product> {
        let plan = self.products.get(def.full_name()).filter(|_| self.optimizes)?;
        self.kernel(def, &bound.attrs)?;
        plan(&bound.shape_context(def, operands))
    }

    /// What this use of an op does, if it has a kernel that may be fused.
    pub(crate) fn role(&self, def: &Definition, bound: &Bound, operands: &[Fact]) -> Option<Role> {
        let find = self.roles.get(def.full_name()).filter(|_| self.optimizes)?;
        let own = self.kernel(def, &bound.attrs)?.def().get();
        let is_plain = |Fact { ty, .. }: &Fact| {
            ty.dtype().is_some_and(Loop::takes) && ty.shape().sizes().is_some()
        };
        let results = &bound.results[..];
        let is_same = own.agrees_with(def);
        let fits = is_same && !results.is_empty() && operands.iter().chain(results).all(is_plain);
        fits.then(|| find(&Use { cx: bound.shape_context(def, operands), results }))?
    }
}

/// Why an op that has no kernel cannot run.
pub(crate) fn no_kernel(def: &Definition, bound: &Bound) -> Error {
    no_kernel_with(def, &bound.attrs)
}

/// Like [`no_kernel`], from the value of each attr alone.
pub(crate) fn no_kernel_with(def: &Definition, attrs: &[Option<AttrValue>]) -> Error {
    let in_body = def.body().and_then(|_| own_formula(def, attrs).err());
    if let Some(fault) = in_body.filter(|it| it.kind() == ErrorKind::Invalid) {
        return fault;
    }
    let dtypes = def.attrs.iter().zip(attrs).filter_map(|(attr, value)| {
        Some(format!("{} = {}", attr.name, DType::from_attr(value.as_ref()?)?))
    });
    let dtypes = commas(dtypes);
    let separator = if dtypes.is_empty() { "" } else { " with " };
    Error::not_implemented(format_args!("a kernel for {}{separator}{dtypes}", def.full_name()))
}
