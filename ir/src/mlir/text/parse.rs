//! The generic form of ops, regions and blocks.

use super::location::Locations;
use super::tree::{Block, File, Operation, Part, Use, Word, kind_of};
use super::{declaration, tensorflow};
use crate::graph::{Kind, Node};
use crate::mlir::{Attribute, Lexer, MlirType};
use crate::{Attrs, Registry};
use opsmith_model::words::count;
use opsmith_model::{Result, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

const SPLIT: &str = "// -----";

/// The most bytes of a line in which the type of an op is looked for among those already read.
const MAX_REMEMBERED_TYPE: usize = 512;

pub type Entries = Vec<(String, Attribute)>;

pub struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub locations: Locations<'a>,
    registry: &'a Registry,
    kinds: FxHashMap<String, Kind>,
    types: FxHashSet<Rc<Type>>,
    /// The types of ops, by their text. A program has few, and they are most of its text.
    op_types: FxHashMap<&'a str, Rc<OpType>>,
}

/// The types of an op's operands and results.
pub struct OpType {
    inputs: Vec<Rc<Type>>,
    results: Vec<Rc<Type>>,
    /// The results' types as they were written.
    written: Vec<MlirType>,
}

pub fn file<'a>(text: &'a str, registry: &'a Registry) -> Result<File<'a>> {
    let (locations, kinds, types, op_types) = Default::default();
    let mut parser =
        Parser { lexer: Lexer::new(text), locations, registry, kinds, types, op_types };
    let is_whole_line = |&at: &usize| {
        let after = text[at + SPLIT.len()..].trim_start_matches([' ', '\t']);
        (at == 0 || text[..at].ends_with('\n')) && (after.is_empty() || after.starts_with('\n'))
    };
    let splits = text.match_indices(SPLIT).map(|(at, _)| at).filter(is_whole_line);
    let mut file = File { parts: Vec::new(), metadata: Vec::new() };
    for end in splits.chain([text.len()]) {
        let part = parser.part(end, &mut file.metadata)?;
        file.parts.extend((!part.ops.is_empty()).then_some(part));
    }
    Ok(file)
}

impl<'a> Parser<'a> {
    fn part(&mut self, end: usize, metadata: &mut Vec<&'a str>) -> Result<Part<'a>> {
        let mut ops = Vec::new();
        while self.lexer.offset() < end {
            if self.lexer.sees("{-#") {
                let close = self.lexer.rest().find("#-}");
                let len = close.ok_or_else(|| self.lexer.error("this `{-#` is not closed"))?;
                metadata.push(self.lexer.take(len + "#-}".len()));
            } else if !self.locations.definition(&mut self.lexer)?
                && !self.lexer.alias_definition()?
            {
                ops.push(self.operation()?);
            }
        }
        self.lexer.forget_aliases();
        self.op_types.clear();
        Ok(Part { ops, locations: std::mem::take(&mut self.locations) })
    }

    /// An op that starts at the next token, and whose kind is yet to be read.
    fn start(&mut self) -> Operation<'a> {
        let line = u32::try_from(self.lexer.line()).ok();
        let node = Node { line, ..Node::new(Kind::Opaque(String::new())) };
        Operation::new(node, self.lexer.offset())
    }

    pub fn kind(&mut self, full_name: &str) -> Kind {
        if let Some(kind) = self.kinds.get(full_name) {
            return kind.clone();
        }
        let kind = kind_of(full_name, self.registry);
        self.kinds.insert(full_name.into(), kind.clone());
        kind
    }

