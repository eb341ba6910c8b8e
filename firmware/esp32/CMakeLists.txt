cmake_minimum_required(VERSION 3.16)

# The suffix marks a development build, which no host replaces with an update.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/version.txt" PROJECT_VER LIMIT_COUNT 1)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS version.txt)
if(NOT RELEASE)
  string(APPEND PROJECT_VER "-dev")
endif()

# Only what main requires is built, which leaves out Wi-Fi and Bluetooth.
set(COMPONENTS main)

include($ENV{IDF_PATH}/tools/cmake/project.cmake)
project(overdeck)
