// The interfaces of MLIR's own attributes.

#ifndef OPSMITH_BUILTIN_ATTRIBUTE_INTERFACES
#define OPSMITH_BUILTIN_ATTRIBUTE_INTERFACES

include "mlir/IR/OpBase.td"

let cppNamespace = "::mlir" in {
  def TypedAttrInterface : AttrInterface<"TypedAttr">;
  def ElementsAttrInterface : AttrInterface<"ElementsAttr", [TypedAttrInterface]>;
  def MemRefLayoutAttrInterface : AttrInterface<"MemRefLayoutAttrInterface">;
}

#endif
