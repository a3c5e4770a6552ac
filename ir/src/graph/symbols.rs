//! Modules, functions and calls: the ops that need no registry.

use super::{Block, BlockId, Graph, Kind, Node, Op, OpId, RegionId, Value, ValueId};
use crate::mlir::MlirType;
use crate::{Attrs, Context, Definition};
use opsmith_model::ods::{OdsTrait, RegionDef, TypeConstraint};
use opsmith_model::words::{commas, hint};
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef, AttrKind, AttrValue, FuncRef, OpDef};
use opsmith_model::{Result, Trait, Type, bail, ensure};
use std::sync::LazyLock;

/// An op that every program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `builtin.module`: a table of symbols inside the program's own.
    Module,
    /// `func.func`
    Function,
    /// `func.return`. It waits for the ops that a TensorFlow function lists as control outputs.
    Return,
    /// `func.call`
    Call,
    /// `tf.LegacyCall`: a GraphDef node whose op is a function of the library.
    LegacyCall,
}

impl Builtin {
    const ALL: [Self; 5] =
        [Self::Module, Self::Function, Self::Return, Self::Call, Self::LegacyCall];

    /// The name with its dialect.
    pub const fn full_name(self) -> &'static str {
        match self {
            Self::Module => "builtin.module",
            Self::Function => "func.func",
            Self::Return => "func.return",
            Self::Call => "func.call",
            Self::LegacyCall => "tf.LegacyCall",
        }
    }

    /// The one with this full name.
    pub fn named(full_name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|builtin| builtin.full_name() == full_name)
    }

    /// The definition.
    pub fn definition(self) -> &'static Definition {
        static ALL: LazyLock<[Definition; 5]> = LazyLock::new(|| {
            Builtin::ALL.map(|it| Definition::new(it.define(), None).expect("these are valid"))
        });
        &ALL[self as usize]
    }

    pub(crate) fn node(self) -> Node {
        Node::new(Kind::Known(self.definition().clone()))
    }

    fn define(self) -> OpDef {
        use AttrKind::{Any, Func, String};
        let values = |name| {
            let any = TypeConstraint { summary: "any type".into(), ..Default::default() };
            vec![ArgDef {
                arity: Arity::Variadic,
                ..ArgDef::new(name, ArgType::Constraint(any.into()))
            }]
        };
        let optional = |name, kind| AttrDef { optional: true, ..AttrDef::new(name, kind) };
        let extras = ["arg_attrs", "res_attrs", "no_inline"].map(|name| optional(name, Any));
        let traits = |names: &[&str]| {
            names.iter().map(|&name| OdsTrait { name: name.into(), ..Default::default() }).collect()
        };
        let body = vec![RegionDef { name: "body".into(), ..Default::default() }];
        let (dialect, name) = self.full_name().split_once('.').expect("a full name has a dot");
        let mut def = OpDef::new(dialect, name);
        match self {
            Self::Module => {
                def.attrs = vec![optional("sym_name", String), optional("sym_visibility", String)];
                def.regions = body;
                def.ods_traits = traits(&[
                    "IsolatedFromAbove",
                    "SymbolTable",
                    "SingleBlock",
                    "NoTerminator",
                    "HasOnlyGraphRegion",
                ]);
            }
            Self::Function => {
                def.attrs =
                    vec![AttrDef::new("sym_name", String), AttrDef::new("function_type", Any)];
                def.attrs.extend(extras.into_iter().chain([optional("sym_visibility", String)]));
                def.regions = body;
                def.ods_traits = traits(&["IsolatedFromAbove"]);
            }
            Self::Return => {
                (def.inputs, def.ods_traits) = (values("operands"), traits(&["Terminator"]))
            }
            Self::Call | Self::LegacyCall => {
                let callee = if self == Self::Call { "callee" } else { "f" };
                (def.inputs, def.outputs) = (values("operands"), values("results"));
                def.attrs = extras.into_iter().chain([AttrDef::new(callee, Func)]).collect();
                def.add_trait(Trait::Stateful);
            }
        }
        def
    }
}

/// The type of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The types of the arguments.
    pub inputs: Vec<Type>,
    /// The types of the results.
    pub results: Vec<Type>,
}

impl Signature {
    fn of(function: Op<'_>) -> Result<Self> {
        let ty = match function.stored_attrs().get("function_type") {
            Some(AttrValue::Foreign(text)) => text.parse().ok(),
            _ => None,
        };
        let Some(MlirType::Function(inputs, results)) = ty else {
            bail!("attr `function_type` must be the type of a function");
        };
        let types = |types: Vec<MlirType>| types.iter().map(Type::from).collect();
        Ok(Self { inputs: types(inputs), results: types(results) })
    }

    /// The type as MLIR has it.
    pub fn to_mlir(&self) -> Result<MlirType> {
        let types = |types: &[Type]| types.iter().map(MlirType::try_from).collect::<Result<_>>();
        Ok(MlirType::Function(types(&self.inputs)?, types(&self.results)?))
    }

    /// The value of a `function_type`.
    pub(crate) fn to_attr(&self) -> Result<AttrValue> {
        self.to_mlir().map(|ty| AttrValue::Foreign(ty.to_string()))
    }
}

impl<'a> Op<'a> {
    /// Which of the ops that need no registry this is.
    #[inline]
    pub fn builtin(self) -> Option<Builtin> {
        self.data().builtin
    }

