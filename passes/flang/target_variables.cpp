// Hands a target region its variables. A region may not change a mapped array's bounds or association (OpenMP
// 5.2 section 5.8.3), so a descriptor goes by value, as parameters of the kernel, and is put together again
// inside. A launch then uploads nothing.
//
// The host evaluates a kernel's loop bounds and clauses before the region, and the device inside it. So the
// list of parameters must not depend on what the region uses. Items that do come after the kernel's last.
#include <llvm/ADT/StringSet.h>

#include "passes/flang/items.h"
#include "passes/flang/repairs.h"

namespace slipway::flang {
namespace {

bool fits_in_parameters(Type type) {
  if (const auto complex = dyn_cast<mlir::ComplexType>(type)) type = complex.getElementType();
  return isa<fir::LogicalType>(type) || type.isIndex() ||
         (type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64);
}

bool is_part_of_directive(Operation* op, Operation* construct) {
  op = construct->getBlock()->findAncestorOpInBlock(*op);
  return op != nullptr && op->isBeforeInBlock(construct) && line_of(op) >= line_of(construct);
}

// What a region does with a structure.
struct Uses {
  llvm::StringMap<SmallVector<Value>> components;
  bool escapes = false;

  // With `launch`, only what the host evaluates for that construct counts.
  void follow(Value value, Operation* launch = nullptr) {
    for (Operation* user : value.getUsers()) {
      if (launch != nullptr && !is_part_of_directive(user, launch)) continue;
      auto part = dyn_cast<hlfir::DesignateOp>(user);
      if (part && part.getComponent())
        components[part.getComponent()->strref()].push_back(part);
      else if (isa<hlfir::DeclareOp, fir::LoadOp, fir::BoxAddrOp, fir::ConvertOp, fir::ReboxOp, fir::EmboxOp>(
                   user))
        for (const Value result : user->getResults()) follow(result, launch);
      else
        escapes |= launch != nullptr ? isa<fir::CallOp>(user) : !isa<fir::IsPresentOp>(user);
    }
  }
};

// Whether private variables are modelled on it, and the region does nothing else with it.
bool is_only_a_model(Value value, bool& is_model) {
  return llvm::all_of(value.getUses(), [&](mlir::OpOperand& use) {
    Operation* user = use.getOwner();
    if (isa<hlfir::DeclareOp, fir::EmboxOp>(user))
      return llvm::all_of(user->getResults(),
                          [&](Value result) { return is_only_a_model(result, is_model); });
    if (auto store = dyn_cast<fir::StoreOp>(user))
      return use.get() == store.getMemref() ? isa<fir::BaseBoxType>(store.getValue().getType()) &&
                                                  use.get().getDefiningOp<fir::AllocaOp>()
                                            : store.getMemref().getDefiningOp<fir::AllocaOp>() &&
                                                  is_only_a_model(store.getMemref(), is_model);
    auto construct = dyn_cast<omp::BlockArgOpenMPOpInterface>(user);
    const mlir::OperandRange privates =
        construct ? construct.getPrivateVars() : user->getOperands().take_front(0);
    if (privates.empty()) return false;
    const unsigned index = use.getOperandNumber() - privates.getBeginOperandIndex();
    if (index >= privates.size()) return false;
    is_model = true;
    return privatiser_of(user, index).getCopyRegion().empty() &&
           !isa<fir::RecordType>(hlfir::getFortranElementType(use.get().getType()));
  });
}

// Each thread has its own copy of a parameter, which will not do where threads share the variable.
bool is_synchronised(Value variable) {
  return llvm::any_of(variable.getUsers(), [&](Operation* user) {
    if (isa<hlfir::DeclareOp>(user)) return llvm::any_of(user->getResults(), is_synchronised);
    const bool may_write = isa<fir::CallOp, fir::ConvertOp, fir::EmboxOp>(user) ||
                           (isa<hlfir::AssignOp>(user) && user->getOperand(1) == variable);
    return isa<omp::AtomicUpdateOp, omp::AtomicWriteOp, omp::AtomicReadOp>(user) ||
           (may_write &&
            (user->getParentOfType<omp::CriticalOp>() || user->getParentOfType<omp::OrderedRegionOp>()));
  });
}

class Region {
 public:
  Region(omp::TargetOp target, const Notes& notes)
      : notes_(notes),
        target_(target),
        arguments_(cast<omp::BlockArgOpenMPOpInterface>(*target)),
        host_(target),
        inside_(&target.getRegion().front().front()) {}

