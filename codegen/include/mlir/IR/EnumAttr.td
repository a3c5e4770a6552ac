// Enums, stored as integers or as a dialect's own attributes.

#ifndef OPSMITH_ENUM_ATTR
#define OPSMITH_ENUM_ATTR

include "mlir/IR/AttrTypeBase.td"

class EnumCase<string name, int number, string text, int size> {
  string symbol = name;
  int value = number;
  string str = text;
  int width = size;
  string cppNamespace = "";
}
class I32EnumCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 32>;
class I64EnumCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 64>;
class I32EnumAttrCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 32>;
class I64EnumAttrCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 64>;

class BitEnumCaseGroup<string sym, list<EnumCase> cases, string str = sym>
    : EnumCase<sym, !foldl(0, cases, all, it, !or(all, it.value)), str, !head(cases).width>;
class I8BitEnumCaseNone<string sym, string str = sym> : EnumCase<sym, 0, str, 8>;
class I8BitEnumCaseBit<string sym, int pos, string str = sym> : EnumCase<sym, !shl(1, pos), str, 8>;
class I8BitEnumCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 8>;
class I8BitEnumAttrCaseNone<string sym, string str = sym> : EnumCase<sym, 0, str, 8>;
class I8BitEnumAttrCaseBit<string sym, int pos, string str = sym> : EnumCase<sym, !shl(1, pos), str, 8>;
class I8BitEnumAttrCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 8>;
class I8BitEnumAttrCaseGroup<string sym, list<EnumCase> cases, string str = sym>
    : BitEnumCaseGroup<sym, cases, str>;
class I16BitEnumCaseNone<string sym, string str = sym> : EnumCase<sym, 0, str, 16>;
class I16BitEnumCaseBit<string sym, int pos, string str = sym> : EnumCase<sym, !shl(1, pos), str, 16>;
class I16BitEnumCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 16>;
class I16BitEnumAttrCaseNone<string sym, string str = sym> : EnumCase<sym, 0, str, 16>;
class I16BitEnumAttrCaseBit<string sym, int pos, string str = sym> : EnumCase<sym, !shl(1, pos), str, 16>;
class I16BitEnumAttrCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 16>;
class I16BitEnumAttrCaseGroup<string sym, list<EnumCase> cases, string str = sym>
    : BitEnumCaseGroup<sym, cases, str>;
class I32BitEnumCaseNone<string sym, string str = sym> : EnumCase<sym, 0, str, 32>;
class I32BitEnumCaseBit<string sym, int pos, string str = sym> : EnumCase<sym, !shl(1, pos), str, 32>;
class I32BitEnumCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 32>;
class I32BitEnumAttrCaseNone<string sym, string str = sym> : EnumCase<sym, 0, str, 32>;
class I32BitEnumAttrCaseBit<string sym, int pos, string str = sym> : EnumCase<sym, !shl(1, pos), str, 32>;
class I32BitEnumAttrCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 32>;
class I32BitEnumAttrCaseGroup<string sym, list<EnumCase> cases, string str = sym>
    : BitEnumCaseGroup<sym, cases, str>;
class I64BitEnumCaseNone<string sym, string str = sym> : EnumCase<sym, 0, str, 64>;
class I64BitEnumCaseBit<string sym, int pos, string str = sym> : EnumCase<sym, !shl(1, pos), str, 64>;
class I64BitEnumCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 64>;
class I64BitEnumAttrCaseNone<string sym, string str = sym> : EnumCase<sym, 0, str, 64>;
class I64BitEnumAttrCaseBit<string sym, int pos, string str = sym> : EnumCase<sym, !shl(1, pos), str, 64>;
class I64BitEnumAttrCase<string sym, int val, string str = sym> : EnumCase<sym, val, str, 64>;
class I64BitEnumAttrCaseGroup<string sym, list<EnumCase> cases, string str = sym>
    : BitEnumCaseGroup<sym, cases, str>;

