add_library(tj_test_main STATIC test_main.cpp)
target_link_libraries(tj_test_main PUBLIC GTest::gmock rapidcheck)
