# cmake -B build -DCMAKE_PREFIX_PATH="TREE;/opt/rocm" && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(saxpy_hip CXX)

find_package(ptxd REQUIRED)
find_library(HIP_LIBRARY amdhip64)

add_executable(saxpy_hip saxpy_hip.cc)
target_compile_features(saxpy_hip PRIVATE cxx_std_17)
target_link_libraries(saxpy_hip PRIVATE ptxd::ptxd ${HIP_LIBRARY})