class EnumInfo<string name, string words, list<EnumCase> cases, int size> {
  string className = name;
  string summary = words;
  list<EnumCase> enumerants = cases;
  int bitwidth = size;
  string description = "";
  string cppNamespace = "";
  string cppType = cppNamespace # "::" # className;
  string underlyingType = "uint" # size # "_t";
  string stringToSymbolFnName = "symbolize" # name;
  string symbolToStringFnName = "stringify" # name;
}
class BitEnumBase {
  string separator = "|";
  bit printBitEnumPrimaryGroups = false;
  bit printBitEnumQuoted = false;
}
class IntEnum<string name, string words, list<EnumCase> cases, int size> : EnumInfo<name, words, cases, size>;
class BitEnum<string name, string words, list<EnumCase> cases, int size>
    : EnumInfo<name, words, cases, size>, BitEnumBase;

class EnumAttrInfo<I of, string name, string words, list<EnumCase> cases>
    : EnumInfo<name, words, cases, of.bitwidth>, SignlessIntegerAttrBase<of, words> {
  bit genSpecializedAttr = true;
}
class IntEnumAttr<I of, string name, string words, list<EnumCase> cases> : EnumAttrInfo<of, name, words, cases> {
  let predicate = And<[SignlessIntegerAttrBase<of, words>.predicate,
                       Or<!foreach(it, cases, _As<"IntegerAttr", "getValue().eq(::llvm::APInt(" #
                                                  of.bitwidth # ", " # it.value # "))">)>]>;
}
class BitEnumAttr<I of, string name, string words, list<EnumCase> cases>
    : EnumAttrInfo<of, name, words, cases>, BitEnumBase {
  defvar unused = !foldl(!srl(-1, !sub(64, of.bitwidth)), cases, left, it, !xor(!or(left, it.value), it.value));
  let predicate = And<[SignlessIntegerAttrBase<of, words>.predicate,
                       Neg<_As<"IntegerAttr", "getInt() & " # unused>>]>;
}

class I32Enum<string name, string words, list<EnumCase> cases> : IntEnum<name, words, cases, 32>;
class I32EnumAttr<string name, string words, list<EnumCase> cases> : IntEnumAttr<I32, name, words, cases>;
class I64Enum<string name, string words, list<EnumCase> cases> : IntEnum<name, words, cases, 64>;
class I64EnumAttr<string name, string words, list<EnumCase> cases> : IntEnumAttr<I64, name, words, cases>;
class I8BitEnum<string name, string words, list<EnumCase> cases> : BitEnum<name, words, cases, 8>;
class I8BitEnumAttr<string name, string words, list<EnumCase> cases> : BitEnumAttr<I8, name, words, cases>;
class I16BitEnum<string name, string words, list<EnumCase> cases> : BitEnum<name, words, cases, 16>;
class I16BitEnumAttr<string name, string words, list<EnumCase> cases> : BitEnumAttr<I16, name, words, cases>;
class I32BitEnum<string name, string words, list<EnumCase> cases> : BitEnum<name, words, cases, 32>;
class I32BitEnumAttr<string name, string words, list<EnumCase> cases> : BitEnumAttr<I32, name, words, cases>;
class I64BitEnum<string name, string words, list<EnumCase> cases> : BitEnum<name, words, cases, 64>;
class I64BitEnumAttr<string name, string words, list<EnumCase> cases> : BitEnumAttr<I64, name, words, cases>;

class DefaultValuedEnumAttr<EnumAttrInfo of, EnumCase case>
    : DefaultValuedAttr<of, of.cppType # "::" # case.symbol>;
class EnumParameter<EnumInfo of> : AttrParameter<of.cppType, of.summary>;
class EnumAttr<Dialect owner, EnumInfo of, string keyword = "", list<Trait> given = []>
    : AttrDef<owner, of.className, given> {
  EnumInfo enum = of;
  let summary = of.summary;
  let cppNamespace = of.cppNamespace;
  let mnemonic = keyword;
  let parameters = (ins EnumParameter<of>:$value);
}
class EnumProp<EnumInfo of> : Property<of.cppType, of.summary> { EnumInfo enum = of; }

#endif
