// Rewrite patterns, which opsmith skips, for the files that keep them beside their ops.

#ifndef OPSMITH_PATTERN_BASE
#define OPSMITH_PATTERN_BASE

include "mlir/IR/OpBase.td"

foreach name = ["addBenefit", "either", "location", "replaceWithValue", "returnType", "variadic"] in
  def name;

class Pattern<dag source, list<dag> results, list<dag> preds = [], list<dag> extra = [],
              dag benefit = (addBenefit 0)>;
class Pat<dag source, dag result, list<dag> preds = [], list<dag> extra = [],
          dag benefit = (addBenefit 0)> : Pattern<source, [result]>;
class NativeCodeCall<string cpp, int returns = 1>;
class NativeCodeCallVoid<string cpp> : NativeCodeCall<cpp, 0>;
def ConstantLikeMatcher : NativeCodeCall<"">;
def HasNoUseOf : Constraint<CPred<"$_self.use_empty()">, "has no use">;

class ConstantAttr<Attr of, string cpp> : AttrConstraint<of.predicate, "constant attribute " # cpp>;
class ConstantStrAttr<Attr of, string text> : ConstantAttr<of, "\"" # text # "\"">;
def ConstBoolAttrFalse : ConstantAttr<BoolAttr, "false">;
def ConstBoolAttrTrue : ConstantAttr<BoolAttr, "true">;

#endif
