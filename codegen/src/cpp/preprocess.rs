//! Directives: includes, conditionals and definitions.

use super::budget::Budget;
use super::condition;
use super::expand::{Input, Macro};
use super::lex::{self, Chunk};
use super::shim;
use super::token::{Cursor, Kind, Store, Token, spell};
use opsmith_syntax::{Diagnostic, Diagnostics, Source, spec};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};
use std::{rc::Rc, sync::Arc};

/// How deeply includes may nest.
const MAX_INCLUDE_DEPTH: usize = 200;

/// What looking for a header costs, in tokens.
const INCLUDE_COST: usize = 64;

/// A file is read as for a CPU build on Linux, against the TensorFlow that opsmith follows.
const PREDEFINED: &str = "\
#define __cplusplus 201703L
#define __linux__ 1
#define TF_MAJOR_VERSION 2
#define TF_MINOR_VERSION 22
#define TF_PATCH_VERSION 1
#define TF_GRAPH_DEF_VERSION 2474
#define _Pragma(text)
";

/// An error after which nothing more can be read.
type Result<T> = std::result::Result<T, Diagnostic>;

/// The tokens that a compiler would parse; none if an error made that impossible to tell.
pub fn run<'a>(
    store: &'a Store<'a>,
    path: &Path,
    source: Arc<Source>,
    include_dirs: &[PathBuf],
    headers: &mut Vec<PathBuf>,
) -> (Vec<Token<'a>>, Diagnostics) {
    let mut preprocessor = Preprocessor {
        store,
        macros: FxHashMap::default(),
        budget: Budget::new(),
        errors: Diagnostics::default(),
        include_dirs,
        files: Vec::new(),
        headers: FxHashMap::default(),
        once: FxHashSet::default(),
    };
    let tokens = preprocessor.read(path, source).map_err(|error| preprocessor.errors.add(error));
    headers.extend(preprocessor.headers.into_keys());
    (tokens.unwrap_or_default(), preprocessor.errors)
}

pub struct Preprocessor<'a, 'i> {
    pub store: &'a Store<'a>,
    pub macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    pub budget: Budget,
    pub errors: Diagnostics,
    include_dirs: &'i [PathBuf],
    /// The open files, innermost last.
    files: Vec<File<'a>>,
    /// Each header that has been read, by its canonical path.
    headers: FxHashMap<PathBuf, Rc<[Chunk<'a>]>>,
    /// The canonical paths of files with `#pragma once`.
    once: FxHashSet<PathBuf>,
}

struct File<'a> {
    path: PathBuf,
    chunks: Rc<[Chunk<'a>]>,
    next: usize,
    /// What is left of the current chunk of code.
    code: &'a [Token<'a>],
    conditionals: Vec<Conditional<'a>>,
    included_at: Option<&'a Token<'a>>,
    /// Whether the file has been read before, so that its tokens are no new input.
    repeated: bool,
}

struct Conditional<'a> {
    opened_at: Token<'a>,
    state: State<'a>,
}

#[derive(Clone, Copy)]
enum State<'a> {
    Taking,
    /// No branch has been taken so far.
    Seeking,
    /// No further branch is to be taken.
    Done,
    /// This directive could not be evaluated, so no branch is taken.
    Undecided(Token<'a>),
}

impl<'a> File<'a> {
    fn new(path: &Path, chunks: Rc<[Chunk<'a>]>) -> Self {
        let (path, conditionals) = (path.into(), Vec::new());
        Self { path, chunks, next: 0, code: &[], conditionals, included_at: None, repeated: false }
    }

    fn state(&self) -> State<'a> {
        self.conditionals.last().map_or(State::Taking, |conditional| conditional.state)
    }
}

