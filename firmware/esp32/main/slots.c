#include "slots.h"

#include "esp_log.h"
#include "esp_ota_ops.h"
#include "esp_partition.h"
#include "esp_timer.h"

static const char TAG[] = "slots";

/* The bootloader rolls back only at a restart, and a board with a battery survives being unplugged. */
static const int64_t TRIAL_US = 120 * 1000 * 1000;

static const esp_partition_t *spare;
static esp_ota_handle_t update;

static bool succeeds(esp_err_t result, const char *what) {
  if (result != ESP_OK) ESP_LOGE(TAG, "cannot %s: %s", what, esp_err_to_name(result));
  return result == ESP_OK;
}

static bool is_on_trial(void) {
  esp_ota_img_states_t state;
  return esp_ota_get_state_partition(esp_ota_get_running_partition(), &state) == ESP_OK &&
         state == ESP_OTA_IMG_PENDING_VERIFY;
}

void slots_check_trial(void) {
  static bool checked;
  if (checked || esp_timer_get_time() < TRIAL_US) return;
  checked = true;
  if (is_on_trial()) succeeds(esp_ota_mark_app_invalid_rollback_and_reboot(), "roll back");
}

void slots_confirm_image(void *context) {
  if (is_on_trial()) succeeds(esp_ota_mark_app_valid_cancel_rollback(), "confirm the image");
}

/* Each sector is erased as it is reached. Erasing them all here would freeze the screen and the cable for seconds. */
bool slots_update_begin(void *context, uint32_t size) {
  spare = esp_ota_get_next_update_partition(NULL);
  return spare && size <= spare->size && succeeds(esp_ota_begin(spare, OTA_WITH_SEQUENTIAL_WRITES, &update), "begin");
}

bool slots_update_write(void *context, uint32_t offset, const uint8_t *bytes, size_t length) {
  return succeeds(esp_ota_write(update, bytes, length), "write");
}

bool slots_update_read(void *context, uint32_t offset, uint8_t *bytes, size_t length) {
  return succeeds(esp_partition_read(spare, offset, bytes, length), "read");
}

bool slots_update_commit(void *context) {
  return succeeds(esp_ota_end(update), "accept the image") && succeeds(esp_ota_set_boot_partition(spare), "select it");
}

/* After a failed commit the handle is gone already, which this reports and nobody needs to hear. */
void slots_update_abort(void *context) { esp_ota_abort(update); }
