# NAME.c is the tiny program probes/NAME, a target for the end-to-end tests. A name that ends in
# _static is linked statically. Probes are never sanitized.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror" LINK_OPTIONS "")
add_custom_target(probes)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(probe_${name} ${source})
  set_target_properties(probe_${name} PROPERTIES OUTPUT_NAME ${name} UNITY_BUILD OFF
                                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/probes)
  target_compile_definitions(probe_${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(probe_${name} PRIVATE Threads::Threads)
  if(name MATCHES "_static$")
    target_link_options(probe_${name} PRIVATE -static)
  endif()
  add_dependencies(probes probe_${name})
endforeach()
