# Each program is built with the wrappers, in several variants, and run as its //! lines say.
set(SLIPWAY_TEST_GPU "" CACHE STRING "A real GPU to build the test programs for, such as sm_90")

set(flags -std=c++20 -fopenmp-version=52 -fopenmp-extensions ${SLIPWAY_WARNINGS} -Wno-pass-failed -Wno-sign-compare
          -Wno-openmp-mapping -Wno-unknown-cuda-version -gline-tables-only)
set(toolchain slipway_device slipway-repair slipway-speed slipway-virtual omptarget slipway mock_cuda)
set(device_files "$<TARGET_PROPERTY:slipway_device,FILES>" $<TARGET_FILE:slipway-repair> $<TARGET_FILE:slipway-speed>)
set(bundle ${PROJECT_BINARY_DIR}/gpu-tests)

# Sets `program` to the path of the executable.
function(build_program source folder variant)
  cmake_path(GET source STEM name)
  set(program ${folder}/${name}-${variant})
  set(compile ${SLIPWAY_BIN_DIR}/slipway-c++ ${flags} ${ARGN} -I${CMAKE_CURRENT_SOURCE_DIR} ${source})
  if(name STREQUAL life_cycle)
    set(library COMMAND ${compile} -DAS_LIBRARY -shared -fPIC -o ${program}.so)
  endif()
  add_custom_command(OUTPUT ${program} COMMAND ${compile} -o ${program} ${library}
    DEPENDS ${source} check.h driver.h ${device_files} COMMAND_EXPAND_LISTS VERBATIM
    COMMENT "Building ${name}-${variant}")
  set(program ${program} PARENT_SCOPE)
endfunction()

# Sets `has_runs` to whether the source lists any for the target.
function(find_runs source target)
  set(pattern "${target}|all")
  if(NOT target STREQUAL cpu)
    string(APPEND pattern "|gpus")
  endif()
  if(source STREQUAL generated_loops)
    string(COMPARE NOTEQUAL ${target} cpu runs)
  else()
    file(STRINGS ${source} runs REGEX "^//!( [a-z0-9]+)* (${pattern})( [a-z0-9]+)* \\|")
  endif()
  set(has_runs "${runs}" PARENT_SCOPE)
endfunction()

function(add_runs name target program source)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/run-program ${target} ${program} ${source})
  set_property(TEST ${name} PROPERTY ENVIRONMENT MOCK_CUDA=$<TARGET_FILE:mock_cuda> ${ARGN})
endfunction()

function(add_variant source target variant)
  cmake_path(GET source STEM name)
  find_runs(${source} ${target})
  set(has_own_runs "${has_runs}")
  # The mock driver runs the programs that were built for `virtual`.
  set(has_runs "")
  if(variant STREQUAL virtual-O2)
    find_runs(${source} mock)
  endif()
  if(NOT has_own_runs AND NOT has_runs)
    return()
  elseif(target STREQUAL gpu)
    build_program(${source} ${bundle}/bin ${variant} --offload-arch=${SLIPWAY_TEST_GPU} ${ARGN})
    set_property(GLOBAL APPEND PROPERTY gpu_programs ${program})
  else()
    build_program(${source} ${CMAKE_CURRENT_BINARY_DIR} ${variant} --offload-arch=${target} ${ARGN})
    set_property(GLOBAL APPEND PROPERTY programs ${program})
  endif()
  if(has_runs)
    add_runs(${name}-mock mock ${program} ${source})
  endif()
  if(has_own_runs)
    add_runs(${name}-${variant} ${target} ${program} ${source})
  endif()
  if(has_own_runs AND variant MATCHES "^(virtual-O2|gpu-O3)$")
    add_runs(${name}-${variant}-deferred ${target} ${program} ${source} SLIPWAY_DEFER=1)
  endif()
endfunction()

add_executable(generate_loops generator/generate_loops.cpp)
target_link_libraries(generate_loops PRIVATE slipway_base)
set(generated_loops ${CMAKE_CURRENT_BINARY_DIR}/generated_loops.cpp)
add_custom_command(OUTPUT ${generated_loops} COMMAND generate_loops 1 40 > ${generated_loops} DEPENDS generate_loops)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source ${sources} ${generated_loops})
  foreach(target virtual virtual64)
    add_variant(${source} ${target} ${target}-O0 -O0)
    add_variant(${source} ${target} ${target}-O2 -O2)
  endforeach()
  add_variant(${source} virtual virtual-plain -O2 -fno-slipway-speed)
  add_variant(${source} cpu cpu-O2 -O2)
  if(SLIPWAY_TEST_GPU)
    add_variant(${source} gpu gpu-O0 -O0)
    add_variant(${source} gpu gpu-O3 -O3)
    add_variant(${source} gpu gpu-plain -O2 -fno-slipway-speed)
  endif()
endforeach()

get_property(programs GLOBAL PROPERTY programs)
add_custom_target(test-programs DEPENDS ${programs})
add_dependencies(test-programs ${toolchain})

# A folder that runs on a GPU machine with no compiler.
if(SLIPWAY_TEST_GPU)
  get_property(gpu_programs GLOBAL PROPERTY gpu_programs)
  find_library(SLIPWAY_LIBOMP libomp.so.5 PATHS ${SLIPWAY_LLVM_PREFIX}/lib REQUIRED)
  file(MAKE_DIRECTORY ${bundle}/bin ${bundle}/lib ${bundle}/sources)
  add_custom_target(gpu-tests
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:omptarget> ${SLIPWAY_LIBOMP} ${bundle}/lib
    COMMAND ${CMAKE_COMMAND} -E copy ${sources} ${generated_loops} ${bundle}/sources
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/tests/run-program ${PROJECT_SOURCE_DIR}/tests/run-on-gpu ${bundle}
    DEPENDS ${gpu_programs})
  add_dependencies(gpu-tests ${toolchain})
  add_dependencies(test-programs gpu-tests)
endif()
