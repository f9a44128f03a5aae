# Both plugins are built for each LLVM, and take its symbols from the compiler or linker that loads them. Nearly
# all of their time is spent inside LLVM, so optimising them would only slow our build.
add_compile_options(-O0 -fvisibility=hidden)

set(common common/guards.cpp common/kernels.cpp common/outlined.cpp)
set(repair repair/flang.cpp repair/flang_library.cpp repair/kernels.cpp repair/plugin.cpp repair/shared_locals.cpp
           repair/stack_casts.cpp repair/strided.cpp repair/team_variables.cpp)
set(speed
  speed/atomics.cpp
  speed/captures.cpp
  speed/combined_loop.cpp
  speed/disjoint.cpp
  speed/divisions.cpp
  speed/finishing.cpp
  speed/inner_loops.cpp
  speed/latency.cpp
  speed/plugin.cpp
  speed/preparation.cpp
  speed/reach.cpp
  speed/reductions.cpp
  speed/results.cpp
  speed/runtime_state.cpp
  speed/simd_lanes.cpp
  speed/small_arrays.cpp
  speed/static_loop.cpp
  speed/strides.cpp
  speed/thread_teams.cpp
  speed/unrolling.cpp)

foreach(version ${SLIPWAY_LLVM_VERSIONS})
  set(shared slipway_pass_common_${version})
  add_library(${shared} STATIC ${common})
  target_include_directories(${shared} SYSTEM PUBLIC ${SLIPWAY_LLVM_PREFIX_${version}}/include)
  target_include_directories(${shared} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${shared} PUBLIC SLIPWAY_VERSION="${PROJECT_VERSION}")
  target_precompile_headers(${shared} PRIVATE <llvm/Analysis/LoopInfo.h> <llvm/Analysis/ValueTracking.h>
                            <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/PatternMatch.h>)
  foreach(plugin repair speed)
    set(target slipway_${plugin}_${version})
    add_library(${target} MODULE ${${plugin}})
    target_link_libraries(${target} PRIVATE ${shared})
    target_precompile_headers(${target} REUSE_FROM ${shared})
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME slipway-${plugin} DEFINE_SYMBOL ""
                                               LIBRARY_OUTPUT_DIRECTORY ${SLIPWAY_LIB_DIR}/clang-${version})
    set_property(GLOBAL APPEND PROPERTY slipway_plugins ${target})
  endforeach()
  # Tools such as clang-tidy should see each file once.
  if(NOT version EQUAL 22)
    set_target_properties(${shared} slipway_repair_${version} slipway_speed_${version} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
