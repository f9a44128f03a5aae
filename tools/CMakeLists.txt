configure_file(man/slipway.1 ${SLIPWAY_SHARE_DIR}/man/man1/slipway.1 @ONLY)
foreach(wrapper slipway-cc slipway-c++ slipway-fortran)
  configure_file(slipway-cc ${SLIPWAY_BIN_DIR}/${wrapper} COPYONLY)
  configure_file(man/slipway-cc.1 ${SLIPWAY_SHARE_DIR}/man/man1/${wrapper}.1 @ONLY)
endforeach()
configure_file(run-flang ${SLIPWAY_LIB_DIR}/run-flang COPYONLY)
foreach(tool ptxas nvlink)
  configure_file(whole-program ${SLIPWAY_LIB_DIR}/whole-program/bin/${tool} COPYONLY)
endforeach()
file(CONFIGURE OUTPUT ${SLIPWAY_LIB_DIR}/version CONTENT "${PROJECT_VERSION}\n")

file(GLOB_RECURSE configurations RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/config CONFIGURE_DEPENDS config/*.cfg)
if(NOT 19 IN_LIST SLIPWAY_LLVM_VERSIONS)
  list(FILTER configurations EXCLUDE REGEX ^clang-19/)
endif()
foreach(configuration ${configurations})
  configure_file(config/${configuration} ${SLIPWAY_LIB_DIR}/${configuration} @ONLY)
endforeach()

# Clang 23 insists on a runtime to merge into each file.
execute_process(COMMAND ${SLIPWAY_CLANG_22} --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx70 -nogpulib
                        --cuda-path=/nonexistent -emit-llvm -w -c -x c /dev/null
                        -o ${SLIPWAY_LIB_DIR}/clang-23/empty.bc COMMAND_ERROR_IS_FATAL ANY)
