//! From the calls of a chain to a definition.

use super::{Flaw, doc, parse, shape_fn};
use opsmith_model::words::{count, did_you_mean};
use opsmith_model::{
    ArgType, Arity, AttrKind, DType, Deprecation, Fault, OpDef, Place, ShapeFn, Side, Trait,
};
use std::{collections::HashSet, ops::Range};

/// One `.Method(arguments)` of a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The name of the method.
    pub method: String,
    /// What stands between its commas.
    pub args: Vec<Argument>,
}

/// An argument of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The value of a string.
    Text(String),
    /// Any other C++, such as an integer or a lambda.
    Code(String),
    /// The name of a function that the file defines, which is not TensorFlow's of that name.
    OwnFunction(String),
}

/// A place in a chain. Calls and arguments are counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Site {
    /// The op's name.
    Name,
    /// The method of this call.
    Method(usize),
    /// This argument of this call.
    Argument(usize, usize),
    /// These bytes of the one string that this call takes.
    Text(usize, Range<usize>),
}

/// Why TensorFlow would refuse a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChainError {
    /// Where.
    pub site: Site,
    /// What is wrong. It quotes the word at fault.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

/// The meaning of a chain.
#[derive(Clone, Debug)]
pub struct Interpreted {
    /// The definition.
    pub def: OpDef,
    /// The call that declared each part.
    pub parts: Vec<(Place, usize)>,
}

/// The methods that set a trait.
pub(super) const FLAGS: [(&str, Trait); 6] = [
    ("SetIsCommutative", Trait::Commutative),
    ("SetIsAggregate", Trait::Aggregate),
    ("SetIsStateful", Trait::Stateful),
    ("SetDoNotOptimize", Trait::Stateful),
    ("SetAllowsUninitializedInput", Trait::AllowsUninitializedInput),
    ("SetIsDistributedCommunication", Trait::DistributedCommunication),
];

/// The other methods, with the number of their arguments.
const METHODS: [(&str, usize); 9] = [
    ("Attr", 1),
    ("Input", 1),
    ("Output", 1),
    ("Doc", 1),
    ("Deprecated", 2),
    ("SetShapeFn", 1),
    ("SetTypeConstructor", 1),
    ("SetForwardTypeFn", 1),
    ("SetReverseTypeFn", 2),
];

/// Interprets `REGISTER_OP(name)` followed by `calls`, or says all that is wrong with them.
///
/// TensorFlow accepts the op if this succeeds and [`OpDef::check`] then finds no fault.
pub fn interpret(
    dialect: &str,
    name: &str,
    calls: &[Call],
) -> Result<Interpreted, Vec<ChainError>> {
    let mut chain = Chain { def: OpDef::new(dialect, name), ..Chain::default() };
    if !is_op_name(name) {
        let help = "start with a capital letter, and go on with letters, digits and `_`";
        chain.errors.push(error(Site::Name, format!("`{name}` cannot name an op"), help));
    }
    for (index, call) in calls.iter().enumerate() {
        if let Err(error) = chain.call(index, call) {
            chain.errors.push(error);
        }
    }
    chain.finish()
}

