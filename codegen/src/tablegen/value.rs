//! Types, values and records. All live in one arena, and values are shared, never copied.

use super::operator::Operator;
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// A stretch of one inclusion of a file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub unit: u32,
    pub start: u32,
    pub end: u32,
}

impl Place {
    pub fn new(unit: u32, range: &Range<usize>) -> Self {
        Self { unit, start: range.start as u32, end: range.end as u32 }
    }
}

/// The position of a class or def among all records.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type<'a> {
    /// The type of `?`, and of the items of `[]` where nothing says more.
    Any,
    Bit,
    Bits(u32),
    Int,
    String,
    Dag,
    List(&'a Type<'a>),
    /// Records that derive from all of these classes, which are sorted.
    Record(&'a [RecordId]),
}

impl Type<'_> {
    /// The type of a list's items; `Any` for other types.
    pub fn item(self) -> Self {
        if let Self::List(item) = self { *item } else { Self::Any }
    }

    /// Whether this is the type of a `[]` that nothing has given a type yet.
    pub fn is_open_list(self) -> bool {
        self == Self::List(&Self::Any)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    Unset,
    Bit(bool),
    Int(i64),
    Text(&'a Text<'a>),
    Def(RecordId),
    Node(&'a Node<'a>),
}

#[derive(PartialEq, Eq, Hash)]
pub struct Text<'a> {
    pub text: &'a str,
    /// Whether it was written as `[{ ... }]`.
    pub is_code: bool,
}

/// A list, bits or a dag; or an expression whose value is not known yet.
pub struct Node<'a> {
    pub form: Form<'a>,
    pub operands: &'a [Value<'a>],
    pub ty: Type<'a>,
    pub at: Place,
    /// What it waits for. Resolving skips a node that waits for nothing in the scope.
    pub needs: Needs,
    /// Whether no expression is left in it.
    pub is_concrete: bool,
    /// How many levels of lists and dags it has.
    pub depth: u8,
    /// The steps that it takes to write it out, shared parts counted each time.
    pub weight: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form<'a> {
    List,
    /// The least significant bit comes first.
    Bits,
    /// The operator and then each argument, each followed by its name or `?`.
    Dag,
    Variable(&'a Variable<'a>),
    /// `record.field`
    Member(&'a Declaration<'a>),
    /// `bits{3}`
    BitOf(u32),
    /// `Class<...>`
    Instance(&'a Call<'a>),
    /// `!add(...)`, with its type argument.
    Operation(Operator, &'a Type<'a>),
}

impl Form<'_> {
    pub fn is_data(self) -> bool {
        matches!(self, Self::List | Self::Bits | Self::Dag)
    }
}

/// Data compares by content, and expressions by identity.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.form.is_data()
                && (self.form, self.ty, self.operands) == (other.form, other.ty, other.operands)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if self.form.is_data() { self.operands.hash(state) } else { std::ptr::hash(self, state) }
    }
}

#[derive(PartialEq, Eq, Hash)]
pub struct Variable<'a> {
    pub meaning: Meaning,
    pub name: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// A field, or the variable of a `foreach` statement. As in LLVM, these go by name alone, so
    /// a loop replaces the uses of a field that is called like its variable.
    Named,
    /// The name of the def that ends up holding the value, where that is numbered last.
    OwnName,
    /// A template parameter or an operator's variable. Each has a number of its own.
    Local(u32),
}

/// A set of things to wait for. Variables share bits, so it may hold too many, never too few.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Needs(u64);

impl Needs {
    /// The finished record's fields or name.
    pub const FIELDS: Self = Self(1 << 62);
    /// The last chance to look for a def by name.
    pub const LAST_LOOK: Self = Self(1 << 63);
    /// Any variable.
    pub const VARIABLES: Self = Self(!Self::LAST_LOOK.0);

