// The entry points that only older Clangs call, in terms of Clang 22's.
#include "device/state.h"

using namespace slipway;
using namespace slipway::device;

extern "C" {

void __kmpc_parallel_60(Ident*, int32_t thread, int32_t condition, int32_t num_threads, int32_t bind,
                        void* body, void* wrapper, void** arguments, int64_t count, int32_t is_strict);

[[gnu::always_inline]] void __kmpc_parallel_51(Ident* ident, int32_t thread, int32_t condition,
                                               int32_t num_threads, int32_t bind, void* body, void* wrapper,
                                               void** arguments, int64_t count) {
  __kmpc_parallel_60(ident, thread, condition, num_threads, bind, body, wrapper, arguments, count, 0);
}

int __llvm_omp_vprintf(const char* format, void* arguments, uint32_t) {
  return target::print(format, arguments);
}

}  // extern "C"
