// Passes and their options, with the fields that MLIR's generators read.

#ifndef MLIR_PASS_PASSBASE
#define MLIR_PASS_PASSBASE

class Option<string field, string flag, string cppType, string cppDefault, string words,
             string cppFlags = ""> {
  string cppName = field;
  string argument = flag;
  string type = cppType;
  string defaultValue = cppDefault;
  string description = words;
  string additionalOptFlags = cppFlags;
}
class ListOption<string field, string flag, string cppType, string words, string cppFlags = "">
    : Option<field, flag, cppType, "", words, cppFlags>;

class Statistic<string field, string label, string words> {
  string cppName = field;
  string name = label;
  string description = words;
}

class PassBase<string flag, string cppBase> {
  string argument = flag;
  string baseClass = cppBase;
  string summary = "";
  string description = "";
  code constructor = "";
  list<string> dependentDialects = [];
  list<Option> options = [];
  list<Statistic> statistics = [];
}
class Pass<string flag, string on = ""> : PassBase<flag, "::mlir::OperationPass<" # on # ">">;
class InterfacePass<string flag, string on> : PassBase<flag, "::mlir::InterfacePass<" # on # ">">;

#endif
