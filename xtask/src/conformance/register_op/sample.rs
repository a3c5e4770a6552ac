//! Seeded chains, valid and not: sentences of a loose grammar, some with a slip of the hand.

use opsmith_model::DType;

/// Each `$name` expands to one of its choices, which `|` separates. `~` is optional space.
#[rustfmt::skip]
const GRAMMAR: &[(&str, &str)] = &[
    ("attr", "$name~:~$typed~"),
    ("name", "a|a|a|b_2|Tout|Z9_|$oddname"),
    ("oddname", "list|type|int|Ref|float|half|float16|int8_ref|_a|9a|é|"),
    ("typed", "$base|$base|list~(~$base~)~$least|int~$least|$base~=~$value|list($base) = [$value]|\
        int~$least~=~$int|float~=~$float|bool~=~$bool|string~=~$string|type~=~$enum|\
        {$dtypes}~=~$enum|{$strings}~=~$string|shape~=~$shape|tensor~=~$tensor|tensor = $tensor|\
        func~=~$func|list(int)~$least~=~[~$ints~]~|list(float) = [$float~,~$float]|\
        list(type)$least = [~$enum,~$enum~]|list({$strings}) = [$string]|list(bool)=[$bool,$bool]|\
        list(shape) = [$shape~,~$shape]|list(tensor) = [$tensor]|list(func)$least = [$func]|\
        list($base)$least = [~]|list(int) = $remark[$remark1]$remark|int = $remark1$remark|\
        $typed $stray"),
    ("base", "string|int|float|bool|type|shape|tensor|func|$shorthand|{~$dtypes~}|{~$dtypes~,~}|\
        {~$strings~}|{$strings,}|{}|{$dtypes, $strings}|any|$dtype|list(int)"),
    ("shorthand", "numbertype|numerictype|realnumbertype|realnumerictype|realnumberictype|\
        quantizedtype"),
    ("dtypes", "$dtype|$dtype~,~$dtypes|$shorthand|float, $dtypes|float32|float64|float16"),
    ("strings", "$string|$string~,~$strings|'x', $strings"),
    ("least", "|||>=~0|>=~1|>=~2|>=~$int|>= -1|> 1|<= 3"),
    ("value", "$int|$float|$bool|$string|$enum|$shape|[]|"),
    ("int", "0|1|2|7|-1|-0|+5|010|007|-007|+007|00|0x10|1e3|1.0|1_0|2147483648|\
        9223372036854775807|9223372036854775808|-9223372036854775808|--1|- 1"),
    ("ints", "$int|1~,~$ints|1, 2,|1 2|[1]"),
    ("float", "$int|0.5|.5|5.|-0.0|1e-7|1E+3|0.1|16777217|3.4028236e38|1e39|1e-46|1e-45|1e|.|00.5|\
        inf|-inf|+inf|Infinity|INF|nan|NaN|-nan|1.0f|0x1p3|0x.8|-0X1.8P-1|0x|0x10|0x1p|1,5|\
        0.1234567890123456789012345678901234567890|1.000000059604644775390626"),
    ("bool", "true|false|True|False|1|0|TRUE|t|yes|2|01"),
    ("string", "'$chars'|'$chars'|\"$chars\"|'x'|'x'|''|'a' 'b'|x"),
    ("chars", "|x|x$chars|é$chars| $chars|\\n$chars|\\'$chars|\\\"|\\\\|\\101$chars|\\x41|\\X7e|\\0|\
        \\777|\\x100|\\u00e9|\\U0001F600|\\ud800|\\u12|\\q|\\?\\a\\v|\"|#|}|]|\n"),
    ("enum", "DT_$DTYPE|DT_$DTYPE|DT_FLOAT|DT_FLOAT|DT_INVALID|DT_FLOAT_REF|DT_FLOAT32|dt_float|\
        float|1|03|0|101|99|-1|+1"),
    ("shape", "{~}|{~$dims~}|{~$dims~}|<~$dims~>|{~unknown_rank~:~$bool~}|{ $dims unknown_rank: 1 }|\
        { unknown_rank: 0 unknown_rank: 0 }|{ $dims >|[1, 2]|{ size: 1 }"),
    ("dims", "dim~$dim|dim~$dim~$dims|dim~:~$dim|dim: [$dim,~$dim]|dim [$dim]|dim: []|\
        dim $dim, dim $dim|dim $dim $remark"),
    ("dim", "{~size~:~2~}|{size:3}|<size: 1>|{ size: -1 }|{ size: $int }|{}|{ size 2 }|\
        { size: 2 name: $string }|{ size: [2] }|{ size: 1 size: 1 }"),
    ("tensor", "{~$elements~}|{~$elements~tensor_shape~$extent~}|{ tensor_shape: $extent $elements }|\
        { dtype: $enum }|{ dtype: DT_$DTYPE tensor_shape $extent int_val: 1 }|{}|\
        { version_number: $int $elements }|{ $elements tensor_shape $shape }"),
    ("extent", "{}|{ dim { size: 2 } }|{ dim { size: 2 } dim { size: 2 } }|{ dim {} }"),
    ("elements", "dtype: DT_INT32 int_val: $int |dtype: DT_UINT8 int_val: [255, 256] |\
        dtype: DT_FLOAT float_val: $float float_val: 2 |dtype: DT_DOUBLE double_val: [$float] |\
        dtype: DT_INT64 int64_val: $int |dtype: DT_UINT32 uint32_val: $int |\
        dtype: DT_UINT64 uint64_val: $int |dtype: DT_BOOL bool_val: $bool |\
        dtype: DT_STRING string_val: $string |dtype: DT_HALF half_val: 15360 |\
        dtype: DT_COMPLEX64 scomplex_val: [1, 2] |dtype: DT_COMPLEX128 dcomplex_val: [1, 2, 3, 4] |\
        dtype: DT_INT16 tensor_content: 'abcd'|dtype: DT_FLOAT8_E5M2 float8_val: 'ab'|\
        dtype: DT_FLOAT int_val: 1 |dtype: DT_INT8 int_val [1] |int_val: 1 "),
    ("func", "{}|{~name~:~'f'~}|{ name: $string }|{ name: 'f' attr~$entry }|{ attr: [$entry, $entry] }"),
    ("entry", "{ key: 'k' value~{~$tagged~} }|{ value: { $tagged } key: $string }|{ key: 'k' }"),
    ("tagged", "i: $int|f: $float|b: $bool|s: $string|type: DT_$DTYPE|shape $shape|func $func|\
        placeholder: 'T'|list { i: [$ints] }|list { s: 'a' s: 'b' }|list {}|i: 1 f: 1|"),
    ("stray", "x|x y|x: 1|x: -1|i: 1|i|,|;|[]|>= 1|= 1"),
    ("remark", "||| # c\n|#\n"),
    ("arg", "$argname~:~$body~|$argname~:~$body|$argname: Ref~(~$body~)~"),
    ("argname", "x|y|z|u|v|w|x_1|y2|a|float|X|xY|_x|1x"),
    ("body", "$dtype|$dtype|T|T|L|N~*~T|N~*~$dtype|resource|N * resource|float32|N * L|2 * T|\
        T * N|N|U|M * T|float_ref|Ref(T)|N * N * T|list(T)|"),
    ("declared", "T: type|T: {float, resource}|T: list(type)|T: $typed"),
    ("counted", "N: int|N: int|N: int$least|N: int = $int|N: $typed"),
    ("listed", "L: list(type)|L: list(type)$least|L: list({$dtypes})$least = []"),
    ("doc", "$line|$line\n$doc|$line\n$doc|$line\n$line\n$doc"),
    ("line", "|| \t|Some prose.|  Indented prose. |    Deeper é|x: The input.|x :|T:\tIts type.|\
        N: One|y: Out|Note: prose| Note: prose|9: prose|a b: prose|\tx: tabbed|end\r"),
    ("op", "Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|Op#|\
        _op#|_a b#|IO>Op#|IO>op#|Op#>|My_Op#|op#|Op-#|É#|#"),
];

