# Defines Slipway::Offload. Linking it makes a target's C and C++ sources offload through Slipway.
if(TARGET Slipway::Offload)
  return()
endif()
set(SLIPWAY_OFFLOAD_ARCH "$ENV{SLIPWAY_OFFLOAD_ARCH}" CACHE STRING
    "What to offload to, such as sm_90 or virtual. Empty stands for this machine's GPUs.")

block()
  set(language CXX)
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    set(language C)
  endif()
  if(NOT CMAKE_${language}_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "Slipway needs Clang. Configure a fresh build folder with CC=clang-22 CXX=clang++-22.")
  endif()
  set(compiler ${CMAKE_${language}_COMPILER})
  if(compiler MATCHES "/slipway-c[c+]+$")
    message(FATAL_ERROR "The compiler is Slipway's wrapper, which needs no Slipway::Offload. Use one or the other.")
  endif()
  list(JOIN SLIPWAY_OFFLOAD_ARCH , architectures)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E env SLIPWAY_CLANG=${compiler} SLIPWAY_OFFLOAD_ARCH=${architectures}
            ${CMAKE_CURRENT_LIST_DIR}/../../../bin/slipway-cc --showme:flags
    OUTPUT_VARIABLE flags ERROR_VARIABLE error RESULT_VARIABLE status OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${error}In CMake, choose with -DSLIPWAY_OFFLOAD_ARCH=NAME.")
  endif()
  # As one item, since CMake would drop an option that is repeated.
  string(REPLACE "\n" "\" \"" flags "SHELL:\"${flags}\"")
  string(REPLACE , "$<COMMA>" flags "${flags}")
  add_library(slipway_offload INTERFACE)
  target_compile_options(slipway_offload INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
  target_link_options(slipway_offload INTERFACE "${flags}")
  add_library(Slipway::Offload ALIAS slipway_offload)
endblock()
