//! Macros: their definitions and their expansion.

use super::budget::Budget;
use super::lex;
use super::preprocess::Preprocessor;
use super::token::{Cursor, Kind, Token, spell};
use opsmith_syntax::Diagnostic;
use rustc_hash::FxHashMap;
use std::{cell::Cell, rc::Rc};

/// How deeply the uses of macros may nest inside arguments.
const MAX_NESTING: usize = 100;

type Result<T> = std::result::Result<T, Diagnostic>;

pub struct Macro<'a> {
    /// The position of each parameter; `None` if it is used without parentheses.
    params: Option<FxHashMap<&'a str, usize>>,
    /// Whether the last parameter takes all remaining arguments.
    variadic: bool,
    pub body: &'a [Token<'a>],
    /// Whether a use of it registers an op.
    pub registers: bool,
    /// Whether its expansion is being read, inside which its name is only a name.
    expanding: Cell<bool>,
}

impl<'a> Macro<'a> {
    /// Reads what follows the name in a `#define`.
    pub fn parse(tokens: &'a [Token<'a>], registers: bool) -> Option<Self> {
        let mut cursor = Cursor(tokens);
        let (mut params, mut variadic) = (None, false);
        if cursor.take_if(|token| token.text == "(" && !token.spaced).is_some() {
            let params = params.insert(FxHashMap::default());
            while !cursor.eat(")") {
                if !params.is_empty() {
                    cursor.expect(",").filter(|()| !variadic)?;
                }
                let name = cursor.take_if(Token::is_name).map(|token| token.text);
                variadic = cursor.eat("...");
                let name = name.or(variadic.then_some("__VA_ARGS__"));
                params.insert(name.filter(|name| !params.contains_key(name))?, params.len());
            }
        }
        Some(Self { params, variadic, body: cursor.0, registers, expanding: Cell::new(false) })
    }
}

enum Pending<'a> {
    Token(Token<'a>),
    EndOf(Rc<Macro<'a>>),
}

/// Tokens to expand.
pub struct Input<'a> {
    /// What comes next, last first.
    pending: Vec<Pending<'a>>,
    /// How many arguments this is inside of. At 0, the open files follow `pending`.
    depth: usize,
}

impl Input<'_> {
    /// The open files.
    pub fn files() -> Self {
        Self { pending: Vec::new(), depth: 0 }
    }
}

/// One use of a macro.
struct Use<'m, 'a> {
    name: &'a Token<'a>,
    definition: &'m Macro<'a>,
    args: Vec<Vec<Token<'a>>>,
    /// Each argument with its own macros expanded, once the body has asked for that.
    expanded: Vec<Option<Vec<Token<'a>>>>,
    depth: usize,
}

impl Use<'_, '_> {
    fn param(&self, token: &Token<'_>) -> Option<usize> {
        self.definition.params.as_ref()?.get(token.text).copied()
    }

    fn is_rest(&self, param: usize) -> bool {
        self.definition.variadic && param + 1 == self.args.len()
    }
}

