# LLVM's shared library takes longer to load than all else that this does, so the few parts that it needs are static.
add_executable(slipway-cc adaptations.cpp architectures.cpp command_line.cpp flang_jobs.cpp main.cpp offload_flags.cpp
                          programs.cpp toolchain.cpp)
foreach(library clangOptions LLVMOption LLVMSupport LLVMDemangle)
  list(APPEND llvm_parts ${SLIPWAY_LLVM_PREFIX_22}/lib/lib${library}.a)
endforeach()
target_link_libraries(slipway-cc PRIVATE slipway_llvm_22 ${llvm_parts} ${CMAKE_DL_LIBS} Threads::Threads)
execute_process(COMMAND ${SLIPWAY_LLVM_PREFIX_22}/bin/clang-22 -print-target-triple OUTPUT_VARIABLE triple OUTPUT_STRIP_TRAILING_WHITESPACE)
target_compile_definitions(slipway-cc PRIVATE SLIPWAY_HOST_TRIPLE="${triple}")
target_compile_options(slipway-cc PRIVATE -O0)
target_link_options(slipway-cc PRIVATE -static-libstdc++ LINKER:--gc-sections)
set_target_properties(slipway-cc PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 RUNTIME_OUTPUT_DIRECTORY ${SLIPWAY_BIN_DIR})
set_property(GLOBAL APPEND PROPERTY slipway_plugins slipway-cc)

# Copies, so that a user's own link to one still tells the language.
foreach(name slipway-c++ slipway-fortran)
  add_custom_command(TARGET slipway-cc POST_BUILD BYPRODUCTS ${SLIPWAY_BIN_DIR}/${name}
                     COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:slipway-cc> ${SLIPWAY_BIN_DIR}/${name})
endforeach()
file(MAKE_DIRECTORY ${SLIPWAY_LIB_DIR}/flang-jobs)
foreach(name flang ptxas)
  file(CREATE_LINK ../../../bin/slipway-fortran ${SLIPWAY_LIB_DIR}/flang-jobs/${name} SYMBOLIC)
endforeach()
