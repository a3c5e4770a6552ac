//! Definitions as programs use them: checked, shared, and embedded in generated code.

mod links;
mod stock;

use crate::bind::Constraints;
use crate::graph::executor;
use crate::{Builtin, Call, Handle, flow};
use links::Loaded;
use opsmith_model::body::Body;
use opsmith_model::rule::ShapeFunction;
use opsmith_model::{Error, Fault, OpDef, Result};
use serde::Deserialize;
use std::sync::{Arc, OnceLock};
use std::{borrow::Cow, fmt, ops::Deref};

/// A checked [`OpDef`], ready for use. Built-in, macro-defined and loaded ops are all this.
#[derive(Clone)]
pub struct Definition(Arc<Prepared>, Option<Arc<Loaded>>);

struct Prepared {
    def: OpDef,
    full_name: String,
    body: Option<Body>,
    shape_function: Option<ShapeFunction>,
    /// Parsed on first use, since a program uses few of a dialect's ops.
    constraints: OnceLock<Constraints>,
    only_computes: OnceLock<bool>,
    /// The dialects whose ops an embedded definition can call.
    callable: &'static [&'static Dialect],
    /// Whether a composite body expands within the limits.
    reach: OnceLock<Result<()>>,
}

impl Definition {
    /// Checks a definition. `shape_function` stands for the Rust function that it may name.
    ///
    /// It can call other ops once a [`Registry`](crate::Registry) has it.
    pub fn new(def: OpDef, shape_function: Option<ShapeFunction>) -> Result<Self> {
        Self::calling(def, shape_function, &[])
    }

    fn calling(
        def: OpDef,
        shape_function: Option<ShapeFunction>,
        callable: &'static [&'static Dialect],
    ) -> Result<Self> {
        let full_name = def.full_name();
        let error = |fault: Fault| Error::invalid(fault.message).within(&full_name);
        if let Some(fault) = def.check().into_iter().next() {
            return Err(error(fault));
        }
        let body = Body::compile(&def).map_err(error)?;
        let (constraints, only_computes, reach) = Default::default();
        let prepared = Prepared {
            def,
            full_name,
            body,
            shape_function,
            constraints,
            only_computes,
            callable,
            reach,
        };
        Ok(Self(Arc::new(prepared), None))
    }

    /// The name with its dialect: `tf.MatMul`.
    #[inline]
    pub fn full_name(&self) -> &str {
        &self.0.full_name
    }

    /// Whether both have one signature, so that code made for one suits the other.
    pub fn agrees_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.signature() == other.signature()
    }

    /// The element-wise body.
    pub fn body(&self) -> Option<&Body> {
        self.0.body.as_ref()
    }

    pub(crate) fn shape_function(&self) -> Option<ShapeFunction> {
        self.0.shape_function
    }

    pub(crate) fn constraints(&self) -> &Constraints {
        self.0.constraints.get_or_init(|| Constraints::new(self))
    }

    /// Whether it has no part in the structure of a program, and no constraints from ODS.
    pub(crate) fn only_computes(&self) -> bool {
        *self.0.only_computes.get_or_init(|| {
            let name = self.full_name();
            let is_structural = Builtin::named(name).is_some()
                || flow::is_flow(name)
                || name.starts_with(executor::PREFIX)
                || executor::routes_values(name);
            let holds_nothing = self.regions.is_empty() && self.successors.is_empty();
            !is_structural && holds_nothing && self.constraints().is_empty()
        })
    }

    /// Starts a use of the op with no typed builder.
    pub fn call<H: Handle>(&self) -> Call<H> {
        Call::new(Cow::Owned(self.clone()))
    }
}

impl Deref for Definition {
    type Target = OpDef;

    #[inline]
    fn deref(&self) -> &OpDef {
        &self.0.def
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.full_name())
    }
}

/// A definition inside generated code. It is decoded on first use.
pub struct Embedded {
    full_name: &'static str,
    json: &'static str,
    shape_function: Option<ShapeFunction>,
    callable: &'static [&'static Dialect],
    decoded: OnceLock<Definition>,
}

impl Embedded {
    #[doc(hidden)]
    pub const fn new(
        full_name: &'static str,
        json: &'static str,
        shape_function: Option<ShapeFunction>,
    ) -> Self {
        Self { full_name, json, shape_function, callable: &[], decoded: OnceLock::new() }
    }

    #[doc(hidden)]
    pub const fn calling(mut self, callable: &'static [&'static Dialect]) -> Self {
        self.callable = callable;
        self
    }

    /// The name with its dialect: `tf.MatMul`.
    pub fn full_name(&self) -> &'static str {
        self.full_name
    }

    /// The definition.
    #[inline]
    pub fn get(&self) -> &Definition {
        self.decoded
            .get_or_init(|| self.decode().expect("generated code holds a checked definition"))
    }

    fn decode(&self) -> Result<Definition> {
        let mut json = serde_json::Deserializer::from_str(self.json);
        // The parser has already bounded the depth of expressions, above serde_json's own limit.
        json.disable_recursion_limit();
        let def = OpDef::deserialize(&mut json).map_err(Error::invalid)?;
        Definition::calling(def, self.shape_function, self.callable)
    }

    #[doc(hidden)]
    #[inline]
    pub fn call<H: Handle>(&'static self) -> Call<H> {
        Call::new(Cow::Borrowed(self.get()))
    }
}

/// The ops of one `op!` dialect or generated module, to add to a [`Registry`](crate::Registry).
#[derive(Clone, Copy)]
pub struct Dialect {
    /// The dialect's name.
    pub name: &'static str,
    /// Its ops.
    pub ops: &'static [&'static Embedded],
}
