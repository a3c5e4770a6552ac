//! The rules that every definition must follow, whichever form it was written in.

use crate::words::{did_you_mean, either};
use crate::{ArgDef, ArgType, Arity, AttrKind, DType, Expr, OpDef, Side, Trait, body, rule};
use std::collections::HashSet;

/// A part of a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The op's name.
    Op,
    /// An input or output, by position.
    Arg(Side, usize),
    /// An attr, by position.
    Attr(usize),
    /// A `where` condition, by position.
    Condition(usize),
    /// The path of the shape function.
    ShapeFn,
    /// The body.
    Body,
    /// The gradient.
    Gradient,
    /// A rewrite, by position.
    Rewrite(usize),
}

/// A broken rule. The reader of the definition turns its place into a span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The part at fault.
    pub place: Place,
    /// The word at fault within that part, if there is one.
    pub word: Option<String>,
    /// How many earlier uses of that word are not at fault.
    pub skipped: usize,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl Fault {
    /// A fault of a whole part, with no suggestion.
    pub fn new(place: Place, message: impl Into<String>) -> Self {
        Self { place, word: None, skipped: 0, message: message.into(), help: None }
    }

    /// Narrows the fault to one word.
    pub fn at(self, word: &str) -> Self {
        Self { word: Some(word.into()), ..self }
    }

    /// Narrows the fault to one use of a word, which is borrowed from that place of `def`.
    pub(crate) fn at_use(self, word: &str, def: &OpDef, place: Place) -> Self {
        let before = def.words(place).into_iter().take_while(|&it| !std::ptr::eq(it, word));
        Self { skipped: before.filter(|&it| it == word).count(), ..self.at(word) }
    }

    /// Narrows the fault to the first word of `culprit`, which is in that place of `def`.
    pub(crate) fn at_start_of(self, culprit: &Expr, def: &OpDef, place: Place) -> Self {
        let mut words = Vec::new();
        culprit.words(&mut words);
        words.first().into_iter().fold(self, |fault, word| fault.at_use(word, def, place))
    }

    /// Adds a suggestion, unless there is one already.
    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: self.help.or(help.into()), ..self }
    }
}

impl OpDef {
    /// Refuses an op with this many inputs, outputs and attrs, as each may be compared with each.
    pub fn check_size(parts: usize) -> Result<(), Fault> {
        const MAX_PARTS: usize = 2_000;
        if parts <= MAX_PARTS {
            return Ok(());
        }
        let message = format!("this op is past the limit of {MAX_PARTS} inputs, outputs and attrs");
        Err(Fault::new(Place::Op, message).help("put those that are alike in a list".to_owned()))
    }

    /// Every rule that this definition breaks.
    pub fn check(&self) -> Vec<Fault> {
        if let Err(fault) = Self::check_size(self.placed_args().count() + self.attrs.len()) {
            return vec![fault];
        }
        let mut faults = self.duplicate_names();
        for (place, arg) in self.placed_args() {
            faults.extend(self.check_arg(place, arg));
        }
        faults.extend((0..self.attrs.len()).filter_map(|index| self.check_attr(index).err()));
        faults.extend(self.check_view());
        faults.extend(self.check_constant());
        faults.extend(self.unknown_choices());
        // Rules and bodies refer to the signature, so its faults would only echo in them.
        if faults.is_empty() {
            faults.extend(rule::check(self));
            faults.extend(body::Body::compile(self).err());
        }
        faults
    }

    pub(crate) fn placed_args(&self) -> impl Iterator<Item = (Place, &ArgDef)> {
        [Side::Input, Side::Output].into_iter().flat_map(|side| {
            self.args(side).iter().enumerate().map(move |(at, arg)| (Place::Arg(side, at), arg))
        })
    }

    fn duplicate_names(&self) -> Vec<Fault> {
        let attrs = self.attrs.iter().enumerate().map(|(at, attr)| (Place::Attr(at), &attr.name));
        let args = self.placed_args().map(|(place, arg)| (place, &arg.name));
        let mut seen = HashSet::new();
        let repeated =
            attrs.chain(args).filter(|(_, name)| !name.is_empty() && !seen.insert(*name));
        repeated
            .map(|(place, name)| {
                Fault::new(place, format!("`{}` has two things called `{name}`", self.name))
                    .at(name)
                    .help("attrs, inputs and outputs share their names; rename one".to_owned())
            })
            .collect()
    }

    fn check_arg(&self, place: Place, arg: &ArgDef) -> Vec<Fault> {
        let ty = match &arg.ty {
            ArgType::Attr(name) => self.expect_attr(place, name, AttrKind::Type, false),
            ArgType::List(name) if arg.arity != Arity::One => {
                Err(Fault::new(place, format!("the type list `{name}` cannot be repeated"))
                    .at(name)
                    .help("a type list has a length of its own; remove the count".to_owned()))
            }
            ArgType::List(name) => self.expect_attr(place, name, AttrKind::Type, true),
            ArgType::Fixed(_) | ArgType::Constraint(_) => Ok(()),
        };
        let count = match &arg.arity {
            Arity::Counted(name) => self.expect_attr(place, name, AttrKind::Int, false),
            _ => Ok(()),
        };
        ty.err().into_iter().chain(count.err()).collect()
    }

