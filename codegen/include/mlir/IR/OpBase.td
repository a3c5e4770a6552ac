// Ops and their traits. opsmith uses these base files where no include folder holds MLIR's own.

#ifndef OP_BASE
#define OP_BASE

include "mlir/IR/AttrTypeBase.td"

// Traits that C++ implements

class NativeOpTrait<string name, list<Trait> needs = [], code declarations = "", code definitions = "">
    : NativeTrait<name, "Op", declarations, definitions> {
  list<Trait> dependentTraits = needs;
}
class ParamNativeOpTrait<string name, string params, list<Trait> needs = []>
    : ParamNativeTrait<name, params, "Op">;
class GenInternalOpTrait<string name, list<Trait> needs = []> : GenInternalTrait<name, "Op">;
class StructuralOpTrait;

foreach name = ["AffineScope", "AttrSizedOperandSegments", "AttrSizedResultSegments",
                "AutomaticAllocationScope", "ConstantLike", "Elementwise", "MemRefsNormalizable",
                "NoRegionArguments", "NoTerminator", "ResultsAreFloatLike",
                "ResultsBroadcastableShape", "SameOperandsAndResultElementType",
                "SameOperandsAndResultShape", "SameOperandsElementType", "SameOperandsShape",
                "SameTypeOperands", "Scalarizable", "SingleBlock", "Tensorizable", "Vectorizable"] in
  def name : NativeOpTrait<name>;
foreach name = ["Commutative", "Idempotent", "Involution", "IsolatedFromAbove", "Terminator"] in
  def name : NativeOpTrait<"Is" # name>;
foreach name = ["FirstAttrDerivedResultType", "SameVariadicOperandSize", "SameVariadicResultSize"] in
  def name : GenInternalOpTrait<name>;
def ElementwiseMappable : TraitList<[Elementwise, Scalarizable, Vectorizable, Tensorizable]>;

class HasParent<string op> : ParamNativeOpTrait<"HasParent", op>;
class ParentOneOf<list<string> ops> : ParamNativeOpTrait<"HasParent", !interleave(ops, ", ")>;
class SingleBlockImplicitTerminator<string op>
    : TraitList<[SingleBlock, ParamNativeOpTrait<"SingleBlockImplicitTerminator", op>]>;

// Traits that relate arguments

class PredOpTrait<string words, Pred pred, list<Trait> needs = []> : PredTrait<words, pred>;

class _OfShaped<string name, string method>
    : StrFunc<"::llvm::cast<::mlir::ShapedType>($" # name # ".getType())." # method # "()">;
class Rank<string name> : _OfShaped<name, "getRank">;
class Shape<string name> : _OfShaped<name, "getShape">;
class ElementCount<string name> : _OfShaped<name, "getNumElements">;
class ElementType<string name> : StrFunc<"getElementTypeOrSelf($" # name # ")">;

