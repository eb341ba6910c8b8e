# The versions that the stock firmware's lock file pairs with ESP-IDF 5.5.1.
dependencies:
  idf: ">=5.5.0,<6.0.0"
  espressif/esp_codec_dev: "==1.6.2"
  espressif/esp_lcd_co5300: "==2.2.0"
  espressif/esp_lcd_touch: "==1.2.1"
  espressif/esp_lcd_touch_cst816s: "==1.1.2"
  waveshare/esp_lcd_touch_cst9217: "==2.0.0"
