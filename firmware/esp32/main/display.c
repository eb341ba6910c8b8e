#include "display.h"

#include "driver/spi_master.h"
#include "esp_attr.h"
#include "esp_lcd_co5300.h"
#include "esp_lcd_panel_io.h"
#include "esp_lcd_panel_ops.h"

enum {
  BAND_ROWS = 24,
  BAND_PIXELS = BAND_ROWS * DEVICE_SCREEN_SIZE,
  FIRST_VISIBLE_COLUMN = 6,
};
_Static_assert(BAND_ROWS % 2 == 0 && DEVICE_SCREEN_SIZE % 2 == 0, "the CO5300 addresses pixels in pairs");

#define SET(address, value) \
  { .cmd = address, .data = (const uint8_t[]){value}, .data_bytes = 1 }

/* The values and pauses are those of the board's maker. The driver's defaults lack page 0x20, and leave it dark. */
static const co5300_lcd_init_cmd_t POWER_UP[] = {
    SET(0xFE, 0x20), /* go to the maker's page of registers */
    SET(0x19, 0x10),
    SET(0x1C, 0xA0),
    SET(0xFE, 0x00), /* back to the standard commands */
    SET(0xC4, 0x80), /* pixels come over SPI */
    SET(0x35, 0x00), /* tearing signal */
    SET(0x53, 0x20), /* brightness can be set */
    {.cmd = 0x63, .data = (const uint8_t[]){0xFF}, .data_bytes = 1, .delay_ms = 600}, /* highest brightness */
    {.cmd = 0x11, .delay_ms = 600},                                                   /* wake */
};

static esp_lcd_panel_handle_t panel;

/* One is drawn while the other is sent. Sending a band first waits for the one before, which frees that buffer. */
DMA_ATTR static uint16_t bands[2][BAND_PIXELS];
static int free_band;

void display_start(const Board *board) {
  const spi_bus_config_t bus = CO5300_PANEL_BUS_QSPI_CONFIG(PIN_DISPLAY_CLOCK, PIN_DISPLAY_DATA_0, PIN_DISPLAY_DATA_1,
                                                            PIN_DISPLAY_DATA_2, PIN_DISPLAY_DATA_3, sizeof bands[0]);
  ESP_ERROR_CHECK(spi_bus_initialize(SPI2_HOST, &bus, SPI_DMA_CH_AUTO));

  const esp_lcd_panel_io_spi_config_t io_config = CO5300_PANEL_IO_QSPI_CONFIG(PIN_DISPLAY_SELECT, NULL, NULL);
  esp_lcd_panel_io_handle_t io;
  ESP_ERROR_CHECK(esp_lcd_new_panel_io_spi(SPI2_HOST, &io_config, &io));

  co5300_vendor_config_t vendor = {
      .init_cmds = POWER_UP,
      .init_cmds_size = sizeof POWER_UP / sizeof *POWER_UP,
      .flags.use_qspi_interface = true,
  };
  const esp_lcd_panel_dev_config_t config = {
      .reset_gpio_num = board->display_reset,
      .rgb_ele_order = LCD_RGB_ELEMENT_ORDER_RGB,
      .bits_per_pixel = 16,
      .vendor_config = &vendor,
  };
  ESP_ERROR_CHECK(esp_lcd_new_panel_co5300(io, &config, &panel));
  ESP_ERROR_CHECK(esp_lcd_panel_set_gap(panel, FIRST_VISIBLE_COLUMN, 0));
  ESP_ERROR_CHECK(esp_lcd_panel_reset(panel));
  ESP_ERROR_CHECK(esp_lcd_panel_init(panel));
}

int display_draw_band(const Device *device, int top) {
  int rows = DEVICE_SCREEN_SIZE - top < BAND_ROWS ? DEVICE_SCREEN_SIZE - top : BAND_ROWS;
  uint16_t *pixels = bands[free_band];
  free_band = !free_band;
  device_draw(device, top, rows, pixels);
  /* The panel takes the high byte first. */
  for (int at = 0; at < rows * DEVICE_SCREEN_SIZE; at++) pixels[at] = __builtin_bswap16(pixels[at]);
  ESP_ERROR_CHECK(esp_lcd_panel_draw_bitmap(panel, 0, top, DEVICE_SCREEN_SIZE, top + rows, pixels));
  return top + rows;
}

void display_set_lit(bool lit) { ESP_ERROR_CHECK(esp_lcd_panel_disp_on_off(panel, lit)); }

void display_set_brightness(void *context, int percent) {
  ESP_ERROR_CHECK(esp_lcd_panel_co5300_set_brightness(panel, (uint8_t)percent));
}
