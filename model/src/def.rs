//! The definition of an op.

use crate::compose::{Gradient, Rewrite};
use crate::ods::{Effect, OdsTrait, RegionDef, SuccessorDef, TypeConstraint};
use crate::{AttrDef, DType, Expr, Groups, is_default};
use serde::{Deserialize, Serialize};

/// All that is known about an op, whichever form it was written in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpDef {
    /// The dialect: `tf`.
    pub dialect: String,
    /// The name within the dialect: `MatMul`.
    pub name: String,
    /// The name to use in Rust instead of one made from `name`.
    #[serde(skip_serializing_if = "is_default")]
    pub rust_name: Option<String>,
    /// One line of prose.
    #[serde(skip_serializing_if = "is_default")]
    pub summary: String,
    /// More prose, in Markdown.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// Groups of operands.
    #[serde(skip_serializing_if = "is_default")]
    pub inputs: Vec<ArgDef>,
    /// Groups of results.
    #[serde(skip_serializing_if = "is_default")]
    pub outputs: Vec<ArgDef>,
    /// Attrs, derived ones included.
    #[serde(skip_serializing_if = "is_default")]
    pub attrs: Vec<AttrDef>,
    /// Regions that the op holds.
    #[serde(skip_serializing_if = "is_default")]
    pub regions: Vec<RegionDef>,
    /// Blocks that the op may branch to.
    #[serde(skip_serializing_if = "is_default")]
    pub successors: Vec<SuccessorDef>,
    /// Properties that opsmith acts on, in the order of [`Trait::ALL`].
    #[serde(skip_serializing_if = "is_default")]
    pub traits: Vec<Trait>,
    /// The other traits and interfaces of an ODS op.
    #[serde(skip_serializing_if = "is_default")]
    pub ods_traits: Vec<OdsTrait>,
    /// Effects of the op as a whole.
    #[serde(skip_serializing_if = "is_default")]
    pub effects: Vec<Effect>,
    /// Since when, and why, the op should not be used.
    #[serde(skip_serializing_if = "is_default")]
    pub deprecation: Option<Deprecation>,
    /// Conditions on shapes and attrs: the `where` clause.
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Vec<Expr>,
    /// Code that gives the shapes which the signature does not.
    #[serde(skip_serializing_if = "is_default")]
    pub shape_fn: Option<ShapeFn>,
    /// Each output element as a formula of the input elements.
    #[serde(skip_serializing_if = "is_default")]
    pub body: Option<Expr>,
    /// The outputs as other ops of the inputs: a body that calls ops.
    #[serde(skip_serializing_if = "is_default")]
    pub composite: Option<Expr>,
    /// The gradient, where it does not follow from a body.
    #[serde(skip_serializing_if = "is_default")]
    pub gradient: Option<Gradient>,
    /// Ways to simplify programs that hold the op.
    #[serde(skip_serializing_if = "is_default")]
    pub rewrites: Vec<Rewrite>,
}

impl OpDef {
    /// An op with no arguments or attrs.
    pub fn new(dialect: impl Into<String>, name: impl Into<String>) -> Self {
        Self { dialect: dialect.into(), name: name.into(), ..Self::default() }
    }

    /// The name with its dialect: `tf.MatMul`.
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.dialect, self.name)
    }

    /// The inputs or the outputs.
    pub fn args(&self, side: Side) -> &[ArgDef] {
        match side {
            Side::Input => &self.inputs,
            Side::Output => &self.outputs,
        }
    }

    /// The position of the attr called `name`.
    pub fn attr_index(&self, name: &str) -> Option<usize> {
        self.attrs.iter().position(|attr| attr.name == name)
    }

    /// The attr called `name`.
    pub fn attr(&self, name: &str) -> Option<&AttrDef> {
        self.attr_index(name).map(|index| &self.attrs[index])
    }

    /// What messages call the operand or result at `position`: "`x`" or "`values[2]`".
    pub fn value_name(&self, side: Side, groups: &Groups, position: usize) -> String {
        let mut args = self.args(side).iter().zip(groups.ranges());
        match args.find(|(arg, range)| range.contains(&position) && !arg.name.is_empty()) {
            Some((arg, _)) if arg.is_single() => format!("`{}`", arg.name),
            Some((arg, range)) => format!("`{}[{}]`", arg.name, position - range.start),
            None => format!("{} {position}", side.noun()),
        }
    }

    /// Whether the op has this trait.
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// Whether running the op takes a kernel: it has no body, and no trait says what it gives.
    pub fn needs_kernel(&self) -> bool {
        let given =
            [Trait::View, Trait::Constant, Trait::Placeholder].iter().any(|&it| self.has(it));
        let is_bare = self.inputs.is_empty() && self.outputs.is_empty() && self.attrs.is_empty();
        let steers = !self.regions.is_empty()
            || !self.successors.is_empty()
            || self.ods_traits.iter().any(|it| it.name == "Terminator");
        let idle = is_bare && !steers && !self.has(Trait::Stateful);
        !(given || idle || self.any_body().is_some())
    }

    /// Gives the op a trait.
    pub fn add_trait(&mut self, added: Trait) {
        if let Err(position) = self.traits.binary_search(&added) {
            self.traits.insert(position, added);
        }
    }

    /// Every way to compute `attr` from operands and results, those from operands first.
    pub fn derivations<'a>(&'a self, attr: &'a AttrDef) -> impl Iterator<Item = Derivation> + 'a {
        let uses = move |side| {
            self.args(side).iter().enumerate().filter_map(move |(group, arg)| {
                let property = match (&arg.ty, &arg.arity) {
                    (ArgType::Attr(name), _) if *name == attr.name => Property::DType,
                    (ArgType::List(name), _) if *name == attr.name => Property::DTypes,
                    (_, Arity::Counted(name)) if *name == attr.name => Property::Count,
                    _ => return None,
                };
                Some(Derivation { side, group, property })
            })
        };
        uses(Side::Input).chain(attr.derived).chain(uses(Side::Output))
    }

    /// The signature alone: this definition without prose, shape rules, body or what follows it.
    pub fn signature(&self) -> Self {
        let mut def = Self { conditions: Vec::new(), shape_fn: None, body: None, ..self.clone() };
        (def.composite, def.gradient, def.rewrites) = Default::default();
        def.strip_prose();
        for arg in def.inputs.iter_mut().chain(&mut def.outputs) {
            (arg.shape, arg.value) = (None, None);
        }
        def
    }

    /// Removes all documentation.
    pub fn strip_prose(&mut self) {
        self.summary.clear();
        self.description.clear();
        self.inputs.iter_mut().chain(&mut self.outputs).for_each(|arg| arg.doc.clear());
        self.attrs.iter_mut().for_each(|attr| attr.doc.clear());
    }
}

