//! Parses the C++ of predicates. `None` means that the syntax is outside the subset.

use super::token::{self, is_name};
use super::{Class, Expr, Value, functions, methods};
use opsmith_model::{OpDef, Side};

/// Levels of expressions inside one another. One that is deeper is opaque.
const MAX_DEPTH: usize = 80;

/// Binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 8] = [
    &["||"],
    &["&&"],
    &["|"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
];

pub(super) fn expression(cpp: &str, def: &OpDef) -> Option<Expr> {
    let tokens = token::split(cpp)?;
    let mut parser = Parser { rest: &tokens, def, variables: vec!["$_self"], depth: 0 };
    parser.choice().filter(|_| parser.rest.is_empty())
}

struct Parser<'a> {
    rest: &'a [&'a str],
    def: &'a OpDef,
    variables: Vec<&'a str>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.rest.split_off_first().copied()
    }

    fn sees(&self, token: &str) -> bool {
        self.rest.first() == Some(&token)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.sees(token) && self.next().is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// Takes the tokens before `end`, and that too.
    fn until(&mut self, end: &str) -> Option<&'a [&'a str]> {
        let (before, after) = self.rest.split_at(self.rest.iter().position(|it| *it == end)?);
        self.rest = &after[1..];
        Some(before)
    }

    fn deepen(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth < MAX_DEPTH).then_some(())
    }

    fn choice(&mut self) -> Option<Expr> {
        let depth = self.depth;
        let mut expr = self.binary(0)?;
        if self.eat("?") {
            self.deepen()?;
            let yes = self.choice()?;
            self.expect(":")?;
            expr = Expr::Choice([expr, yes, self.choice()?].into());
        }
        self.depth = depth;
        Some(expr)
    }

    /// Parses operators that are at least as tight as those at `loosest`.
    fn binary(&mut self, loosest: usize) -> Option<Expr> {
        let depth = self.depth;
        let mut left = self.unary()?;
        let mut levels = OPERATORS.iter().enumerate().skip(loosest);
        while let Some((level, operator)) =
            levels.find_map(|(level, all)| Some((level, *all.iter().find(|it| self.eat(it))?)))
        {
            left = match (left, self.binary(level + 1)?, operator) {
                (Expr::Every(all, mut parts), right, "&&" | "||") if all == (operator == "&&") => {
                    parts.push(right);
                    Expr::Every(all, parts)
                }
                (left, right, "&&" | "||") => Expr::Every(operator == "&&", vec![left, right]),
                (left, right, _) => {
                    self.deepen().map(|()| Expr::Binary(operator, [left, right].into()))?
                }
            };
            levels = OPERATORS.iter().enumerate().skip(loosest);
        }
        self.depth = depth;
        Some(left)
    }

    fn unary(&mut self) -> Option<Expr> {
        self.deepen()?;
        let minus =
            |left, right| Expr::Binary("-", [Expr::Literal(Value::Int(left)), right].into());
        let mut expr = match self.next()? {
            "!" => return Some(Expr::Not(self.unary()?.into())),
            "-" => return Some(minus(0, self.unary()?)),
            "~" => return Some(minus(-1, self.unary()?)),
            "*" | "&" => return self.unary(),
            "(" => self.choice().filter(|_| self.eat(")"))?,
            "{" => Expr::List(self.list("}")?),
            "[" => {
                let body = self.lambda()?;
                self.expect("(")?;
                Expr::Apply([body, self.choice().filter(|_| self.eat(")"))?].into())
            }
            name if is_name(name) => self.named(name)?,
            literal => Expr::Literal(Value::literal(literal)?),
        };
        loop {
            expr = if self.eat("[") {
                let index = self.choice().filter(|_| self.eat("]"))?;
                Expr::Call(methods::index, vec![expr, index])
            } else if self.eat(".") || self.eat("->") {
                self.method(expr)?
            } else {
                return Some(expr);
            };
            self.deepen()?;
        }
    }

    /// Takes expressions with commas between them, and then `close`.
    fn list(&mut self, close: &str) -> Option<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            (items.is_empty() || self.eat(",")).then_some(())?;
            items.push(self.choice()?);
        }
        Some(items)
    }

    /// Takes what follows the `[` of a lambda of one parameter, and gives what it returns.
    fn lambda(&mut self) -> Option<Expr> {
        self.until("]")?;
        self.expect("(")?;
        let parameter = self.until(")").filter(|it| !it.contains(&","))?.last()?;
        self.until("{")?;
        self.expect("return")?;
        self.variables.push(parameter);
        let body = self.choice()?;
        self.variables.pop();
        (self.eat(";") && self.eat("}")).then_some(body)
    }

    /// Takes template arguments if they are next, and gives the names in them.
    fn template(&mut self) -> Vec<&'a str> {
        let ["<", inside @ ..] = self.rest else { return Vec::new() };
        let is_part = |it: &str| it == "," || it.starts_with(|it: char| it.is_ascii_alphanumeric());
        let len = inside.iter().take_while(|it| is_part(it)).count();
        let [">", "(" | "{", ..] = inside[len..] else { return Vec::new() };
        self.rest = &inside[len + 1..];
        inside[..len].iter().copied().filter(|it| is_name(it)).collect()
    }

    fn method(&mut self, object: Expr) -> Option<Expr> {
        let (name, classes) = (self.next()?, self.template());
        if !self.eat("(") {
            return Some(Expr::Opaque);
        }
        let arguments = std::iter::once(object).chain(self.list(")")?).collect();
        Some(call(name, &classes, arguments, methods::named(name)))
    }

    fn named(&mut self, name: &'a str) -> Option<Expr> {
        let classes = self.template();
        if self.eat("{") {
            let items = self.list("}")?;
            return Some(if functions::is_list(name) { Expr::List(items) } else { Expr::Opaque });
        }
        if !self.eat("(") {
            return Some(self.variable(name));
        }
        if let "all_of" | "any_of" | "none_of" = name {
            let list = self.choice().filter(|_| self.eat(",") && self.eat("["))?;
            let body = self.lambda().filter(|_| self.eat(")"))?;
            let each = Expr::ForEach(name == "all_of", [body, list].into());
            return Some(if name == "none_of" { Expr::Not(each.into()) } else { each });
        }
        // `equal_to<>()` makes the function that is then called.
        if name == "equal_to" {
            (self.eat(")") && self.eat("(")).then_some(())?;
        }
        let arguments = self.list(")")?;
        Some(match name.strip_prefix("get").filter(|_| arguments.is_empty()) {
            Some(getter) => self.getter(getter),
            None => call(name, &classes, arguments, functions::named(name)),
        })
    }

    fn variable(&self, name: &str) -> Expr {
        if let Some(position) = self.variables.iter().rposition(|it| *it == name) {
            return Expr::Variable(position);
        }
        match (name, name.strip_prefix('$')) {
            ("$_op" | "this", _) => Expr::Op,
            (_, Some(name)) => self.argument(|it| it == name),
            _ => Value::constant(name).map_or(Expr::Opaque, Expr::Literal),
        }
    }

    /// What `getSourceType()` gives if the op has a `source_type`.
    fn getter(&self, getter: &str) -> Expr {
        let named =
            |wanted: &str| self.argument(|it| it.replace('_', "").eq_ignore_ascii_case(wanted));
        match (named(getter), getter.strip_suffix("Attr")) {
            (attr @ Expr::Attr(_), _) => Expr::Call(methods::unwrap, vec![attr]),
            (Expr::Opaque, Some(attr)) => named(attr),
            (Expr::Opaque, None) if getter == "Operation" => Expr::Op,
            (values, _) => values,
        }
    }

    fn argument(&self, is_wanted: impl Fn(&str) -> bool) -> Expr {
        let on = |side| {
            let group = self.def.args(side).iter().position(|arg| is_wanted(&arg.name))?;
            Some(Expr::Argument(side, group))
        };
        let attr = || self.def.attrs.iter().position(|attr| is_wanted(&attr.name)).map(Expr::Attr);
        on(Side::Input).or_else(|| on(Side::Output)).or_else(attr).unwrap_or(Expr::Opaque)
    }
}

/// A call, where `function` is what `name` means if it is no test of a class and no cast.
fn call(
    name: &str,
    classes: &[&str],
    mut arguments: Vec<Expr>,
    function: Option<super::Function>,
) -> Expr {
    match (name, arguments.len()) {
        ("cast" | "static_cast", 1) => arguments.remove(0),
        ("isa" | "isa_and_nonnull" | "isa_and_present" | "hasTrait", 1) => {
            match classes.iter().map(|class| Class::named(class)).collect() {
                Some(classes) => Expr::Isa(Class::Any(classes), arguments.remove(0).into()),
                None => Expr::Opaque,
            }
        }
        _ => function.map_or(Expr::Opaque, |function| Expr::Call(function, arguments)),
    }
}
