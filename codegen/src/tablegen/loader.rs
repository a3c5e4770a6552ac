//! Finds, preprocesses and parses files, and remembers them for the next evaluation.

use super::directive::{self, Directive, Kind};
use super::tree::{SyntaxError, Tree};
use super::value::Place;
use super::{BASE_FILES, Records, limit};
use opsmith_model::words::did_you_mean;
use opsmith_syntax::{Diagnostic, Diagnostics, Source, Span};
use rayon::{ThreadPoolBuilder, prelude::*};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most threads that parse, and the stack of each, which holds [`limit::NESTING`] levels.
const PARSERS: usize = 4;
const PARSER_STACK: usize = 32 << 20;

/// Evaluates files that share includes, reading and parsing each include once.
///
/// An include is looked for in the working folder and the include folders, as LLVM does; then
/// beside the file that names it; then among [`BASE_FILES`].
#[derive(Default)]
pub struct Loader {
    include_dirs: Vec<PathBuf>,
    files: Vec<File>,
    /// Each path that has been tried, and its file if there is one.
    by_path: FxHashMap<PathBuf, Option<usize>>,
    base_files: FxHashMap<&'static str, usize>,
}

struct File {
    source: Arc<Source>,
    folder: Option<PathBuf>,
    directives: Arc<[Directive]>,
    /// A tree for each set of stretches that the preprocessor has hidden.
    trees: FxHashMap<Vec<Range<usize>>, Arc<Tree>>,
}

/// Every inclusion of a file that one evaluation needs. The first is the main file.
#[derive(Default)]
pub(super) struct Program {
    pub units: Vec<Unit>,
    /// The length of the distinct files.
    pub bytes: usize,
}

/// One inclusion of a file.
pub(super) struct Unit {
    pub source: Arc<Source>,
    pub tree: Arc<Tree>,
    pub is_base_file: bool,
    pub included_at: Option<Place>,
    /// The units that its `include`s bring in, by the offset of each.
    pub includes: FxHashMap<u32, u32>,
}

impl Program {
    pub fn span(&self, place: Place) -> Span {
        self.units[place.unit as usize].source.span(place.start as usize..place.end as usize)
    }

    /// Adds the chain of includes that leads to `place`.
    pub fn trace(&self, mut error: Diagnostic, mut place: Place) -> Diagnostic {
        let mut shown = FxHashSet::default();
        while let Some(include) = self.units[place.unit as usize].included_at {
            let span = self.span(include);
            if shown.insert((Arc::as_ptr(&span.source), include.start)) {
                error = error.note(span, "included from here");
            }
            place = include;
        }
        error
    }
}

impl Loader {
    /// A loader that looks for includes in these folders.
    pub fn new(include_dirs: &[PathBuf]) -> Self {
        Self { include_dirs: include_dirs.to_vec(), ..Self::default() }
    }

    /// Evaluates the file at `path`.
    pub fn evaluate(&mut self, path: &Path) -> Result<Records, Diagnostics> {
        let file = self.read(path)?;
        self.evaluate_file(file)
    }

    /// Evaluates text that is already in memory.
    pub fn evaluate_source(&mut self, source: Arc<Source>) -> Result<Records, Diagnostics> {
        let file = self.add(source, Some(PathBuf::new()));
        self.evaluate_file(file)
    }