    /// The bit that stands for one variable.
    pub fn of(variable: &Variable) -> Self {
        let number = match variable.meaning {
            Meaning::Local(number) => number as usize,
            Meaning::Named | Meaning::OwnName => variable.name.bytes().map(usize::from).sum(),
        };
        Self(1 << (number % 62))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// A class, and which of its parameters each argument is for.
#[derive(PartialEq, Eq, Hash)]
pub struct Call<'a> {
    pub class: RecordId,
    /// The parameters of the last arguments, which are given by name.
    pub named: &'a [usize],
}

impl<'a> Value<'a> {
    pub fn text(self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text.text) } else { None }
    }

    pub fn is_code(self) -> bool {
        matches!(self, Self::Text(text) if text.is_code)
    }

    /// The number that an int, a bit or known bits stand for.
    pub fn int(self) -> Option<i64> {
        match self {
            Self::Int(int) => Some(int),
            Self::Bit(bit) => Some(bit.into()),
            _ => self.operands_of(Form::Bits)?.iter().rev().try_fold(
                0,
                |high: i64, bit| match *bit {
                    Self::Bit(bit) => Some(high << 1 | i64::from(bit)),
                    _ => None,
                },
            ),
        }
    }

    pub fn list(self) -> Option<&'a [Self]> {
        self.operands_of(Form::List)
    }

    pub fn dag(self) -> Option<&'a [Self]> {
        self.operands_of(Form::Dag)
    }

    pub fn operands_of(self, form: Form<'a>) -> Option<&'a [Self]> {
        self.node().filter(|node| node.form == form).map(|node| node.operands)
    }

    pub fn node(self) -> Option<&'a Node<'a>> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    pub fn variable(self) -> Option<&'a Variable<'a>> {
        if let Form::Variable(variable) = self.node()?.form { Some(variable) } else { None }
    }

    pub fn meaning(self) -> Option<Meaning> {
        self.variable().map(|variable| variable.meaning)
    }

    pub fn needs(self) -> Needs {
        self.node().map_or(Needs::default(), |node| node.needs)
    }

    pub fn is_concrete(self) -> bool {
        self.node().is_none_or(|node| node.is_concrete)
    }

    pub fn weight(self) -> u32 {
        match self {
            Self::Text(text) => 1 + (text.text.len() / 32) as u32,
            Self::Node(node) => node.weight,
            _ => 1,
        }
    }
}

/// What a field's declaration fixes for every record that inherits it.
#[derive(PartialEq, Eq, Hash)]
pub struct Declaration<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
    /// Whether it is marked `field`, which lets its value stay unresolved.
    pub may_stay_open: bool,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub declaration: &'a Declaration<'a>,
    pub value: Value<'a>,
    /// Where the value was written.
    pub at: Place,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub variable: Value<'a>,
    pub default: Option<Value<'a>>,
}

/// The template parameters of a class or multiclass.
#[derive(Clone, Copy)]
pub struct Template<'a> {
    pub parameters: &'a [Parameter<'a>],
    /// The variable `NAME`.
    pub name: Value<'a>,
}

/// An `assert`, or a `dump` if it has no condition.
#[derive(Clone, Copy)]
pub struct Check<'a> {
    pub condition: Option<Value<'a>>,
    pub message: Value<'a>,
    pub at: Place,
}

/// A class, a def, or the pattern of the defs that a loop or multiclass makes.
#[derive(Clone)]
pub struct Record<'a> {
    pub name: Value<'a>,
    pub at: Place,
    /// The outermost `defm` that made it.
    pub made_at: Option<Place>,
    pub is_anonymous: bool,
    /// Whether an error left it incomplete, so that errors about it would only be echoes.
    pub is_broken: bool,
    /// Set for a class.
    pub template: Option<Template<'a>>,
    /// Its direct classes, sorted.
    pub parents: &'a [RecordId],
    /// All its classes, each after its own.
    pub ancestors: &'a [RecordId],
    pub fields: Vec<Field<'a>>,
    pub checks: Vec<Check<'a>>,
}

impl<'a> Record<'a> {
    pub fn new(name: Value<'a>, at: Place) -> Self {
        Self {
            name,
            at,
            made_at: None,
            is_anonymous: false,
            is_broken: false,
            template: None,
            parents: &[],
            ancestors: &[],
            fields: Vec::new(),
            checks: Vec::new(),
        }
    }

    /// The name, once it is known.
    pub fn label(&self) -> &'a str {
        self.name.text().unwrap_or("this def")
    }

    pub fn position(&self, field: &str) -> Option<usize> {
        self.fields.iter().position(|it| it.declaration.name == field)
    }

    pub fn field(&self, name: &str) -> Option<&Field<'a>> {
        self.position(name).map(|position| &self.fields[position])
    }
}

/// All the records of one evaluation.
#[derive(Default)]
pub struct Table<'a>(pub Vec<Record<'a>>);

impl<'a> std::ops::Index<RecordId> for Table<'a> {
    type Output = Record<'a>;

    fn index(&self, id: RecordId) -> &Record<'a> {
        &self.0[id.0 as usize]
    }
}

impl std::ops::IndexMut<RecordId> for Table<'_> {
    fn index_mut(&mut self, id: RecordId) -> &mut Self::Output {
        &mut self.0[id.0 as usize]
    }
}
