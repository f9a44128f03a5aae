# Puts libomp and its headers beside our library. Debian allows one version of libomp at a time, and installing this
# one would remove the user's. So unless it is there already, its packages are only unpacked.
block(PROPAGATE SLIPWAY_OPENMP_HEADERS SLIPWAY_LIBOMP)
  set(root "")
  if(NOT EXISTS ${SLIPWAY_LLVM_PREFIX_22}/lib/clang/22/include/omp.h)
    set(root ${PROJECT_BINARY_DIR}/libomp)
  endif()
  set(llvm ${root}${SLIPWAY_LLVM_PREFIX_22})
  if(root AND NOT EXISTS ${llvm}/lib/libomp.so.5)
    file(REMOVE_RECURSE ${root})
    file(MAKE_DIRECTORY ${root})
    execute_process(COMMAND apt-get download libomp-22-dev libomp5-19 WORKING_DIRECTORY ${root}
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE error)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "Clang 22 has no omp.h, and apt could not download libomp-22-dev: ${error}"
                          "Run apt-get update, or install LLVM's OpenMP library.")
    endif()
    file(GLOB packages ${root}/*.deb)
    foreach(package ${packages})
      execute_process(COMMAND dpkg-deb --extract ${package} ${root} COMMAND_ERROR_IS_FATAL ANY)
    endforeach()
  endif()

  set(SLIPWAY_OPENMP_HEADERS ${SLIPWAY_LIB_DIR}/include)
  foreach(header omp.h omp-tools.h ompx.h)
    find_file(${header}_path ${header} PATHS ${llvm}/lib/clang/22/include ${llvm}/include NO_DEFAULT_PATH NO_CACHE
              NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    configure_file(${${header}_path} ${SLIPWAY_OPENMP_HEADERS}/${header} COPYONLY)
  endforeach()

  # Only Debian's has a version in its name.
  find_file(SLIPWAY_LIBOMP_SOURCE NAMES libomp.so.5 libomp.so PATHS ${llvm}/lib ${llvm}/lib/${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu
            NO_DEFAULT_PATH REQUIRED)
  cmake_path(GET SLIPWAY_LIBOMP_SOURCE FILENAME name)
  set(SLIPWAY_LIBOMP ${SLIPWAY_LIB_DIR}/${name})
  configure_file(${SLIPWAY_LIBOMP_SOURCE} ${SLIPWAY_LIBOMP} COPYONLY)
  if(name STREQUAL libomp.so.5)
    file(CREATE_LINK ${name} ${SLIPWAY_LIB_DIR}/libomp.so SYMBOLIC)
    configure_file(${root}/usr/share/doc/libomp-22-dev/copyright ${SLIPWAY_SHARE_DIR}/doc/slipway/libomp-copyright COPYONLY)
  endif()
  # For tests under ThreadSanitizer.
  file(CREATE_LINK ${llvm}/lib/libarcher.so ${PROJECT_BINARY_DIR}/libarcher.so SYMBOLIC)
endblock()
