# Nearly all of the time is spent inside LLVM, so optimising this would only slow our build.
add_compile_options(-O0 -D_GLIBCXX_NO_ASSERTIONS)

add_library(slipway_link STATIC device_link.cpp missing_symbols.cpp optimiser.cpp)
target_link_libraries(slipway_link PUBLIC slipway_llvm_22 ${SLIPWAY_LLVM_LIBRARY})

add_executable(slipway-device-link main.cpp)
target_link_libraries(slipway-device-link PRIVATE slipway_link)
target_compile_definitions(slipway-device-link PRIVATE SLIPWAY_LLD="${SLIPWAY_LLVM_PREFIX_22}/bin/ld.lld")
set_target_properties(slipway-device-link PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SLIPWAY_LIB_DIR}/link)
# Clang looks for NVIDIA's linker by this name.
file(MAKE_DIRECTORY ${SLIPWAY_LIB_DIR}/link)
file(CREATE_LINK slipway-device-link ${SLIPWAY_LIB_DIR}/link/clang-nvlink-wrapper SYMBOLIC)
set_property(GLOBAL APPEND PROPERTY slipway_plugins slipway-device-link)