    fn expect_attr(
        &self,
        place: Place,
        name: &str,
        kind: AttrKind,
        list: bool,
    ) -> Result<(), Fault> {
        let role = if kind == AttrKind::Int { "count" } else { "type" };
        let Some(attr) = self.attr(name) else {
            let attrs = self.attrs.iter().filter(|attr| attr.kind == kind);
            let dtypes = DType::ALL.iter().filter(|_| kind == AttrKind::Type);
            let known = attrs.map(|attr| attr.name.as_str()).chain(dtypes.map(|it| it.name()));
            return Err(Fault::new(place, format!("unknown {role} `{name}`"))
                .at(name)
                .help(did_you_mean(name, known))
                .help(format!("declare `{name}` as an attr of `{}`", self.name)));
        };
        if (attr.kind, attr.list) != (kind, list) {
            let fitting = if kind == AttrKind::Int { "`int`" } else { "`type` or `list(type)`" };
            let message = format!("`{name}` is a `{}` attr, not a {role}", attr.type_name());
            return Err(Fault::new(place, message)
                .at(name)
                .help(format!("declare it as {fitting}")));
        }
        if kind == AttrKind::Int && attr.minimum.is_some_and(|minimum| minimum < 0) {
            return Err(Fault::new(place, format!("the count `{name}` may be negative"))
                .at(name)
                .help("give it a minimum of 0 or more".to_owned()));
        }
        Ok(())
    }

    fn check_attr(&self, index: usize) -> Result<(), Fault> {
        let (attr, place) = (&self.attrs[index], Place::Attr(index));
        let name = &attr.name;
        match attr.minimum {
            Some(_) if !attr.list && attr.kind != AttrKind::Int => {
                return Err(Fault::new(place, format!("`{name}` cannot have a minimum"))
                    .help("only an `int` or a list has one".to_owned()));
            }
            Some(minimum) if attr.list && minimum < 0 => {
                return Err(Fault::new(place, format!("the least length of `{name}` is negative"))
                    .help("use 0 to allow the empty list".to_owned()));
            }
            _ => {}
        }
        if let Some(Err(error)) = attr.default.as_ref().map(|default| attr.admit(default)) {
            return Err(Fault::new(place, format!("the default of `{name}` {error}"))
                .help("change the default, or allow it".to_owned()));
        }
        if attr.derived.is_some_and(|from| from.group >= self.args(from.side).len()) {
            return Err(Fault::new(place, format!("`{name}` is derived from a missing argument"))
                .help("the index counts declared operands or results from 0".to_owned()));
        }
        match &attr.element {
            Some(element) => self.expect_attr(place, element, AttrKind::Type, false),
            None => Ok(()),
        }
    }

    fn check_constant(&self) -> Option<Fault> {
        let tensors = self.attrs.iter().filter(|it| it.type_name() == "tensor" && !it.optional);
        let is_whole =
            || tensors.count() == 1 && matches!(&self.outputs[..], [it] if it.is_single());
        (self.has(Trait::Constant) && !is_whole()).then(|| {
            Fault::new(Place::Op, "a constant needs one `tensor` attr and one output")
                .help("write it like `Name<T>(; value: tensor<T>) -> (y: T[..value])`".to_owned())
        })
    }

    /// Tests of a string attr against a value that it cannot have.
    fn unknown_choices(&self) -> impl Iterator<Item = Fault> {
        let shapes = self.placed_args().flat_map(|(place, arg)| Some((place, arg.shape.as_ref()?)));
        let conditions = (0..).map(Place::Condition).zip(&self.conditions);
        let exprs = shapes.chain(conditions).chain(self.compositions());
        let parts = exprs.flat_map(|(place, expr)| expr.parts().map(move |part| (place, part)));
        parts.filter_map(|(place, part)| {
            let Expr::Infix(_, a, b) = part else { return None };
            let (Expr::Name(name), Expr::String(text)) = (&**a, &**b) else { return None };
            let choices = &self.attr(name)?.choices;
            (!choices.is_empty() && !choices.contains(text)).then(|| {
                let help = format!("it is {}", either(choices.iter().map(|it| format!("{it:?}"))));
                Fault::new(place, format!("`{name}` is never {text:?}")).help(help)
            })
        })
    }

    fn check_view(&self) -> Option<Fault> {
        let mirrored = |(index, output): (usize, &ArgDef)| {
            self.inputs
                .get(index)
                .is_some_and(|it| (&it.ty, &it.arity) == (&output.ty, &output.arity))
        };
        let unmatched = self.outputs.iter().enumerate().filter(|&output| !mirrored(output));
        let names: Vec<_> = unmatched.map(|(_, output)| format!("`{}`", output.name)).collect();
        (self.has(Trait::View) && !names.is_empty()).then(|| {
            Fault::new(Place::Op, format!("no input of this view matches {}", either(names)))
                .help("each output has the type of the input at its position".to_owned())
        })
    }
}
