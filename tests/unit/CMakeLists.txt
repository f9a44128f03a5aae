find_package(GTest REQUIRED)
add_executable(unit_tests grid_test.cpp loop_split_test.cpp pool_test.cpp settings_test.cpp)
target_link_libraries(unit_tests PRIVATE slipway_core GTest::gmock_main)
add_test(NAME unit COMMAND unit_tests)
