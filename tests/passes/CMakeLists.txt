add_test(NAME lit COMMAND ${SLIPWAY_LLVM_PREFIX_22}/bin/lit --verbose --workers=1 ${CMAKE_CURRENT_SOURCE_DIR}
                          -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${SLIPWAY_LLVM_PREFIX_22})
