# The part that rewrites bitcode spends its time inside LLVM, so optimising it would only slow our build.
set(unoptimised compiler.cpp intrinsics.cpp math.cpp math_exact.cpp rewriter.cpp)
if(NOT CMAKE_UNITY_BUILD)
  set_source_files_properties(${unoptimised} PROPERTIES COMPILE_OPTIONS -O0)
endif()

add_library(slipway-virtual MODULE
  ${unoptimised} collectives.cpp device.cpp hooks.cpp memory.cpp print.cpp team.cpp watchdog.cpp)
find_library(SLIPWAY_BOOST_CONTEXT NAMES libboost_context.a boost_context REQUIRED)
target_link_libraries(slipway-virtual PRIVATE slipway_base slipway_pass_common_22 ${SLIPWAY_BOOST_CONTEXT} ${SLIPWAY_LLVM_LIBRARY})
target_link_options(slipway-virtual PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete,-z,now LINKER:-z,defs)
