// Gives the data constructs plain items. A descriptor is no list item of its own (OpenMP 5.2 section 5.8.3),
// so it is only attached, where the device has it already.
#include "passes/flang/items.h"
#include "passes/flang/repairs.h"
#include "protocol/fortran.h"

namespace slipway::flang {
namespace {

// Whether no descriptor stands between a structure and one of its members.
bool lies_inside(omp::MapInfoOp structure, unsigned member) {
  Type type = hlfir::getFortranElementType(variable_of(structure).getType());
  for (const auto field :
       cast<mlir::ArrayAttr>(structure.getMembersIndexAttr()[member]).getAsRange<mlir::IntegerAttr>()) {
    const auto record = dyn_cast<fir::RecordType>(fir::unwrapSequenceType(type));
    if (!record) return false;
    type = fir::RecordType(record).getType(field.getInt());
  }
  return true;
}

class DataConstruct {
 public:
  DataConstruct(Operation* construct, const Notes& notes)
      : construct_(construct), notes_(notes), code_(construct) {}

  void rewrite() {
    auto owner = cast<omp::MapClauseOwningOpInterface>(construct_);
    const SmallVector<Value> old_items(owner.getMapVars());
    for (const Value item : old_items) add(item.getDefiningOp<omp::MapInfoOp>());
    owner.getMapVarsMutable().assign(items_.all);
    for (const Value item : old_items)
      if (item.use_empty()) erase_map(item.getDefiningOp<omp::MapInfoOp>());
    if (auto data = dyn_cast<omp::TargetDataOp>(construct_)) use_device_addresses(data);
  }

 private:
  [[nodiscard]] StringRef name_of(omp::MapInfoOp map) const {
    const auto section = notes_.sections.find(map.getName().value_or("").str());
    return section != notes_.sections.end() ? section->second : map.getName().value_or("");
  }

  Object add_whole(omp::MapInfoOp map) {
    const Object object(code_, map);
    items_.add_data(object, map.getMapType(), name_of(map), needed_mapper(map));
    if (isa<omp::TargetDataOp, omp::TargetEnterDataOp>(construct_))
      items_.add_attachment(object, name_of(map));
    return object;
  }

  void add(omp::MapInfoOp map) {
    if (keeps_own_item(map)) return items_.all.push_back(map);
    if (!map.getPartialMap()) add_whole(map);
    SmallVector<Object> inner;
    for (const auto [index, member] : llvm::enumerate(map.getMembers()))
      if (const Object object = add_whole(member.getDefiningOp<omp::MapInfoOp>()); lies_inside(map, index))
        inner.push_back(object);
    if (map.getPartialMap() && !isa<omp::TargetUpdateOp>(construct_) &&
        !llvm::all_of(inner, std::mem_fn(&Object::own_descriptor)))
      join(map, inner);
  }

  // The members of a structure must lie in one mapping.
  void join(omp::MapInfoOp structure, ArrayRef<Object> members) {
    Value lowest, highest;
    for (const Object& member : members) {
      const Value descriptor = member.own_descriptor();
      const Value begin = descriptor ? code_.word(descriptor) : member.begin();
      const Value end =
          code_.plus(begin, descriptor ? code_.word(member.descriptor_bytes()) : member.span_bytes());
      lowest = lowest ? code_.make<mlir::arith::MinUIOp>(lowest, begin) : begin;
      highest = highest ? code_.make<mlir::arith::MaxUIOp>(highest, end) : end;
    }
    items_.add_bytes(Object(code_, structure).base(), lowest, code_.minus(highest, lowest), Flags::storage,
                     name_of(structure));
  }

  // Flang would have the host read the device's copy of the descriptor.
  void use_device_addresses(omp::TargetDataOp data) {
    const auto arguments = cast<omp::BlockArgOpenMPOpInterface>(*data).getUseDeviceAddrBlockArgs();
    for (auto [index, argument] : llvm::enumerate(arguments)) {
      auto map = data.getUseDeviceAddrVars()[index].getDefiningOp<omp::MapInfoOp>();
      const Type type = argument.getType();
      if (keeps_own_item(map) || !isa<fir::BaseBoxType>(fir::unwrapRefType(type))) continue;
      const Object object(code_, map);
      const Value item = Items(code_).add_bytes(object.base(), object.begin(), code_.word(0),
                                                Flags::return_param, name_of(map));
      data.getUseDeviceAddrVarsMutable()[index].set(item);
      erase_map(map);
      const auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
      argument.setType(item.getType());
      Builder inside(&data.getRegion().front().front());
      const Value variable = object.rebuild(inside, type, argument,
                                            [&](std::size_t byte) { return object.descriptor_word(byte); });
      for (mlir::OpOperand* use : uses) use->set(variable);
    }
  }

  Operation* construct_;
  const Notes& notes_;
  Builder code_;
  Items items_{code_};
};

}  // namespace

void map_data_constructs(ModuleOp module, const Notes& notes) {
  for (Operation* op : all_in<omp::MapClauseOwningOpInterface>(module))
    if (isa<omp::TargetDataOp, omp::TargetEnterDataOp, omp::TargetExitDataOp, omp::TargetUpdateOp>(op))
      DataConstruct(op, notes).rewrite();
}

}  // namespace slipway::flang
