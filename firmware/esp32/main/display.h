/* The CO5300 panel, over QSPI. There is no frame buffer: the picture is sent a band at a time. */
#ifndef OVERDECK_ESP32_DISPLAY_H
#define OVERDECK_ESP32_DISPLAY_H

#include "board.h"
#include "device.h"

/* The panel stays dark, since its memory holds noise until a picture has been drawn. */
void display_start(const Board *board);

/* Draws the band that starts at row `top`, and returns the row after it. */
int display_draw_band(const Device *device, int top);

void display_set_lit(bool lit);

/* DevicePlatform.set_brightness. */
void display_set_brightness(void *context, int percent);

#endif