impl<'a> Preprocessor<'a, '_> {
    /// The next token that is not the use of a macro.
    pub fn next_expanded(&mut self, input: &mut Input<'a>) -> Result<Option<Token<'a>>> {
        while let Some(name) = self.next_unexpanded(input)? {
            let definition = (name.kind == Kind::Name).then(|| self.macros.get(name.text));
            let Some(definition) = definition.flatten().cloned() else { return Ok(Some(name)) };
            if definition.expanding.get() {
                return Ok(Some(Token { kind: Kind::SpentName, ..name }));
            }
            let mut args = Vec::new();
            if definition.params.is_some() {
                let next = self.next_unexpanded(input)?;
                if next.is_none_or(|token| token.text != "(") {
                    input.pending.extend(next.map(Pending::Token));
                    return Ok(Some(name));
                }
                args = self.arguments(input, &name, &definition)?;
            }
            self.budget.spend(1 + definition.body.len(), &name)?;
            let (name, expanded) = (&*self.store.tokens.alloc(name), vec![None; args.len()]);
            let mut used =
                Use { name, definition: &definition, args, expanded, depth: input.depth };
            let mut tokens = self.substitute(&mut used, definition.body)?;
            tokens.iter_mut().take(1).for_each(|first| first.spaced = name.spaced);
            definition.expanding.set(true);
            input.pending.push(Pending::EndOf(definition));
            input.pending.extend(tokens.into_iter().rev().map(Pending::Token));
        }
        Ok(None)
    }

    /// Expands `tokens` on their own, inside `depth` arguments.
    pub fn expand(&mut self, tokens: &[Token<'a>], depth: usize) -> Result<Vec<Token<'a>>> {
        if let Some(first) = tokens.first().filter(|_| depth >= MAX_NESTING) {
            return Err(first.error(format!("macros nest past the limit of {MAX_NESTING} levels")));
        }
        let pending = tokens.iter().rev().copied().map(Pending::Token).collect();
        let mut input = Input { pending, depth: depth + 1 };
        std::iter::from_fn(|| self.next_expanded(&mut input).transpose()).collect()
    }

    fn next_unexpanded(&mut self, input: &mut Input<'a>) -> Result<Option<Token<'a>>> {
        loop {
            match input.pending.pop() {
                Some(Pending::Token(token)) => return Ok(Some(token)),
                Some(Pending::EndOf(definition)) => definition.expanding.set(false),
                None if input.depth == 0 => return self.next_in_files(),
                None => return Ok(None),
            }
        }
    }

    /// Reads the arguments of a use, after its `(`.
    fn arguments(
        &mut self,
        input: &mut Input<'a>,
        name: &Token<'a>,
        definition: &Macro<'a>,
    ) -> Result<Vec<Vec<Token<'a>>>> {
        let wanted = definition.params.as_ref().map_or(0, FxHashMap::len);
        let (mut args, mut current, mut open) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next_unexpanded(input)?;
            let token = token.ok_or_else(|| {
                name.error(format!("the arguments of `{}` are never closed", name.text))
            })?;
            self.budget.spend(1, name)?;
            match token.text {
                ")" if open == 0 => break,
                "," if open == 0 && !(definition.variadic && args.len() + 1 == wanted) => {
                    args.push(std::mem::take(&mut current));
                }
                text => {
                    open += i32::from(text == "(") - i32::from(text == ")");
                    current.push(token);
                }
            }
        }
        if wanted > 0 || !args.is_empty() || !current.is_empty() {
            args.push(current);
        }
        if definition.variadic && args.len() + 1 == wanted {
            args.push(Vec::new());
        }
        if args.len() != wanted {
            let wanted = opsmith_model::words::count(wanted, "argument");
            let error = name.error(format!("`{}` takes {wanted}, not {}", name.text, args.len()));
            self.errors.add(error.help("a comma outside parentheses ends an argument".to_owned()));
        }
        args.resize(wanted, Vec::new());
        Ok(args)
    }

    /// Replaces the parameters in `body`, and carries out `#` and `##`.
    fn substitute(&mut self, used: &mut Use<'_, 'a>, body: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        let (mut cursor, mut output) = (Cursor(body), Vec::<Token<'a>>::new());
        // Where the operand starts that a `##` would paste onto.
        let mut left = 0;
        while let Some(first) = cursor.peek() {
            let pasted = cursor.eat("##");
            let param = cursor.peek().and_then(|token| used.param(token));
            let mut operand = self.operand(used, &mut cursor, pasted)?;
            self.budget.spend(operand.iter().map(Budget::cost).sum(), used.name)?;
            if let Some(token) = operand.first_mut().filter(|_| !pasted) {
                token.spaced = first.spaced;
            }
            match output[left..].last() {
                // GNU's `, ## __VA_ARGS__` drops the comma if there are no more arguments.
                Some(Token { text: ",", .. })
                    if pasted && param.is_some_and(|it| used.is_rest(it)) =>
                {
                    output.truncate(output.len() - usize::from(operand.is_empty()));
                }
                Some(last) if pasted && !operand.is_empty() => {
                    let text = [last.text, operand[0].text].concat();
                    self.budget.spend(text.len() / 16, used.name)?;
                    let kind = lex::single(&text).unwrap_or(Kind::Other);
                    let text = self.store.texts.alloc(text);
                    operand[0] =
                        Token { kind, text, via: Some(used.name), spaced: last.spaced, ..*first };
                    output.pop();
                }
                _ if pasted => {}
                _ => left = output.len(),
            }
            output.extend(operand);
        }
        Ok(output)
    }

    /// What the next element of a body stands for.
    fn operand(
        &mut self,
        used: &mut Use<'_, 'a>,
        cursor: &mut Cursor<'_, 'a>,
        pasted: bool,
    ) -> Result<Vec<Token<'a>>> {
        let Some(token) = cursor.take() else { return Ok(Vec::new()) };
        let token = Token { via: Some(used.name), ..*token };
        if token.text == "#"
            && let Some((next, param)) = cursor.peek().and_then(|it| Some((it, used.param(it)?)))
        {
            cursor.take();
            let text = spell(&used.args[param]).replace('\\', r"\\").replace('"', r#"\""#);
            let text = self.store.texts.alloc(format!("\"{text}\""));
            return Ok(vec![Token { kind: Kind::String, text, end: next.end, ..token }]);
        }
        if token.text == "__VA_OPT__" && used.definition.variadic && cursor.eat("(") {
            let (tokens, mut open) = (cursor.0, 1);
            while open > 0
                && let Some(Token { text, .. }) = cursor.take_if(|it| it.text != token.text)
            {
                open += i32::from(*text == "(") - i32::from(*text == ")");
            }
            let inside = &tokens[..(tokens.len() - cursor.0.len()).saturating_sub(1)];
            let present = used.args.last().is_some_and(|rest| !rest.is_empty());
            return self.substitute(used, if present { inside } else { &[] });
        }
        let Some(param) = used.param(&token) else { return Ok(vec![token]) };
        if pasted || cursor.peek().is_some_and(|next| next.text == "##") {
            return Ok(used.args[param].clone());
        }
        if used.expanded[param].is_none() {
            used.expanded[param] = Some(self.expand(&used.args[param], used.depth)?);
        }
        Ok(used.expanded[param].clone().unwrap_or_default())
    }
}