/// Whether `name` may name an op. A leading `_` marks an internal op, whose name is not checked.
pub fn is_op_name(name: &str) -> bool {
    let is_segment = |segment: &str| {
        segment.starts_with(|c: char| c.is_ascii_uppercase())
            && segment.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    name.starts_with('_') || name.split('>').all(is_segment)
}

fn error(site: Site, message: String, help: impl Into<String>) -> ChainError {
    ChainError { site, message, help: Some(help.into()) }
}

fn within(call: usize) -> impl Fn(Flaw) -> ChainError {
    move |Flaw { bytes, message, help }| ChainError { site: Site::Text(call, bytes), message, help }
}

/// A chain in the making. Arguments, the doc and the shape function wait for all attrs.
#[derive(Default)]
struct Chain<'a> {
    def: OpDef,
    parts: Vec<(Place, usize)>,
    errors: Vec<ChainError>,
    attrs: parse::Attrs,
    args: Vec<(Side, usize, &'a str)>,
    doc: Option<(usize, &'a str)>,
    shape_fn: Option<&'a [Argument]>,
}

impl<'a> Chain<'a> {
    fn call(&mut self, index: usize, call: &'a Call) -> Result<(), ChainError> {
        check_method(index, call)?;
        let text = |position: usize| match &call.args[position] {
            Argument::Text(text) => Ok(text.as_str()),
            other => {
                let message = format!("cannot tell which string `{}` is", other.as_str());
                let help = "write the string as a literal, or as a constant made of literals";
                Err(error(Site::Argument(index, position), message, help))
            }
        };
        let repeated = match call.method.as_str() {
            "Attr" => return self.attr(index, text(0)?),
            method @ ("Input" | "Output") => {
                let side = if method == "Input" { Side::Input } else { Side::Output };
                self.args.push((side, index, text(0)?));
                false
            }
            "Doc" => self.doc.replace((index, text(0)?)).is_some_and(|(_, old)| !old.is_empty()),
            "SetShapeFn" => self.shape_fn.replace(&call.args).is_some(),
            "Deprecated" => {
                let version = version(index, &call.args[0])?;
                let deprecation = Deprecation { version, explanation: text(1)?.into() };
                self.def.deprecation.replace(deprecation).is_some()
            }
            method => {
                let flags = FLAGS.iter().filter(|(name, _)| *name == method);
                flags.for_each(|&(_, flag)| self.def.add_trait(flag));
                false
            }
        };
        if repeated {
            let message = format!("`{}` is called twice", call.method);
            return Err(error(Site::Method(index), message, "keep one of the calls"));
        }
        Ok(())
    }

    fn attr(&mut self, index: usize, spec: &str) -> Result<(), ChainError> {
        // Even a faulty attr is declared, so that the arguments which name it add no errors.
        let name = spec.split(':').next().unwrap_or_default().trim();
        let declared = self.attrs.entry(name.into()).or_default();
        let attr = parse::attr(spec).map_err(within(index))?;
        if declared.kind == AttrKind::Any {
            declared.clone_from(&attr);
        }
        self.parts.push((Place::Attr(self.def.attrs.len()), index));
        self.def.attrs.push(attr);
        Ok(())
    }

    fn finish(self) -> Result<Interpreted, Vec<ChainError>> {
        let Self { mut def, mut parts, mut errors, attrs, args, doc, shape_fn } = self;
        if let Err(Fault { message, help, .. }) = OpDef::check_size(parts.len() + args.len()) {
            return Err(vec![ChainError { site: Site::Name, message, help }]);
        }
        for (side, index, spec) in args {
            let args = if side == Side::Input { &mut def.inputs } else { &mut def.outputs };
            parts.push((Place::Arg(side, args.len()), index));
            match parse::arg(spec, &attrs) {
                Ok(arg) => args.push(arg),
                Err(flaw) => errors.push(within(index)(flaw)),
            }
        }
        // The doc names the other parts, so their faults would only echo in it.
        if let Some((index, text)) = doc.filter(|_| errors.is_empty()) {
            errors.extend(doc::read(&mut def, text).map_err(within(index)).err());
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        imply(&mut def);
        match shape_fn {
            None => {}
            Some([Argument::OwnFunction(name)]) => def.shape_fn = Some(ShapeFn::Cpp(name.clone())),
            Some(pieces) => {
                let pieces: Vec<_> = pieces.iter().map(Argument::as_str).collect();
                shape_fn::apply(&mut def, &pieces.join(", "));
            }
        }
        Ok(Interpreted { def, parts })
    }
}

impl Argument {
    fn as_str(&self) -> &str {
        let (Self::Text(text) | Self::Code(text) | Self::OwnFunction(text)) = self;
        text
    }
}

fn check_method(index: usize, Call { method, args }: &Call) -> Result<(), ChainError> {
    let methods = || METHODS.into_iter().chain(FLAGS.map(|(name, _)| (name, 0)));
    let Some((_, wanted)) = methods().find(|(name, _)| name == method) else {
        let help = did_you_mean(method, methods().map(|(name, _)| name))
            .unwrap_or_else(|| "if it is a macro, its definition was not found".into());
        return Err(error(Site::Method(index), format!("unknown method `{method}`"), help));
    };
    // The commas in `Function<A, B>` look like more arguments.
    let takes_function = method.starts_with("Set") && wanted > 0;
    if args.len() == wanted || (takes_function && args.len() > wanted) {
        return Ok(());
    }
    let message = format!("`{method}` takes {}, not {}", count(wanted, "argument"), args.len());
    let help = match method.as_str() {
        "Deprecated" => "write it as in `.Deprecated(27, \"Use Other\")`",
        _ if wanted == 0 => "leave the parentheses empty",
        _ if takes_function => "pass a function or a lambda",
        _ => "pass one string to each call",
    };
    Err(error(Site::Method(index), message, help))
}

fn version(index: usize, argument: &Argument) -> Result<i32, ChainError> {
    let number = argument.as_str().replace(' ', "").parse().ok();
    number.filter(|_| matches!(argument, Argument::Code(_))).ok_or_else(|| {
        let message = format!("expected a version, found `{}`", argument.as_str());
        error(Site::Argument(index, 0), message, "write the GraphDef version as a decimal integer")
    })
}

/// Adds what TensorFlow infers: a group has at least one value, and a resource is state.
fn imply(def: &mut OpDef) {
    let args = || def.inputs.iter().chain(&def.outputs);
    let lengths: HashSet<_> = args()
        .filter_map(|arg| match (&arg.arity, &arg.ty) {
            (Arity::Counted(name), _) | (_, ArgType::List(name)) => Some(name),
            _ => None,
        })
        .collect();
    for attr in def.attrs.iter_mut().filter(|attr| lengths.contains(&attr.name)) {
        if attr.list || attr.kind == AttrKind::Int {
            attr.minimum.get_or_insert(1);
        }
    }
    if args().any(|arg| arg.ty == ArgType::Fixed(DType::Resource)) {
        def.add_trait(Trait::Stateful);
    }
}
