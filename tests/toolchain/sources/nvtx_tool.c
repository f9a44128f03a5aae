// Stands in for a profiler, by way of the toolkit's own definitions.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static int push(const char* name) { return printf("push %s\n", name); }
static int pop(void) { return puts("pop"); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks* callbacks = get_table(NVTX_ETID_CALLBACKS);
  const NvtxExportTableVersionInfo* version = get_table(NVTX_ETID_VERSIONINFO);
  const unsigned sizes[] = {0,
                            NVTX_CBID_CORE_SIZE,
                            NVTX_CBID_CUDA_SIZE,
                            NVTX_CBID_OPENCL_SIZE,
                            NVTX_CBID_CUDART_SIZE,
                            NVTX_CBID_CORE2_SIZE,
                            NVTX_CBID_SYNC_SIZE};
  NvtxFunctionTable table = nullptr;
  for (unsigned module = NVTX_CB_MODULE_SYNC, size = 0; module >= NVTX_CB_MODULE_CORE; --module)
    if (!callbacks->GetModuleFunctionTable(module, &table, &size) || size != sizes[module]) return 0;
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  return callbacks->struct_size == sizeof *callbacks && version->struct_size == sizeof *version;
}
