//! The result of an evaluation.

use super::eval::{self, Evaluated};
use super::loader::Program;
use super::value::{Form, Place, Record, RecordId, Value};
use bumpalo::Bump;
use opsmith_syntax::{Diagnostic, Diagnostics, Span};
use std::fmt;

/// What the records borrow from.
struct Storage {
    program: Program,
    arena: Bump,
}

self_cell::self_cell!(
    struct Cell {
        owner: Storage,
        #[covariant]
        dependent: Evaluated,
    }
);

/// The defs that a file and its includes make.
///
/// It serialises in the layout of `llvm-tblgen --dump-json`.
pub struct Records(Cell);

impl Records {
    pub(super) fn evaluate(program: Program) -> Result<Self, Diagnostics> {
        let storage = Storage { arena: Bump::with_capacity(2 * program.bytes), program };
        Cell::try_new(storage, |it| eval::evaluate(&it.program, &it.arena)).map(Self)
    }

    pub(super) fn evaluated(&self) -> &Evaluated<'_> {
        self.0.borrow_dependent()
    }

    pub(super) fn program(&self) -> &Program {
        &self.0.borrow_owner().program
    }

    /// Every def, in the order in which they were made.
    pub fn defs(&self) -> impl Iterator<Item = Def<'_>> {
        self.evaluated().order.iter().map(|&id| Def { records: self, id })
    }

    /// The def called `name`.
    pub fn def(&self, name: &str) -> Option<Def<'_>> {
        self.evaluated().defs.get(name).map(|&id| Def { records: self, id })
    }

    /// What each `dump` statement said, and where.
    pub fn dumps(&self) -> impl Iterator<Item = (Span, &str)> {
        self.evaluated().dumps.iter().map(|(at, text)| (self.program().span(*at), text.as_str()))
    }

    fn data<'r>(&'r self, value: Value<'r>) -> Data<'r> {
        match value {
            Value::Unset => Data::Unset,
            Value::Bit(bit) => Data::Int(bit.into()),
            Value::Int(int) => Data::Int(int),
            Value::Text(text) => Data::Text(text.text),
            Value::Def(id) => Data::Def(Def { records: self, id }),
            Value::Node(node) => match node.form {
                Form::List | Form::Bits => {
                    Data::List(Items { records: self, values: node.operands })
                }
                Form::Dag => Data::Dag(Dag { records: self, values: node.operands, at: node.at }),
                _ => Data::Unset,
            },
        }
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.defs()).finish()
    }
}

/// One def. Two are equal if they are the same def.
#[derive(Clone, Copy)]
pub struct Def<'r> {
    records: &'r Records,
    id: RecordId,
}

impl<'r> Def<'r> {
    pub(super) fn record(self) -> &'r Record<'r> {
        &self.records.evaluated().records[self.id]
    }

    /// Its name; `anonymous_` and a number if it was given none.
    pub fn name(self) -> &'r str {
        self.record().label()
    }

    /// Whether it was given no name.
    pub fn is_anonymous(self) -> bool {
        self.record().is_anonymous
    }

    /// Its classes, each after its own parents.
    pub fn classes(self) -> impl DoubleEndedIterator<Item = &'r str> {
        let records = &self.records.evaluated().records;
        self.record().ancestors.iter().map(|&class| records[class].label())
    }

    /// Whether it derives from `class`.
    pub fn is_a(self, class: &str) -> bool {
        self.classes().any(|it| it == class)
    }

    /// The value of a field; [`Data::Unset`] if it has no such field.
    pub fn field(self, name: &str) -> Data<'r> {
        self.record().field(name).map_or(Data::Unset, |field| self.records.data(field.value))
    }

    /// Its fields, in the order of their declarations.
    pub fn fields(self) -> impl Iterator<Item = (&'r str, Data<'r>)> {
        self.record().fields.iter().map(|it| (it.declaration.name, self.records.data(it.value)))
    }

    /// Its name in the source, or the `defm` that made it.
    pub fn span(self) -> Span {
        self.records.program().span(self.place())
    }

    /// Where a field got its value, unless a base file gave it.
    pub fn field_span(self, name: &str) -> Option<Span> {
        self.records.own_span(self.record().field(name)?.at)
    }

    /// Adds to an error the chain of includes that leads to this def.
    pub fn trace(self, error: Diagnostic) -> Diagnostic {
        self.records.program().trace(error, self.place())
    }

    fn place(self) -> Place {
        self.record().made_at.unwrap_or(self.record().at)
    }
}

impl Records {
    fn own_span(&self, at: Place) -> Option<Span> {
        (!self.program().units[at.unit as usize].is_base_file).then(|| self.program().span(at))
    }
}

impl PartialEq for Def<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.record(), other.record())
    }
}

impl Eq for Def<'_> {}

impl std::hash::Hash for Def<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// The def as TableGen prints it.
impl fmt::Debug for Def<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.records.evaluated().show(self.record()))
    }
}

/// The value of a field.
#[derive(Clone, Copy)]
pub enum Data<'r> {
    /// `?`, or an expression that was allowed to stay unresolved.
    Unset,
    /// An `int` or a `bit`.
    Int(i64),
    /// A `string` or `code`.
    Text(&'r str),
    /// Another def.
    Def(Def<'r>),
    /// A `list`; or `bits`, the least significant first.
    List(Items<'r>),
    /// A `dag`.
    Dag(Dag<'r>),
}

impl<'r> Data<'r> {
    /// The number, if this is one.
    pub fn int(self) -> Option<i64> {
        if let Self::Int(int) = self { Some(int) } else { None }
    }

    /// The text, if this is text.
    pub fn text(self) -> Option<&'r str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The def, if this is one.
    pub fn def(self) -> Option<Def<'r>> {
        if let Self::Def(def) = self { Some(def) } else { None }
    }

    /// The dag, if this is one.
    pub fn dag(self) -> Option<Dag<'r>> {
        if let Self::Dag(dag) = self { Some(dag) } else { None }
    }

    /// The items, if this is a list; otherwise none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        if let Self::List(items) = self { Some(items) } else { None }.into_iter().flatten()
    }

    /// The defs among the items.
    pub fn defs(self) -> impl Iterator<Item = Def<'r>> {
        self.items().filter_map(Self::def)
    }
}

/// The items of a list.
#[derive(Clone, Copy)]
pub struct Items<'r> {
    records: &'r Records,
    values: &'r [Value<'r>],
}

impl<'r> Iterator for Items<'r> {
    type Item = Data<'r>;

    fn next(&mut self) -> Option<Data<'r>> {
        self.values.split_off_first().map(|&value| self.records.data(value))
    }
}

/// An operator with arguments that may have names.
#[derive(Clone, Copy)]
pub struct Dag<'r> {
    records: &'r Records,
    values: &'r [Value<'r>],
    at: Place,
}

impl<'r> Dag<'r> {
    /// The operator.
    pub fn operator(self) -> Data<'r> {
        self.records.data(self.values[0])
    }

    /// Each argument, with its name if it has one.
    pub fn arguments(self) -> impl Iterator<Item = (Data<'r>, Option<&'r str>)> {
        self.values[2..].chunks(2).map(|pair| (self.records.data(pair[0]), pair[1].text()))
    }

    /// Where it was written, unless that is in a base file.
    pub fn span(self) -> Option<Span> {
        self.records.own_span(self.at)
    }
}
