/* The ES7210 with the microphones and the ES8311 with the speaker, on one I2S port. */
#ifndef OVERDECK_ESP32_CODECS_H
#define OVERDECK_ESP32_CODECS_H

#include "board.h"
#include "esp_codec_dev.h"

typedef struct {
  esp_codec_dev_handle_t microphone, speaker;
} Codecs;

/* Both are left closed. One whose chip does not answer is NULL, which esp_codec_dev_open() refuses. */
esp_err_t codecs_create(const Board *board, Codecs *codecs);

#endif
