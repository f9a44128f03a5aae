# What the virtual GPU shares with the core library.
add_library(slipway_base STATIC
  backends/image_format.cpp
  backends/thread_queue.cpp
  support/cores.cpp
  support/error.cpp
  support/format.cpp
  support/libraries.cpp
  support/ranks.cpp
  support/settings.cpp
  support/sizes.cpp)
target_include_directories(slipway_base PUBLIC .)
target_link_libraries(slipway_base PUBLIC slipway_libraries)

# Everything below the C interface. Unit tests link it directly.
add_library(slipway_core STATIC
  backends/cpu/device.cpp
  backends/cuda/device.cpp
  backends/cuda/driver.cpp
  backends/cuda/exit_order.cpp
  backends/cuda/module.cpp
  backends/cuda/queue.cpp
  backends/discovery.cpp
  constructs/arguments.cpp
  constructs/backlog.cpp
  constructs/data.cpp
  constructs/device.cpp
  constructs/executor.cpp
  constructs/explain.cpp
  constructs/operation.cpp
  constructs/parameters.cpp
  constructs/planner.cpp
  constructs/reporter.cpp
  constructs/routines.cpp
  constructs/target.cpp
  constructs/waiting.cpp
  launch/channel.cpp
  launch/fortran_output.cpp
  launch/grid.cpp
  launch/image.cpp
  launch/launcher.cpp
  launch/services.cpp
  mapping/map_list.cpp
  mapping/table.cpp
  memory/copy_crew.cpp
  memory/pool.cpp
  memory/transfers.cpp
  observe/events.cpp
  observe/log.cpp
  observe/nvtx.cpp
  observe/ompt.cpp
  observe/ompt_trace.cpp
  observe/profile.cpp
  observe/trace.cpp
  tasks/dependences.cpp
  tasks/scheduler.cpp)
find_package(nlohmann_json REQUIRED)
# For omp-tools.h, whichever compiler builds us.
target_compile_options(slipway_core PUBLIC -idirafter ${SLIPWAY_OPENMP_HEADERS})
find_library(SLIPWAY_FFI NAMES libffi_pic.a libffi.a REQUIRED)
target_link_libraries(slipway_core PUBLIC slipway_base PRIVATE ${SLIPWAY_FFI} nlohmann_json::nlohmann_json)

# Clang links programs with -lomptarget, so that is the file's name.
add_library(omptarget SHARED
  abi/clang.cpp
  abi/described_items.cpp
  abi/directives.cpp
  abi/flang.cpp
  abi/interop.cpp
  abi/libomp.cpp
  abi/loader.cpp
  abi/process.cpp
  abi/queries.cpp
  abi/routines.cpp
  abi/runtime.cpp
  abi/target_tasks.cpp
  abi/tools.cpp)
# Linking libomp gives our calls its symbol versions, so that a libgomp in the process cannot take them, and makes it
# outlive us at exit.
target_link_libraries(omptarget PRIVATE slipway_core ${SLIPWAY_LIBOMP})
if(NOT CMAKE_UNITY_BUILD)
  target_precompile_headers(slipway_core PRIVATE <absl/container/btree_map.h> <absl/container/inlined_vector.h>
                            <algorithm> <chrono> <expected> <format> <mutex> <thread>)
  target_precompile_headers(omptarget REUSE_FROM slipway_core)
endif()
# The library has threads and process state, so dlclose must leave it loaded. Binding a symbol late could take the
# loader's lock.
target_link_options(omptarget PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map
                                      LINKER:-z,nodelete,-z,now LINKER:-Bsymbolic-functions)
if(SLIPWAY_STATIC_CXX)
  target_link_options(omptarget PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(omptarget PROPERTIES DEFINE_SYMBOL "" INSTALL_RPATH $ORIGIN
                                           LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map)

if(NOT SLIPWAY_HOST_ONLY)
  add_subdirectory(backends/virtual)
endif()
