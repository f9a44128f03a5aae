# Settings that every part of the build shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The build folder is laid out like an install prefix. Our libomptarget.so has a folder of its own, so that it never
# hides LLVM's from programs that did not ask for it.
set(SLIPWAY_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(SLIPWAY_LIB_DIR ${PROJECT_BINARY_DIR}/lib/slipway)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${SLIPWAY_LIB_DIR})
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

set(SLIPWAY_WARNINGS -Wall -Wextra -Werror)
add_compile_options(${SLIPWAY_WARNINGS})
if(SLIPWAY_SANITIZE)
  add_compile_options(-fsanitize=${SLIPWAY_SANITIZE} -fno-sanitize-recover=all -gline-tables-only)
  add_link_options(-fsanitize=${SLIPWAY_SANITIZE})
endif()

find_program(SLIPWAY_CLANG_22 clang-22 REQUIRED)
find_program(SLIPWAY_LLVM_CONFIG llvm-config-22 REQUIRED)
execute_process(COMMAND ${SLIPWAY_LLVM_CONFIG} --prefix OUTPUT_VARIABLE SLIPWAY_LLVM_PREFIX
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_library(slipway_llvm_headers INTERFACE)
target_include_directories(slipway_llvm_headers SYSTEM INTERFACE ${SLIPWAY_LLVM_PREFIX}/include)
find_library(SLIPWAY_LLVM_LIBRARY LLVM-22 PATHS ${SLIPWAY_LLVM_PREFIX}/lib REQUIRED)

# Third-party code is headers or linked statically, so that programs need only libc, libstdc++ and libomp.
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)
add_library(slipway_libraries INTERFACE)
target_link_libraries(slipway_libraries INTERFACE tl::expected Threads::Threads ${CMAKE_DL_LIBS})
# Only its assertions need more of Abseil than the headers.
target_link_libraries(slipway_libraries INTERFACE $<$<NOT:$<CONFIG:Release>>:absl::btree>)
target_include_directories(slipway_libraries INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