/// A named group of operands or results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArgDef {
    /// The name. ODS lets it be empty.
    pub name: String,
    /// Prose about it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub doc: String,
    /// The type of each value.
    pub ty: ArgType,
    /// How many values there are. It is [`Arity::One`] where a type list decides.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arity: Arity,
    /// Whether it is a TensorFlow 1 reference: `Ref(T)`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_ref: bool,
    /// An input's shape pattern, or an output's shape: an [`Expr::List`], or an `if` of such.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shape: Option<Expr>,
    /// The elements of an integer output, where inference can follow them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<Expr>,
    /// Effects on the resource that it names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub effects: Vec<Effect>,
    /// TensorFlow's full-type annotation, in protobuf text format.
    #[serde(default, skip_serializing_if = "is_default")]
    pub full_type: Option<String>,
}

impl ArgDef {
    /// One value of any shape.
    pub fn new(name: impl Into<String>, ty: ArgType) -> Self {
        Self {
            name: name.into(),
            doc: String::new(),
            ty,
            arity: Arity::One,
            is_ref: false,
            shape: None,
            value: None,
            effects: Vec::new(),
            full_type: None,
        }
    }

    /// Whether the group always holds exactly one value.
    pub fn is_single(&self) -> bool {
        self.arity == Arity::One && !matches!(self.ty, ArgType::List(_))
    }
}

/// The type of an argument's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgType {
    /// Tensors of this dtype.
    Fixed(DType),
    /// Tensors of the dtype in this `type` attr.
    Attr(String),
    /// One tensor for each dtype in this `list(type)` attr.
    List(String),
    /// Values that meet an ODS constraint which no attr names.
    Constraint(Box<TypeConstraint>),
}

/// How many values an argument holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arity {
    /// Exactly one.
    #[default]
    One,
    /// As many as this `int` attr says: `N * T`.
    Counted(String),
    /// Any number.
    Variadic,
    /// None or one.
    Optional,
    /// Any number, in subgroups whose sizes this attr lists.
    Nested(String),
}

/// Operands or results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Operands.
    Input,
    /// Results.
    Output,
}

impl Side {
    /// "operand" or "result".
    pub fn noun(self) -> &'static str {
        match self {
            Self::Input => "operand",
            Self::Output => "result",
        }
    }
}

/// Says that an attr is a property of one group of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Derivation {
    /// The side that the group is on.
    pub side: Side,
    /// The group's position there.
    pub group: usize,
    /// What the attr holds.
    pub property: Property,
}

/// A property of a group of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Property {
    /// The first value's dtype.
    DType,
    /// Each value's dtype.
    DTypes,
    /// The number of values.
    Count,
    /// The first value's shape.
    Shape,
    /// Each value's shape.
    Shapes,
}

macro_rules! traits {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A property of an op that opsmith acts on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Trait {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Trait {
            /// Every trait.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in `op!`, where it is written `#[name]`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

traits! {
    /// The order of the operands does not matter.
    Commutative = "commutative",
    /// It combines any number of like operands, in any grouping.
    Aggregate = "aggregate",
    /// It has effects, or its results depend on more than its operands.
    Stateful = "stateful",
    /// It accepts a variable that holds no value yet.
    AllowsUninitializedInput = "allows_uninitialized_input",
    /// It talks to other workers.
    DistributedCommunication = "distributed_communication",
    /// Each result holds the elements of the operand at its position, so it needs no kernel.
    View = "view",
    /// Its result is its `tensor` attr, so it needs no kernel.
    Constant = "constant",
    /// Its result comes from a feed. As a view too, it falls back on its operand.
    Placeholder = "placeholder",
    /// `operandSegmentSizes` splits the operands into groups.
    AttrSizedOperandSegments = "attr_sized_operand_segments",
    /// `resultSegmentSizes` splits the results into groups.
    AttrSizedResultSegments = "attr_sized_result_segments",
    /// All variadic operand groups have one size.
    SameVariadicOperandSize = "same_variadic_operand_size",
    /// All variadic result groups have one size.
    SameVariadicResultSize = "same_variadic_result_size",
}

/// Code that computes an op's output shapes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShapeFn {
    /// The path of a Rust function.
    Rust(String),
    /// The text of a C++ function or lambda: a hook that a Rust function has yet to fill.
    Cpp(String),
}

/// Since when, and why, an op should not be used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deprecation {
    /// The first GraphDef version that refuses the op.
    pub version: i32,
    /// What to use instead.
    pub explanation: String,
}