  void rewrite() {
    pass_device_addresses();
    const SmallVector<Value> maps(target_.getMapVars());
    const SmallVector<mlir::BlockArgument> mapped(arguments_.getMapBlockArgs());
    for (const auto [item, argument] : llvm::zip_equal(maps, mapped)) {
      auto map = item.getDefiningOp<omp::MapInfoOp>();
      if (keeps_own_item(map)) continue;
      const bool is_stated = !bitEnumContainsAny(map.getMapType(), Flags::implicit);
      replace(argument, variable_of(map), is_stated, [&] { return pass_mapped(map, argument); });
      target_.getMapVarsMutable().erase(argument.getArgNumber() - arguments_.getMapBlockArgsStart());
      target_.getRegion().eraseArgument(argument.getArgNumber());
      erase_map(map);
    }
    while (!target_.getPrivateVars().empty()) {
      const mlir::BlockArgument argument = arguments_.getPrivateBlockArgs().front();
      const Value variable = target_.getPrivateVars().front();
      replace(argument, variable, false, [&] { return pass_private(variable, argument); });
      remove_private(target_, 0);
    }
    // The passes reason about the first 64 parameters only, so addresses lead.
    enum Place : std::uint8_t { address, value, host_only };
    const auto place_of = [&](Value item) {
      auto map = item.getDefiningOp<omp::MapInfoOp>();
      return !placeholders_.contains(item) || map.getName() == host_only_name ? host_only
             : map.getMapCaptureType() == omp::VariableCaptureKind::ByRef     ? address
                                                                              : value;
    };
    std::ranges::stable_sort(items_.all, {}, place_of);
    for (const Value item : items_.all)
      if (place_of(item) == host_only && is_device_module(host_.getModule()))
        erase_map(item.getDefiningOp<omp::MapInfoOp>());
      else
        add_parameter(item);
  }

 private:
  // Flang passes a variable of the host procedure once as a clause states, and again by default.
  void replace(Value argument, Value variable, bool is_stated, llvm::function_ref<Value()> pass) {
    auto declaration = variable.getDefiningOp<hlfir::DeclareOp>();
    Value unnamed;
    Value& passed = declaration ? passed_[{declaration.getUniqName(), argument.getType()}] : unnamed;
    if (is_stated || !passed) {
      const Value own = pass();
      argument.replaceAllUsesWith(own);
      if (!passed) passed = own;
    } else {
      argument.replaceAllUsesWith(passed);
    }
  }

  // It stands for the item's parameter until that is added.
  Value inside(Value item) {
    Value& placeholder = placeholders_[item];
    if (!placeholder) placeholder = inside_.make<fir::UndefOp>(item.getType());
    return placeholder;
  }

  void add_parameter(Value item) {
    const unsigned place = arguments_.getMapBlockArgsStart() + arguments_.numMapBlockArgs();
    target_.getMapVarsMutable().append(item);
    const Value argument = target_.getRegion().insertArgument(place, item.getType(), target_.getLoc());
    if (Value placeholder = placeholders_.lookup(item)) {
      placeholder.replaceAllUsesWith(argument);
      placeholder.getDefiningOp()->erase();
    }
  }

  Value pass_word(Value word) { return inside_.load(inside(items_.add_value(word))); }

