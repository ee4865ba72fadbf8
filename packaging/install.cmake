# What `cmake --install` puts in place. The packages are made from the same tree.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS retake)
install(FILES LICENSE TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC OPTIONAL)
install(DIRECTORY schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/retake FILES_MATCHING
        PATTERN "*.schema.json")

# Installs what `retake ARGUMENT...` prints, so that it cannot fall behind the commands.
function(retake_install_output destination name)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  list(JOIN ARGN " " arguments)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:retake>\" ${arguments}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${destination})
endfunction()

retake_install_output(${CMAKE_INSTALL_MANDIR}/man1 retake.1 manual)
retake_install_output(${CMAKE_INSTALL_DATADIR}/bash-completion/completions retake completions bash)
retake_install_output(${CMAKE_INSTALL_DATADIR}/zsh/site-functions _retake completions zsh)
retake_install_output(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d retake.fish
                      completions fish)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/retake)
set(generated ${PROJECT_BINARY_DIR}/generated)
configure_package_config_file(packaging/retake-config.cmake.in ${generated}/retake-config.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(${generated}/retake-config-version.cmake
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${generated}/retake-config.cmake ${generated}/retake-config-version.cmake
              packaging/retake-add-tests.cmake DESTINATION ${package_folder})
