# Settings that every part of the build shares.

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Clang takes its C++ library from a GCC, so that is what is checked. GPU machines may build the host parts with theirs.
include(CheckSourceCompiles)
set(oldest_gcc 16)
if(SLIPWAY_HOST_ONLY)
  set(oldest_gcc 13)
endif()
check_source_compiles(CXX "#include <version>\nstatic_assert(_GLIBCXX_RELEASE >= ${oldest_gcc});\nint main() {}"
                      SLIPWAY_HAS_GCC_${oldest_gcc})
if(NOT SLIPWAY_HAS_GCC_${oldest_gcc})
  unset(SLIPWAY_HAS_GCC_${oldest_gcc} CACHE)
  message(FATAL_ERROR "Slipway needs the C++ library of GCC ${oldest_gcc} or later, and ${CMAKE_CXX_COMPILER} does not use "
                      "one. Install that GCC. If Clang does not find it, add --gcc-install-dir=FOLDER to CXXFLAGS.")
endif()

# The build folder is laid out like an install prefix. Our libomptarget.so has a folder of its own, so that it never
# hides LLVM's from programs that did not ask for it.
set(SLIPWAY_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(SLIPWAY_LIB_DIR ${PROJECT_BINARY_DIR}/lib/slipway)
set(SLIPWAY_SHARE_DIR ${PROJECT_BINARY_DIR}/share)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${SLIPWAY_LIB_DIR})
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# Debian's Abseil includes <ciso646>, which holds a #warning. Custom commands take SLIPWAY_WARNINGS.
set(SLIPWAY_WARNINGS -Wall -Wextra -Wno-cpp)
add_compile_options(${SLIPWAY_WARNINGS})
if(NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
elseif(CMAKE_COMPILE_WARNING_AS_ERROR)
  list(APPEND SLIPWAY_WARNINGS -Werror)
endif()
if(NOT SLIPWAY_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  add_compile_options(-O2 -DNDEBUG)
else()
  link_libraries(absl::btree)  # Only its assertions need more of Abseil than the headers.
endif()
if(SLIPWAY_SANITIZE)
  add_compile_options(-fsanitize=${SLIPWAY_SANITIZE} -fno-sanitize-recover=all -gline-tables-only)
  add_link_options(-fsanitize=${SLIPWAY_SANITIZE})
endif()

# Clang 22 is needed. The others are served too if they, their tools and the Clang and LLVM headers are installed.
# SLIPWAY_LLVM_PREFIX_<version> names one that has no llvm-config-<version> on PATH.
set(SLIPWAY_LLVM_VERSIONS "")
foreach(version ${SLIPWAY_CLANGS})
  find_program(SLIPWAY_LLVM_CONFIG_${version} llvm-config-${version})
  if(NOT SLIPWAY_LLVM_PREFIX_${version} AND SLIPWAY_LLVM_CONFIG_${version})
    execute_process(COMMAND ${SLIPWAY_LLVM_CONFIG_${version}} --prefix OUTPUT_VARIABLE SLIPWAY_LLVM_PREFIX_${version}
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(prefix ${SLIPWAY_LLVM_PREFIX_${version}})
  if(prefix AND EXISTS ${prefix}/include/llvm/IR/Module.h AND EXISTS ${prefix}/include/clang/AST/AST.h AND
     EXISTS ${prefix}/bin/clang-linker-wrapper)
    set(SLIPWAY_CLANG_${version} ${prefix}/bin/clang-${version})
    list(APPEND SLIPWAY_LLVM_VERSIONS ${version})
  endif()
endforeach()
if(NOT 22 IN_LIST SLIPWAY_LLVM_VERSIONS)
  message(FATAL_ERROR "Slipway needs Clang 22, with its headers and LLVM's. On Debian, scripts/set-up installs them.")
endif()
# Fortran is served if the headers of Flang and MLIR are installed.
if(EXISTS ${SLIPWAY_LLVM_PREFIX_22}/include/flang/Lower/Bridge.h AND EXISTS ${SLIPWAY_LLVM_PREFIX_22}/include/mlir/IR/Operation.h)
  set(SLIPWAY_HAS_FLANG ON)
endif()
find_library(SLIPWAY_LLVM_LIBRARY LLVM-22 HINTS ${SLIPWAY_LLVM_PREFIX_22}/lib REQUIRED)

# Third-party code is headers or linked statically, so that programs need only libc, libstdc++ and libomp.
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
add_library(slipway_libraries INTERFACE)
target_link_libraries(slipway_libraries INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
file(GLOB protocol_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/protocol/*.h)
target_sources(slipway_libraries INTERFACE FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR} FILES ${protocol_headers})