  Value rebuild(const Object& object, Type type, Value base) {
    return object.rebuild(inside_, type, base,
                          [&](std::size_t byte) { return pass_word(object.descriptor_word(byte)); });
  }

  // On the host too, the region has a copy.
  Value pass_scalar(Value variable, StringRef name) {
    const Type type = fir::unwrapRefType(variable.getType());
    Value is_present;
    if (is_optional(variable)) {
      is_present = host_.make<fir::IsPresentOp>(host_.getI1Type(), variable);
      variable = host_.choose(is_present, variable, host_.as(variable.getType(), host_.temporary(type)));
    }
    const Value value = host_.load(variable);
    Value copy;
    if (const auto complex = dyn_cast<mlir::ComplexType>(type)) {
      Value whole = inside_.make<fir::UndefOp>(type);
      for (const std::int64_t part : {0, 1}) {
        const mlir::ArrayAttr place = host_.getArrayAttr(host_.getIndexAttr(part));
        whole = inside_.make<fir::InsertValueOp>(
            type, whole, pass_word(host_.make<fir::ExtractValueOp>(complex.getElementType(), value, place)),
            place);
      }
      copy = inside_.in_memory(whole);
    } else {
      copy = inside(items_.add_value(value, name));
    }
    if (!is_present) return copy;
    return inside_.choose(inside_.as(inside_.getI1Type(), pass_word(host_.word(is_present))), copy,
                          inside_.make<fir::AbsentOp>(copy.getType()));
  }

  Value pass_copy(const Object& object, Type type, StringRef name) {
    return rebuild(object, type,
                   inside(items_.add_bytes(object.base(), object.begin(), object.span_bytes(),
                                           Flags::priv | Flags::to, name)));
  }

  Value pass_mapped(omp::MapInfoOp map, Value argument) {
    const StringRef name = map.getName().value_or("");
    const Value variable = variable_of(map);
    const Type type = argument.getType();
    Flags flags = map.getMapType();
    const bool is_implicit = bitEnumContainsAny(flags, Flags::implicit);
    if (map.getMapCaptureType() == omp::VariableCaptureKind::ByCopy) {
      if (!fits_in_parameters(fir::unwrapRefType(type)) || is_synchronised(argument))
        return pass_copy(Object(host_, variable), type, name);
      return inside_.as(type, pass_scalar(variable, name));
    }

    Uses uses;
    uses.follow(argument);
    uses.follow(variable, target_);
    const Object object(host_, map);
    const bool has_lasting_descriptor = object.own_descriptor() && is_declare_target(variable);
    if (has_lasting_descriptor && is_implicit) flags = flags | Flags::to | Flags::from;
    // For one structure, the region tells which components it needs, which spares the mapper's work.
    const bool follows_uses = object.rank == 0 && isa<fir::RecordType>(object.element) &&
                              !has_own_mapper(map) &&
                              (is_implicit || map.getPartialMap() || !map.getMapperId());
    bool is_model = false;
    const bool needs_no_data = is_implicit && is_only_a_model(argument, is_model) && is_model;
    const Value data =
        needs_no_data ? items_.add_bytes(object.base(), object.begin(), host_.word(0), Flags::implicit, name)
                      : items_.add_data(object, map.getPartialMap() ? Flags::implicit : flags, name,
                                        follows_uses || map.getPartialMap() ? nullptr : needed_mapper(map));
    llvm::StringSet<> stated;
    for (const Value item : map.getMembers()) {
      auto member = item.getDefiningOp<omp::MapInfoOp>();
      const StringRef path = member.getName().value_or("");
      add_component(Object(host_, member), member.getMapType(), path, needed_mapper(member));
      stated.insert(path.ends_with(')') ? path.take_front(path.rfind('(')) : path);
    }
    if (follows_uses) {
      const Flags implied = map.getPartialMap() ? Flags::to | Flags::from : flags;
      add_components({cast<fir::RecordType>(object.element), object.base(), name.str(), map.getPartialMap()},
                     uses, implied | Flags::implicit, stated);
    }
    if (!has_lasting_descriptor) return rebuild(object, type, inside(data));
    // Procedures on the device see this one, and may allocate it.
    items_.add_attachment(object, name);
    return inside_.as(type, inside(items_.add_bytes(variable, variable, host_.word(object.descriptor_bytes()),
                                                    Flags::to | Flags::implicit, name)));
  }