impl<'a> Preprocessor<'a, '_> {
    fn read(&mut self, path: &Path, source: Arc<Source>) -> Result<Vec<Token<'a>>> {
        for source in [source, Source::new("predefined macros", PREDEFINED)] {
            self.files.push(File::new(path, lex::chunks(self.store, source)?.into()));
        }
        let (mut input, mut tokens) = (Input::files(), Vec::new());
        while let Some(token) = self.next_expanded(&mut input)? {
            if token.kind == Kind::Name
                && self.macros.get(token.text).is_some_and(|it| it.registers)
            {
                let message = format!("`{}` registers an op, but is not called here", token.text);
                let help = "if a macro from a header calls it, add that header's folder with `-I`";
                self.errors.add(token.error(message).help(help.to_owned()));
            }
            if tokens.len() == lex::MAX_TOKENS {
                return Err(lex::too_many(&token));
            }
            tokens.push(token);
        }
        Ok(tokens)
    }

    fn file(&mut self) -> &mut File<'a> {
        self.files.last_mut().expect("a directive is in an open file")
    }

    /// The next token of code, once the directives before it are carried out.
    pub fn next_in_files(&mut self) -> Result<Option<Token<'a>>> {
        while let Some(file) = self.files.last_mut() {
            if let Some(token) = file.code.split_off_first() {
                let token = Token { via: file.included_at, ..*token };
                match file.repeated {
                    true => self.budget.spend(Budget::cost(&token), &token)?,
                    false => self.budget.earn(&token),
                }
                return Ok(Some(token));
            }
            file.next += 1;
            match (file.chunks.get(file.next - 1).copied(), file.state()) {
                (Some(Chunk::Directive(tokens)), _) => self.directive(tokens)?,
                (Some(Chunk::Code(tokens)), State::Taking) => file.code = tokens,
                (Some(Chunk::Code(tokens)), State::Undecided(at)) => {
                    if !self.report_hidden(&at, tokens) {
                        return Ok(Some(Token { kind: Kind::Undecided, ..at }));
                    }
                }
                (Some(Chunk::Code(_)), _) => {}
                (None, _) => {
                    if let Some(open) = file.conditionals.last() {
                        self.errors.add(open.opened_at.error("this conditional has no `#endif`"));
                    }
                    self.files.pop();
                }
            }
        }
        Ok(None)
    }

    fn registers(&self, token: &Token<'_>) -> bool {
        spec::MACROS.contains(&token.text)
            || token.text == shim::MACRO
            || self.macros.get(token.text).is_some_and(|definition| definition.registers)
    }

    /// Reports a registration among `tokens`, which the undecided directive `at` hides.
    fn report_hidden(&mut self, at: &Token<'a>, tokens: &[Token<'a>]) -> bool {
        let Some(hidden) = tokens.iter().find(|token| self.registers(token)) else { return false };
        self.errors.add(undecided(at).note(hidden.span(), "this registration depends on it"));
        true
    }

    fn directive(&mut self, tokens: &'a [Token<'a>]) -> Result<()> {
        let [hash, keyword, rest @ ..] = tokens else { return Ok(()) };
        let File { included_at: via, repeated, .. } = *self.file();
        let at = Token { end: rest.last().unwrap_or(keyword).end, via, ..*hash };
        match repeated {
            true => self.budget.spend(1, &at)?,
            false => self.budget.earn(&at),
        }
        match (keyword.text, self.file().state()) {
            ("if" | "ifdef" | "ifndef", outer) => {
                let state = match outer {
                    State::Taking => self.decide(&at, keyword.text, rest)?,
                    State::Undecided(_) => outer,
                    State::Seeking | State::Done => State::Done,
                };
                self.file().conditionals.push(Conditional { opened_at: at, state });
            }
            ("elif" | "elifdef" | "elifndef" | "else" | "endif", state) => {
                let Some(open) = self.file().conditionals.pop() else {
                    self.errors.add(at.error(format!("this `#{}` has no `#if`", keyword.text)));
                    return Ok(());
                };
                let state = match (keyword.text, state) {
                    ("endif", _) => return Ok(()),
                    ("else", State::Seeking) => State::Taking,
                    (_, State::Seeking) => self.decide(&at, &keyword.text[2..], rest)?,
                    (_, State::Taking) => State::Done,
                    (_, State::Done | State::Undecided(_)) => state,
                };
                self.file().conditionals.push(Conditional { state, ..open });
            }
            ("define", State::Undecided(at)) => _ = self.report_hidden(&at, rest),
            ("define", State::Taking) => self.define(&at, rest),
            ("undef", State::Taking) => _ = rest.first().map(|name| self.macros.remove(name.text)),
            ("include" | "import", State::Taking) => self.include(at, rest)?,
            ("pragma", State::Taking) if spell(rest) == "once" => {
                let path = self.file().path.canonicalize();
                self.once.extend(path);
            }
            // A header's `#error` is about the compiler or the platform, which are not real here.
            ("error", State::Taking) if via.is_none() => {
                let error = at.error("the file stops here with `#error`");
                self.errors.add(error.help("`#define` what it asks for".to_owned()));
            }
            _ => {}
        }
        Ok(())
    }

    fn define(&mut self, at: &Token<'a>, tokens: &'a [Token<'a>]) {
        let registers = tokens.iter().skip(1).any(|token| self.registers(token));
        let name = tokens.first().filter(|name| name.is_name());
        let Some((name, definition)) =
            name.and_then(|it| Some((it.text, Macro::parse(&tokens[1..], registers)?)))
        else {
            let help = "write `#define NAME text` or `#define NAME(a, b) text`".to_owned();
            return self.errors.add(at.error("cannot read this definition").help(help));
        };
        // TensorFlow's own definitions would expand the very names that are looked for.
        let is_tensorflows = name == shim::MACRO
            || spec::MACROS.contains(&name) && self.file().path.ends_with("framework/op.h");
        if !is_tensorflows {
            self.macros.insert(name, Rc::new(definition));
        }
    }

    fn decide(&mut self, at: &Token<'a>, keyword: &str, tokens: &[Token<'a>]) -> Result<State<'a>> {
        let holds = match keyword {
            "if" => {
                self.budget.spend(tokens.len(), at)?;
                let tokens = self.answer_queries(tokens);
                let tokens = self.expand(&tokens, 0)?;
                condition::holds(&self.answer_queries(&tokens))?
            }
            _ => tokens.first().map(|name| self.is_defined(name.text) == (keyword == "ifdef")),
        };
        Ok(match holds {
            Some(true) => State::Taking,
            Some(false) => State::Seeking,
            None => State::Undecided(*at),
        })
    }

    fn is_defined(&self, name: &str) -> bool {
        self.macros.contains_key(name) || name == "__has_include" || spec::MACROS.contains(&name)
    }

    /// Replaces each `defined` and `__has_include` by its answer.
    fn answer_queries(&self, tokens: &[Token<'a>]) -> Vec<Token<'a>> {
        let (mut cursor, mut output) = (Cursor(tokens), Vec::new());
        while let Some(&token) = cursor.take() {
            if !matches!(token.text, "defined" | "__has_include") {
                output.push(token);
                continue;
            }
            let enclosed = cursor.eat("(");
            let close = enclosed.then(|| cursor.0.iter().take_while(|it| it.text != ")").count());
            let operand = cursor.0.split_off(..close.unwrap_or(1)).unwrap_or_default();
            if enclosed {
                cursor.take();
            }
            let answer = match token.text {
                "defined" => self.is_defined(&spell(operand)),
                _ => self.find(&spell(operand)).is_some(),
            };
            output.push(Token {
                kind: Kind::Number,
                text: if answer { "1" } else { "0" },
                ..token
            });
        }
        output
    }

    /// The file that `"name"` or `<name>` means.
    fn find(&self, header: &str) -> Option<PathBuf> {
        let quoted = header.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let name = quoted.or_else(|| header.strip_prefix('<')?.strip_suffix('>'))?;
        let beside = self.files.last()?.path.parent().filter(|_| quoted.is_some());
        let folders = beside.into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        folders.map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    fn include(&mut self, at: Token<'a>, tokens: &[Token<'a>]) -> Result<()> {
        self.budget.spend(INCLUDE_COST, &at)?;
        let header = match tokens {
            [first, ..] if first.is_name() => spell(&self.expand(tokens, 0)?),
            _ => spell(tokens),
        };
        let Some(path) = self.find(&header) else { return Ok(()) };
        let key = path.canonicalize().unwrap_or_else(|_| path.clone());
        if self.once.contains(&key) {
            return Ok(());
        }
        if self.files.len() > MAX_INCLUDE_DEPTH {
            let error = at.error(format!("includes nest past the limit of {MAX_INCLUDE_DEPTH}"));
            return Err(error.help("give the header a guard or `#pragma once`".to_owned()));
        }
        let repeated = self.headers.contains_key(&key);
        if !repeated {
            let chunks = Source::read(&path).and_then(|source| lex::chunks(self.store, source));
            let chunks =
                chunks.map_err(|error| error.note(at.span(), "in the file included here"))?;
            self.headers.insert(key.clone(), chunks.into());
        }
        let file = File::new(&path, Rc::clone(&self.headers[&key]));
        self.files.push(File { included_at: Some(self.store.tokens.alloc(at)), repeated, ..file });
        Ok(())
    }
}

/// The error for a condition that could not be evaluated.
pub fn undecided(directive: &Token<'_>) -> Diagnostic {
    let help = "if it uses a macro from a header, add that header's folder with `-I`";
    directive.error("cannot evaluate this condition").help(help.to_owned())
}
