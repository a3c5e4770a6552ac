//! Checking the expressions that call ops, before any use of them.

mod call;
mod pattern;

use super::{Gradient, Helper, OpCall, check_reach};
use crate::body::{self, Binary, Unary};
use crate::words::{commas, count, did_you_mean};
use crate::{ArgDef, ArgType, AttrKind, DType, Expr, Fault, Infix, OpDef, Place, Prefix};
use std::{fmt, rc::Rc};

/// The ops that expressions may call.
pub trait Library {
    /// The op with this dialect and name.
    fn op(&self, dialect: &str, name: &str) -> Option<&OpDef>;

    /// The names of a dialect's ops. Calls into a dialect with none are checked at their first use.
    fn names(&self, dialect: &str) -> Vec<&str>;
}

/// A dtype, as far as a definition knows it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ty<'a> {
    Fixed(DType),
    /// One of the op's own type parameters.
    Parameter(&'a str),
}

impl fmt::Display for Ty<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fixed(dtype) => dtype.name(),
            Self::Parameter(name) => name,
        })
    }
}

/// What is known of an expression's value.
#[derive(Clone)]
enum Kind<'a> {
    Tensor(Ty<'a>),
    /// A number that takes the dtype of what it meets.
    Number,
    /// The results of an op with several outputs, or another tuple.
    Tuple(Rc<[Kind<'a>]>),
    Unknown,
}

const BOOL: Ty<'static> = Ty::Fixed(DType::Bool);

struct Checker<'a> {
    /// The op whose part is checked.
    def: &'a OpDef,
    place: Place,
    /// The op whose attrs have names here: in a rewrite, the outermost of the pattern.
    subject: &'a OpDef,
    library: &'a dyn Library,
    variables: Vec<(&'a str, Kind<'a>)>,
}

type Checked<'a> = Result<Kind<'a>, Fault>;

impl OpDef {
    /// The first fault in each of the composite body, the gradient and the rewrites. The
    /// definition must have passed [`OpDef::check`].
    pub fn check_calls(&self, library: &dyn Library) -> Vec<Fault> {
        let checker =
            |place| Checker { def: self, place, subject: self, library, variables: Vec::new() };
        let body = self.composite.iter().map(|body| checker(Place::Body).body(body));
        let gradient = self.gradient.iter().map(|it| checker(Place::Gradient).gradient(it));
        let rewrites = self.rewrites.iter().enumerate();
        let rewrites = rewrites.map(|(at, it)| checker(Place::Rewrite(at)).rewrite(it));
        body.chain(gradient).chain(rewrites).filter_map(Result::err).collect()
    }
}

fn find<'a>(library: &'a dyn Library, caller: &OpDef, call: &OpCall) -> Option<&'a OpDef> {
    call.dialects(caller).find_map(|dialect| library.op(dialect, &call.name))
}

fn kind_of(arg: &ArgDef) -> Kind<'_> {
    match &arg.ty {
        ArgType::Fixed(dtype) if arg.is_single() => Kind::Tensor(Ty::Fixed(*dtype)),
        ArgType::Attr(name) if arg.is_single() => Kind::Tensor(Ty::Parameter(name)),
        _ => Kind::Unknown,
    }
}

impl<'a> Checker<'a> {
    fn body(&mut self, body: &'a Expr) -> Result<(), Fault> {
        self.declare_inputs();
        self.expect_all(body, &self.def.outputs, "output")?;
        check_reach(&self.def, &|caller, call| find(self.library, caller, call))
    }

    fn gradient(&mut self, gradient: &'a Gradient) -> Result<(), Fault> {
        let (outputs, named) = (&self.def.outputs, gradient.seeds.len());
        if named != outputs.len() {
            let (named, wanted) = (count(named, "gradient"), count(outputs.len(), "output"));
            let message = format!("this names {named}, but the op has {wanted}");
            return Err(self.fault(message, "name the gradient of each output, as in `|g, h|`"));
        }
        self.declare_inputs();
        for (seed, output) in gradient.seeds.iter().zip(outputs) {
            self.variables.push((&output.name, kind_of(output)));
            self.variables.extend(seed.as_deref().map(|seed| (seed, kind_of(output))));
        }
        self.expect_all(&gradient.value, &self.def.inputs, "input")
    }

    /// Gives names to the inputs, and to the dimensions in their patterns.
    fn declare_inputs(&mut self) {
        let patterns = self.def.inputs.iter().flat_map(|input| &input.shape);
        for part in patterns.flat_map(Expr::parts) {
            let Expr::List(items) = part else { continue };
            for item in items {
                if let Expr::Name(name) = item.unspread()
                    && self.def.attr(name).is_none()
                {
                    let is_one = !matches!(item, Expr::Spread(_));
                    self.variables.push((name, if is_one { Kind::Number } else { Kind::Unknown }));
                }
            }
        }
        self.variables.extend(self.def.inputs.iter().map(|it| (&*it.name, kind_of(it))));
    }