  void add_component(const Object& object, Flags flags, StringRef name, mlir::FlatSymbolRefAttr mapper = {}) {
    items_.add_data(object, flags, name, mapper);
    items_.add_attachment(object, name);
  }

  struct Structure {
    fir::RecordType type;
    Value address;
    std::string name;
    bool lacks_own_bytes;
  };

  // Allocatable components belong to the structure's value (OpenMP 5.2 section 5.8.3).
  void add_components(Structure structure, const Uses& uses, Flags flags, const llvm::StringSet<>& stated) {
    if (uses.escapes && llvm::is_contained(enclosing_, structure.type)) return;
    enclosing_.push_back(structure.type);
    for (const auto [index, field] : llvm::enumerate(structure.type.getTypeList())) {
      const auto& [field_name, type] = field;
      const auto used = uses.components.find(field_name);
      const std::string name = structure.name + "%" + field_name;
      const bool is_allocatable = fir::isAllocatableType(type);
      const bool is_stated = llvm::any_of(stated.keys(), [&](StringRef path) {
        return path.consume_front(name) && (path.empty() || !(llvm::isAlnum(path[0]) || path[0] == '_'));
      });
      const bool needs_bytes = !is_stated && (is_allocatable || structure.lacks_own_bytes);
      if ((!uses.escapes && used == uses.components.end()) || isa<fir::BoxProcType>(type) ||
          !(needs_bytes || fir::isRecordWithAllocatableMember(fir::unwrapPassByRefType(type))))
        continue;
      const Type reference = host_.getRefType(type);
      const Value address =
          host_.choose(host_.genIsNullAddr(host_.location, structure.address),
                       host_.createNullConstant(host_.location, reference),
                       host_.make<fir::CoordinateOp>(
                           reference, host_.as(host_.getRefType(structure.type), structure.address),
                           ArrayRef<fir::IntOrValue>{host_.getI32IntegerAttr(static_cast<int>(index))}));
      const Object component(host_, address);
      if (needs_bytes && fir::isPointerType(type))
        items_.add_bytes(address, address, host_.word(component.descriptor_bytes()),
                         Flags::to | Flags::implicit, name);
      else if (needs_bytes)
        add_component(component, flags, name,
                      component.rank > 0 ? default_mapper(component.element) : nullptr);
      if (component.rank > 0 || !isa<fir::RecordType>(component.element) || fir::isPointerType(type))
        continue;
      Uses inner{{}, uses.escapes};
      if (used != uses.components.end())
        for (const Value part : used->second) inner.follow(part);
      add_components({cast<fir::RecordType>(component.element), component.base(), name,
                      is_stated && !stated.contains(name) && (is_allocatable || structure.lacks_own_bytes)},
                     inner, flags, stated);
    }
    enclosing_.pop_back();
  }

  mlir::FlatSymbolRefAttr default_mapper(Type element) {
    if (!fir::isRecordWithAllocatableMember(element)) return {};
    for (auto mapper : host_.getModule().getOps<omp::DeclareMapperOp>())
      if (mapper.getType() == element && mapper.getSymName().ends_with("_omp_default_mapper"))
        return mlir::FlatSymbolRefAttr::get(mapper);
    return {};
  }

