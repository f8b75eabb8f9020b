cmake_minimum_required(VERSION 3.20)
project(sample C CXX)
add_compile_options(-O2 -Wall -Werror)

add_library(flip SHARED flip.c)
add_executable(program main.cpp)
target_link_libraries(program flip)
foreach(target flip program)
    target_compile_options(${target} PRIVATE -flto=thin)
    target_link_options(${target} PRIVATE -flto=thin -fuse-ld=lld)
endforeach()

# CMake's own support of HIP needs ROCm.
add_library(kernel STATIC kernel.hip)
set_source_files_properties(kernel.hip PROPERTIES LANGUAGE CXX)
target_compile_options(kernel PRIVATE -xhip --offload-arch=gfx900 -nogpulib -nogpuinc)