const SPACES: [&str; 12] = ["", "", "", "", "", " ", " ", " ", " ", "  ", "\t", "\n\x0b\x0c\r"];
const SLIPS: &[u8] = b" :,=*(){}[]<>'\"\\#_-.0aT";

#[derive(Debug)]
pub struct Chain {
    pub name: String,
    /// Methods, each with its string.
    pub calls: Vec<(&'static str, String)>,
}

pub struct Sampler(fastrand::Rng);

impl Sampler {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A chain whose name holds `number`. One fault would hide the rest, so chains are short.
    pub fn chain(&mut self, number: usize) -> Chain {
        let attrs = [("Attr", "T: type"), ("Attr", "N: int"), ("Attr", "L: list(type)")];
        let mut calls = match self.0.u8(..10) {
            0 => [&attrs[..], &[("Input", "x: T"), ("Output", "y: L"), ("Doc", "$doc")]].concat(),
            1 => [&attrs[..], &[("Input", "$arg"), ("Output", "$arg")]].concat(),
            2 => vec![("Attr", "$declared"), ("Attr", "$counted"), ("Input", "x: N * T")],
            3 => [&attrs[..2], &[("Attr", "$listed"), ("Output", "$arg")]].concat(),
            _ => vec![("Attr", "$attr")],
        };
        self.0.shuffle(&mut calls);
        let name = self.expand("$op").replace('#', &number.to_string());
        let calls = calls.into_iter().map(|(method, pattern)| (method, self.sentence(pattern)));
        Chain { name, calls: calls.collect() }
    }

    fn sentence(&mut self, pattern: &str) -> String {
        let mut chars: Vec<_> = self.expand(pattern).chars().collect();
        if pattern.starts_with('$') && self.0.u8(..5) == 0 {
            let at = self.0.usize(..=chars.len());
            let end = chars.len().min(at + self.0.usize(..2));
            let typed = self.0.bool().then(|| char::from(self.pick(SLIPS)));
            chars.splice(at..end, typed);
        }
        chars.into_iter().collect()
    }

    fn expand(&mut self, pattern: &str) -> String {
        let mut text = String::new();
        let mut rest = pattern;
        while let Some(at) = rest.find(['$', '~']) {
            text += &rest[..at];
            let (mark, after) = rest[at..].split_at(1);
            let word = after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len());
            let (symbol, after) = after.split_at(if mark == "$" { word } else { 0 });
            text += &self.symbol(symbol);
            rest = after;
        }
        text + rest
    }

    fn symbol(&mut self, symbol: &str) -> String {
        match symbol {
            "" => self.pick(&SPACES).into(),
            "dtype" => self.pick(DType::ALL).spec_name().into(),
            "DTYPE" => self.symbol("dtype").to_uppercase(),
            _ => {
                let rule = GRAMMAR.iter().find(|(name, _)| *name == symbol);
                let choices: Vec<_> = rule.expect("each symbol has a rule").1.split('|').collect();
                let choice = self.pick(&choices);
                self.expand(choice)
            }
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }
}
