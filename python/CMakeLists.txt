find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The package is laid out whole in the build tree, so that PYTHONPATH=build/python imports it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tensorjoule)
file(GLOB_RECURSE modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS tensorjoule/*)
list(FILTER modules EXCLUDE REGEX "/(__pycache__/|\\.)")
list(TRANSFORM modules PREPEND ${CMAKE_CURRENT_BINARY_DIR}/ OUTPUT_VARIABLE copies)
foreach(module copy IN ZIP_LISTS modules copies)
  add_custom_command(OUTPUT ${copy} DEPENDS ${module} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${copy})
endforeach()
add_custom_target(tj_python_modules DEPENDS ${copies})
# The copy of a module that has since moved or gone would still be imported.
file(GLOB_RECURSE stale ${package}/*.py)
list(REMOVE_ITEM stale ${copies})
foreach(copy IN LISTS stale)
  file(REMOVE ${copy})
endforeach()

tensorjoule_folder_sources(sources)
if(TENSORJOULE_PORTABLE_WHEEL)
  # Before Python 3.12, the stable ABI needs nanobind's own code to be a separate package.
  nanobind_add_module(_native NB_SUPPRESS_WARNINGS BACKEND_MODULE nanobind_backend ${sources})
else()
  nanobind_add_module(_native NB_SUPPRESS_WARNINGS NB_DOMAIN tensorjoule ${sources})
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF)
  target_compile_options(nanobind-static PRIVATE -w)
endif()
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD_MODE GROUP)
target_include_directories(_native PRIVATE .)
target_link_libraries(_native PRIVATE tensorjoule)
# Our copies of the CUDA runtime and zlib must not meet those of the libraries loaded beside us.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

nanobind_add_stub(tensorjoule_python MODULE _native OUTPUT ${package}/_native.pyi
                  PYTHON_PATH ${package} DEPENDS _native)
add_dependencies(tensorjoule_python tj_python_modules)

install(TARGETS _native DESTINATION tensorjoule COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${package}/_native.pyi DESTINATION tensorjoule COMPONENT python EXCLUDE_FROM_ALL)
if(SKBUILD_METADATA_DIR)
  include(Notices)
endif()
if(SKBUILD_SCRIPTS_DIR)
  install(TARGETS tensorjoule_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python EXCLUDE_FROM_ALL)
endif()
