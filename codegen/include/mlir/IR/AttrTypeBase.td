// A dialect's own types and attributes.

#ifndef OPSMITH_ATTR_TYPE_BASE
#define OPSMITH_ATTR_TYPE_BASE

include "mlir/IR/CommonAttrConstraints.td"

class NativeAttrTrait<string name, code declarations = "", code definitions = "">
    : NativeTrait<name, "Attribute", declarations, definitions>;
class NativeTypeTrait<string name, code declarations = "", code definitions = "">
    : NativeTrait<name, "Type", declarations, definitions>;
def MutableType : NativeTypeTrait<"IsMutable">;

class _Implements<string namespace, string name>
    : CPred<"::llvm::isa<" # !if(!empty(namespace), "", namespace # "::") # name # ">($_self)">;
class AttrInterface<string name, list<Interface> bases = []>
    : Interface<name, bases>, InterfaceTrait<name>,
      Attr<_Implements<cppNamespace, name>, name # " instance">;
class TypeInterface<string name, list<Interface> bases = []>
    : Interface<name, bases>, InterfaceTrait<name>,
      Type<_Implements<cppNamespace, name>, name # " instance">;
class DeclareAttrInterfaceMethods<AttrInterface of, list<string> overridden = []>
    : AttrInterface<of.cppInterfaceName, of.baseInterfaces>;
class DeclareTypeInterfaceMethods<TypeInterface of, list<string> overridden = []>
    : TypeInterface<of.cppInterfaceName, of.baseInterfaces>;

class AttrOrTypeBuilder<dag parameters, code bodyCode = "", string returnType = "">;
class AttrBuilder<dag parameters, code bodyCode = "", string returnType = "">
    : AttrOrTypeBuilder<parameters>;
class TypeBuilder<dag parameters, code bodyCode = "", string returnType = "">
    : AttrOrTypeBuilder<parameters>;
class AttrBuilderWithInferredContext<dag parameters, code bodyCode = "", string returnType = "">
    : AttrBuilder<parameters>;
class TypeBuilderWithInferredContext<dag parameters, code bodyCode = "", string returnType = "">
    : TypeBuilder<parameters>;

class AttrOrTypeDef<Dialect owner, string cppName, list<Trait> given, string cppBase> {
  string mnemonic;
  dag parameters = (ins);
  list<Trait> traits = given;
  string cppClassName = cppName;
  string cppBaseClassName = cppBase;
  string cppType = owner.cppNamespace # "::" # cppClassName;
  Pred predicate = CPred<"::llvm::isa<" # cppType # ">($_self)">;
  list<AttrOrTypeBuilder> builders;
  string assemblyFormat;
  string storageClass = cppName # "Storage";
  string storageNamespace = "detail";
  code extraClassDeclaration = "";
  code extraClassDefinition = "";
  bit genAccessors = true;
  bit genMnemonicAlias = false;
  bit genStorageClass = true;
  bit genVerifyDecl = false;
  bit hasCustomAssemblyFormat = false;
  bit hasStorageCustomConstructor = false;
  bit skipDefaultBuilders = false;
}
class AttrDef<Dialect owner, string name, list<Trait> given = [], string cppBase = "::mlir::Attribute">
    : DialectAttr<owner, ?>, AttrOrTypeDef<owner, name # "Attr", given, cppBase> {
  string attrName = owner.name # "." # mnemonic;
  let storageType = cppType;
  let returnType = cppType;
}
class TypeDef<Dialect owner, string name, list<Trait> given = [], string cppBase = "::mlir::Type">
    : DialectType<owner, ?>, AttrOrTypeDef<owner, name # "Type", given, cppBase> {
  string typeName = owner.name # "." # mnemonic;
  let builderCall = !if(!empty(parameters), "$_builder.getType<" # cppType # ">()", "");
}

class AttrOrTypeParameter<string type, string desc, string accessorType = ""> {
  string cppType = type;
  string cppAccessorType = accessorType;
  string cppStorageType = type;
  string summary = desc;
  string defaultValue = "";
  string convertFromStorage = "$_self";
  code allocator;
  code comparator;
  string parser;
  string printer;
  string syntax;
}
class AttrParameter<string type, string desc, string view = ""> : AttrOrTypeParameter<type, desc, view>;
class TypeParameter<string type, string desc, string view = ""> : AttrOrTypeParameter<type, desc, view>;
class OptionalParameter<string type, string desc = ""> : AttrOrTypeParameter<type, desc>;
class DefaultValuedParameter<string type, string value, string desc = ""> : AttrOrTypeParameter<type, desc>;
class SelfAllocationParameter<string type, string desc> : AttrOrTypeParameter<type, desc>;
class StringRefParameter<string desc = "", string value = ""> : AttrOrTypeParameter<"::llvm::StringRef", desc>;
class APIntParameter<string desc> : AttrOrTypeParameter<"::llvm::APInt", desc>;
class APFloatParameter<string desc> : AttrOrTypeParameter<"::llvm::APFloat", desc>;
class ArrayRefParameter<string item, string desc = "">
    : AttrOrTypeParameter<"::llvm::ArrayRef<" # item # ">", desc>;
class OptionalArrayRefParameter<string item, string desc = ""> : ArrayRefParameter<item, desc>;
class ArrayRefOfSelfAllocationParameter<string item, string desc> : ArrayRefParameter<item, desc>;
class AttributeSelfTypeParameter<string desc, string type = "::mlir::Type", string builder = "">
    : AttrOrTypeParameter<type, desc>;

class ArrayOfAttr<Dialect owner, string name, string keyword, string item, list<Trait> given = []>
    : AttrDef<owner, name, given> {
  let mnemonic = keyword;
  let parameters = (ins OptionalArrayRefParameter<item>:$value);
}

#endif
