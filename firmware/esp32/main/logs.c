#include "logs.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "esp_log.h"
#include "freertos/FreeRTOS.h"
#include "freertos/queue.h"

enum { LINE_BYTES = 160, WAITING_LINES = 32 };

static QueueHandle_t lines;

/* Any task may log, but only the main one may call the core. */
static int queue_line(const char *format, va_list arguments) {
  char line[LINE_BYTES] = "";
  int length = vsnprintf(line, sizeof line, format, arguments);
  line[strcspn(line, "\r\n")] = '\0';
  if (line[0]) xQueueSend(lines, line, 0);
  return length;
}

void logs_capture(void) {
  lines = xQueueCreate(WAITING_LINES, LINE_BYTES);
  ESP_ERROR_CHECK(lines ? ESP_OK : ESP_ERR_NO_MEM);
  esp_log_level_set("*", ESP_LOG_WARN);
  esp_log_set_vprintf(queue_line);
}

void logs_feed(Device *device) {
  char line[LINE_BYTES];
  if (xQueuePeek(lines, line, 0) && device_log(device, line)) xQueueReceive(lines, line, 0);
}
