//! Serialises records in the layout of `llvm-tblgen --dump-json`.

use super::value::{Form, Node, Place, Value};
use super::{Def, Records};
use opsmith_syntax::Source;
use rustc_hash::FxHashMap;
use serde::ser::{Serialize, SerializeMap, Serializer};
use std::collections::BTreeMap;
use std::path::Path;

impl Records {
    /// The records as JSON, in the layout of `llvm-tblgen --dump-json`.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

impl Serialize for Records {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut defs: Vec<_> = self.defs().collect();
        defs.sort_unstable_by_key(|def| def.name());
        let classes = self.evaluated().classes.keys();
        let mut instances: BTreeMap<_, _> = classes.map(|&class| (class, Vec::new())).collect();
        for def in &defs {
            def.classes().for_each(|class| instances.entry(class).or_default().push(def.name()));
        }
        let mut lines = Lines { records: self, breaks: FxHashMap::default() };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("!instanceof", &instances)?;
        map.serialize_entry("!tablegen_json_version", &1)?;
        for def in defs {
            let places = [def.record().at].into_iter().chain(def.record().made_at);
            let locations = places.map(|place| lines.locate(place)).collect();
            map.serialize_entry(def.name(), &JsonDef { records: self, def, locations })?;
        }
        map.end()
    }
}

/// The line breaks of each file, found on first use.
struct Lines<'r> {
    records: &'r Records,
    breaks: FxHashMap<u32, Vec<usize>>,
}

impl Lines<'_> {
    fn locate(&mut self, place: Place) -> String {
        let Source { name, text } = &*self.records.program().units[place.unit as usize].source;
        let breaks = self
            .breaks
            .entry(place.unit)
            .or_insert_with(|| memchr::memchr_iter(b'\n', text.as_bytes()).collect());
        let line = 1 + breaks.partition_point(|&at| at < place.start as usize);
        format!("{}:{line}", Path::new(name).file_name().unwrap_or_default().display())
    }
}

struct JsonDef<'r> {
    records: &'r Records,
    def: Def<'r>,
    locations: Vec<String>,
}

impl Serialize for JsonDef<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = &self.def.record().fields;
        let marked = fields.iter().map(|it| it.declaration).filter(|it| it.may_stay_open);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("!anonymous", &self.def.is_anonymous())?;
        map.serialize_entry("!fields", &marked.map(|it| it.name).collect::<Vec<_>>())?;
        map.serialize_entry("!locs", &self.locations)?;
        map.serialize_entry("!name", self.def.name())?;
        map.serialize_entry("!superclasses", &self.def.classes().collect::<Vec<_>>())?;
        for field in fields {
            map.serialize_entry(field.declaration.name, &JsonValue(self.records, field.value))?;
        }
        map.end()
    }
}

struct JsonValue<'r>(&'r Records, Value<'r>);

impl Serialize for JsonValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = |&value| Self(self.0, value);
        let Self(records, value) = *self;
        match value {
            Value::Unset => serializer.serialize_none(),
            Value::Bit(bit) => serializer.serialize_u8(bit.into()),
            Value::Int(int) => serializer.serialize_i64(int),
            Value::Text(text) => serializer.serialize_str(text.text),
            Value::Def(def) => {
                let name = records.evaluated().records[def].label();
                serializer.collect_map([("def", name), ("kind", "def"), ("printable", name)])
            }
            Value::Node(Node { form: Form::List | Form::Bits, operands, .. }) => {
                serializer.collect_seq(operands.iter().map(json))
            }
            Value::Node(node) => {
                let mut map = serializer.serialize_map(None)?;
                let kind = match (node.form, node.operands) {
                    (Form::Dag, [operator, name, arguments @ ..]) => {
                        let arguments =
                            arguments.chunks(2).map(|pair| (json(&pair[0]), pair[1].text()));
                        map.serialize_entry("args", &arguments.collect::<Vec<_>>())?;
                        map.serialize_entry("operator", &json(operator))?;
                        name.text().map_or(Ok(()), |name| map.serialize_entry("name", name))?;
                        "dag"
                    }
                    (Form::Variable(variable), _) => {
                        map.serialize_entry("var", variable.name).map(|()| "var")?
                    }
                    (
                        Form::BitOf(index),
                        [Value::Node(Node { form: Form::Variable(variable), .. })],
                    ) => {
                        map.serialize_entry("index", &index)?;
                        map.serialize_entry("var", variable.name)?;
                        "varbit"
                    }
                    _ => "complex",
                };
                map.serialize_entry("kind", kind)?;
                map.serialize_entry("printable", &records.evaluated().show(value).to_string())?;
                map.end()
            }
        }
    }
}
