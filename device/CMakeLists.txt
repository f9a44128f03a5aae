# The device runtime: for each GPU vendor, an archive of bitcode with one member for each source file, so that a
# program's link reads only the parts that it uses. Every link takes image.bc.
set(sources
  allocators combined_loops dispatch fault heap kernel lanes locks output queries reduction shared_locals
  slots static_loops strings synchronisation tasks)

set(flags -std=c++2b -O2 -emit-llvm -nogpulib -nostdlibinc -ffreestanding -fno-exceptions -fno-rtti
          -fvisibility=hidden -fno-threadsafe-statics ${SLIPWAY_WARNINGS} -I${PROJECT_SOURCE_DIR})
set(nvptx64-nvidia-cuda_flags -march=sm_70 --cuda-feature=+ptx70 --cuda-path=/nonexistent)
set(amdgcn-amd-amdhsa_flags)

function(add_bitcode output triple source)
  set(dependencies ${CMAKE_CURRENT_BINARY_DIR}/${triple}/${source}.d)
  add_custom_command(OUTPUT ${output}
    COMMAND ${SLIPWAY_CLANG_22} --target=${triple} ${${triple}_flags} ${flags} -MD -MF ${dependencies}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${source}.cpp -o ${output}
    DEPENDS ${source}.cpp DEPFILE ${dependencies} VERBATIM
    COMMENT "Building ${source}.cpp for ${triple}")
endfunction()

foreach(triple nvptx64-nvidia-cuda amdgcn-amd-amdhsa)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${triple})
  add_bitcode(${SLIPWAY_LIB_DIR}/clang-22/${triple}/image.bc ${triple} image)
  set(members)
  foreach(source ${sources})
    set(member ${CMAKE_CURRENT_BINARY_DIR}/${triple}/${source}.bc)
    add_bitcode(${member} ${triple} ${source})
    list(APPEND members ${member})
  endforeach()
  set(archive ${SLIPWAY_LIB_DIR}/clang-22/${triple}/libompdevice.a)
  add_custom_command(OUTPUT ${archive}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
    COMMAND ${SLIPWAY_LLVM_PREFIX}/bin/llvm-ar rcs ${archive} ${members}
    DEPENDS ${members} VERBATIM)
  list(APPEND archives ${archive} ${SLIPWAY_LIB_DIR}/clang-22/${triple}/image.bc)
endforeach()
add_custom_target(slipway_device ALL DEPENDS ${archives})
set_target_properties(slipway_device PROPERTIES FILES "${archives}")
