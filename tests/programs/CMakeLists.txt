# Each program is built with the wrappers, in several variants, and run as its //! lines say.
set(SLIPWAY_TEST_GPU "" CACHE STRING "A real GPU to build the test programs for, such as sm_90")

set(flags -std=c++23 -fopenmp-version=52 -fopenmp-extensions ${SLIPWAY_WARNINGS} -Wno-pass-failed -Wno-sign-compare
          -Wno-openmp-mapping -Wno-unknown-cuda-version -gline-tables-only)
get_property(plugins GLOBAL PROPERTY slipway_plugins)
set(toolchain slipway_device ${plugins} slipway-virtual omptarget slipway mock_cuda)
set(device_files "$<TARGET_PROPERTY:slipway_device,FILES>" ${plugins})
set(bundle ${PROJECT_BINARY_DIR}/gpu-tests)

# Sets `program` to the path of the executable.
function(build_program source folder variant)
  cmake_path(GET source STEM name)
  set(program ${folder}/${name}-${variant})
  set(compile ${SLIPWAY_BIN_DIR}/slipway-c++ ${flags} ${ARGN} -I${CMAKE_CURRENT_SOURCE_DIR} ${source})
  if(source MATCHES f90$)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules/${variant})
    set(compile ${SLIPWAY_BIN_DIR}/slipway-fortran ${ARGN} -w -fdo-concurrent-to-openmp=device -J modules/${variant} ${source})
  elseif(variant MATCHES "clang([0-9]+)")
    list(PREPEND compile ${CMAKE_COMMAND} -E env SLIPWAY_CLANG=${CMAKE_MATCH_1})
    if(name STREQUAL library)
      list(APPEND compile -std=c++17)  # Clang 19's own <complex> does not compile as C++20.
    endif()
  elseif(name STREQUAL clang_repairs)
    list(APPEND compile -fopenmp-version=60)  # For the argument of nowait.
  endif()
  # These variants differ only in their device code, and the host's takes long to optimise. In mapping.cpp,
  # host and device must agree on __OPTIMIZE__.
  if(source MATCHES cpp$ AND NOT name STREQUAL mapping AND variant MATCHES "^virtual(64-O2|-plain|-clang..)$")
    list(APPEND compile -Xarch_host -O0)
  endif()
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
  file(STRINGS ${source} runs REGEX "^(//!|!!)( [a-z0-9]+)* (${pattern})( [a-z0-9]+)* \\|")
  set(has_runs "${runs}" PARENT_SCOPE)
endfunction()

function(add_runs name target program source)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/run-program ${target} ${program} ${source})
  if(name MATCHES ^budgets-gpu)
    set_property(TEST ${name} PROPERTY RUN_SERIAL ON)
  endif()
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

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(SLIPWAY_HAS_FLANG)
  file(GLOB fortran_sources CONFIGURE_DEPENDS *.f90)
  list(APPEND sources ${fortran_sources})
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source ${sources})
  add_variant(${source} virtual virtual-O2 -O2)
  add_variant(${source} cpu cpu-O2 -O2)
  if(SLIPWAY_TEST_GPU)
    add_variant(${source} gpu gpu-O3 -O3)
  endif()
  # These test the host library, which sees the same calls from every variant.
  if(source MATCHES "(beside_cuda|life_cycle|process).cpp$")
    continue()
  endif()
  add_variant(${source} virtual virtual-O0 -O0)
  add_variant(${source} virtual virtual-plain -O2 -fno-slipway-speed)
  add_variant(${source} virtual64 virtual64-O2 -O2)
  foreach(version ${SLIPWAY_LLVM_VERSIONS})
    # Clang 19 cannot read the ompx.h that lanes.cpp needs.
    if(version EQUAL 22 OR source MATCHES "(f90|budgets.cpp)$" OR "${source}-${version}" MATCHES lanes.cpp-19$)
      continue()
    endif()
    add_variant(${source} virtual virtual-clang${version} -O2)
    if(SLIPWAY_TEST_GPU)
      add_variant(${source} gpu gpu-clang${version} -O3)
    endif()
  endforeach()
  if(SLIPWAY_TEST_GPU AND NOT source MATCHES budgets.cpp$)
    add_variant(${source} gpu gpu-O0 -O0)
    add_variant(${source} gpu gpu-plain -O2 -fno-slipway-speed -DWITHOUT_SPEED_PASSES)
  endif()
endforeach()

get_property(programs GLOBAL PROPERTY programs)
add_custom_target(test-programs DEPENDS ${programs})
add_dependencies(test-programs ${toolchain})

# A folder that runs on a GPU machine with no compiler.
if(SLIPWAY_TEST_GPU)
  get_property(gpu_programs GLOBAL PROPERTY gpu_programs)
  file(MAKE_DIRECTORY ${bundle}/bin ${bundle}/lib ${bundle}/sources)
  add_custom_target(gpu-tests
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:omptarget> ${SLIPWAY_LIBOMP} ${bundle}/lib
    COMMAND ${CMAKE_COMMAND} -E copy ${sources} ${bundle}/sources
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/tests/run-program ${PROJECT_SOURCE_DIR}/tests/run-on-gpu
            ${PROJECT_SOURCE_DIR}/tests/run-under-sanitizer $<TARGET_FILE:slipway> ${bundle}
    DEPENDS ${gpu_programs})
  add_dependencies(gpu-tests ${toolchain})
  add_dependencies(test-programs gpu-tests)
endif()
