// Ops that define functions.

#ifndef OPSMITH_FUNCTION_INTERFACES
#define OPSMITH_FUNCTION_INTERFACES

include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/CallInterfaces.td"

def FunctionOpInterface : VerifiedOpInterface<"FunctionOpInterface">;

#endif