    /// Checks that an expression gives one value of the right dtype for each argument.
    fn expect_all(&mut self, expr: &'a Expr, args: &'a [ArgDef], noun: &str) -> Result<(), Fault> {
        let kinds = match self.kind(expr)? {
            Kind::Unknown => return Ok(()),
            // The results of one op may make up one group.
            Kind::Tuple(_) if matches!(args, [group] if !group.is_single()) => return Ok(()),
            Kind::Tuple(kinds) => kinds,
            one => [one].into(),
        };
        if kinds.len() != args.len() {
            let (given, wanted) = (count(kinds.len(), "value"), count(args.len(), noun));
            let help = format!("end in one value for each {noun}, as in `(a, b)`");
            return Err(self.fault(format!("this gives {given}, but the op has {wanted}"), help));
        }
        let mut last = expr;
        while let Expr::Let(_, _, rest) | Expr::Unpack(_, _, rest) = last {
            last = rest;
        }
        for (position, (kind, arg)) in kinds.iter().zip(args).enumerate() {
            let culprit = if let Expr::Tuple(items) = last { &items[position] } else { last };
            // The gradient of a variable's handle is that of its contents.
            if self.place != Place::Gradient || arg.ty != ArgType::Fixed(DType::Resource) {
                self.unify(&kind_of(arg), kind.clone(), culprit)?;
            }
        }
        Ok(())
    }

    fn fault(&self, message: String, help: impl Into<String>) -> Fault {
        Fault::new(self.place, message).help(help.into())
    }

    fn fault_at(&self, word: &str, message: String, help: impl Into<String>) -> Fault {
        self.fault(message, help).at_use(word, self.def, self.place)
    }

    fn fault_in(&self, culprit: &Expr, message: String, help: impl Into<String>) -> Fault {
        self.fault(message, help).at_start_of(culprit, self.def, self.place)
    }

    fn kind(&mut self, expr: &'a Expr) -> Checked<'a> {
        match expr {
            Expr::Int(_) | Expr::Float(_) => Ok(Kind::Number),
            Expr::Bool(_) => Ok(Kind::Tensor(BOOL)),
            Expr::Unknown if self.place != Place::Gradient => {
                Err(self.fault("`_` is no value".into(), "write it only in a gradient or pattern"))
            }
            Expr::Name(name) => self.name(name),
            Expr::Prefix(Prefix::Not, _) | Expr::Infix(Infix::And | Infix::Or, ..) => {
                self.alike(Kind::Tensor(BOOL), expr.children())
            }
            Expr::Infix(operator, ..) if operator.is_comparison() => {
                self.alike(Kind::Number, expr.children()).and(Ok(Kind::Tensor(BOOL)))
            }
            Expr::Prefix(..) | Expr::Infix(..) => self.alike(Kind::Number, expr.children()),
            Expr::Call(name, args) => self.function(name, args),
            Expr::Op(call) => self.call(call),
            Expr::Cast(operand, to) => {
                self.alike(Kind::Number, [&**operand])?;
                let unknown = || format!("unknown type `{to}`");
                let help = "cast to a dtype or a type parameter";
                self.ty(to).map(Kind::Tensor).ok_or_else(|| self.fault_at(to, unknown(), help))
            }
            Expr::If(condition, yes, no) => {
                self.alike(Kind::Tensor(BOOL), [&**condition])?;
                match (self.kind(yes)?, self.kind(no)?) {
                    (Kind::Tuple(_), _) | (_, Kind::Tuple(_)) => Ok(Kind::Unknown),
                    (yes, other) => self.unify(&yes, other, no),
                }
            }
            Expr::Let(name, value, rest) => self.bind(std::slice::from_ref(name), value, rest),
            Expr::Unpack(names, value, rest) => self.bind(names, value, rest),
            Expr::Tuple(items) => {
                items.iter().map(|it| self.kind(it)).collect::<Result<_, _>>().map(Kind::Tuple)
            }
            Expr::String(_) | Expr::Unknown | Expr::Index(..) | Expr::List(_) | Expr::Spread(_) => {
                expr.children().try_for_each(|it| self.kind(it).map(drop)).and(Ok(Kind::Unknown))
            }
        }
    }

    fn bind(&mut self, names: &'a [String], value: &'a Expr, rest: &'a Expr) -> Checked<'a> {
        let kinds = match self.kind(value)? {
            whole if names.len() == 1 => vec![whole],
            Kind::Unknown => vec![Kind::Unknown; names.len()],
            Kind::Tuple(kinds) => kinds.to_vec(),
            one => vec![one],
        };
        if kinds.len() != names.len() {
            let (given, wanted) = (count(kinds.len(), "value"), count(names.len(), "name"));
            let message = format!("this gives {given}, but the `let` has {wanted}");
            return Err(self.fault_in(value, message, "name each value, or write `_` for it"));
        }
        let outer = self.variables.len();
        self.variables.extend(names.iter().map(String::as_str).zip(kinds));
        let kind = self.kind(rest);
        self.variables.truncate(outer);
        kind
    }

    /// Checks operands that must each be one tensor, and have one dtype with `first`.
    fn alike(
        &mut self,
        first: Kind<'a>,
        operands: impl IntoIterator<Item = &'a Expr>,
    ) -> Checked<'a> {
        operands.into_iter().try_fold(first, |known, operand| {
            let found = self.kind(operand)?;
            self.unify(&known, found, operand)
        })
    }

    fn unify(&self, known: &Kind<'a>, found: Kind<'a>, culprit: &Expr) -> Checked<'a> {
        match (known, found) {
            (Kind::Unknown, found @ Kind::Tuple(_)) => Ok(found),
            (_, Kind::Tuple(kinds)) => {
                let message = format!("expected one value, but `{culprit}` gives {}", kinds.len());
                Err(self.fault_in(culprit, message, "take them apart with `let (a, b) = ...;`"))
            }
            (&Kind::Tensor(wanted), Kind::Tensor(found)) if wanted != found => {
                let (message, help) = body::mismatch(culprit, &found.to_string(), wanted);
                Err(self.fault_in(culprit, message, help))
            }
            (Kind::Tensor(_), _) | (_, Kind::Number) => Ok(known.clone()),
            (_, found) => Ok(found),
        }
    }