    /// The symbol that it declares: its `sym_name`.
    pub fn symbol(self) -> Option<&'a str> {
        if self.is_plain() { None } else { symbol_in(self.stored_attrs()) }
    }

    /// Whether code outside its module may refer to its symbol.
    pub(crate) fn is_public(self) -> bool {
        self.stored_attrs().get("sym_visibility").is_none_or(|it| *it == "public".into())
    }

    /// The type of a function: its `function_type`.
    pub fn signature(self) -> Result<Signature> {
        self.parsed_signature().cloned()
    }

    pub(crate) fn parsed_signature(self) -> Result<&'a Signature> {
        let parsed = self.essence().signature.get_or_init(|| Signature::of(self).into());
        parsed.as_ref().as_ref().map_err(Clone::clone)
    }

    /// The entry block of its first region, such as the body of a function that has one.
    pub fn body(self) -> Option<Block<'a>> {
        self.graph.region_with(*self.regions().first()?).ok()?.blocks().next()
    }

    /// The op that `@name` means here: the first to declare it in the nearest table of symbols.
    pub fn look_up(self, name: &str) -> Option<Self> {
        let is_table = |op: Self| op.has_trait("SymbolTable");
        let mut outwards = std::iter::successors(Some(self), |op| op.holder());
        let in_table = outwards.find(|op| op.holder().is_none_or(is_table))?;
        self.graph.symbol(in_table.parent(), name)
    }
}

pub(crate) fn symbol_in(attrs: &Attrs) -> Option<&str> {
    let AttrValue::String(name) = attrs.get("sym_name")? else { return None };
    str::from_utf8(name).ok()
}

impl Graph {
    /// The first op that declares `@name` directly in `table`; `None` is the top level.
    pub fn symbol(&self, table: Option<RegionId>, name: &str) -> Option<Op<'_>> {
        self.symbols.get(&table)?.get(name).map(|&id| Op::new(self, id))
    }

    /// The functions at the top level, in order.
    pub fn functions(&self) -> impl Iterator<Item = Op<'_>> {
        self.top_level().filter(|op| op.builtin() == Some(Builtin::Function))
    }

    /// The function at the top level that is called `name`.
    pub fn function_named(&self, name: &str) -> Result<Op<'_>> {
        match self.symbol(None, name).filter(|op| op.builtin() == Some(Builtin::Function)) {
            Some(function) => Ok(function),
            None => {
                let hint = hint(name, self.functions().filter_map(Op::symbol));
                bail!("there is no function `{name}`{hint}")
            }
        }
    }

    /// Adds a function at the top level, even while another is being built. `body` builds its
    /// ops, and gives what it returns.
    pub fn function(
        &mut self,
        name: &str,
        arguments: &[Type],
        body: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<OpId> {
        let inner = self.leave_for_table();
        let outer = self.begin_names();
        let region = self.region(arguments, |graph, arguments| {
            let returned = body(graph, arguments)?;
            graph.end_function(returned)
        });
        self.end_names(outer);
        let region = region.map_err(|error| error.within(format_args!("function `{name}`")));
        let function = region.and_then(|region| self.declare_function(name, region, true));
        self.open.extend(inner);
        function
    }

    /// The table of symbols in which new functions go.
    pub(super) fn table(&self) -> Option<RegionId> {
        self.open[..self.table_depth].last().map(|block| self.blocks[block.index()].region)
    }

    /// Goes on building in that table, and gives the blocks that were open inside it.
    pub(super) fn leave_for_table(&mut self) -> Vec<BlockId> {
        self.open.split_off(self.table_depth)
    }

    pub(super) fn end_function(&mut self, returned: Vec<Value>) -> Result<()> {
        self.apply(Builtin::Return.definition().call().operands(returned)).map(drop)
    }

    /// Adds a function, whose type follows from its body.
    pub(super) fn declare_function(
        &mut self,
        name: &str,
        body: RegionId,
        is_public: bool,
    ) -> Result<OpId> {
        ensure!(self.symbol(self.table(), name).is_none(), "there is already a symbol `{name}`");
        let Some(entry) = self.region_with(body)?.blocks().next() else {
            bail!("the body has no blocks");
        };
        let written = |value| self.written_type(value).cloned();
        let signature = Signature {
            inputs: entry.arguments().iter().map(|it| written(it.id())).collect::<Result<_>>()?,
            results: entry.passed().iter().map(|&it| written(it)).collect::<Result<_>>()?,
        };
        let call = Builtin::Function.definition().call::<ValueId>().regions(&[body]);
        let call = call.attr("sym_name", name).attr("function_type", signature.to_attr()?);
        let call = if is_public { call } else { call.attr("sym_visibility", "private") };
        let function = self.apply(call)?.done();
        self.ops[function.index()].essence_mut().signature = Box::new(Ok(signature)).into();
        Ok(function)
    }

    /// Calls a function of the top level, and gives its results.
    pub fn call(&mut self, function: &str, arguments: &[Value]) -> Result<Vec<Value>> {
        let Signature { inputs, results } = self.function_named(function)?.signature()?;
        let given = arguments.iter().map(|&value| self.written_type(value).cloned());
        let given = given.collect::<Result<Vec<_>>>()?;
        ensure!(
            given == inputs,
            "`{function}` takes ({}), not ({})",
            commas(&inputs),
            commas(&given)
        );
        let call = Builtin::Call.definition().call().operands(arguments.iter().copied());
        let call = call.attr("callee", FuncRef::from(function)).result_types(0, results);
        Ok(self.apply(call)?.into_vec().into_iter().map(Value::assume).collect())
    }

    pub(super) fn declare_symbol(&mut self, attrs: &Attrs, op: OpId) {
        if let Some(name) = symbol_in(attrs) {
            let table = self.open.last().map(|block| self.blocks[block.index()].region);
            self.symbols.entry(table).or_default().entry(name.into()).or_insert(op);
        }
    }
}
