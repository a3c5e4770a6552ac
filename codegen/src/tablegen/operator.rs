//! The bang operators, and what each takes.

/// What an operand must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Any,
    Int,
    Text,
    List,
    Dag,
    Record,
    /// An int or a string.
    Scalar,
    /// An int, a string or a record.
    Comparable,
    /// A list, a string or a dag.
    Sized,
    /// A list or a dag.
    Sequence,
}

impl Operand {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Any => "a value",
            Self::Int => "an int",
            Self::Text => "a string",
            Self::List => "a list",
            Self::Dag => "a dag",
            Self::Record => "a record",
            Self::Scalar => "an int or a string",
            Self::Comparable => "an int, a string or a record",
            Self::Sized => "a list, a string or a dag",
            Self::Sequence => "a list or a dag",
        }
    }
}

macro_rules! operators {
    ($($variant:ident = $name:literal ($($operand:ident),*);)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Operator {
            $($variant,)*
        }

        impl Operator {
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            /// Its operands, once optional ones are filled in and chains are split into pairs.
            pub fn operands(self) -> &'static [Operand] {
                match self { $(Self::$variant => &[$(Operand::$operand),*],)* }
            }
        }
    };
}

operators! {
    Add = "!add" (Int, Int);
    Sub = "!sub" (Int, Int);
    Mul = "!mul" (Int, Int);
    Div = "!div" (Int, Int);
    And = "!and" (Int, Int);
    Or = "!or" (Int, Int);
    Xor = "!xor" (Int, Int);
    Shl = "!shl" (Int, Int);
    Sra = "!sra" (Int, Int);
    Srl = "!srl" (Int, Int);
    Not = "!not" (Int);
    LogTwo = "!logtwo" (Int);

    Eq = "!eq" (Comparable, Comparable);
    Ne = "!ne" (Comparable, Comparable);
    Lt = "!lt" (Scalar, Scalar);
    Le = "!le" (Scalar, Scalar);
    Gt = "!gt" (Scalar, Scalar);
    Ge = "!ge" (Scalar, Scalar);
    If = "!if" (Int, Any, Any);
    Cond = "!cond" (Int, Any);

    Cast = "!cast" (Any);
    IsA = "!isa" (Any);
    Exists = "!exists" (Text);
    Instances = "!instances" (Text);
    Initialized = "!initialized" (Any);
    Repr = "!repr" (Any);

    StrConcat = "!strconcat" (Text, Text);
    Interleave = "!interleave" (List, Text);
    Substr = "!substr" (Text, Int, Int);
    Find = "!find" (Text, Text, Int);
    Subst = "!subst" (Any, Any, Any);
    Match = "!match" (Text, Text);
    ToLower = "!tolower" (Text);
    ToUpper = "!toupper" (Text);

    Size = "!size" (Sized);
    Empty = "!empty" (Sized);
    Head = "!head" (List);
    Tail = "!tail" (List);
    ListConcat = "!listconcat" (List, List);
    ListSplat = "!listsplat" (Any, Int);
    ListRemove = "!listremove" (List, List);
    ListFlatten = "!listflatten" (List);
    Range = "!range" (Int, Int, Int);
    Foreach = "!foreach" (Any, Sequence, Any);
    Filter = "!filter" (Any, List, Int);
    Foldl = "!foldl" (Any, List, Any, Any, Any);

    Con = "!con" (Dag, Dag);
    Dag = "!dag" (Any, List, List);
    GetDagOp = "!getdagop" (Dag);
    GetDagOpName = "!getdagopname" (Dag);
    GetDagArg = "!getdagarg" (Dag, Scalar);
    GetDagName = "!getdagname" (Dag, Int);
    SetDagOp = "!setdagop" (Dag, Record);
    SetDagOpName = "!setdagopname" (Dag, Text);
    SetDagArg = "!setdagarg" (Dag, Scalar, Any);
    SetDagName = "!setdagname" (Dag, Scalar, Text);

    // These have syntax of their own, and names that no file can spell.
    Item = "list[index]" (List, Int);
    Slice = "list[indices]" (List, List);
    Through = "first...last" (Int, Int);
}

impl Operator {
    /// Whether it takes any number of operands from two on.
    pub fn chains(self) -> bool {
        use Operator::*;
        matches!(self, Add | Mul | And | Or | Xor | StrConcat | ListConcat | Con)
    }

    /// Whether its answer may depend on defs that come later.
    pub fn looks_for_defs(self) -> bool {
        matches!(self, Self::Cast | Self::Exists | Self::Instances)
    }

    /// Whether it cannot do without a `<type>`.
    pub fn needs_type(self) -> bool {
        self.looks_for_defs() || matches!(self, Self::IsA | Self::GetDagArg)
    }
}