    fn ty(&self, name: &'a str) -> Option<Ty<'a>> {
        let parameter = self.subject.attr(name).filter(|attr| attr.type_name() == "type");
        parameter.map(|_| Ty::Parameter(name)).or(DType::from_name(name).map(Ty::Fixed))
    }

    fn name(&self, name: &'a str) -> Checked<'a> {
        if let Some((_, kind)) = self.variables.iter().rfind(|it| it.0 == name) {
            return Ok(kind.clone());
        }
        match self.subject.attr(name).map(|attr| (attr.kind, attr.list)) {
            Some((AttrKind::Int | AttrKind::Float | AttrKind::Double, false)) => Ok(Kind::Number),
            Some((AttrKind::Bool, false)) => Ok(Kind::Tensor(BOOL)),
            Some(_) => Ok(Kind::Unknown),
            None if body::constant(name).is_some() => Ok(Kind::Number),
            None if DType::from_name(name).is_some() => Ok(Kind::Unknown),
            None => {
                let attrs = self.subject.attrs.iter().map(|attr| &*attr.name);
                let known: Vec<_> = self.variables.iter().map(|it| it.0).chain(attrs).collect();
                let help = did_you_mean(name, &known).filter(|_| name.len() > 1);
                let help = help.unwrap_or_else(|| format!("the names here are {}", commas(&known)));
                Err(self.fault_at(name, format!("unknown name `{name}`"), help))
            }
        }
    }

    fn function(&mut self, name: &'a str, args: &'a [Expr]) -> Checked<'a> {
        let unary = Unary::FUNCTIONS.iter().map(|it| (it.0, &["x"][..]));
        let binary = Binary::FUNCTIONS.iter().map(|it| (it.0, &["x", "y"][..]));
        let all = unary.chain(binary).chain(Helper::ALL.iter().map(|it| (it.0, it.1)));
        let Some((_, parameters)) = all.clone().find(|it| it.0 == name) else {
            let ops = self.library.names(super::STOCK);
            let help = did_you_mean(name, all.map(|it| it.0).chain(ops));
            let help =
                help.unwrap_or("to call an op with such a name, write `dialect::name`".into());
            return Err(self.fault_at(name, format!("unknown function `{name}`"), help));
        };
        if parameters.len() != args.len() {
            let message = format!("`{name}` takes {}", count(parameters.len(), "argument"));
            let help = did_you_mean(name, self.library.names(super::STOCK));
            let help = help.unwrap_or_else(|| format!("write `{name}({})`", commas(parameters)));
            return Err(self.fault_at(name, message, help));
        }
        let Some(helper) = Helper::named(name) else { return self.alike(Kind::Number, args) };
        let kinds = args.iter().map(|arg| self.kind(arg)).collect::<Result<Vec<_>, _>>()?;
        Ok(match helper {
            Helper::Shape | Helper::Broadcast => Kind::Unknown,
            Helper::Rank | Helper::Size => Kind::Number,
            Helper::Unbroadcast | Helper::Unreduce => kinds[0].clone(),
            Helper::IsZero => Kind::Tensor(BOOL),
        })
    }
}