    fn operation(&mut self) -> Result<Operation<'a>> {
        let mut op = self.start();
        while self.lexer.sees("%") {
            let name = self.word('%')?;
            let len = if self.lexer.eat(":") { self.lexer.natural()? as usize } else { 1 };
            op.names.push((name, len));
            if !self.lexer.eat(",") {
                self.lexer.expect("=")?;
                break;
            }
        }
        if self.lexer.sees("\"") {
            self.generic(&mut op)?
        } else {
            self.custom(&mut op)?
        }
        op.location = self.locations.trailing(&mut self.lexer)?;
        let named = op.names.iter().fold(0usize, |sum, name| sum.saturating_add(name.1));
        let results = op.results.len() + usize::from(op.island.is_some());
        if !op.names.is_empty() && named != results {
            let message = format!("the op has {}, but names {named}", count(results, "result"));
            return Err(self.lexer.error_at(op.offset, message));
        }
        Ok(op)
    }

    pub fn generic(&mut self, op: &mut Operation<'a>) -> Result<()> {
        let name = self.lexer.name()?;
        let operands = self.list("(", ")", Self::operand)?;
        if self.lexer.sees("[") {
            op.successors = self.list("[", "]", |parser| parser.word('^'))?;
        }
        let mut entries = Vec::new();
        if self.lexer.eat("<") {
            entries = Attribute::read_entries(&mut self.lexer)?;
            self.lexer.expect(">")?;
        }
        let properties = entries.len();
        if self.lexer.sees("(") {
            op.regions = self.list("(", ")", |parser| parser.region(None))?;
        }
        entries.extend(self.entries()?);
        let ty = self.function_type(op, operands)?;
        op.node.kind = self.kind(&name);
        let def = op.node.kind.definition().map(|def| &**def);
        let names = entries[..properties].iter().map(|(name, _)| name);
        let is_tensorflow = name.starts_with(tensorflow::PREFIX);
        let undeclared = names.filter(|name| !is_tensorflow && declaration(def, name).is_none());
        op.node.properties = undeclared.cloned().collect();
        if is_tensorflow {
            tensorflow::restore(self, op, &mut entries, &ty.written)?;
        }
        self.set_attrs(op, entries)
    }

    /// Takes `: (operand types) -> result types`.
    pub fn function_type(
        &mut self,
        op: &mut Operation<'a>,
        operands: Vec<(Word<'a>, usize)>,
    ) -> Result<Rc<OpType>> {
        self.lexer.expect(":")?;
        let (start, ty) = (self.lexer.offset(), self.op_type()?);
        op.operands = self.paired(operands, ty.inputs.iter().cloned(), start)?;
        op.results = ty.results.iter().cloned().collect();
        Ok(ty)
    }

    fn op_type(&mut self) -> Result<Rc<OpType>> {
        let (start, rest) = (self.lexer.offset(), self.lexer.rest());
        // Most often the type is all that is left of the line, but for a location.
        let near = &rest[..rest.floor_char_boundary(MAX_REMEMBERED_TYPE)];
        let line = near.split_once('\n').map(|(line, _)| line);
        let text = line.map(|line| line.split_once(" loc(").map_or(line, |it| it.0).trim_end());
        if let Some((text, known)) = text.and_then(|text| self.op_types.get_key_value(text)) {
            self.lexer.take(text.len());
            return Ok(known.clone());
        }
        let MlirType::Function(inputs, written) = MlirType::read(&mut self.lexer)? else {
            return Err(self.lexer.error_at(start, "expected a type such as `(f32) -> f32`"));
        };
        let [inputs, results] =
            [&inputs, &written].map(|all| all.iter().map(|ty| self.shared(ty.into())).collect());
        let (ty, read) =
            (Rc::new(OpType { inputs, results, written }), self.lexer.offset() - start);
        if let Some(text) = text.filter(|&text| text == rest[..read].trim_end()) {
            self.op_types.insert(text, ty.clone());
        }
        Ok(ty)
    }

    /// Pairs operands with the types that were written for them at `offset`.
    pub fn typed(
        &mut self,
        operands: Vec<(Word<'a>, usize)>,
        types: &[MlirType],
        offset: usize,
    ) -> Result<Vec<Use<'a>>> {
        let types: Vec<_> = types.iter().map(|ty| self.shared(ty.into())).collect();
        self.paired(operands, types.into_iter(), offset)
    }

    fn paired(
        &self,
        operands: Vec<(Word<'a>, usize)>,
        types: impl ExactSizeIterator<Item = Rc<Type>>,
        offset: usize,
    ) -> Result<Vec<Use<'a>>> {
        if operands.len() != types.len() {
            let (operands, types) = (count(operands.len(), "operand"), count(types.len(), "type"));
            return Err(self
                .lexer
                .error_at(offset, format_args!("{operands} cannot have {types}")));
        }
        Ok(types.zip(operands).map(|(ty, (name, index))| Use { name, index, ty }).collect())
    }

    /// Gives an op whose kind is set its attrs, and the device that one of them may name.
    pub fn set_attrs(&mut self, op: &mut Operation<'a>, entries: Entries) -> Result<()> {
        let def = op.node.kind.definition().map(|def| &**def);
        let mut names = FxHashSet::default();
        if let Some((name, _)) = entries.iter().find(|(name, _)| !names.insert(name)) {
            return Err(self.lexer.error_at(op.offset, format_args!("`{name}` is given twice")));
        }
        let mut attrs = Vec::new();
        for (name, attribute) in entries {
            match (&attribute, declaration(def, &name)) {
                (Attribute::String(device), None) if name == "device" && def.is_some() => {
                    op.node.device = device.to_string();
                }
                (_, declared) => {
                    attrs.push((name.into(), attribute.to_value(declared, &mut self.lexer)))
                }
            }
        }
        attrs.shrink_to_fit();
        op.node.attrs = Attrs::from_distinct(attrs);
        Ok(())
    }

    /// Takes `{key = value}` if that is next.
    pub fn entries(&mut self) -> Result<Entries> {
        let is_next = self.lexer.sees("{") && !self.lexer.sees("{-#");
        if is_next { Attribute::read_entries(&mut self.lexer) } else { Ok(Vec::new()) }
    }

    /// Takes a region. `entry` is its first block, if the op has already named the arguments.
    pub fn region(&mut self, entry: Option<Block<'a>>) -> Result<Vec<Block<'a>>> {
        self.lexer.descend()?;
        let start = self.lexer.offset();
        self.lexer.expect("{")?;
        let mut blocks = Vec::from_iter(entry);
        while !self.lexer.eat("}") {
            if self.lexer.rest().is_empty() {
                return Err(self.lexer.error_at(start, "this `{` is not closed"));
            }
            if self.lexer.sees("^") {
                blocks.push(self.block_head()?);
                continue;
            }
            if blocks.is_empty() {
                blocks.push(Block::default());
            }
            let last = blocks.len() - 1;
            blocks[last].ops.push(self.operation()?);
        }
        self.lexer.ascend();
        Ok(blocks)
    }

    fn block_head(&mut self) -> Result<Block<'a>> {
        let mut block = Block { label: Some(self.word('^')?), ..Block::default() };
        if self.lexer.sees("(") {
            block.arguments = self.list("(", ")", |parser| {
                let name = parser.word('%')?;
                parser.lexer.expect(":")?;
                let ty = MlirType::read(&mut parser.lexer)?;
                parser.locations.trailing(&mut parser.lexer)?;
                Ok((name, parser.shared((&ty).into())))
            })?;
        }
        self.lexer.expect(":").map(|()| block)
    }

    /// Takes `%name` or `%name#index`.
    pub fn operand(&mut self) -> Result<(Word<'a>, usize)> {
        let name = self.word('%')?;
        Ok((name, if self.lexer.eat("#") { self.lexer.natural()? as usize } else { 0 }))
    }

    pub fn word(&mut self, sigil: char) -> Result<Word<'a>> {
        match (self.lexer.offset(), self.lexer.sigiled(sigil)) {
            (offset, Some(text)) => Ok(Word { text, offset }),
            _ => Err(self.lexer.expected(format_args!("a name that starts with `{sigil}`"))),
        }
    }

    /// Takes one or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.lexer.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Takes any number of items between brackets.
    pub fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.lexer.expect(open)?;
        let items = if self.lexer.sees(close) { Vec::new() } else { self.separated(item)? };
        self.lexer.expect(close).map(|()| items)
    }

    /// One copy of each type, as a program has few types and many values.
    pub fn shared(&mut self, ty: Type) -> Rc<Type> {
        self.types.get(&ty).cloned().unwrap_or_else(|| {
            let ty = Rc::new(ty);
            self.types.insert(ty.clone());
            ty
        })
    }
}
