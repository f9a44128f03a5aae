// The cores that this process was started on. OMP_PROC_BIND later narrows each thread to one of them.
#pragma once

namespace slipway {

unsigned process_core_count();
// The same, divided among the MPI ranks on this node if the launcher left them all on the same cores.
unsigned unshared_core_count();
// Frees the calling thread from the binding that it inherited.
void use_all_process_cores();

// For the body of a loop that spins.
inline void relax_core() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace slipway
