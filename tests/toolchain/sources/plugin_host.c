// A host-only OpenMP program that loads plugin.c. With an argument, it puts a task among the plugin's.
#include <dlfcn.h>
#include <stddef.h>

static void in_task(void (*function)(int*), int* place) {
#pragma omp task depend(in : place[0])
  function(place);
}

int main(int count, char** arguments) {
  (void)arguments;
  int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
  ++threads;
  void* plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_LOCAL);
  if (plugin == NULL || threads == 0) return 2;
  ((void (*)(typeof(in_task)*))dlsym(plugin, "work"))(count > 1 ? in_task : nullptr);
}
