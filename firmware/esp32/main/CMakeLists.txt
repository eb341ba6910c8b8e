get_filename_component(firmware "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)

idf_component_register(
  SRC_DIRS . "${firmware}/core"
  PRIV_INCLUDE_DIRS "${firmware}/core"
  PRIV_REQUIRES
    app_update esp_app_format esp_driver_gpio esp_driver_i2c esp_driver_i2s esp_driver_spi
    esp_driver_usb_serial_jtag esp_lcd esp_partition esp_psram esp_timer)

set(font "${firmware}/fonts/inter.bin")
target_compile_definitions(${COMPONENT_LIB} PRIVATE "DEVICE_FONT_FILE=\"${font}\"")
set_source_files_properties("${firmware}/core/font.c" PROPERTIES OBJECT_DEPENDS "${font}")
