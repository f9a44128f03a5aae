# The readers are built again here, so that the fuzzer sees their branches.
get_target_property(readers slipway_base SOURCES)
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_executable(fuzz_readers readers.cpp ${readers})
target_compile_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
target_include_directories(fuzz_readers PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_readers PRIVATE slipway_libraries)
add_test(NAME fuzz COMMAND fuzz_readers -seed=1 -runs=40000 -max_len=1024)
