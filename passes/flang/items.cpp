#include "passes/flang/items.h"

#include <flang/Optimizer/Builder/HLFIRTools.h>

#include "protocol/fortran.h"

namespace slipway::flang {
namespace {

using protocol::fortran::Descriptor;
using protocol::fortran::Section;

constexpr std::size_t axis_byte(unsigned axis, std::size_t field) {
  return offsetof(Descriptor, axes) + axis * sizeof(Descriptor::Axis) + field;
}

// A descriptor, or the address of one.
Value described(Builder& code, Value variable) {
  const Type held = fir::unwrapRefType(variable.getType());
  if (isa<fir::BaseBoxType>(held)) return variable;
  if (isa<fir::BoxCharType>(held) || variable.getDefiningOp<fir::FortranVariableOpInterface>())
    return hlfir::genVariableBox(code.location, code, hlfir::Entity(variable));
  SmallVector<Value> extents;
  if (const auto array = dyn_cast<fir::SequenceType>(held))
    for (const std::int64_t extent : array.getShape()) extents.push_back(code.index(extent));
  return code.make<fir::EmboxOp>(fir::BoxType::get(held), variable,
                                 extents.empty() ? Value() : code.make<fir::ShapeOp>(extents));
}

omp::DeclareTargetInterface global_behind(Value variable) {
  auto address = undeclared(variable).getDefiningOp<fir::AddrOfOp>();
  auto global = llvm::dyn_cast_if_present<omp::DeclareTargetInterface>(
      address ? mlir::SymbolTable::lookupNearestSymbolFrom(address, address.getSymbol()) : nullptr);
  return global && global.isDeclareTarget() ? global : nullptr;
}

}  // namespace

Object::Object(Builder& code, omp::MapInfoOp map) : Object(code, variable_of(map), map.getBounds()) {}

Object::Object(Builder& code, Value variable, ValueRange bounds) : variable(variable), code_(code) {
  const Value descriptor = described(code, variable);
  const Type contents = hlfir::getFortranElementOrSequenceType(descriptor.getType());
  element = fir::unwrapSequenceType(contents);
  rank = isa<fir::SequenceType>(contents) ? cast<fir::SequenceType>(contents).getDimension() : 0;
  const auto words = [&](std::size_t count) {
    return code.temporary(fir::SequenceType::get({static_cast<std::int64_t>(count)}, code.getI64Type()));
  };
  section_ = words((offsetof(Section, array) + descriptor_bytes()) / sizeof(std::int64_t));

  const Type address = code.getRefType(code.getI64Type());
  Value indices = code.createNullConstant(code.location, address);
  if (rank > 0 && bounds.size() == rank) {
    indices = code.as(address, words(2 * rank));
    for (std::size_t byte = 0; const Value axis : bounds)
      for (auto range = axis.getDefiningOp<omp::MapBoundsOp>();
           const Value index : {range.getLowerBound(), range.getUpperBound()})
        code.make<fir::StoreOp>(code.word(index), code.word_address(indices, std::exchange(byte, byte + 8)));
  }
  const Type any = fir::BoxType::get(code.getNoneType());
  code.call(protocol::fortran::locate_function,
            {code.as(isa<fir::BaseBoxType>(descriptor.getType()) ? any : address, descriptor), indices,
             code.word(descriptor_bytes()), code.as(address, section_)});
}

Value Object::section_word(std::size_t byte) const { return code_.load(code_.word_address(section_, byte)); }
Value Object::descriptor_word(std::size_t byte) const {
  return section_word(offsetof(Section, array) + byte);
}
Value Object::base() const { return descriptor_word(offsetof(Descriptor, base)); }
Value Object::begin() const { return section_word(offsetof(Section, begin)); }
Value Object::span_bytes() const { return section_word(offsetof(Section, span_bytes)); }
Value Object::item_size() const { return section_word(offsetof(Section, item_size)); }
Value Object::own_descriptor() const { return fir::isBoxAddress(variable.getType()) ? variable : Value(); }

std::int64_t Object::descriptor_bytes() const {
  return static_cast<std::int64_t>(axis_byte(rank, isa<fir::RecordType, mlir::NoneType>(element) ? 8 : 0));
}

Value Object::rebuild(Builder& code, Type type, Value base,
                      llvm::function_ref<Value(std::size_t)> read) const {
  const auto length = [&] {
    const unsigned width =
        code.getKindMap().getCharacterBitsize(cast<fir::CharacterType>(element).getFKind());
    return code.as(code.getIndexType(),
                   code.make<mlir::arith::DivUIOp>(read(offsetof(Descriptor, element_bytes)),
                                                   code.word(width / CHAR_BIT)));
  };
  if (const auto string = dyn_cast<fir::BoxCharType>(type))
    return code.make<fir::EmboxCharOp>(type, code.as(code.getRefType(string.getEleTy()), base), length());
  const auto box = dyn_cast<fir::BaseBoxType>(fir::unwrapRefType(type));
  if (!box) return code.as(type, base);

  const bool has_own_bounds = fir::isBoxAddress(type);
  SmallVector<Value> lowers, extents, lengths;
  const auto* fixed = isa<fir::SequenceType>(box.getEleTy())
                          ? cast<fir::SequenceType>(box.getEleTy()).getShape().data()
                          : nullptr;
  for (unsigned axis = 0; axis < rank; ++axis) {
    const auto field = [&](std::size_t byte) {
      return code.as(code.getIndexType(), read(axis_byte(axis, byte)));
    };
    if (has_own_bounds) lowers.push_back(field(offsetof(Descriptor::Axis, lower)));
    extents.push_back(fixed != nullptr && fixed[axis] >= 0 ? code.index(fixed[axis])
                                                           : field(offsetof(Descriptor::Axis, extent)));
  }
  if (fir::characterWithDynamicLen(element)) lengths.push_back(length());
  const Value shape = rank == 0        ? Value()
                      : has_own_bounds ? code.genShape(code.location, lowers, extents)
                                       : code.genShape(code.location, extents);
  const Value memory = code.in_memory(code.make<fir::EmboxOp>(box, code.as(box.getBaseAddressType(), base),
                                                              shape, /*slice=*/Value(), lengths));

  // Flang takes its own stores of words to be unrelated to any descriptor.
  const auto overwrite = [&](std::size_t byte) {
    code.make<mlir::LLVM::StoreOp>(read(byte), code.as(mlir::LLVM::LLVMPointerType::get(code.getContext()),
                                                       code.word_address(memory, byte)));
  };
  const bool is_polymorphic = isa<fir::ClassType>(box);
  if (is_polymorphic) {
    overwrite(offsetof(Descriptor, element_bytes));
    overwrite(offsetof(Descriptor, version));
    overwrite(axis_byte(rank, 0));
  }
  auto declaration = variable.getDefiningOp<fir::FortranVariableOpInterface>();
  const bool is_contiguous = fir::isAllocatableType(box) || (declaration && declaration.hasContiguousAttr());
  for (unsigned axis = 0; axis < rank && (is_polymorphic || !is_contiguous); ++axis)
    overwrite(axis_byte(axis, offsetof(Descriptor::Axis, stride_bytes)));

  const Value whole = has_own_bounds ? memory : code.load(memory);
  if (!is_optional(variable)) return whole;
  const Value is_present = code.as(
      code.getI1Type(), code.make<mlir::arith::CmpIOp>(mlir::arith::CmpIPredicate::ne,
                                                       read(offsetof(Descriptor, version)), code.word(0)));
  return code.choose(is_present, whole, code.make<fir::AbsentOp>(type));
}

Value variable_of(omp::MapInfoOp map) {
  Value variable = map.getVarPtr();
  if (auto address = variable.getDefiningOp<fir::BoxAddrOp>()) variable = address.getVal();
  auto declaration = variable.getDefiningOp<hlfir::DeclareOp>();
  // The first result has the lengths and extents.
  return declaration ? declaration.getBase() : variable;
}

bool is_optional(Value variable) {
  auto declaration = variable.getDefiningOp<fir::FortranVariableOpInterface>();
  return declaration && declaration.isOptional();
}

bool is_declare_target(Value variable) { return static_cast<bool>(global_behind(variable)); }

bool keeps_own_item(omp::MapInfoOp map) {
  auto global = global_behind(variable_of(map));
  const auto array =
      dyn_cast<fir::SequenceType>(hlfir::getFortranElementOrSequenceType(variable_of(map).getType()));
  return (global && global.getDeclareTargetCaptureClause() == omp::DeclareTargetCaptureClause::link) ||
         (array && array.hasUnknownShape());
}

bool has_own_mapper(omp::MapInfoOp map) {
  if (!map.getMapperId()) return false;
  auto mapper = mlir::SymbolTable::lookupNearestSymbolFrom<omp::DeclareMapperOp>(map, map.getMapperIdAttr());
  return llvm::none_of(mapper.getDeclareMapperInfo().getMapVars(), [](Value item) {
    return bitEnumContainsAny(item.getDefiningOp<omp::MapInfoOp>().getMapType(), Flags::implicit);
  });
}

mlir::FlatSymbolRefAttr needed_mapper(omp::MapInfoOp map) {
  const Type element = hlfir::getFortranElementType(variable_of(map).getType());
  return has_own_mapper(map) || fir::isRecordWithAllocatableMember(element) ? map.getMapperIdAttr() : nullptr;
}

void erase_map(omp::MapInfoOp map) {
  llvm::SetVector<Value> parts(llvm::from_range, map.getMembers());
  parts.insert_range(map.getBounds());
  map.erase();
  for (const Value part : parts)
    if (auto member = part.getDefiningOp<omp::MapInfoOp>())
      erase_map(member);
    else if (part.use_empty())
      part.getDefiningOp()->erase();
}

Value Items::add(Value address, Flags flags, omp::VariableCaptureKind capture, ValueRange bounds,
                 StringRef name, mlir::FlatSymbolRefAttr mapper) {
  const mlir::StringAttr text = code_.getStringAttr(name);
  return all.emplace_back(omp::MapInfoOp::create(
      code_, mlir::NameLoc::get(text, code_.location), address.getType(), address,
      mlir::TypeAttr::get(fir::unwrapRefType(address.getType())),
      code_.getAttr<omp::ClauseMapFlagsAttr>(flags), code_.getAttr<omp::VariableCaptureKindAttr>(capture),
      /*var_ptr_ptr=*/Value(), /*members=*/ValueRange(), mlir::ArrayAttr(), bounds, mapper, text,
      /*partial_map=*/code_.getBoolAttr(false)));
}

Value Items::add_bytes(Value base, Value begin, Value size, Flags flags, StringRef name,
                       mlir::FlatSymbolRefAttr mapper) {
  // Flang tells a region's variables apart by their addresses, so each item's must be a value of its own.
  const Value address =
      code_.as(code_.getRefType(code_.getI8Type()), code_.load(code_.in_memory(code_.word(base))));
  const Value first = code_.minus(code_.word(begin), code_.word(base));
  const Value last = code_.plus(first, code_.minus(size, code_.word(1)));
  const Value bounds = code_.make<omp::MapBoundsOp>(code_.getType<omp::MapBoundsType>(), first, last, size,
                                                    code_.word(1), /*stride_in_bytes=*/true, code_.word(0));
  return add(address, flags, omp::VariableCaptureKind::ByRef, bounds, name, mapper);
}

Value Items::add_data(const Object& object, Flags flags, StringRef name, mlir::FlatSymbolRefAttr mapper) {
  return add_bytes(object.base(), object.begin(), object.item_size(), flags, name, mapper);
}

void Items::add_attachment(const Object& object, StringRef name) {
  if (const Value descriptor = object.own_descriptor())
    add_bytes(descriptor, object.begin(), code_.word(object.descriptor_bytes()), Flags::attach, name);
}

Value Items::add_value(Value value, StringRef name) {
  return add(code_.in_memory(value), Flags::implicit, omp::VariableCaptureKind::ByCopy, {}, name, {});
}

}  // namespace slipway::flang
