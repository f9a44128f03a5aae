# Both plugins take LLVM's symbols from the compiler or linker that loads them.
add_library(slipway_pass_common STATIC common/guards.cpp common/kernels.cpp)
target_link_libraries(slipway_pass_common PUBLIC slipway_llvm_headers)
target_include_directories(slipway_pass_common PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(slipway_pass_common PUBLIC SLIPWAY_VERSION="${PROJECT_VERSION}")
# Nearly all of their time is spent inside LLVM, so optimising them would only slow our build.
add_compile_options(-O0)
target_compile_options(slipway_pass_common PRIVATE -O0 PUBLIC -fvisibility=hidden)

add_library(slipway-repair MODULE repair/kernels.cpp repair/plugin.cpp repair/shared_locals.cpp repair/strided.cpp
                                  repair/team_variables.cpp)
add_library(slipway-speed MODULE
  speed/combined_loop.cpp
  speed/divisions.cpp
  speed/finishing.cpp
  speed/guarded_variables.cpp
  speed/plugin.cpp
  speed/preparation.cpp
  speed/reach.cpp
  speed/reductions.cpp
  speed/results.cpp
  speed/runtime_state.cpp
  speed/simd_lanes.cpp
  speed/small_arrays.cpp
  speed/static_loop.cpp
  speed/thread_teams.cpp)
foreach(plugin slipway-repair slipway-speed)
  target_link_libraries(${plugin} PRIVATE slipway_pass_common)
  set_target_properties(${plugin} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${SLIPWAY_LIB_DIR}/clang-22)
endforeach()
