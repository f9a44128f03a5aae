find_package(CLI11 REQUIRED)
add_executable(slipway info.cpp main.cpp program_file.cpp)
target_link_libraries(slipway PRIVATE slipway_core CLI11::CLI11)
target_compile_definitions(slipway PRIVATE SLIPWAY_VERSION="${PROJECT_VERSION}")
target_compile_options(slipway PRIVATE -O0)
# It runs where libstdc++ is older than the one that it was built with.
target_link_options(slipway PRIVATE -static-libstdc++)
set_target_properties(slipway PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SLIPWAY_BIN_DIR} INSTALL_RPATH $ORIGIN/../lib/slipway)
