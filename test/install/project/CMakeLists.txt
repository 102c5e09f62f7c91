# A user's project. It finds the package unless its compiler is oshcc.
cmake_minimum_required(VERSION 3.16)
project(hello C)

add_executable(hello ${EXAMPLES}/hello.c)
if(NOT CMAKE_C_COMPILER MATCHES "oshcc$")
  find_package(RailSHMEM 0.1 REQUIRED)
  target_link_libraries(hello PRIVATE RailSHMEM::shmem)
endif()
