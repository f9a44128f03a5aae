add_library(mock_cuda SHARED driver.cpp process.cpp)
target_link_libraries(mock_cuda PRIVATE slipway_base)
target_compile_options(mock_cuda PRIVATE -O0)
target_link_options(mock_cuda PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 INSTALL_RPATH ${SLIPWAY_LIB_DIR}
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
