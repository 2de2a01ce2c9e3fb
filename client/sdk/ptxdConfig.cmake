# find_package(ptxd) gives the target ptxd::ptxd.
if(NOT TARGET ptxd::ptxd)
  get_filename_component(_ptxd_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(ptxd::ptxd SHARED IMPORTED)
  set_target_properties(ptxd::ptxd PROPERTIES
    IMPORTED_LOCATION "${_ptxd_root}/lib/libptxd.so"
    IMPORTED_SONAME libptxd.so
    INTERFACE_INCLUDE_DIRECTORIES "${_ptxd_root}/include")
  unset(_ptxd_root)
endif()