class AllMatchPred<list<string> all>
    : And<!foreach(it, !tail(all), CPred<"(" # !head(all) # ") == (" # it # ")">)>;
class AllMatch<list<string> all, string words> : PredOpTrait<words, AllMatchPred<all>>;
class AllMatchSameOperatorTrait<list<string> names, string cpp, string what>
    : AllMatch<!foreach(name, names, !subst("$_self", "$" # name, cpp)),
               "all of {" # !interleave(names, ", ") # "} have same " # what> {
  list<string> values = names;
}
class AllTypesMatch<list<string> names> : AllMatchSameOperatorTrait<names, "$_self.getType()", "type">;
class AllRanksMatch<list<string> names> : AllMatchSameOperatorTrait<names, Rank<"_self">.result, "rank">;
class AllShapesMatch<list<string> names> : AllMatchSameOperatorTrait<names, Shape<"_self">.result, "shape">;
class AllElementTypesMatch<list<string> names>
    : AllMatchSameOperatorTrait<names, ElementType<"_self">.result, "element type">;
class AllElementCountsMatch<list<string> names>
    : AllMatchSameOperatorTrait<names, ElementCount<"_self">.result, "element count">;

class TypesMatchWith<string words, string from, string to, string cpp, string equal = "std::equal_to<>()">
    : PredOpTrait<words, CPred<equal # "(" # !subst("$_self", "$" # from # ".getType()", cpp) #
                               ", $" # to # ".getType())">> {
  string lhs = from;
  string rhs = to;
  string transformer = cpp;
}
class RangedTypesMatchWith<string words, string from, string to, string cpp>
    : TypesMatchWith<words, from, to, cpp, "llvm::equal">;
class OptionalTypesMatchWith<string words, string from, string to, string cpp,
                             string equal = "std::equal_to<>()">
    : TypesMatchWith<words, from, to, cpp, "!$" # from # " || !$" # to # " || " # equal>;

class TypeIsPred<string name, Type type> : SubstLeaves<"$_self", "$" # name # ".getType()", type.predicate>;
class ElementTypeIsPred<string name, Type type>
    : And<[TypeIsPred<name, AnyShaped>, SubstLeaves<"$_self", ElementType<name>.result, type.predicate>]>;
class TypeIs<string name, Type type> : PredOpTrait<"'" # name # "' is " # type.summary, TypeIsPred<name, type>>;
class ElementTypeIs<string name, Type type>
    : PredOpTrait<"'" # name # "' is " # type.summary, ElementTypeIsPred<name, type>>;

class _Nth<string side, int index> {
  string value = "$_op.get" # side # "(" # index # ")";
  string element = "getElementTypeOrSelf(" # value # ")";
  Pred isShaped = And<[CPred<"$_op.getNum" # side # "s() > " # index>,
                       SubstLeaves<"$_self", value # ".getType()", IsShapedTypePred>]>;
}
class _SameElement<_Nth a, _Nth b> : And<[a.isShaped, b.isShaped, CPred<a.element # " == " # b.element>]>;
class TCOpResIsShapedTypePred<int i, int j> : And<[_Nth<"Result", i>.isShaped, _Nth<"Operand", j>.isShaped]>;
class TCopVTEtIsSameAs<int i, int j> : _SameElement<_Nth<"Operand", i>, _Nth<"Operand", j>>;
class TCresVTEtIsSameAsOp<int i, int j> : _SameElement<_Nth<"Result", i>, _Nth<"Operand", j>>;
class TCresVTEtIsSameAsOpBase<int i, int j>
    : CPred<_Nth<"Result", i>.element # " == " # _Nth<"Operand", j>.element>;
class TCresIsSameAsOpBase<int i, int j>
    : CPred<_Nth<"Result", i>.value # ".getType() == " # _Nth<"Operand", j>.value # ".getType()">;
class TCopVTEtIs<int i, Type type>
    : And<[_Nth<"Operand", i>.isShaped, SubstLeaves<"$_self", _Nth<"Operand", i>.element, type.predicate>]>;

// Regions and successors

def region;
class Region<Pred pred, string words = ""> : RegionConstraint<pred, words>;
class VariadicRegion<Region of> : Region<of.predicate, of.summary>;
def AnyRegion : Region<CPred<"true">, "any region">;
class _Blocks<string test, string words, int n>
    : Region<CPred<"::llvm::hasNItems" # test # "($_self, " # n # ")">, "region with " # words # n # " blocks">;
class SizedRegion<int n> : _Blocks<"", "", n>;
class MinSizedRegion<int n> : _Blocks<"OrMore", "at least ", n>;
class MaxSizedRegion<int n> : _Blocks<"OrLess", "at most ", n>;

def successor;
class Successor<Pred pred, string words = ""> : SuccessorConstraint<pred, words>;
class VariadicSuccessor<Successor of> : Successor<of.predicate, of.summary>;
def AnySuccessor : Successor<?, "any successor">;

// Ops

class OpVariableDecorator;
class OpVariable<Constraint of, string desc = "", list<OpVariableDecorator> marks = []> {
  Constraint constraint = of;
  string summary = desc;
  list<OpVariableDecorator> decorators = marks;
}
class Arg<Constraint of, string desc = "", list<OpVariableDecorator> marks = []> : OpVariable<of, desc, marks>;
class Res<Constraint of, string desc = "", list<OpVariableDecorator> marks = []> : OpVariable<of, desc, marks>;
class Arguments<dag all> { dag arguments = all; }
class Results<dag all> { dag results = all; }

class OpBuilder<dag parameters, code cpp = "">;
class DeprecatedOpBuilder<string why, dag parameters, code cpp = ""> : OpBuilder<parameters>;
class OpDocGroup {
  string summary;
  string description;
}

class Op<Dialect dialect, string mnemonic, list<Trait> props = []> {
  Dialect opDialect = dialect;
  string opName = mnemonic;
  list<Trait> traits = props;
  string summary = "";
  string description = "";
  dag arguments = (ins);
  dag results = (outs);
  dag regions = (region);
  dag successors = (successor);
  bit hasVerifier = false;
  bit hasRegionVerifier = false;

  string cppNamespace = dialect.cppNamespace;
  OpDocGroup opDocGroup;
  list<OpBuilder> builders;
  string assemblyFormat;
  code extraClassDeclaration;
  code extraClassDefinition;
  bit hasCanonicalizeMethod = false;
  bit hasCanonicalizer = false;
  bit hasCustomAssemblyFormat = false;
  bit hasFolder = false;
  bit skipDefaultBuilders = false;
  bit useCustomPropertiesEncoding = false;
}

#endif