  void pass_device_addresses() {
    for (const mlir::BlockArgument argument :
         SmallVector<mlir::BlockArgument>(arguments_.getHasDeviceAddrBlockArgs())) {
      const unsigned index = argument.getArgNumber() - arguments_.getHasDeviceAddrBlockArgsStart();
      auto map = target_.getHasDeviceAddrVars()[index].getDefiningOp<omp::MapInfoOp>();
      if (keeps_own_item(map)) continue;
      const Object object(host_, map);
      const auto pointers = notes_.device_pointers.find(line_of(target_));
      const bool holds_address = fir::isa_builtin_cptr_type(fir::unwrapRefType(argument.getType())) &&
                                 pointers != notes_.device_pointers.end() &&
                                 pointers->second.contains(map.getName()->str());
      replace(argument, object.variable, true, [&] {
        return holds_address
                   ? inside_.as(argument.getType(),
                                inside(items_.add_value(host_.load(host_.word_address(object.variable, 0)))))
                   : rebuild(object, argument.getType(), pass_word(object.base()));
      });
      target_.getHasDeviceAddrVarsMutable().erase(index);
      target_.getRegion().eraseArgument(argument.getArgNumber());
      erase_map(map);
    }
  }

  Value pass_private(Value variable, Value argument) {
    auto privatiser = privatiser_of(target_, 0);
    const Type type = argument.getType();
    const bool has_value = !privatiser.getCopyRegion().empty();
    const std::string name = name_of_variable(variable);
    if (fits_in_parameters(fir::unwrapRefType(type)) && !is_synchronised(argument))
      return inside_.as(
          type, has_value ? pass_scalar(variable, name) : inside_.temporary(fir::unwrapRefType(type)));

    const Object object(host_, variable);
    Value model;
    if (!has_value && !is_synchronised(argument)) {
      model = rebuild(object, type, pass_word(object.base()));
    } else if (fir::isPointerType(type)) {
      return rebuild(
          object, type,
          inside(items_.add_bytes(object.base(), object.begin(), host_.word(0), Flags::implicit, name)));
    } else if (fir::isRecordWithAllocatableMember(object.element)) {
      model = rebuild(object, type,
                      inside(items_.add_data(object, Flags::to, name,
                                             object.rank > 0 ? default_mapper(object.element) : nullptr)));
      if (object.rank == 0)
        add_components({cast<fir::RecordType>(object.element), object.base(), name, false}, {{}, true},
                       Flags::to, {});
    } else {
      // The host library makes the device's copy.
      model = pass_copy(object, type, name);
      if (is_device_module(host_.getModule())) return model;
    }
    return privatise(privatiser, model, has_value, is_optional(variable));
  }

  Value privatise(omp::PrivateClauseOp privatiser, Value model, bool has_value, bool may_be_absent) {
    // A region that runs on the host shares an optional argument, rather than copy one that is not there.
    if (may_be_absent && has_value) return model;
    const Type type = model.getType();
    Value own = isa<fir::BoxCharType>(type) ? inside_.make<fir::UndefOp>(type)
                                            : inside_.as(type, inside_.temporary(privatiser.getType()));
    if (const Value made = inside_.copy_of(privatiser.getInitRegion(), {model, own})) own = made;
    if (has_value) own = inside_.copy_of(privatiser.getCopyRegion(), {model, own});
    at_each_exit(target_, [&](Builder& code) { code.copy_of(privatiser.getDeallocRegion(), own); });
    return own;
  }

  const Notes& notes_;
  omp::TargetOp target_;
  omp::BlockArgOpenMPOpInterface arguments_;
  Builder host_;
  Builder inside_;
  Items items_{host_};
  llvm::DenseMap<Value, Value> placeholders_;
  llvm::DenseMap<std::pair<mlir::StringAttr, Type>, Value> passed_;
  SmallVector<Type> enclosing_;
};

}  // namespace

void pass_variables_to_regions(ModuleOp module, const Notes& notes) {
  for (const omp::TargetOp target : all_in<omp::TargetOp>(module)) Region(target, notes).rewrite();
}

}  // namespace slipway::flang
