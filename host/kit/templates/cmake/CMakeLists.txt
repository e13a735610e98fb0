# dtspump compiles @PLUGIN@ by itself. This is for shipping a library, or for more than one source file:
#     cmake -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.20)
project(@NAME@ LANGUAGES @LANGUAGE@)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

add_library(plugin MODULE @PLUGIN@)
target_include_directories(plugin PRIVATE include)
target_compile_options(plugin PRIVATE -Wall -Wextra -fno-strict-aliasing)
target_link_libraries(plugin PRIVATE m)
set_target_properties(plugin PROPERTIES OUTPUT_NAME "@NAME@" @LANGUAGE@_VISIBILITY_PRESET hidden)

enable_testing()
add_test(NAME sample COMMAND sh "${PROJECT_SOURCE_DIR}/test.sh" "$<TARGET_FILE:plugin>")
