//! Says what a dialect's C++ classes mean, so that an op can be verified from its definition alone.
//!
//! `isa<arith::FastMathFlagsAttr>` tells nothing to a reader that lacks the dialect's records.
//! It becomes C++ that means the same and compares names: `... == "arith.fastmath"`.

use crate::tablegen::{Def, Records};
use opsmith_model::ods::{OdsTrait, Predicate};
use opsmith_model::words::commas;
use opsmith_model::{ArgType, OpDef};
use rustc_hash::FxHashMap;

/// Ops that dialects name as parents without including their records.
const COMMON_OPS: [(&str, &str); 2] =
    [("ModuleOp", "builtin.module"), ("func::FuncOp", "func.func")];

/// What one file's records say of C++ classes. Names lack the namespace `mlir`.
#[derive(Default)]
pub struct Classes<'r> {
    /// For each type or attribute, C++ that tests whether `$_self` is one.
    tests: FxHashMap<&'r str, String>,
    /// The full name of each op.
    ops: FxHashMap<String, String>,
    /// Whether each interface has a verifier.
    interfaces: FxHashMap<&'r str, bool>,
    /// The class of each interface, by the name of its def.
    interface_classes: FxHashMap<&'r str, &'r str>,
}

fn unqualified(class: &str) -> &str {
    let class = class.trim().trim_start_matches("::");
    class.strip_prefix("mlir::").unwrap_or(class)
}

fn text<'r>(def: Def<'r>, field: &str) -> &'r str {
    def.field(field).text().unwrap_or_default()
}

/// The name of an op's class: that of its def, without a prefix such as `Arith_`.
fn op_class(op: Def) -> String {
    let name = op.name().split_once('_').filter(|it| !it.0.is_empty()).map_or(op.name(), |it| it.1);
    unqualified(&format!("{}::{name}", namespace(op))).into()
}

fn namespace(op: Def<'_>) -> &str {
    op.field("opDialect").def().map_or("", |dialect| text(dialect, "cppNamespace"))
}

/// The test for an enum that is stored as an integer.
fn enum_test(def: Def) -> Option<String> {
    let width = def.field("valueType").def()?.field("bitwidth").int()?;
    // `getInt` extends the sign.
    let spare = 64 - width.clamp(1, 64);
    let values = def.field("enumerants").defs().filter_map(|case| case.field("value").int());
    let int = "::llvm::cast<::mlir::IntegerAttr>($_self)";
    let is_case = match def.is_a("BitEnumBase") {
        true => {
            let unused = values.fold(u64::MAX >> spare, |left, bits| left & !bits as u64);
            format!("({int}.getInt() & {unused:#x}u) == 0")
        }
        false => {
            let values = commas(values.map(|value| value << spare >> spare));
            format!("::llvm::is_contained({{{values}}}, {int}.getInt())")
        }
    };
    Some(format!(
        "::llvm::isa<::mlir::IntegerAttr>($_self) && {int}.getType().isSignlessInteger({width}) && {is_case}"
    ))
}

impl<'r> Classes<'r> {
    pub fn new(records: &'r Records) -> Self {
        let ops = COMMON_OPS.into_iter().map(|(class, name)| (class.into(), name.into())).collect();
        let mut classes = Self { ops, ..Self::default() };
        records.defs().for_each(|def| classes.learn(def));
        classes
    }

    fn learn(&mut self, def: Def<'r>) {
        let dialect = |field| def.field(field).def().map_or("", |it| text(it, "name"));
        if def.is_a("Op") {
            let name = format!("{}.{}", dialect("opDialect"), text(def, "opName"));
            self.ops.insert(op_class(def), name);
        } else if def.is_a("OpInterface") {
            // `DeclareOpInterfaceMethods` repeats an interface without its verifier.
            let verifies = |it: Def| {
                !text(it, "verify").trim().is_empty()
                    || text(it, "extraTraitClassDeclaration").contains("verifyTrait")
            };
            let class = text(def, "cppInterfaceName");
            self.interface_classes.insert(def.name(), class);
            *self.interfaces.entry(class).or_default() |=
                verifies(def) || def.field("baseInterfaces").defs().any(verifies);
        } else if def.is_a("EnumAttrInfo") {
            let class = unqualified(text(def, "storageType"));
            self.tests
                .extend(enum_test(def).filter(|_| class != "IntegerAttr").map(|it| (class, it)));
        } else if def.is_a("AttrOrTypeDef") && dialect("dialect") != "builtin" {
            let (kind, field) =
                if def.is_a("TypeDef") { ("Type", "typeName") } else { ("Attribute", "attrName") };
            let name = text(def, field);
            // With no mnemonic, it is spelled by code of the dialect's own.
            if name == format!("{}.{}", dialect("dialect"), text(def, "mnemonic")) {
                let test = format!("$_self.getAbstract{kind}().getName() == \"{name}\"");
                self.tests.insert(unqualified(text(def, "cppType")), test);
            }
        }
    }

