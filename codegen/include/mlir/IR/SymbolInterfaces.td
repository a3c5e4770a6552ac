// Ops that define, hold or use symbols.

#ifndef OPSMITH_SYMBOL_INTERFACES
#define OPSMITH_SYMBOL_INTERFACES

include "mlir/IR/OpBase.td"

def Symbol : OpInterface<"SymbolOpInterface">;
def SymbolUserOpInterface : OpInterface<"SymbolUserOpInterface">;
def SymbolTable : NativeOpTrait<"SymbolTable">;

#endif
