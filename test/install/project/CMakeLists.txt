# A user's project. It finds the package unless its compiler is oshcc.
cmake_minimum_required(VERSION 3.16)
project(hello C)

add_executable(hello ${EXAMPLES}/hello.c)
if(WITH_MPI)
  find_package(MPI REQUIRED)
  target_sources(hello PRIVATE our_header.c)
  target_link_libraries(hello PRIVATE MPI::MPI_C)
endif()
if(NOT CMAKE_C_COMPILER MATCHES "oshcc$")
  find_package(RailSHMEM 0.1 REQUIRED)
  target_link_libraries(hello PRIVATE RailSHMEM::shmem)
endif()
