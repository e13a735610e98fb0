# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
# build/contacts build/libcustomer.so
cmake_minimum_required(VERSION 3.16)
project(contacts C CXX)

option(STATIC "Link the static library" OFF)
find_package(dtspump 0.1 REQUIRED)

add_executable(contacts main.cpp importer.cpp)
target_compile_features(contacts PRIVATE cxx_std_17)
target_link_libraries(contacts PRIVATE $<IF:$<BOOL:${STATIC}>,dtspump::static,dtspump::dtspump>)

# What a customer of the product would write. It links to nothing.
add_library(customer MODULE customer.c)
target_link_libraries(customer PRIVATE dtspump::headers)