    /// The files that have been read.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.by_path.iter().filter_map(|(path, file)| file.and(Some(path)))
    }

    /// Works on a thread of its own, so that the limits hold on any caller's stack.
    fn evaluate_file(&mut self, file: usize) -> Result<Records, Diagnostics> {
        let work = || {
            let mut run = Preprocessor::new(self);
            run.load(file, None, 0);
            if !run.past_limit {
                run.parse()?;
            }
            run.errors.or(run.program).and_then(Records::evaluate)
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(limit::STACK);
            let thread = thread.spawn_scoped(scope, work).map_err(no_thread)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn add(&mut self, source: Arc<Source>, folder: Option<PathBuf>) -> usize {
        let directives = directive::scan(&source.text).into();
        self.files.push(File { source, folder, directives, trees: FxHashMap::default() });
        self.files.len() - 1
    }

    fn read(&mut self, path: &Path) -> Result<usize, Diagnostic> {
        if let Some(&Some(file)) = self.by_path.get(path) {
            return Ok(file);
        }
        let file = self.add(Source::read(path)?, path.parent().map(Into::into));
        self.by_path.insert(path.into(), Some(file));
        Ok(file)
    }

    fn find(&mut self, name: &str, includer: usize) -> Result<usize, Diagnostic> {
        let folders = self.include_dirs.iter().chain(&self.files[includer].folder);
        let paths: Vec<_> =
            [name.into()].into_iter().chain(folders.map(|it| it.join(name))).collect();
        for path in paths {
            match self.by_path.get(&path) {
                Some(None) => {}
                None if !path.is_file() => _ = self.by_path.insert(path, None),
                _ => return self.read(&path),
            }
        }
        let Some(&(name, text)) = BASE_FILES.iter().find(|(known, _)| *known == name) else {
            return Err(Diagnostic::general(format!("cannot find `{name}`"))
                .help(did_you_mean(name, BASE_FILES.iter().map(|(known, _)| known)))
                .help("add the folder that holds it with `-I`".to_owned()));
        };
        if !self.base_files.contains_key(name) {
            let file = self.add(Source::new(format!("<opsmith>/{name}"), text), None);
            self.base_files.insert(name, file);
        }
        Ok(self.base_files[name])
    }
}

/// The state of the preprocessor over one main file and all that it includes.
struct Preprocessor<'l> {
    loader: &'l mut Loader,
    program: Program,
    macros: FxHashSet<String>,
    seen: FxHashSet<usize>,
    /// Each unit with its file, and the stretches that the parser must not see.
    unparsed: Vec<(u32, usize, Vec<Range<usize>>)>,
    errors: Diagnostics,
    past_limit: bool,
}

/// An `#ifdef` or `#ifndef` whose `#endif` is still to come.
struct Conditional<'d> {
    opener: &'d Directive,
    outer_is_shown: bool,
    has_else: bool,
}

impl<'l> Preprocessor<'l> {
    fn new(loader: &'l mut Loader) -> Self {
        let (program, macros, seen, unparsed, errors) = Default::default();
        Self { loader, program, macros, seen, unparsed, errors, past_limit: false }
    }

    fn load(&mut self, file: usize, included_at: Option<Place>, depth: usize) -> u32 {
        let File { source, folder, .. } = &self.loader.files[file];
        let unit = self.program.units.len() as u32;
        if self.seen.insert(file) {
            self.program.bytes += source.text.len();
        }
        self.program.units.push(Unit {
            source: Arc::clone(source),
            tree: Arc::default(),
            is_base_file: folder.is_none(),
            included_at,
            includes: FxHashMap::default(),
        });
        let hidden = self.follow_directives(file, unit, depth);
        self.unparsed.push((unit, file, hidden));
        unit
    }

    /// Obeys the file's directives, and returns the stretches that the parser must not see.
    fn follow_directives(&mut self, file: usize, unit: u32, depth: usize) -> Vec<Range<usize>> {
        let directives = Arc::clone(&self.loader.files[file].directives);
        let mut hidden: Vec<Range<usize>> = Vec::new();
        let mut open: Vec<Conditional> = Vec::new();
        let mut shown = true;
        for directive in directives.iter() {
            let Directive { kind, subject, range } = directive;
            match hidden.last_mut() {
                Some(stretch) if !shown => stretch.end = range.end,
                _ if *kind != Kind::Include => hidden.push(range.clone()),
                _ => {}
            }
            match (kind, open.last_mut()) {
                (Kind::Include | Kind::Define, _) if !shown => {}
                (Kind::Include, _) => self.include(directive, file, unit, depth),
                (Kind::Define | Kind::IfDefined | Kind::IfNotDefined, _) if subject.is_empty() => {
                    self.fail(unit, range, Diagnostic::general("expected the name of a macro"));
                }
                (Kind::Define, _) => _ = self.macros.insert(subject.clone()),
                (Kind::IfDefined | Kind::IfNotDefined, _) => {
                    open.push(Conditional {
                        opener: directive,
                        outer_is_shown: shown,
                        has_else: false,
                    });
                    shown &= self.macros.contains(subject) == (*kind == Kind::IfDefined);
                }
                (Kind::Else, Some(conditional)) if !conditional.has_else => {
                    conditional.has_else = true;
                    shown = conditional.outer_is_shown && !shown;
                }
                (Kind::EndIf, Some(conditional)) => {
                    shown = conditional.outer_is_shown;
                    open.pop();
                }
                (Kind::Else | Kind::EndIf, _) => {
                    let error = Diagnostic::general("no `#ifdef` or `#ifndef` is open for this");
                    self.fail(unit, range, error.help("remove it".to_owned()));
                }
            }
        }
        for Conditional { opener, .. } in open {
            let error = Diagnostic::general("this conditional is never closed");
            self.fail(unit, &opener.range, error.help("add `#endif`".to_owned()));
        }
        hidden
    }

