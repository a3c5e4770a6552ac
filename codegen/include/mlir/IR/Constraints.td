// What every other base file builds on: predicates, constraints, dialects, traits and interfaces.
// Names and parameters are those of MLIR 22. Fields that only shape generated C++ are declared
// so that files may set them.

#ifndef OPSMITH_CONSTRAINTS
#define OPSMITH_CONSTRAINTS

def ins;
def outs;

class Deprecated<string why> { string odsDeprecated = why; }
class CppDeprecated<string why> { string odsCppDeprecated = why; }
class StrFunc<string text> { string result = text; }
class CArg<string ty, string value = ""> {
  string type = ty;
  string defaultValue = value;
}

// Predicates

class Pred;
class CPred<code cpp> : Pred { code predExpr = "(" # cpp # ")"; }

class PredCombinerKind;
foreach kind = ["And", "Or", "Not", "SubstLeaves", "Concat"] in
  def PredCombiner # kind : PredCombinerKind;

class CombinedPred<PredCombinerKind how, list<Pred> parts> : Pred {
  PredCombinerKind kind = how;
  list<Pred> children = parts;
}
class And<list<Pred> parts> : CombinedPred<PredCombinerAnd, parts>;
class Or<list<Pred> parts> : CombinedPred<PredCombinerOr, parts>;
class Neg<Pred part> : CombinedPred<PredCombinerNot, [part]>;
class SubstLeaves<string old, string new, Pred part> : CombinedPred<PredCombinerSubstLeaves, [part]> {
  string pattern = old;
  string replacement = new;
}
class Concat<string before, Pred part, string after> : CombinedPred<PredCombinerConcat, [part]> {
  string prefix = before;
  string suffix = after;
}
defvar TruePred = And<[]>;

// C++ that tests `$_self` for one of MLIR's classes, and C++ that views it as one.
class _Is<string cppClass> : CPred<"::llvm::isa<::mlir::" # cppClass # ">($_self)">;
class _As<string cppClass, string rest>
    : CPred<"::llvm::cast<::mlir::" # cppClass # ">($_self)." # rest>;

// Constraints

class Constraint<Pred pred, string words = ""> {
  Pred predicate = pred;
  string summary = words;
}
class TypeConstraint<Pred pred, string words = "", string cppClass = "::mlir::Type",
                     string function = ""> : Constraint<pred, words> {
  string cppType = cppClass;
  string cppFunctionName = function;
}
class AttrConstraint<Pred pred, string words = "", string function = ""> : Constraint<pred, words> {
  string cppFunctionName = function;
}
class PropConstraint<Pred pred, string words = "", string cppClass = ""> : Constraint<pred, words> {
  code interfaceType = cppClass;
}
class RegionConstraint<Pred pred, string words = ""> : Constraint<pred, words>;
class SuccessorConstraint<Pred pred, string words = ""> : Constraint<pred, words>;

class Dialect {
  string name;
  string summary;
  string description;
  string cppNamespace = name;
  list<string> dependentDialects = [];
  dag discardableAttrs = (ins);
  code extraClassDeclaration = "";
  bit hasCanonicalizer = false;
  bit hasConstantMaterializer = false;
  bit hasNonDefaultDestructor = false;
  bit hasOperationAttrVerify = false;
  bit hasOperationInterfaceFallback = false;
  bit hasRegionArgAttrVerify = false;
  bit hasRegionResultAttrVerify = false;
  bit isExtensible = false;
  bit useDefaultAttributePrinterParser = false;
  bit useDefaultTypePrinterParser = false;
  bit usePropertiesForAttributes = true;
}

// Traits

class Trait;
class TraitList<list<Trait> members> : Trait { list<Trait> traits = members; }
class NativeTrait<string name, string entity, code declarations = "", code definitions = ""> : Trait {
  string trait = name;
  string cppNamespace = "::mlir::" # entity # "Trait";
  code extraConcreteClassDeclaration = declarations;
  code extraConcreteClassDefinition = definitions;
}
class ParamNativeTrait<string name, string params, string entity>
    : NativeTrait<name # "<" # params # ">::Impl", entity>;
class GenInternalTrait<string name, string entity> : Trait {
  string trait = "::mlir::" # entity # "Trait::" # name;
}
class PredTrait<string words, Pred pred> : Trait {
  string summary = words;
  Pred predicate = pred;
}

// Interfaces

class InterfaceMethod<string desc, string retTy, string methodName, dag args = (ins),
                      code methodBody = "", code defaultImplementation = ""> {
  string name = methodName;
}
class StaticInterfaceMethod<string desc, string retTy, string methodName, dag args = (ins),
                            code methodBody = "", code defaultImplementation = "">
    : InterfaceMethod<desc, retTy, methodName>;

class InterfaceTrait<string name> : NativeTrait<name # "::Trait", ""> {
  let cppNamespace = "";
  code extraTraitClassDeclaration = "";
}
class OpInterfaceTrait<string name, code check = "", list<Trait> needs = []> : InterfaceTrait<name> {
  code verify = check;
  bit verifyWithRegions = false;
  list<Trait> dependentTraits = needs;
}
class Interface<string name, list<Interface> bases = []> {
  string cppInterfaceName = name;
  list<Interface> baseInterfaces = bases;
  string description = "";
  string cppNamespace = "";
  list<InterfaceMethod> methods = [];
  code extraClassDeclaration = "";
  code extraSharedClassDeclaration = "";
  code extraClassOf = "";
}
class OpInterface<string name, list<Interface> bases = []>
    : Interface<name, bases>, OpInterfaceTrait<name>;
// An interface whose verifier is in MLIR's C++.
class VerifiedOpInterface<string name> : OpInterface<name> { let verify = "// in MLIR"; }
class DeclareOpInterfaceMethods<OpInterface of, list<string> overridden = []>
    : OpInterface<of.cppInterfaceName, of.baseInterfaces>;

#endif
