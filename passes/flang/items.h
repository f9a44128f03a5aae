// Map items made of plain addresses and sizes. Flang's own go wrong for sections of several dimensions, for
// arrays that are not contiguous and for absent arguments, and send every descriptor with every construct.
#pragma once

#include "passes/flang/ir.h"

namespace slipway::flang {

using Flags = omp::ClauseMapFlags;

// A variable or component, as the host sees it just before a construct.
class Object {
 public:
  // `variable` is an address, a descriptor, the address of one, or a string with its length.
  Object(Builder& code, Value variable, ValueRange bounds = {});
  // What a map clause names.
  Object(Builder& code, omp::MapInfoOp map);

  // Of the first element of the whole array; null if it is absent or has no storage.
  [[nodiscard]] Value base() const;
  [[nodiscard]] Value begin() const;
  [[nodiscard]] Value span_bytes() const;
  [[nodiscard]] Value item_size() const;
  [[nodiscard]] Value descriptor_word(std::size_t byte) const;
  // For an allocatable or a pointer, the address of its descriptor.
  [[nodiscard]] Value own_descriptor() const;
  [[nodiscard]] std::int64_t descriptor_bytes() const;

  // Gives a variable of `type` whose data is at `base`. `read` supplies the descriptor's words, of which only
  // those are asked for that the type does not tell.
  [[nodiscard]] Value rebuild(Builder& code, Type type, Value base,
                              llvm::function_ref<Value(std::size_t byte)> read) const;

  Value variable;
  Type element;
  unsigned rank;

 private:
  [[nodiscard]] Value section_word(std::size_t byte) const;

  Builder& code_;
  Value section_;
};

// The variable behind a map clause, with its descriptor if it has one.
Value variable_of(omp::MapInfoOp map);
// Whether Flang's item is right as it is, or must stay for the sake of `declare target link`.
bool keeps_own_item(omp::MapInfoOp map);
// The user's mapper, or Flang's own where it has allocatable components to map.
mlir::FlatSymbolRefAttr needed_mapper(omp::MapInfoOp map);
bool has_own_mapper(omp::MapInfoOp map);
bool is_optional(Value variable);
bool is_declare_target(Value variable);
// Removes a map clause that no construct uses, with its members.
void erase_map(omp::MapInfoOp map);

// The name of a value that only the host's version of a region needs.
inline constexpr StringRef host_only_name = "a loop's bound";

// The items of one construct.
class Items {
 public:
  explicit Items(Builder& code) : code_(code) {}

  Value add_bytes(Value base, Value begin, Value size, Flags flags, StringRef name,
                  mlir::FlatSymbolRefAttr mapper = {});
  Value add_data(const Object& object, Flags flags, StringRef name, mlir::FlatSymbolRefAttr mapper = {});
  // Keeps the device's copy of a descriptor, if there is one, pointing to the data.
  void add_attachment(const Object& object, StringRef name);
  Value add_value(Value value, StringRef name = {});

  SmallVector<Value> all;

 private:
  Value add(Value address, Flags flags, omp::VariableCaptureKind capture, ValueRange bounds, StringRef name,
            mlir::FlatSymbolRefAttr mapper);

  Builder& code_;
};

}  // namespace slipway::flang