    /// Puts what is known of the classes that `def` names into its predicates.
    pub fn explain(&self, def: &mut OpDef, record: Def) {
        for arg in def.inputs.iter_mut().chain(&mut def.outputs) {
            if let ArgType::Constraint(constraint) = &mut arg.ty {
                self.rewrite(&mut constraint.predicate);
            }
        }
        for ods in def.attrs.iter_mut().filter_map(|attr| attr.ods.as_mut()) {
            self.rewrite(&mut ods.predicate);
        }
        let inferred = self.inferred_results(def);
        for kept in &mut def.ods_traits {
            match &mut kept.predicate {
                Some(predicate) => self.rewrite(predicate),
                None if kept.name == "SameOperandsAndResultType" => {
                    kept.predicate = inferred.clone()
                }
                None => kept.predicate = self.demand(kept, record),
            }
        }
    }

    fn rewrite(&self, predicate: &mut Predicate) {
        match predicate {
            Predicate::Cpp(cpp) => {
                let starts: Vec<_> = cpp.match_indices("isa<").map(|(start, _)| start).collect();
                for start in starts.into_iter().rev() {
                    self.rewrite_test(cpp, start);
                }
            }
            Predicate::Not(part) => self.rewrite(part),
            Predicate::All(parts) | Predicate::Any(parts) => {
                parts.iter_mut().for_each(|part| self.rewrite(part));
            }
        }
    }

    /// Replaces the `isa<Class>(argument)` at `start`, if the class is known.
    fn rewrite_test(&self, cpp: &mut String, start: usize) -> Option<()> {
        let (class, rest) = cpp[start + "isa<".len()..].split_once('>')?;
        let (test, rest) = (self.tests.get(unqualified(class))?, rest.strip_prefix('(')?);
        let mut depth = 1;
        let len = rest.find(|next| {
            depth += i32::from(next == '(') - i32::from(next == ')');
            depth == 0
        })?;
        let before = cpp[..start].trim_end_matches("llvm::").trim_end_matches("mlir::");
        let range = before.trim_end_matches("::").len()..cpp.len() - rest.len() + len + 1;
        let is_plain = len > 0 && !rest[..len].contains("isa<") && !before.ends_with('.');
        let test = is_plain.then(|| test.replace("$_self", &rest[..len]))?;
        let is_whole = range.len() == cpp.len();
        cpp.replace_range(range, &if is_whole { test } else { format!("({test})") });
        Some(())
    }

    /// MLIR's generator lets such an op infer its results, which must then be exactly as inferred.
    fn inferred_results(&self, def: &OpDef) -> Option<Predicate> {
        const INTERFACE: &str = "InferTypeOpInterface";
        let is_generated = self.interfaces.contains_key(INTERFACE)
            && def.ods_traits.iter().all(|it| it.name != INTERFACE)
            && def.outputs.iter().all(|it| it.is_single());
        def.inputs.first().filter(|first| is_generated && first.is_single())?;
        let test = |at| format!("$_op.getResult({at}).getType() == $_op.getOperand(0).getType()");
        Some(Predicate::All((0..def.outputs.len()).map(test).map(Predicate::Cpp).collect()))
    }

    /// What a trait that is written in C++ demands, if the records tell.
    fn demand(&self, kept: &OdsTrait, record: Def) -> Option<Predicate> {
        let names = || {
            let names = kept.params.iter().map(|class| self.op_named(class, record));
            Some(commas(
                names.map(|name| Some(format!("\"{}\"", name?))).collect::<Option<Vec<_>>>()?,
            ))
        };
        let is_one_of = |op| {
            Some(format!("::llvm::is_contained({{{}}}, {op}getName().getStringRef())", names()?))
        };
        match kept.name.as_str() {
            "HasParent" => is_one_of("$_op.getParentOp()->").map(Predicate::Cpp),
            "SingleBlockImplicitTerminator" => Some(Predicate::Cpp(format!(
                "::llvm::all_of($_op.getRegions(), [](::mlir::Region &it) {{ return it.empty() || {}; }})",
                is_one_of("it.front().back().")?
            ))),
            name => {
                let class = self.interface_classes.get(name).unwrap_or(&name);
                (self.interfaces.get(class) == Some(&false)).then(Predicate::default)
            }
        }
    }

    /// The op whose class is called `class` from within the namespace of `record`.
    fn op_named(&self, class: &str, record: Def) -> Option<&String> {
        let scopes =
            std::iter::successors(Some(namespace(record)), |it| Some(it.rsplit_once("::")?.0));
        let mut paths = scopes.map(|scope| format!("{scope}::{class}")).chain([class.into()]);
        paths.find_map(|path| self.ops.get(unqualified(&path)))
    }
}
