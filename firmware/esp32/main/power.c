#include "power.h"

#include "esp_check.h"

static const char TAG[] = "power";

enum { ADDRESS = 0x34 };

/* The key has the same bit in both registers. Writing that bit to the status clears it. */
enum { KEY_EVENTS_ENABLED = 0x41, KEY_EVENTS_STATUS = 0x49, KEY_DOWN = 1 << 1 };

static i2c_master_dev_handle_t chip;

static esp_err_t read_register(uint8_t address, uint8_t *value) {
  return i2c_master_transmit_receive(chip, &address, 1, value, 1, BOARD_I2C_TIMEOUT_MS);
}

static esp_err_t write_register(uint8_t address, uint8_t value) {
  const uint8_t bytes[] = {address, value};
  return i2c_master_transmit(chip, bytes, sizeof bytes, BOARD_I2C_TIMEOUT_MS);
}

esp_err_t power_start(const Board *board) {
  if (!board->has_power_chip) return ESP_OK;
  ESP_RETURN_ON_ERROR(i2c_master_probe(board->i2c, ADDRESS, BOARD_I2C_TIMEOUT_MS), TAG, "the chip does not answer");
  const i2c_device_config_t config = {
      .dev_addr_length = I2C_ADDR_BIT_LEN_7, .device_address = ADDRESS, .scl_speed_hz = BOARD_I2C_HZ};
  ESP_RETURN_ON_ERROR(i2c_master_bus_add_device(board->i2c, &config, &chip), TAG, "cannot join the I2C bus");

  uint8_t enabled;
  ESP_RETURN_ON_ERROR(read_register(KEY_EVENTS_ENABLED, &enabled), TAG, "cannot read the chip");
  ESP_RETURN_ON_ERROR(write_register(KEY_EVENTS_ENABLED, enabled | KEY_DOWN), TAG, "cannot write to the chip");
  /* The press that switched the board on does not count. */
  return write_register(KEY_EVENTS_STATUS, KEY_DOWN);
}

bool power_key_was_pressed(void) {
  uint8_t status;
  if (!chip || read_register(KEY_EVENTS_STATUS, &status) != ESP_OK || !(status & KEY_DOWN)) return false;
  return write_register(KEY_EVENTS_STATUS, KEY_DOWN) == ESP_OK;
}
