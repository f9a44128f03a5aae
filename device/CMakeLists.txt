# The device runtime, for each GPU vendor. Our own device link gets an archive of bitcode with one member for each
# source file, so that a program's link reads only the parts that it uses, and image.bc, which every link takes.
# Clang 19 takes its runtime from a host object, which holds the whole of it for both vendors.
set(sources
  allocators combined_loops dispatch fault heap kernel lanes locks output queries reduction shared_locals
  slots static_loops strings synchronisation tasks versions)
set(sources_22 channel fortran/allocation fortran/arrays fortran/assignment fortran/characters fortran/constructs
               fortran/derived_types fortran/statements)

# Clang 19 does not assume that a function may meet other lanes, unless it is told so.
set(flags -std=c++23 -O2 -emit-llvm -nogpulib -nostdlibinc -ffreestanding -fno-exceptions -fno-rtti
          -fconvergent-functions -fvisibility=hidden -fno-threadsafe-statics ${SLIPWAY_WARNINGS} -I${PROJECT_SOURCE_DIR})
set(nvptx64-nvidia-cuda_flags -march=sm_70 --cuda-feature=+ptx70 --cuda-path=/nonexistent)
set(amdgcn-amd-amdhsa_flags)

function(add_bitcode output source)
  set(dependencies ${objects}/${source}.d)
  add_custom_command(OUTPUT ${output}
    COMMAND ${SLIPWAY_CLANG_${version}} --target=${triple} ${${triple}_flags} ${flags} -MD -MF ${dependencies}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${source}.cpp -o ${output}
    DEPENDS ${source}.cpp DEPFILE ${dependencies} VERBATIM
    COMMENT "Building ${source}.cpp for ${triple} and Clang ${version}")
endfunction()

set(versions ${SLIPWAY_LLVM_VERSIONS})
list(FILTER versions INCLUDE REGEX "19|22")
foreach(version ${versions})
  foreach(triple nvptx64-nvidia-cuda amdgcn-amd-amdhsa)
    set(objects ${CMAKE_CURRENT_BINARY_DIR}/clang-${version}/${triple})
    set(folder ${SLIPWAY_LIB_DIR}/clang-${version}/${triple})
    file(MAKE_DIRECTORY ${objects}/fortran)
    set(members)
    foreach(source ${sources} ${sources_${version}})
      add_bitcode(${objects}/${source}.bc ${source})
      list(APPEND members ${objects}/${source}.bc)
    endforeach()
    if(version EQUAL 19)
      add_bitcode(${objects}/image.bc image)
      add_custom_command(OUTPUT ${objects}.bc
        COMMAND ${SLIPWAY_LLVM_PREFIX_19}/bin/llvm-link ${members} ${objects}/image.bc -o ${objects}.bc
        DEPENDS ${members} ${objects}/image.bc VERBATIM)
      list(APPEND wholes ${objects}.bc)
      list(APPEND images --image=file=${objects}.bc,triple=${triple},arch=generic,kind=openmp)
    else()
      add_bitcode(${folder}/image.bc image)
      add_custom_command(OUTPUT ${folder}/libompdevice.a
        COMMAND ${CMAKE_COMMAND} -E rm -f ${folder}/libompdevice.a
        COMMAND ${SLIPWAY_LLVM_PREFIX_22}/bin/llvm-ar rcs ${folder}/libompdevice.a ${members}
        DEPENDS ${members} VERBATIM)
      list(APPEND files ${folder}/libompdevice.a ${folder}/image.bc)
    endif()
  endforeach()
endforeach()
if(wholes)
  set(archive ${SLIPWAY_LIB_DIR}/clang-19/libomptarget.devicertl.a)
  add_custom_command(OUTPUT ${archive}
    COMMAND ${SLIPWAY_LLVM_PREFIX_19}/bin/clang-offload-packager ${images} -o clang-19/images
    COMMAND ${SLIPWAY_CLANG_19} -c -x c /dev/null -Xclang -fembed-offload-object=clang-19/images -o clang-19/runtime.o
    COMMAND ${SLIPWAY_LLVM_PREFIX_19}/bin/llvm-ar rcs ${archive} clang-19/runtime.o
    DEPENDS ${wholes} VERBATIM)
  list(APPEND files ${archive})
endif()
if(20 IN_LIST SLIPWAY_LLVM_VERSIONS)
  # Clang 20 asks for this library, though our link adds the runtime by itself.
  file(CONFIGURE OUTPUT ${SLIPWAY_LIB_DIR}/clang-20/libomptarget.devicertl.a CONTENT "!<arch>\n")
endif()
add_custom_target(slipway_device ALL DEPENDS ${files})
set_target_properties(slipway_device PROPERTIES FILES "${files}")
