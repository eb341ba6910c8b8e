#include "cable.h"

#include "driver/usb_serial_jtag.h"

enum {
  /* The driver drops what does not fit. This is twice the credit window of an update. */
  RECEIVE_BUFFER_BYTES = 32 * 1024,
  SEND_BUFFER_BYTES = 16 * 1024,
  /* With no program reading, the buffer stays full, and each write waits this long in vain. */
  SEND_WAIT_MS = 20,
};

void cable_start(void) {
  usb_serial_jtag_driver_config_t config = {.rx_buffer_size = RECEIVE_BUFFER_BYTES,
                                            .tx_buffer_size = SEND_BUFFER_BYTES};
  ESP_ERROR_CHECK(usb_serial_jtag_driver_install(&config));
}

void cable_feed(Device *device, uint32_t wait_ms) {
  static uint8_t bytes[4096];
  int length = usb_serial_jtag_read_bytes(bytes, sizeof bytes, pdMS_TO_TICKS(wait_ms));
  if (length > 0) device_receive(device, bytes, (size_t)length);
}

void cable_write(void *context, const uint8_t *bytes, size_t length) {
  usb_serial_jtag_write_bytes(bytes, length, pdMS_TO_TICKS(SEND_WAIT_MS));
}