    fn include(&mut self, directive: &Directive, file: usize, unit: u32, depth: usize) {
        if self.past_limit {
            return;
        }
        self.past_limit =
            depth == limit::INCLUDE_DEPTH || self.program.units.len() > limit::INCLUDES;
        let found = if self.past_limit {
            let (depth, count) = (limit::INCLUDE_DEPTH, limit::INCLUDES);
            Err(Diagnostic::general(format!(
                "includes are past the limit of {depth} deep or {count} in all"
            ))
            .help("guard each file with `#ifndef`, `#define` and `#endif`".to_owned()))
        } else {
            self.loader.find(&directive.subject, file)
        };
        match found {
            Ok(found) => {
                let place = Place::new(unit, &directive.range);
                let included = self.load(found, Some(place), depth + 1);
                self.program.units[unit as usize].includes.insert(place.start, included);
            }
            Err(error) => self.fail(unit, &directive.range, error),
        }
    }

    /// Gives each unit its tree. Parsing takes as long as evaluating, so it is spread over threads.
    fn parse(&mut self) -> Result<(), Diagnostic> {
        let units = std::mem::take(&mut self.unparsed);
        let files = &self.loader.files;
        let distinct = units.iter().map(|(_, file, hidden)| (*file, hidden));
        let new: FxHashSet<_> =
            distinct.filter(|&(file, hidden)| !files[file].trees.contains_key(hidden)).collect();
        let parse = |&(file, hidden): &(usize, &Vec<_>)| {
            ((file, hidden.clone()), Tree::parse(&without(&files[file].source.text, hidden)))
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool =
            ThreadPoolBuilder::new().num_threads(cores.min(PARSERS)).stack_size(PARSER_STACK);
        let pool = pool.build().map_err(no_thread)?;
        let new = Vec::from_iter(new);
        let mut parsed: FxHashMap<_, _> =
            pool.install(|| new.par_iter().with_max_len(1).map(parse).collect());
        for (unit, file, hidden) in units {
            let trees = &mut self.loader.files[file].trees;
            match parsed.remove(&(file, hidden.clone())) {
                Some(Ok(tree)) => _ = trees.insert(hidden.clone(), Arc::new(tree)),
                Some(Err(errors)) if !self.past_limit => {
                    for SyntaxError { message, help, range, .. } in errors {
                        self.fail(unit, &range, Diagnostic::general(message).help(help));
                    }
                }
                _ => {}
            }
            let tree = self.loader.files[file].trees.get(&hidden);
            self.program.units[unit as usize].tree = tree.cloned().unwrap_or_default();
        }
        Ok(())
    }

    fn fail(&mut self, unit: u32, range: &Range<usize>, error: Diagnostic) {
        let place = Place::new(unit, range);
        let error = Diagnostic { span: Some(self.program.span(place)), ..error };
        self.errors.add(self.program.trace(error, place));
        self.past_limit |= self.errors.0.len() >= limit::ERRORS;
    }
}

fn no_thread(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::general(format!("cannot start a thread: {error}"))
}

/// `text` with comments in the place of the hidden stretches, so that offsets stay as they are.
fn without(text: &str, hidden: &[Range<usize>]) -> String {
    let mut shown = String::with_capacity(text.len());
    for stretch in hidden {
        shown.push_str(&text[shown.len()..stretch.start]);
        // A guarded file that is included again is one such stretch, which needs no parsing.
        let rest = text[stretch.end..].trim();
        if rest.is_empty() || (rest.starts_with("//") && !rest.contains('\n')) {
            return shown;
        }
        shown.extend(["/*", &" ".repeat(stretch.len() - "/**/".len()), "*/"]);
    }
    shown + &text[hidden.last().map_or(0, |last| last.end)..]
}
