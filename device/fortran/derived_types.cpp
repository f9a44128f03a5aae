// Default values and allocatable components, from the description that Flang emits for each derived type.
#include "device/fortran/descriptor.h"

namespace slipway::device {
namespace {

// A pointer component of Flang's module __fortran_type_info.
template <class T, int rank, bool has_addendum = true>
struct Pointer {
  const T* first;
  int64_t header[2];
  int64_t rest[3 * rank + 2 * has_addendum];

  [[nodiscard]] const T* begin() const { return first; }
  [[nodiscard]] const T* end() const { return first != nullptr ? first + rest[1] : nullptr; }
};
struct Name {
  int64_t words[3];
};
struct Number {
  uint8_t genre;
  int64_t value;
};

struct DerivedType;
struct Component {
  enum class Genre : uint8_t { data = 1, pointer, allocatable };

  Name name;
  Genre genre;
  uint8_t category, kind, rank;
  uint64_t offset;
  Number length;
  Pointer<DerivedType, 0> type;
  Pointer<Number, 1> lengths;
  Pointer<Number, 2> bounds;
  const char* first_value;

  [[nodiscard]] int64_t count() const {
    int64_t count = 1;
    for (int axis = 0; axis < rank; ++axis)
      count *= max<int64_t>(bounds.first[2 * axis + 1].value - bounds.first[2 * axis].value + 1, 0);
    return count;
  }
};

struct ProcedureComponent {
  Name name;
  uint64_t offset;
  void* first_value;
};

struct DerivedType {
  Pointer<char, 1> bindings;
  Name name;
  uint64_t bytes;
  Pointer<DerivedType, 0> uninstantiated;
  Pointer<char, 1, false> kinds, length_kinds;
  Pointer<Component, 1> components;
  Pointer<ProcedureComponent, 1> procedures;
  Pointer<char, 1> special_bindings;
  uint32_t special_set;
  bool has_parent, needs_no_initialisation, needs_no_destruction, needs_no_finalisation,
      has_no_defined_assignment;
};

// The values of Flang's TypeCategory.
enum Category : uint8_t { integer, unsigned_integer, real, complex, character, logical, derived };

size_t element_bytes(const Component& component) {
  if (component.category == derived) return component.type.first != nullptr ? component.type.first->bytes : 0;
  const size_t unit = component.kind == 10 ? 16 : component.kind;
  return unit * (component.category == complex     ? 2
                 : component.category == character ? component.length.value
                                                   : 1);
}

FortranType code_of(const Component& component) {
  const auto from = [&](FortranType first, int first_kind) {
    return static_cast<FortranType>(static_cast<int>(first) + __builtin_ctz(component.kind / first_kind));
  };
  switch (component.category) {
    case real:
      return from(FortranType::real4, 4);
    case complex:
      return from(FortranType::complex4, 4);
    case character:
      return FortranType::character;
    case logical:
      return component.kind == 1 ? FortranType::logical1 : from(FortranType::logical2, 2);
    case derived:
      return FortranType::derived;
    default:
      return from(FortranType::integer1, 1);
  }
}

void leave_without_storage(Descriptor& array, const Component& component) {
  array.base = nullptr;
  array.element_bytes = element_bytes(component);
  array.version = Descriptor::current_version;
  array.rank = component.rank;
  array.type = code_of(component);
  array.attribute =
      component.genre == Component::Genre::pointer ? Descriptor::pointer : Descriptor::allocatable;
  array.extra = component.category == derived ? Descriptor::has_addendum : 0;
  for (int axis = 0; axis < array.rank; ++axis) array.axes[axis] = {1, 0, 0};
  if (component.category == derived) type_description(array) = component.type.first;
}

void initialise(char* object, const DerivedType& type) {
  if (type.needs_no_initialisation) return;
  for (const Component& component : type.components) {
    char* place = object + component.offset;
    if (component.genre != Component::Genre::data) {
      leave_without_storage(as<Descriptor>(place), component);
    } else if (component.first_value != nullptr) {
      __builtin_memcpy(place, component.first_value, component.count() * element_bytes(component));
    } else if (const DerivedType* inner = component.type.first) {
      for (int64_t number = 0; number < component.count(); ++number)
        initialise(place + number * inner->bytes, *inner);
    }
  }
  for (const ProcedureComponent& procedure : type.procedures)
    as<void*>(object + procedure.offset) = procedure.first_value;
}

enum class Step : uint8_t { release, separate };

// A component's own descriptor may name the host's description, so the type comes from the structure's.
void visit_allocations(char* object, const DerivedType& type, Step step) {
  if (type.needs_no_destruction) return;
  if (!type.needs_no_finalisation)
    fault(protocol::FaultKind::unsupported, "a derived type with a final procedure; call it by name instead");
  for (const Component& component : type.components) {
    char* place = object + component.offset;
    const DerivedType* inner = component.type.first;
    if (component.genre == Component::Genre::data)
      for (int64_t number = 0; inner != nullptr && number < component.count(); ++number)
        visit_allocations(place + number * inner->bytes, *inner, step);
    Descriptor& array = as<Descriptor>(place);
    if (component.genre != Component::Genre::allocatable || array.base == nullptr) continue;
    if (step == Step::separate) {
      const char* shared = array.base;
      allocate(array);
      const size_t bytes = array.size() * array.element_bytes;
      copy_element(array.base, bytes, shared, bytes);
    }
    for (int64_t number = 0; inner != nullptr && number < array.size(); ++number)
      visit_allocations(array.element(number), *inner, step);
    if (step != Step::release) continue;
    free(array.base);
    array.base = nullptr;
  }
}

template <class Visit>
void for_each_structure(const Descriptor& array, Visit visit) {
  if (!is_derived(array) || array.base == nullptr) return;
  const auto& type = *static_cast<const DerivedType*>(type_description(array));
  for (int64_t number = 0, count = array.size(); number < count; ++number) visit(array.element(number), type);
}

}  // namespace

void initialise_components(const Descriptor& array) { for_each_structure(array, initialise); }
void release_components(const Descriptor& array) {
  for_each_structure(
      array, [](char* object, const DerivedType& type) { visit_allocations(object, type, Step::release); });
}
void separate_components(const Descriptor& array) {
  for_each_structure(
      array, [](char* object, const DerivedType& type) { visit_allocations(object, type, Step::separate); });
}

extern "C" {

void _FortranAInitialize(const Descriptor& array, const char*, int) { initialise_components(array); }
void _FortranADestroy(const Descriptor& array) { release_components(array); }
void _FortranADestroyWithoutFinalization(const Descriptor& array) { release_components(array); }

// A private copy has storage wherever the original does.
void _FortranAInitializeClone(const Descriptor& copy, const Descriptor& original, const char*, int) {
  copy_elements(copy, original);
  separate_components(copy);
}

void _FortranAAllocatableInitDerivedForAllocate(Descriptor& array, const DerivedType& type, int, int) {
  if (array.base != nullptr) return;
  array.element_bytes = type.bytes;
  array.type = FortranType::derived;
  type_description(array) = &type;
}

}  // extern "C"
}  // namespace slipway::device
