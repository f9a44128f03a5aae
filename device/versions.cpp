// The entry points that only Clang 19 or only Clang 23 calls, in terms of Clang 22's.
#include "device/state.h"

using namespace slipway;
using namespace slipway::device;

extern "C" {

void __kmpc_parallel_60(Ident*, int32_t thread, int32_t condition, int32_t num_threads, int32_t bind,
                        void* body, void* wrapper, void** arguments, int64_t count, int32_t is_strict);
int32_t __kmpc_nvptx_teams_reduce_nowait_v2(Ident*, void* buffer, uint32_t records, uint64_t bytes,
                                            void* list, void* shuffle_and_fold, void* gather_warps,
                                            void* store, void* fold_into_record, void* load,
                                            void* fold_into_list);

// Clang 19.

[[gnu::always_inline]] void __kmpc_parallel_51(Ident* ident, int32_t thread, int32_t condition,
                                               int32_t num_threads, int32_t bind, void* body, void* wrapper,
                                               void** arguments, int64_t count) {
  __kmpc_parallel_60(ident, thread, condition, num_threads, bind, body, wrapper, arguments, count, 0);
}

int __llvm_omp_vprintf(const char* format, void* arguments, uint32_t) {
  return target::print(format, arguments);
}

// Clang 23.

[[gnu::always_inline]] int32_t __kmpc_gpu_xteam_reduce_nowait(Ident* ident, void* list,
                                                              void* shuffle_and_fold, void* gather_warps,
                                                              void* store, void* load, void* fold_into_list) {
  return __kmpc_nvptx_teams_reduce_nowait_v2(ident, nullptr, 0, 0, list, shuffle_and_fold, gather_warps,
                                             store, nullptr, load, fold_into_list);
}

}  // extern "C"
