// What Flang's plugin calls for loops with a stated schedule, and for reductions of long arrays.
#include "device/fortran/descriptor.h"
#include "protocol/schedule.h"

using namespace slipway;
using namespace slipway::device;
using protocol::fortran::Fold;

extern "C" {
void __kmpc_dispatch_init_8u(Ident*, int32_t, int32_t schedule, uint64_t lower, uint64_t upper, int64_t,
                             int64_t chunk);
int32_t __kmpc_dispatch_next_8u(Ident*, int32_t, int32_t* has_last, uint64_t* lower, uint64_t* upper,
                                int64_t* stride);
}

namespace {

// A schedule of zero says that the loop is not shared at that level.
template <class Index>
SLIPWAY_INLINE void run_loop(void (*body)(Index, void*), void* variables, uint64_t count,
                             int32_t team_schedule, int64_t team_chunk, int32_t schedule, int64_t chunk) {
  const uint64_t teams = team_schedule != 0 ? target::grid_size() : 1;
  const uint64_t length = team_chunk > 0 ? team_chunk : divide_up(count, teams);
  for (uint64_t first = team_schedule != 0 ? target::block_index() * length : 0; first < count;
       first += teams * length) {
    uint64_t lower = first;
    uint64_t upper = min(first + length, count) - 1;
    int32_t has_last = 0;
    int64_t stride = 0;
    if (schedule != 0) __kmpc_dispatch_init_8u(nullptr, 0, schedule, lower, upper, 1, max<int64_t>(chunk, 1));
    for (bool is_first = true;
         schedule != 0 ? __kmpc_dispatch_next_8u(nullptr, 0, &has_last, &lower, &upper, &stride) != 0
                       : is_first;
         is_first = false)
      for (uint64_t index = lower; index <= upper; ++index) body(static_cast<Index>(index), variables);
  }
}

template <class T>
T folded(T shared, T own, Fold fold) {
  switch (fold) {
    case Fold::add:
      return shared + own;
    case Fold::multiply:
      return shared * own;
    case Fold::max:
      return max(shared, own);
    case Fold::min:
      return min(shared, own);
    case Fold::all:
      return shared && own;
    case Fold::any:
      return shared || own;
    case Fold::equivalence:
      return !shared == !own;
    case Fold::difference:
      return !shared != !own;
    default:
      break;
  }
  if constexpr (__is_integral(T))
    return fold == Fold::bit_and ? shared & own : fold == Fold::bit_or ? shared | own : shared ^ own;
  return shared;
}

// The smallest integers change as part of their word.
template <class T, class Word>
void fold_element(char* element, T own, Fold fold) {
  if (fold == Fold::add && own == 0) return;
  if constexpr (sizeof(T) == sizeof(Word))
    if (fold == Fold::add) return void(target::fetch_add<Scope::device>(as<T>(element), own));
  const size_t offset = reinterpret_cast<uintptr_t>(element) % sizeof(Word);
  Word& word = as<Word>(element - offset);
  for (Word seen = target::load<Scope::device>(word);;) {
    Word changed = seen;
    T value;
    __builtin_memcpy(&value, reinterpret_cast<char*>(&seen) + offset, sizeof value);
    value = folded(value, own, fold);
    __builtin_memcpy(reinterpret_cast<char*>(&changed) + offset, &value, sizeof value);
    const Word found = changed == seen ? seen : target::compare_and_swap<Scope::device>(word, seen, changed);
    if (found == seen) return;
    seen = found;
  }
}

template <class T, class Word>
void fold_array(const Descriptor& shared, const Descriptor& own, Fold fold) {
  for (int64_t number = 0, count = own.size(); number < count; ++number)
    for (size_t part = 0; part < own.element_bytes; part += sizeof(T))
      fold_element<T, Word>(shared.element(number) + part, as<T>(own.element(number) + part), fold);
}

}  // namespace

extern "C" {

[[gnu::always_inline]] void __slipway_scheduled_loop_4u(uint32_t count, void (*body)(uint32_t, void*),
                                                        void* variables, int32_t team_schedule,
                                                        int64_t team_chunk, int32_t schedule, int64_t chunk) {
  run_loop(body, variables, count, team_schedule, team_chunk, schedule, chunk);
}
[[gnu::always_inline]] void __slipway_scheduled_loop_8u(uint64_t count, void (*body)(uint64_t, void*),
                                                        void* variables, int32_t team_schedule,
                                                        int64_t team_chunk, int32_t schedule, int64_t chunk) {
  run_loop(body, variables, count, team_schedule, team_chunk, schedule, chunk);
}

void __slipway_fold_array(const Descriptor& shared, const Descriptor& own, Fold fold) {
  const bool is_complex = own.type == FortranType::complex4 || own.type == FortranType::complex8;
  if (is_complex && fold != Fold::add)
    fault(protocol::FaultKind::unsupported,
          "the product of complex arrays in a reduction; reduce each element as a scalar");
  if (own.type == FortranType::real4 || own.type == FortranType::complex4)
    return fold_array<float, uint32_t>(shared, own, fold);
  if (own.type == FortranType::real8 || is_complex) return fold_array<double, uint64_t>(shared, own, fold);
  if (own.element_bytes == 8) return fold_array<int64_t, uint64_t>(shared, own, fold);
  if (own.element_bytes == 4) return fold_array<int32_t, uint32_t>(shared, own, fold);
  if (own.element_bytes == 2) return fold_array<int16_t, uint32_t>(shared, own, fold);
  fold_array<int8_t, uint32_t>(shared, own, fold);
}

}  // extern "C"
